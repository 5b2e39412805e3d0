package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

func (a *app) pauseCommand() *cobra.Command {
	cmd := a.steerCommand(&service.Steering{Verb: scheduler.Pause}, "Start nothing new; what is under way finishes")
	cmd.Long = `Start nothing new, and wait until what is under way has finished. The target
stays locked until resume, rollback or cancel. A pause that works exits with 5.`
	cmd.SuggestFor = []string{"stop", "halt"}
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := a.steerCommand(&service.Steering{Verb: scheduler.Cancel}, "End a rollout where it stands")
	cmd.Long = `End a rollout where it stands, and restore what it had suspended. Machines keep
the values that they have: rollback undoes the change, and retry finishes it.
A cancel that works exits with 4.`
	cmd.SuggestFor = []string{"stop", "abort"}
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := a.steerCommand(&service.Steering{Verb: scheduler.Rollback}, "Return to the previous values, also after success")
	cmd.Long = `Return to the previous values, also after success. It starts at once, without
asking, and waits for no window or approval, unless it deletes a target that the
rollout created. A rollback that works exits with 4.`
	cmd.SuggestFor = []string{"undo", "revert"}
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	order := &service.Steering{Verb: scheduler.Resume}
	cmd := a.steerCommand(order, "Go on with a paused rollout")
	cmd.Long = `Go on with a rollout that is paused or was interrupted, or change the strategy
of one that waits. The limits in the owner's tags still hold, and a plan that
needed an approval needs a new one for a new strategy.`
	cmd.Example = `  azroll resume web-january --skip 7,12 --strategy max_unavailable=30%
  azroll resume january --strategy window=none`
	cmd.SuggestFor = []string{"continue"}
	cmd.Flags().StringSliceVar(&order.Skip, "skip", nil, "leave this `INSTANCE` as it is; may be repeated")
	cmd.Flags().StringArrayVar(&order.Strategy, "strategy", nil, "change the strategy, as `KEY=VALUE`; may be repeated")
	return cmd
}

func (a *app) retryCommand() *cobra.Command {
	order := &service.Steering{Verb: scheduler.Retry}
	cmd := a.steerCommand(order, "Plan an ended rollout again and do what is left")
	cmd.Use += " [FILE]"
	cmd.Long = `Plan an ended rollout again and do what is left. azroll forgets inline secrets
when a rollout ends, so if the request held any, give its FILE again.`
	cmd.Args = takes(1, "NAME")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 {
			return completeFile(cmd, args, typed)
		}
		return a.completeName(cmd, args, typed)
	}
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return nil
		}
		r, err := a.loadRequest(cmd.Context(), args[1])
		order.Request = &r
		return err
	}
	return cmd
}

// steerCommand gives the order, which flags may complete, and sees it through.
func (a *app) steerCommand(order *service.Steering, short string) *cobra.Command {
	return a.rolloutCommand(&cobra.Command{
		Use:   string(order.Verb) + " NAME",
		Short: short,
	}, func(ctx context.Context, b backend, name string) error {
		return a.steer(ctx, b, name, *order)
	})
}

func (a *app) steer(ctx context.Context, b backend, name string, order service.Steering) error {
	f, err := a.follower(ctx, b, name)
	if err != nil {
		return err
	}
	order.By = a.userName()
	if _, err := b.Steer(ctx, name, order); err != nil {
		return err
	}
	// A pause or a cancel is finished by repeating it; resume would undo it.
	carryOn := order.Verb
	if carryOn == scheduler.Retry || carryOn == scheduler.Approve {
		carryOn = scheduler.Resume
	}
	return f.run(ctx, "azroll "+string(carryOn)+" "+name)
}
