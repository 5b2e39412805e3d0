package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/base/shell"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

type applyOptions struct {
	// path is empty for a request that came from no file.
	path string
	consent
}

func (a *app) applyCommand() *cobra.Command {
	var o applyOptions
	cmd := a.requestCommand(&cobra.Command{
		Use:   "apply FILE",
		Short: "Run a request and show its progress",
		Long: `Show a request's plan, ask on a terminal, and run it until it ends or needs a
person. After Ctrl-C or a crash, the same command carries on where it stopped;
a deployed controller carries on by itself.
Without a terminal, a request to delete needs --yes. FILE may be - for standard
input.`,
		Example: `  azroll apply request.yaml
  azroll apply request.yaml --yes --expect "$(azroll plan request.yaml -o json | jq -r .digest)"`,
	}, func(ctx context.Context, path string, r request.Request) error {
		o.path = path
		return a.apply(ctx, r, o)
	})
	o.register(cmd)
	return cmd
}

// consent holds the flags of a command that shows a plan and asks.
type consent struct {
	yes    bool
	expect string
}

func (o *consent) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().StringVar(&o.expect, "expect", "", "refuse any plan but the one with this `DIGEST`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// An unset shell variable must not turn the guard off.
		if cmd.Flags().Changed("expect") && o.expect == "" {
			return usageError{errors.New("--expect is empty; give it the digest that `azroll plan` printed"), cmd.CommandPath()}
		}
		return nil
	}
}

// mismatch returns why a plan is not the expected one, or nil.
func (o *consent) mismatch(digest string) *plan.Reason {
	if o.expect == "" || o.expect == digest {
		return nil
	}
	return plan.Because(plan.PlanChanged, "the plan's digest is %s, not the expected %s; nothing was changed", digest, o.expect)
}

func (a *app) apply(ctx context.Context, r request.Request, o applyOptions) error {
	b, err := a.open(ctx)
	if err != nil {
		return err
	}
	known, err := b.Status(ctx, r.Name)
	if err != nil && !errors.Is(err, service.ErrNotFound) {
		return err
	}
	again := err == nil && known.State != scheduler.Refused
	// The name may also have the history of a refusal, which is no news either.
	f, err := a.follower(ctx, b, r.Name)
	if err != nil {
		return err
	}
	submission := service.Submission{Request: r, Expect: o.expect, By: a.userName()}
	if !again {
		if submission.Expect, err = a.agree(ctx, b, r, o); err != nil {
			return err
		}
	}
	view, err := b.Submit(ctx, submission)
	if reason, ok := errors.AsType[*plan.Reason](err); ok {
		return a.conclude(refusal(b, r, plan.Plan{}, reason))
	} else if err != nil {
		return err
	}
	switch {
	case !again:
	case view.State.Ended():
		a.say("%[1]s has already ended, so nothing was started. `azroll retry %[1]s` runs it again.", r.Name)
	case view.AtRest:
	case b.remote:
		a.say("Watching %s, which the controller already has.", r.Name)
	default:
		a.say("Carrying on with %s.", r.Name)
	}
	if o.path == stdin || o.path == "" {
		return f.run(ctx, "azroll resume "+r.Name)
	}
	return f.run(ctx, "azroll apply "+shell.Quote(o.path))
}

// agree shows the plan, and returns its digest if it may run.
func (a *app) agree(ctx context.Context, b backend, r request.Request, o applyOptions) (string, error) {
	p, err := b.Plan(ctx, r)
	if err != nil {
		return "", err
	}
	a.tell(func(s render.Screen) string { return s.Plan(p) })
	if reason := p.Refusal(); reason != nil {
		// As text, the plan has just said why.
		return "", cmp.Or(a.result(refusal(b, r, p, reason), func(render.Screen) string { return "" }), error(exitRefused))
	}
	a.skipLine()
	if reason := o.mismatch(p.Digest); reason != nil {
		return "", a.conclude(refusal(b, r, p, reason))
	}
	if o.yes || p.Empty() {
		return p.Digest, nil
	}
	err = a.confirm(ctx, r, o.path == stdin)
	if reason, ok := errors.AsType[*plan.Reason](err); ok {
		err = a.conclude(refusal(b, r, p, reason))
	}
	return p.Digest, err
}

// refusal is the view of a rollout that was never started, so that the result
// of apply has one shape.
func refusal(b backend, r request.Request, p plan.Plan, reason *plan.Reason) service.Rollout {
	view := service.Rollout{
		Summary: service.Summary{Name: r.Name, State: scheduler.Refused, Reason: *reason, Subject: subject(r)},
		AtRest:  true,
		Now:     b.clock.Now(),
	}
	for _, t := range p.Targets {
		view.Targets = append(view.Targets, service.Target{
			ID: t.ID, Wave: t.Wave, State: scheduler.Refused, Reason: *reason, Plan: &t, Machines: []service.Machine{},
		})
	}
	return view
}

// subject names a request's targets in a few words.
func subject(r request.Request) string {
	switch len(r.Waves) {
	case 0:
		return r.Target.Short()
	case 1:
		return "1 wave"
	}
	return fmt.Sprintf("%d waves", len(r.Waves))
}

// userName is who the history names. A container may run as nobody in particular.
func (a *app) userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return a.Getenv("USER")
}
