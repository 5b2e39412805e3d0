package admission

import (
	"cmp"
	"context"
	"fmt"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// ordered reports whether a person asked for the run's rollback.
func ordered(r *state.Run) bool { return r.Cause != nil && r.Cause.Code == plan.ByOperator }

// consentToGoBack returns a rollback's max_disruption. Ordering a rollback is consent
// to change and remove machines, but only the request itself can consent to losing data.
func consentToGoBack(asked request.Request) *field.Action {
	if stated := asked.Strategy.MaxDisruption; stated != nil && *stated == field.Replace {
		return stated
	}
	return nil
}

// removal returns the request that removes what a rollback would: the target of a
// create, or the machines that a higher count added. It is nil if there is none.
func removal(asked request.Request, undo plan.Undo) *request.Request {
	r := BareRequest(asked.Target)
	r.Name = asked.Name
	r.Strategy = asked.Strategy
	r.Strategy.Window = nil
	r.Strategy.Alerts = nil
	r.Strategy.MaxDisruption = consentToGoBack(asked)
	switch {
	case asked.Action == request.Create:
		r.Action = request.Delete
	case undo.Lower != nil:
		r.Set = undo.Lower
	default:
		return nil
	}
	return &r
}

// draftRollback drafts the way back of a run.
func (a *Admitter) draftRollback(ctx context.Context, k kind.Kind, p proposal) (draft, error) {
	r := p.run
	asked := p.asked()
	undo, err := k.Undo(&r.Run)
	if err != nil {
		return draft{}, err
	}
	d := draft{subjects: undoneSubjects(asked.Action, undo, r.Pins), ungated: true}
	t := &d.Target
	if remove := removal(asked, undo); remove != nil {
		d.Result, err = k.Plan(ctx, plan.Input{Target: r.Target, Request: *remove, Deployed: p.Deployed, TargetStatus: p.target.Status})
	} else {
		d.Result, err = a.reread(ctx, k, p)
		t.Action = field.None
		t.Removes = 0
		t.Strategy.MaxDisruption = consentToGoBack(asked)
	}
	if err != nil {
		return draft{}, err
	}
	if undo.Destroys != "" && !t.MayDestroy() {
		t.Refuse(plan.TooDisruptive, "going back would destroy %s; to allow that, apply the previous values with strategy.max_disruption: replace", undo.Destroys)
	}
	noted, err := a.HeldByNote(ctx, asked, d.Note)
	t.Refusal = cmp.Or(t.Refusal, noted)
	switch {
	case asked.Action != request.Create:
		t.Action = max(t.Action, r.Reach)
		t.Imply(t.Action)
	case ordered(r):
		d.ungated = false
		d.approval = p.Deployed
	default: // The plan of a create says that a failure deletes it, so only a tag added since can gate this.
		d.ungated = r.Plan.Approval
		t.OwnerWindow = nil
	}
	if t.Owner.KeepsModel && len(asked.Set) > 0 && asked.Action != request.Create {
		t.Refusal = plan.Because(plan.OwnerLimit, "another tool owns the model of %s now; change it back there", r.Target.Name)
	}
	return d, err
}

// Covered reports whether a run may roll back without a new plan. It may if that only
// restores values which its plan wrote, and it has held the target ever since.
func (a *Admitter) Covered(b waves.Brief, r *state.Run) (bool, error) {
	if r.Cleared != scheduler.Forward || r.Follows || b.Request.Action == request.Create {
		return false, nil
	}
	undo, err := a.kinds.ByType[r.Target.Type].Undo(&r.Run)
	return undo.Lower == nil, err
}

// CheckRollback says why an order to roll a run back would be refused, or nil.
func (a *Admitter) CheckRollback(ctx context.Context, rec *waves.Rollout, r *state.Run) (*plan.Reason, error) {
	goingBack := r.Direction == scheduler.Back && r.Cleared == scheduler.Back && !r.State.Ended()
	if r.Plan == nil || goingBack {
		return nil, nil
	}
	ended := r.State.Ended()
	r.Reopen()
	r.Direction = scheduler.Back
	r.Cause = plan.Because(plan.ByOperator, "rolled back")
	b := rec.Brief(r.Target)
	if covered, err := a.Covered(b, r); err != nil || covered {
		return nil, err
	}
	l, err := a.db.Lock(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	if queue := l.Value.Queue; len(queue) > 0 && queue[0].Name != r.Name {
		return plan.Because(plan.TargetLocked, "rollout %s has the target", queue[0].Name), nil
	}
	t, err := a.db.Target(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	result, err := a.admit(ctx, proposal{Brief: b, run: r, target: &t.Value, draft: a.draftRollback})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.Target.Short(), err)
	}
	if result.Target.Refusal != nil || !ended {
		return result.Target.Refusal, nil
	}
	return a.checkUntouched(ctx, r)
}

// checkUntouched refuses to go back on a target that another tool has changed
// since the run ended, which would undo or roll that tool's work.
func (a *Admitter) checkUntouched(ctx context.Context, r *state.Run) (*plan.Reason, error) {
	work, err := a.kinds.ByType[r.Target.Type].Observe(ctx, &r.Run, false)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", r.Target.Short(), err)
	case work.Gone != nil, work.Missing != nil, work.Incomplete != nil:
		return cmp.Or(work.Gone, work.Missing, work.Incomplete), nil
	case work.Conflict != nil:
		return plan.Because(plan.ModelChanged, "%s has changed since; apply a request with the values that you want", r.Target.Name), nil
	}
	return nil, nil
}
