package engine

import (
	"context"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

const (
	// queuedLook is how often a queued run checks the lock, should the run ahead
	// of it fail to wake it.
	queuedLook = 5 * time.Minute
	// busyLook is how often to look at a target that someone else is changing.
	busyLook = 20 * time.Second
	// noteLook is how often to look at one that has another rollout's undo note.
	noteLook = time.Minute
)

// prepare reports whether the run has its turn, holds its target and has a plan.
// A run plans once before its rollout begins, and again at its turn.
func (e *Engine) prepare(ctx context.Context, r *run) (bool, error) {
	now := e.clock.Now()
	if r.awaitsTurn() {
		r.awaitTurn(now)
		return false, nil
	}
	l, err := e.loadLock(ctx, r.Target)
	if err != nil {
		return false, err
	}
	if l.value.position(r) > 0 && !r.Baking() {
		r.Queue(l.value.Queue[0].Name, now.Add(queuedLook), now)
		return false, nil
	}
	if r.Plan != nil {
		return true, nil
	}
	b, err := e.loadBrief(ctx, r)
	if err != nil {
		return false, err
	}
	result, ok, err := e.planRun(ctx, b, r)
	if !ok {
		return false, err
	}
	noted, err := e.heldByNote(ctx, b.Request.For(b.slot.Wave, r.Target), result.Note)
	if err != nil {
		return false, err
	}
	planned := &result.Target
	r.Amending, r.ReleaseID = false, releaseID(b.Request.For(b.slot.Wave, r.Target), result.Pins)
	switch {
	case planned.Refusal != nil && planned.Refusal.Code == plan.ClusterUnreachable && r.Preview != nil && r.Preview.Refusal == nil:
		r.Wait(planned.Refusal, now.Add(busyLook), now) // It was reached before the rollout began.
		return false, nil
	case planned.Refusal != nil && len(r.Amended) > 0:
		r.Hold, r.Amending = planned.Refusal, true // Another amendment may mend it.
		r.Wait(r.Hold, never, now)
		return false, nil
	case planned.Refusal != nil:
	case r.Released && noted != nil:
		r.HeldByNote = true
		r.Wait(noted, now.Add(noteLook), now)
		return false, nil
	case r.HeldByNote: // It must hold the target before it plans for good.
		r.HeldByNote = false
		r.Release(now)
		return false, nil
	case r.Released && result.Busy != "":
		r.Wait(plan.Because(plan.TargetBusy, "%s", result.Busy), now.Add(busyLook), now)
		return false, nil
	case b.Expect != "" && !r.asReviewed(planned, b.Expect):
		if r.Preview != nil {
			b.Expect = r.Preview.Digest
		}
		planned.Refuse(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", planned.Digest, b.Expect)
	case !r.Released, planned.Approval && planned.Digest != r.Has.Approved:
		if r.Has.Approved != "" && planned.Digest != r.Has.Approved {
			r.Note(now, "the plan is now %s, so the approval of %s has lapsed", planned.Digest, r.Has.Approved)
		}
		r.Released, r.Preview, r.Reviewed = false, planned, planned.Content
		r.awaitTurn(now)
		return false, nil
	}
	r.begin(result, now)
	return !r.State.Ended(), nil
}

// asReviewed reports whether a plan is still the one that the submitter expects.
// Their own amendments do not count against that.
func (r *run) asReviewed(planned *plan.Target, expect string) bool {
	switch {
	case r.Writes > 0, planned.Digest == expect, planned.Content == r.Reviewed:
		return true
	case r.Preview != nil: // An approver reviews a plan that has changed.
		return planned.Approval || planned.Digest == r.Preview.Digest
	}
	return !r.Released // The rollout compares its first plans, all together.
}

// begin gives the run the plan that it carries out, unless that is refused.
func (r *run) begin(result plan.Result, now time.Time) {
	t := &result.Target
	r.Pins, r.Model, r.Preview = result.Pins, result.Release, nil
	if t.Refusal == nil {
		t.Irreversible = slices.Compact(slices.Concat(r.Lasting, t.Irreversible))
		r.Before, r.Reviewed, r.Fixed, r.Cleared = nil, t.Content, result.Fixed, scheduler.Forward
		r.Reach, r.Secretive = max(r.Reach, t.Rolled()), r.Secretive || result.Secretive
	}
	r.Begin(result, now)
}

// review reports whether a run that has its plan may go on, once a rollback or an
// amendment has been admitted too.
func (e *Engine) review(ctx context.Context, r *run) (bool, error) {
	if r.Direction == scheduler.Back && r.Cleared != scheduler.Back {
		if ok, err := e.reviewRollback(ctx, r); !ok {
			return false, err
		}
	}
	if r.Amending && r.begun() && r.Direction != scheduler.Stop {
		if ok, err := e.reviewAmendment(ctx, r); !ok {
			return false, err
		}
	}
	if r.Proposed != nil && r.Proposed.Digest == r.Has.Approved {
		r.Amend(r.Proposed, e.clock.Now())
		r.Proposed = nil
	}
	if reason := r.unapproved(); reason != nil && r.Hold == nil && r.Idle() {
		r.Await(scheduler.Waiting, reason, e.clock.Now())
		return false, nil
	}
	return true, nil
}

// unapproved says why a run starts nothing more for now. A rollback goes on under
// the strategy that was approved.
func (r *run) unapproved() *plan.Reason {
	if r.Proposed == nil || r.Direction != scheduler.Forward {
		return nil
	}
	return plan.Because(plan.NeedsApproval, "the amended strategy waits for an approval")
}

// propose admits a revision of a run's plan. It reports false if the run must try again.
func (e *Engine) propose(ctx context.Context, r *run, draft drafter) (plan.Result, bool, error) {
	b, err := e.loadBrief(ctx, r)
	if err != nil {
		return plan.Result{}, false, err
	}
	t, err := e.loadTarget(ctx, r.Target)
	if err != nil {
		return plan.Result{}, false, err
	}
	result, err := e.admit(ctx, proposal{brief: b, run: r, target: &t.value, draft: draft})
	if err != nil {
		return plan.Result{}, false, e.unseen(ctx, r, err, nil)
	}
	return result, true, nil
}

// awaitsTurn reports whether the run has a plan to show, and nothing to do until it is let go.
func (r *run) awaitsTurn() bool { return !r.Released && r.Preview != nil && !r.previewLapsed() }

// previewLapsed reports whether an amendment has changed the plan that is up for approval.
func (r *run) previewLapsed() bool { return r.Amending && r.Preview != nil && r.Preview.Approval }

func (r *run) awaitTurn(now time.Time) {
	r.Await(scheduler.Queued, plan.Because(plan.AwaitingTurn, "planned, and waiting for its turn"), now)
}

// planRun plans with the versions that the rollout has fixed, and fixes those
// that it is the first to need. It reports false if the run must try again.
func (e *Engine) planRun(ctx context.Context, b brief, r *run) (plan.Result, bool, error) {
	t, err := e.loadTarget(ctx, r.Target)
	if err != nil {
		return plan.Result{}, false, err
	}
	in := plan.Input{Follows: b.Origin == followed, TargetStatus: t.value.Status, Earlier: r.Earlier}
	if in.Pins, _ = mergePins(b.Pins, r.Pins); r.Writes > 0 { // It is starting over, with what it has learnt.
		in.TargetStatus, in.Pins = r.TargetStatus, b.Pins
	}
	result, err := e.admit(ctx, proposal{brief: b, run: r, target: &t.value, draft: e.draftRequest(in)})
	if err != nil {
		return plan.Result{}, false, e.unseen(ctx, r, err, nil)
	}
	if merged, disagree := mergePins(b.Pins, result.Pins); b.alone || !disagree && len(merged) == len(b.Pins) {
		return result, true, nil
	}
	outrun := false
	err = untilSaved(func() error {
		stored, err := e.loadRecord(ctx, r.Name)
		if err != nil {
			return err
		}
		known := stored.value.Pins
		if stored.value.Pins, outrun = mergePins(known, result.Pins); slices.Equal(known, stored.value.Pins) {
			return nil
		}
		return e.commit(ctx, rollouts, append(stored.value.copyTerms(), stored.put())...)
	})
	if outrun {
		r.Due = e.clock.Now().Add(time.Second)
	}
	return result, err == nil && !outrun, err
}
