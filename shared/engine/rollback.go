package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// ordered reports whether a person asked for the run's rollback.
func (r *run) ordered() bool { return r.Cause != nil && r.Cause.Code == plan.ByOperator }

// consentToGoBack is a rollback's max_disruption. The order to go back is the consent
// to change and remove machines, but only the request's can be that to lose data.
func consentToGoBack(asked request.Request) *field.Action {
	if stated := asked.Strategy.MaxDisruption; stated != nil && *stated == field.Replace {
		return stated
	}
	return nil
}

// removal returns the request that removes what a rollback would: the target of a
// create, or the machines that a higher count added. It is nil if there is none.
func removal(asked request.Request, undo plan.Undo) *request.Request {
	r := bareRequest(asked.Target)
	r.Name, r.Strategy = asked.Name, asked.Strategy
	r.Strategy.Window, r.Strategy.Alerts = nil, nil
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
func (e *Engine) draftRollback(ctx context.Context, kind Kind, p proposal) (draft, error) {
	r, asked := p.run, p.asked()
	undo, err := kind.Undo(&r.Run)
	if err != nil {
		return draft{}, err
	}
	d := draft{subjects: undoneSubjects(asked.Action, undo, r.Pins), ungated: true}
	t := &d.Target
	if remove := removal(asked, undo); remove != nil {
		d.Result, err = kind.Plan(ctx, plan.Input{Target: r.Target, Request: *remove, Deployed: p.Deployed, TargetStatus: p.target.Status})
	} else {
		d.Result, err = e.reread(ctx, kind, p)
		t.Action, t.Removes, t.Strategy.MaxDisruption = field.None, 0, consentToGoBack(asked)
	}
	if err != nil {
		return draft{}, err
	}
	if undo.Destroys != "" && !t.MayDestroy() {
		t.Refuse(plan.TooDisruptive, "going back would destroy %s; to allow that, apply the previous values with strategy.max_disruption: replace", undo.Destroys)
	}
	noted, err := e.heldByNote(ctx, asked, d.Note)
	t.Refusal = cmp.Or(t.Refusal, noted)
	switch {
	case asked.Action != request.Create:
		t.Action = max(t.Action, r.Reach)
		t.Imply(t.Action)
	case r.ordered():
		d.ungated, d.approval = false, p.Deployed
	default: // The plan of a create says that a failure deletes it, so only a newer tag is news.
		d.ungated, t.OwnerWindow = r.Plan.Approval, nil
	}
	if t.Owner.KeepsModel && len(asked.Set) > 0 && asked.Action != request.Create {
		t.Refusal = plan.Because(plan.OwnerLimit, "another tool owns the model of %s now; change it back there", r.Target.Name)
	}
	return d, err
}

// covered reports whether the plan that the run is carrying out speaks for its
// rollback too: that only restores values which this plan wrote, and the run has
// held the target since. Such a rollback loses no time to another plan.
func (e *Engine) covered(b brief, r *run) (bool, error) {
	if r.Cleared != scheduler.Forward || r.Follows || b.Request.Action == request.Create {
		return false, nil
	}
	undo, err := e.kinds[r.Target.Type].Undo(&r.Run)
	return undo.Lower == nil, err
}

// reviewRollback reports whether a run that has turned back may go on.
func (e *Engine) reviewRollback(ctx context.Context, r *run) (bool, error) {
	b, err := e.loadBrief(ctx, r)
	if err != nil {
		return false, err
	}
	if covered, err := e.covered(b, r); err != nil || covered {
		r.Cleared = scheduler.Back
		return err == nil, err
	}
	now := e.clock.Now()
	if r.Hold != nil {
		r.Wait(r.Hold, never, now)
		return false, nil
	}
	result, ok, err := e.propose(ctx, r, e.draftRollback)
	if !ok {
		return false, err
	}
	t := &result.Target
	r.Proposed = nil
	switch opens := t.Opens(t.Strategy, now); {
	case t.Refusal != nil:
		r.Hold = plan.Because(t.Refusal.Code, "%s; it cannot be rolled back: %s", r.Cause.Message, t.Refusal.Message)
		r.Wait(r.Hold, never, now)
	case t.Approval && t.Digest != r.Has.Approved:
		r.Proposed = t
		r.Await(scheduler.Waiting, plan.Because(plan.NeedsApproval, "the rollback deletes %s, and waits for an approval", r.Target.Name), now)
	case b.Request.Action == request.Create && opens.After(now):
		r.Await(scheduler.Waiting, scheduler.WindowOpens(opens), now)
		r.Release(opens)
	default:
		r.Cleared, r.Plan.Ceiling = scheduler.Back, t.Owner.MaxUnavailable
		return true, nil
	}
	return false, nil
}

// checkRollback says why an order to roll a run back would be refused, or nil.
func (e *Engine) checkRollback(ctx context.Context, rec *record, r *run) (*plan.Reason, error) {
	if r.Plan == nil || r.Direction == scheduler.Back && r.Cleared == scheduler.Back && !r.State.Ended() {
		return nil, nil
	}
	ended := r.State.Ended()
	r.reopen()
	r.Direction, r.Cause = scheduler.Back, plan.Because(plan.ByOperator, "rolled back")
	b := rec.brief(r.Target)
	if covered, err := e.covered(b, r); err != nil || covered {
		return nil, err
	}
	l, err := e.loadLock(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	if queue := l.value.Queue; len(queue) > 0 && queue[0].Name != r.Name {
		return plan.Because(plan.TargetLocked, "rollout %s has the target", queue[0].Name), nil
	}
	t, err := e.loadTarget(ctx, r.Target)
	if err != nil {
		return nil, err
	}
	result, err := e.admit(ctx, proposal{brief: b, run: r, target: &t.value, draft: e.draftRollback})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.Target.Short(), err)
	}
	if result.Target.Refusal != nil || !ended {
		return result.Target.Refusal, nil
	}
	return e.checkUntouched(ctx, r)
}

// checkUntouched refuses to go back on a target that another tool has changed
// since the run ended, which would undo or roll that tool's work.
func (e *Engine) checkUntouched(ctx context.Context, r *run) (*plan.Reason, error) {
	work, err := e.kinds[r.Target.Type].Observe(ctx, &r.Run, false)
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

// reopen readies a run for an order to roll back. The plan of one that has ended
// no longer speaks for that, since the target has been out of its hands.
func (r *run) reopen() {
	if r.State.Ended() {
		r.Cleared = ""
	}
}

// reinstate lets a rollback undo the attempt before a retry that has no plan to go back on.
func (r *run) reinstate() {
	if r.Before != nil {
		r.Run, r.Before, r.Preview, r.Released, r.HeldByNote = *r.Before, nil, nil, true, false
	}
}
