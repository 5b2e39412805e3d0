package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/examples"
	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/base/shell"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

// A serving tells a client how to reach the sandbox.
type serving struct {
	Env map[string]string `json:"env"`
	// EnvFile sets Env in a POSIX shell.
	EnvFile string   `json:"env_file"`
	Targets []string `json:"targets"`
	// Try works in another terminal, from any folder.
	Try string `json:"try"`
	// ControllerEnv, added to Env, sends commands through the controller's API.
	// ControllerEnvFile sets both, and TryController uses it.
	ControllerEnv     map[string]string `json:"controller_env"`
	ControllerEnvFile string            `json:"controller_env_file"`
	TryController     string            `json:"try_controller"`
	// Page signs a browser in with every role, and ApproverPage as someone else,
	// who may only approve.
	Page         string `json:"page"`
	ApproverPage string `json:"approver_page"`
}

func (a *app) sandboxCommand() *cobra.Command {
	var (
		o         = sandbox.Options{Seed: 1}
		fleetPath string
	)
	cmd := plainCommand(&cobra.Command{
		Use:   "sandbox",
		Short: "Serve a simulated Azure, with the controller, on loopback",
		Long: `Serve a simulated Azure and the controller on loopback until Ctrl-C, and print
the settings that point azroll at it. Its state is removed when it stops.`,
	}, func(ctx context.Context) (err error) {
		if fleetPath == "" {
			o.Fleet, err = exampleFleet()
		} else {
			o.Fleet, err = a.loadFleet(ctx, fleetPath)
		}
		if err != nil {
			return err
		}
		return a.serve(ctx, o, fleetPath == "")
	})
	fleetFlag(cmd, &fleetPath, "serve this `FLEET` file instead of the example")
	cmd.Flags().Float64Var(&o.Speed, "speed", 30, "how many times as fast as real time its clock runs")
	cmd.Flags().StringVar(&o.Addr, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to serve; port 0 picks a free one")
	return cmd
}

func (a *app) serve(ctx context.Context, o sandbox.Options, example bool) error {
	box, dir, err := a.startSandbox(ctx, o)
	if err != nil {
		return err
	}
	s := serving{EnvFile: filepath.Join(dir, "env"), ControllerEnvFile: filepath.Join(dir, "controller-env"), Targets: orEmpty(box.Targets())}
	var exports, controllerExports string
	s.Env, exports = exported(box.Env())
	s.ControllerEnv, controllerExports = exported(box.ControllerEnv())
	self, selfErr := os.Executable()
	args, tryErr := somethingToTry(dir, s.Targets, example)
	err = errors.Join(selfErr, tryErr,
		os.WriteFile(s.EnvFile, []byte(exports), 0o600),
		os.WriteFile(s.ControllerEnvFile, []byte(exports+controllerExports), 0o600))
	if err != nil {
		return err
	}
	s.Try = fmt.Sprintf(". %s && %s %s", shell.Quote(s.EnvFile), shell.Quote(self), args)
	s.TryController = fmt.Sprintf(". %s && %s doctor", shell.Quote(s.ControllerEnvFile), shell.Quote(self))
	s.Page, s.ApproverPage = box.PageURL(sandbox.User, auth.Roles()...), box.PageURL(sandbox.Approver, auth.Approver)
	err = a.result(s, func(screen render.Screen) string {
		return screen.Paragraph(fmt.Sprintf("This Azure is simulated, and its clock runs %g times as fast as yours. "+
			"These settings point azroll at it:", box.Clock.Speed)) + "\n" + screen.Quote(exports) + "\n" +
			screen.Paragraph("Add these, and every command goes through its controller's API, as with a deployed one:") + "\n" +
			screen.Quote(controllerExports) + "\n" +
			screen.Paragraph("Its web page, as you and as a second person who may approve:") + "\n" +
			screen.Quote(s.Page+"\n"+s.ApproverPage+"\n") + "\n" +
			screen.Next([]service.Suggestion{
				{Command: s.Try, Effect: "run this in another terminal; Ctrl-C here stops the sandbox"},
				{Command: s.TryController, Effect: "switch that terminal to the controller"},
			})
	})
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// exported returns NAME=VALUE settings by name, and as a POSIX shell script.
func exported(settings []string) (byName map[string]string, script string) {
	byName = map[string]string{}
	var lines strings.Builder
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		byName[name] = value
		fmt.Fprintf(&lines, "export %s=%s\n", name, shell.Quote(value))
	}
	return byName, lines.String()
}

// somethingToTry writes a request that suits the fleet, and returns the
// arguments that apply it.
func somethingToTry(dir string, targets []string, example bool) (args string, err error) {
	path := filepath.Join(dir, "request.yaml")
	switch {
	case example:
		path = filepath.Join(dir, "examples", "image.yaml")
		err = os.CopyFS(filepath.Dir(path), examples.Files)
	case len(targets) > 0:
		// Every kind of target has tags.
		err = os.WriteFile(path, fmt.Appendf(nil, "name: hello\ntarget: %s\nset:\n  tags: {hello: azroll}\n", targets[0]), 0o600)
	default:
		return "list", nil
	}
	return "apply " + shell.Quote(path), err
}

// startSandbox serves from a temporary folder, which lasts as long as the command.
func (a *app) startSandbox(ctx context.Context, o sandbox.Options) (box *sandbox.Sandbox, dir string, err error) {
	if dir, err = os.MkdirTemp("", "azroll-sandbox-"); err != nil {
		return nil, "", err
	}
	a.atExit(func() error { return os.RemoveAll(dir) })
	o.StateDir = filepath.Join(dir, "state")
	if a.debug {
		o.Log = a.Err
	}
	if box, err = sandbox.Start(ctx, o); err != nil {
		return nil, "", err
	}
	a.atExit(box.Close)
	return box, dir, nil
}

func exampleFleet() (cloud.Fleet, error) {
	data, err := examples.Files.ReadFile("fleet.yaml")
	if err != nil {
		return cloud.Fleet{}, err
	}
	return cloud.ParseFleet(data)
}
