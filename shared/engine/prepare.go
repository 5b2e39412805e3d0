package engine

import (
	"context"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

const (
	// lockPoll is how often a queued run checks the lock, should the run ahead
	// of it fail to wake it.
	lockPoll = 5 * time.Minute
	// busyPoll is how often to poll a target that someone else is changing.
	busyPoll = 20 * time.Second
	// undoNotePoll is how often to poll one that has another rollout's undo note.
	undoNotePoll = time.Minute
)

// prepare reports whether the run has its turn, holds its target and has a plan.
// A run plans once before its rollout begins, and again at its turn.
func (e *Engine) prepare(ctx context.Context, r *state.Run) (bool, error) {
	now := e.clock.Now()
	if r.AwaitsTurn() {
		r.AwaitTurn(now)
		return false, nil
	}
	l, err := e.db.Lock(ctx, r.Target)
	if err != nil {
		return false, err
	}
	if l.Value.Position(r) > 0 && !r.Baking() {
		r.Queue(l.Value.Queue[0].Name, now.Add(lockPoll), now)
		return false, nil
	}
	if r.Plan != nil {
		return true, nil
	}
	b, err := e.db.Brief(ctx, r)
	if err != nil {
		return false, err
	}
	result, ok, err := e.planRun(ctx, b, r)
	if !ok {
		return false, err
	}
	asked := b.Request.For(b.Entry.Wave, r.Target)
	noted, err := e.admission.HeldByNote(ctx, asked, result.Note)
	if err != nil {
		return false, err
	}
	r.Action = b.Request.Action // A format 1 run that had not planned yet has none.
	r.Amending = false
	r.ReleaseID = waves.ReleaseID(asked, result.Pins)
	return takePlan(r, result, noted, b.Expect, now), nil
}

// takePlan makes a run wait, or begin, or end as refused, and reports whether it has
// begun. noted is why an undo note holds it up, and expect the submitter's digest.
func takePlan(r *state.Run, result plan.Result, noted *plan.Reason, expect string, now time.Time) bool {
	planned := &result.Target
	unreachable := planned.Refusal != nil && planned.Refusal.Code == plan.ClusterUnreachable
	reachedBefore := r.Preview != nil && r.Preview.Refusal == nil
	switch {
	case unreachable && reachedBefore:
		r.Wait(planned.Refusal, now.Add(busyPoll), now)
		return false
	case planned.Refusal != nil && len(r.Amended) > 0:
		// Pause instead of ending, since another amendment may mend the plan.
		r.Hold = planned.Refusal
		r.Amending = true
		r.Wait(r.Hold, time.Time{}, now)
		return false
	case planned.Refusal != nil:
	case r.Released && noted != nil:
		r.HeldByNote = true
		r.Wait(noted, now.Add(undoNotePoll), now)
		return false
	case r.HeldByNote: // The note has gone. The run rejoins the target's queue, and plans again there.
		r.HeldByNote = false
		r.Release(now)
		return false
	case r.Released && result.Busy != "":
		r.Wait(plan.Because(plan.TargetBusy, "%s", result.Busy), now.Add(busyPoll), now)
		return false
	case expect != "" && !asReviewed(r, planned, expect):
		if r.Preview != nil {
			expect = r.Preview.Digest
		}
		planned.Refuse(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", planned.Digest, expect)
	case !r.Released, planned.Approval && planned.Digest != r.Seen.Approved:
		if r.Seen.Approved != "" && planned.Digest != r.Seen.Approved {
			r.Note(now, "the plan is now %s, so the approval of %s has lapsed", planned.Digest, r.Seen.Approved)
		}
		r.Released = false
		r.Preview = planned
		r.Reviewed = planned.Content
		r.AwaitTurn(now)
		return false
	}
	begin(r, result, now)
	return !r.State.Ended()
}

// asReviewed reports whether a plan is still the one that the submitter expects.
// Their own amendments do not count against that.
func asReviewed(r *state.Run, planned *plan.Target, expect string) bool {
	switch {
	case r.Writes > 0, planned.Digest == expect, planned.Content == r.Reviewed:
		return true
	case r.Preview != nil: // An approver reviews a plan that has changed.
		return planned.Approval || planned.Digest == r.Preview.Digest
	}
	return !r.Released // The rollout compares its first plans, all together.
}

// begin gives the run the plan that it carries out, unless that is refused.
func begin(r *state.Run, result plan.Result, now time.Time) {
	t := &result.Target
	r.Pins = result.Pins
	r.Model = result.Release
	r.Preview = nil
	if t.Refusal == nil {
		t.Irreversible = slices.Compact(slices.Concat(r.Lasting, t.Irreversible))
		r.Before = nil
		r.Reviewed = t.Content
		r.Fixed = result.Fixed
		r.Cleared = scheduler.Forward
		r.Reach = max(r.Reach, t.Rolled())
		r.Secretive = r.Secretive || result.Secretive
	}
	r.Begin(result, now)
}

// planRun plans with the versions that the rollout has pinned, and pins those
// that it is the first to need. It reports false if the run must try again.
func (e *Engine) planRun(ctx context.Context, b waves.Brief, r *state.Run) (plan.Result, bool, error) {
	t, err := e.db.Target(ctx, r.Target)
	if err != nil {
		return plan.Result{}, false, err
	}
	in := plan.Input{Follows: b.Origin == waves.Followed, TargetStatus: t.Value.Status, Earlier: r.Earlier}
	in.Pins, _ = admission.MergePins(b.Pins, r.Pins)
	if r.Writes > 0 { // A run that plans again after writing knows more than the target's row.
		in.TargetStatus = r.TargetStatus
		in.Pins = b.Pins
	}
	result, err := e.admission.Request(ctx, b, r, &t.Value, in)
	if err != nil {
		return plan.Result{}, false, e.readFailed(ctx, r, err, nil)
	}
	merged, disagree := admission.MergePins(b.Pins, result.Pins)
	if b.Alone || !disagree && len(merged) == len(b.Pins) {
		return result, true, nil
	}
	lostRace, err := e.sharePins(ctx, r.Name, result.Pins)
	if lostRace {
		r.Due = e.clock.Now().Add(time.Second)
	}
	return result, err == nil && !lostRace, err
}

// sharePins adds versions to a rollout's record, so that every target gets the same.
// It reports whether another run has pinned a different version first.
func (e *Engine) sharePins(ctx context.Context, name string, pins []plan.Pin) (lostRace bool, err error) {
	err = state.Update(ctx, e.db.ExistingRollout(name), func(rec *state.Row[waves.Rollout]) (*state.Change, error) {
		known := rec.Value.Pins
		rec.Value.Pins, lostRace = admission.MergePins(known, pins)
		if slices.Equal(known, rec.Value.Pins) {
			return nil, nil
		}
		return rec.Save(state.CopySpec(&rec.Value)...), nil
	})
	return lostRace, err
}
