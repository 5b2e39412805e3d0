package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/azroll/azroll/shared/gate"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// reviewAmendment gives a run that has begun its amended strategy, or proposes
// that for an approval.
func (e *Engine) reviewAmendment(ctx context.Context, r *state.Run) (bool, error) {
	result, ok, err := e.propose(ctx, r, e.admission.Amendment)
	if !ok {
		return false, err
	}
	t := &result.Target
	now := e.clock.Now()
	r.Amending = false
	switch {
	case t.Refusal != nil:
		r.Amended = nil // Earlier amendments are already in the plan.
		dropped := plan.Because(t.Refusal.Code, "the amendment was dropped, since %s", t.Refusal.Message)
		r.Note(now, "%s", dropped.Message)
		if r.Direction == scheduler.Forward {
			r.Hold = cmp.Or(r.Hold, dropped)
		}
	case t.Approval:
		r.Note(now, "the amended plan is %s, which needs an approval of its own", t.Digest)
		r.Proposed = t
	default:
		t.Approval = r.Plan.Approval && t.Digest == r.Plan.Digest
		r.Amend(t, now)
	}
	return true, nil
}

// reviewRollback reports whether a run that has turned back may go on.
func (e *Engine) reviewRollback(ctx context.Context, r *state.Run) (bool, error) {
	b, err := e.db.Brief(ctx, r)
	if err != nil {
		return false, err
	}
	if covered, err := e.admission.Covered(b, r); err != nil || covered {
		r.Cleared = scheduler.Back
		return err == nil, err
	}
	now := e.clock.Now()
	if r.Hold != nil {
		r.Wait(r.Hold, time.Time{}, now)
		return false, nil
	}
	result, ok, err := e.propose(ctx, r, e.admission.Rollback)
	if !ok {
		return false, err
	}
	t := &result.Target
	r.Proposed = nil
	switch opens := t.Opens(t.Strategy, now); {
	case t.Refusal != nil:
		r.Hold = plan.Because(t.Refusal.Code, "%s; it cannot be rolled back: %s", r.Cause.Message, t.Refusal.Message)
		r.Wait(r.Hold, time.Time{}, now)
	case t.Approval && t.Digest != r.Seen.Approved:
		r.Proposed = t
		r.Await(scheduler.Waiting, plan.Because(plan.NeedsApproval, "the rollback deletes %s, and waits for an approval", r.Target.Name), now)
	case b.Request.Action == request.Create && opens.After(now):
		r.Await(scheduler.Waiting, gate.WindowOpens(opens), now)
		r.Release(opens)
	default:
		r.Cleared = scheduler.Back
		r.Plan.Ceiling = t.Owner.MaxUnavailable
		return true, nil
	}
	return false, nil
}

// review reports whether a run that has its plan may go on, once a rollback or an
// amendment has been admitted too.
func (e *Engine) review(ctx context.Context, r *state.Run) (bool, error) {
	if r.Direction == scheduler.Back && r.Cleared != scheduler.Back {
		if ok, err := e.reviewRollback(ctx, r); !ok {
			return false, err
		}
	}
	if r.Amending && r.Begun() && r.Direction != scheduler.Stop {
		if ok, err := e.reviewAmendment(ctx, r); !ok {
			return false, err
		}
	}
	if r.Proposed != nil && r.Proposed.Digest == r.Seen.Approved {
		r.Amend(r.Proposed, e.clock.Now())
		r.Proposed = nil
	}
	if reason := approvalGate(r).Check(e.clock.Now()).Reason; reason != nil && r.Hold == nil && r.Idle() {
		r.Await(scheduler.Waiting, reason, e.clock.Now())
		return false, nil
	}
	return true, nil
}

// A revision plans an amendment or a rollback.
type revision func(context.Context, waves.Brief, *state.Run, *state.Target) (plan.Result, error)

// propose admits a revision of a run's plan. It reports false if the run must try again.
func (e *Engine) propose(ctx context.Context, r *state.Run, admit revision) (plan.Result, bool, error) {
	b, err := e.db.Brief(ctx, r)
	if err != nil {
		return plan.Result{}, false, err
	}
	t, err := e.db.Target(ctx, r.Target)
	if err != nil {
		return plan.Result{}, false, err
	}
	result, err := admit(ctx, b, r, &t.Value)
	if err != nil {
		return plan.Result{}, false, e.readFailed(ctx, r, err, nil)
	}
	return result, true, nil
}
