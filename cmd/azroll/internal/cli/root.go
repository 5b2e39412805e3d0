// Package cli is azroll's command line. Commands write to injected streams and
// return errors, and [Run] alone turns an error into a message and an exit code.
package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Process is what a command takes from its surroundings.
type Process struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
}

// An app is one run of the command line.
type app struct {
	Process
	format format
	debug  bool
	// started is true once the command line has passed its checks.
	started bool
	// interrupt does what the signal from Ctrl-C does.
	interrupt func()
	// closers release what the command opened.
	closers []func() error
}

// Run carries out a command line and returns its exit code. Ending ctx is Ctrl-C.
func Run(ctx context.Context, args []string, p Process) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &app{Process: p, format: textFormat, interrupt: cancel}
	defer a.close()
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		a.format, err = formatIn(args), usageError{err, cmd.CommandPath()}
	}
	return a.exit(ctx, err)
}

func (a *app) atExit(closers ...func() error) { a.closers = append(a.closers, closers...) }

func (a *app) close() {
	for _, release := range slices.Backward(a.closers) {
		_ = release() // The result is out, and every write was committed before it.
	}
}

// Help lists the commands in the order of use.
func init() { cobra.EnableCommandSorting = false }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "azroll",
		Short: "Roll changes across Azure machines, safely",
		Long: `azroll rolls a change across Azure machines: a canary first, then a few at a
time, each proving healthy, and back again if one does not.`,
		Example: `  azroll demo                  watch three rollouts on a simulated Azure
  azroll plan request.yaml     see what a request would do
  azroll apply request.yaml    do it`,
		Version:       version().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			a.started = true
			if a.debug {
				log := zerolog.New(a.Err).With().Timestamp().Logger()
				cmd.SetContext(log.WithContext(cmd.Context()))
			}
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	a.format.register(root.PersistentFlags())
	root.PersistentFlags().BoolVar(&a.debug, "debug", false, "write the engine's log to standard error")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))

	addGroup(root, "Change", a.planCommand(), a.applyCommand(), a.submitCommand(), a.validateCommand(), a.schemaCommand(), a.importCommand())
	addGroup(root, "Follow", a.listCommand(), a.statusCommand(), a.watchCommand(), a.historyCommand(), a.driftCommand(), a.uiCommand())
	addGroup(root, "Steer", a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.rollbackCommand(), a.retryCommand(), a.approveCommand(), a.restoreCommand())
	addGroup(root, "Rehearse", a.simulateCommand(), a.sandboxCommand(), a.demoCommand())
	root.AddCommand(a.doctorCommand(), a.versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// plainCommand completes cmd as one that takes no argument.
func plainCommand(cmd *cobra.Command, run func(context.Context) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(0), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) }
	return cmd
}

// takes checks a command's arguments: the required ones, then up to optional more.
func takes(optional int, required ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch most := len(required) + optional; {
		case len(args) < len(required):
			return fmt.Errorf("%s needs a %s", cmd.Name(), required[len(args)])
		case len(args) > most:
			return fmt.Errorf("%s does not expect the argument %q", cmd.Name(), args[most])
		}
		return nil
	}
}

// A format is the value of --output.
type format string

const (
	textFormat format = "text"
	jsonFormat format = "json"
)

func (f *format) register(flags *pflag.FlagSet) {
	flags.VarP(f, "output", "o", "text, or json for one JSON document on standard output")
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "FORMAT" }

func (f *format) Set(text string) error {
	if format(text) != textFormat && format(text) != jsonFormat {
		return fmt.Errorf("it must be %s or %s", textFormat, jsonFormat)
	}
	*f = format(text)
	return nil
}

// formatIn finds --output in a command line that is otherwise mistaken.
func formatIn(args []string) format {
	f := textFormat
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	f.register(flags)
	_ = flags.Parse(args) // What cannot be read stays text.
	return f
}
