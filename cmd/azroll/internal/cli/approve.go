package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

func (a *app) approveCommand() *cobra.Command {
	var o consent
	cmd := a.rolloutCommand(&cobra.Command{
		Use:   "approve NAME",
		Short: "Review the waiting wave's plan, and release it",
		Long: `Show the plan of the wave that waits, ask, and approve that plan only. Without a
terminal it needs --expect or --yes. On a controller you need the role
Rollout.Approver, and cannot approve what you submitted.`,
		Example: `  azroll approve january
  azroll approve january --expect "$DIGEST"`,
	}, func(ctx context.Context, b backend, name string) error {
		view, err := b.Status(ctx, name)
		if err != nil {
			return err
		}
		if view.Gate == nil {
			return plan.Because(plan.WrongState, "nothing of %s waits for an approval; its state is %s", name, view.State)
		}
		a.tell(func(s render.Screen) string { return s.Gate(view) + "\n" })
		if reason := o.mismatch(view.Gate.Digest); reason != nil {
			return reason
		}
		if err := a.confirmApproval(ctx, o); err != nil {
			return err
		}
		return a.steer(ctx, b, name, service.Steering{Verb: scheduler.Approve, Digest: view.Gate.Digest})
	})
	o.register(cmd)
	return cmd
}

// confirmApproval never takes the absence of a person for a yes.
func (a *app) confirmApproval(ctx context.Context, o consent) error {
	keys, present := terminal(a.In)
	switch {
	case o.yes, !present && o.expect != "":
		return nil
	case !present:
		return plan.Because(plan.ByOperator, "there is no terminal to ask on, so pass --expect DIGEST or --yes; nothing was changed")
	}
	return a.ask(ctx, keys, "Approve this plan?", "not approved")
}
