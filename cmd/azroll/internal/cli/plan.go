package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

func (a *app) planCommand() *cobra.Command {
	var detailed bool
	cmd := a.requestCommand(&cobra.Command{
		Use:        "plan FILE",
		SuggestFor: []string{"diff", "dry-run", "what-if"},
		Short:      "Show what a request would do, and change nothing",
		Long: `Show what a request would do: the diff, what happens to each machine and why,
the preflight checks, what cannot be undone, and a digest for apply --expect.
It only reads. FILE may be - for standard input.`,
	}, func(ctx context.Context, _ string, r request.Request) error {
		b, err := a.open(ctx)
		if err != nil {
			return err
		}
		p, err := b.Plan(ctx, r)
		if err != nil {
			return err
		}
		// The plan stands even if the name cannot be looked up.
		if known, err := b.Status(ctx, r.Name); err == nil && known.State != scheduler.Refused {
			a.say("A rollout named %s exists, in the state %s. `azroll apply` will show that one, or refuse the name if this request differs.", r.Name, known.State)
			a.skipLine()
		}
		switch err := a.result(p, func(s render.Screen) string { return s.Plan(p) }); {
		case err != nil:
			return err
		case p.Refusal() != nil:
			return exitRefused
		case detailed && !p.Empty():
			return exitChanges
		}
		return nil
	})
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there is something to do")
	return cmd
}
