package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A proposal is anything that would write to a target: a request, whether it is
// applied, retried or begun by a repair; an amended strategy; or a rollback.
type proposal struct {
	brief
	// run is nil for a request that is only previewed.
	run *run
	// target is what azroll remembers of the target.
	target *target
	draft  drafter
}

// A drafter makes the plan that a proposal's checks are applied to.
type drafter func(context.Context, Kind, proposal) (draft, error)

// asked is the request as it applies to the proposal's target.
func (p proposal) asked() request.Request { return p.Request.For(p.slot.Wave, p.slot.Target) }

// A draft is a plan before its checks.
type draft struct {
	plan.Result
	// subjects are what it would overwrite.
	subjects []string
	// ungated is true of a rollback that waits for no approval and no window.
	ungated bool
	// approval is true if it needs one, whatever the owner's tags say.
	approval bool
}

// admit plans a proposal and checks it. Every write follows from a plan that has
// come through here.
func (e *Engine) admit(ctx context.Context, p proposal) (plan.Result, error) {
	kind, err := e.kind(p.slot.Target)
	if err != nil {
		return plan.Result{}, err
	}
	d, err := p.draft(e.sizes.Lend(ctx, e.clock.Now()), kind, p)
	if err != nil {
		return plan.Result{}, err
	}
	t := &d.Target
	t.Wave = p.Request.AsWaves()[p.slot.Wave].Name
	// A lack of quota or rights says less than what may not be done at all.
	preflight := t.Refusal
	if preflight != nil && preflight.Code == plan.PreflightFailed {
		t.Refusal = nil
	}
	if err := e.checkNewer(ctx, p, t, d.subjects); err != nil {
		return plan.Result{}, err
	}
	t.CheckConsent()
	if !p.TrustsAgent {
		t.CheckSignal(p.alone)
	}
	t.Approval = false
	if !d.ungated {
		e.checkGates(t, p.Deployed, d.approval)
	}
	t.Refusal = cmp.Or(t.Refusal, preflight)
	return d.Result, nil
}

// checkGates says whether the plan needs an approval, and refuses one that could
// never get it, or never meet its windows.
func (e *Engine) checkGates(t *plan.Target, deployed, approval bool) {
	if t.Owner.Approval && !deployed {
		t.Refuse(plan.NeedsApproval, "%s is tagged azroll-approval=required, and only the controller can verify an approver; set AZROLL_CONTROLLER", t.ID.Name)
	}
	t.Approval = (approval || t.Owner.Approval) && !t.Empty() // Nobody need approve of nothing.
	if t.Refusal == nil {
		t.CheckWindows(e.clock.Now())
	}
}

// needsApproval reports whether a request asks for an approval, or is a delete,
// which the controller never does without one.
func (p proposal) needsApproval() bool {
	return p.Request.AsWaves()[p.slot.Wave].Approval || p.Deployed && p.Request.Action == request.Delete
}

// draftRequest returns the drafter of a request, under the run's amendments.
func (e *Engine) draftRequest(in plan.Input) drafter {
	return func(ctx context.Context, kind Kind, p proposal) (draft, error) {
		in.Target, in.Request, in.Deployed = p.slot.Target, p.asked(), p.Deployed
		var err error
		if p.run != nil {
			if in.Request.Strategy, err = in.Request.Strategy.With(p.run.Amended); err != nil {
				return refused(in, plan.Because(plan.InvalidRequest, "%v", err)), nil
			}
		}
		d := draft{approval: p.needsApproval()}
		if d.Result, err = kind.Plan(ctx, in); err != nil {
			return draft{}, err
		}
		t := &d.Target
		d.subjects = subjectsOf(in.Request.Action, t, d.Pins)
		// A plan that failed one check, as a reader's does, still shows the others.
		if t.Refusal == nil || len(t.Checks) > 0 {
			err = e.alerts.Check(ctx, kind.Azure(), t, e.clock.Now())
		}
		if in.Request.Action != request.Delete {
			t.ExplainWatch()
		}
		return d, err
	}
}

func refused(in plan.Input, reason *plan.Reason) draft {
	t := plan.New(in, "")
	t.Refusal = reason
	return draft{Result: plan.Result{Target: t}}
}

// reread returns a copy of a run's plan under the owner's tags as they are now.
func (e *Engine) reread(ctx context.Context, kind Kind, p proposal) (plan.Result, error) {
	now, err := e.readOwner(ctx, kind, p, p.slot.Target)
	if renamed := p.Request.RenameTo; err == nil && renamed != "" && notFound(now.Target) {
		id := p.slot.Target
		id.Name = renamed
		now, err = e.readOwner(ctx, kind, p, id)
	}
	t := copyPlan(p.run.Plan, now.Target.Owner)
	if !notFound(now.Target) { // The run itself finds what has gone.
		t.Refusal = now.Target.Refusal
	}
	return plan.Result{Target: t, Note: now.Note}, err
}

func notFound(t plan.Target) bool { return t.Refusal != nil && t.Refusal.Code == plan.TargetNotFound }

func (e *Engine) readOwner(ctx context.Context, kind Kind, p proposal, id resource.ID) (plan.Result, error) {
	return kind.Plan(ctx, plan.Input{Target: id, Request: bareRequest(id), Deployed: p.Deployed, TargetStatus: p.target.Status, Audit: true})
}

// copyPlan returns a plan that was admitted before, to be checked again. What it
// does has the request's consent.
func copyPlan(admitted *plan.Target, owner plan.Owner) plan.Target {
	t := *admitted
	t.Notes = slices.Clone(t.Notes)
	t.Owner, t.OwnerWindow = owner, owner.Window
	t.Imply(t.Action)
	return t
}
