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
		r.Queue(l.Value.Queue[0].Name, now.Add(queuedLook), now)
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
	noted, err := e.admission.HeldByNote(ctx, b.Request.For(b.Entry.Wave, r.Target), result.Note)
	if err != nil {
		return false, err
	}
	r.Action = b.Request.Action // A format 1 run that had not planned yet has none.
	planned := &result.Target
	r.Amending, r.ReleaseID = false, waves.ReleaseID(b.Request.For(b.Entry.Wave, r.Target), result.Pins)
	switch {
	case planned.Refusal != nil && planned.Refusal.Code == plan.ClusterUnreachable && r.Preview != nil && r.Preview.Refusal == nil:
		r.Wait(planned.Refusal, now.Add(busyLook), now) // It was reached before the rollout began.
		return false, nil
	case planned.Refusal != nil && len(r.Amended) > 0:
		r.Hold, r.Amending = planned.Refusal, true // Another amendment may mend it.
		r.Wait(r.Hold, time.Time{}, now)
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
	case b.Expect != "" && !asReviewed(r, planned, b.Expect):
		if r.Preview != nil {
			b.Expect = r.Preview.Digest
		}
		planned.Refuse(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", planned.Digest, b.Expect)
	case !r.Released, planned.Approval && planned.Digest != r.Seen.Approved:
		if r.Seen.Approved != "" && planned.Digest != r.Seen.Approved {
			r.Note(now, "the plan is now %s, so the approval of %s has lapsed", planned.Digest, r.Seen.Approved)
		}
		r.Released, r.Preview, r.Reviewed = false, planned, planned.Content
		r.AwaitTurn(now)
		return false, nil
	}
	begin(r, result, now)
	return !r.State.Ended(), nil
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
	r.Pins, r.Model, r.Preview = result.Pins, result.Release, nil
	if t.Refusal == nil {
		t.Irreversible = slices.Compact(slices.Concat(r.Lasting, t.Irreversible))
		r.Before, r.Reviewed, r.Fixed, r.Cleared = nil, t.Content, result.Fixed, scheduler.Forward
		r.Reach, r.Secretive = max(r.Reach, t.Rolled()), r.Secretive || result.Secretive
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
		in.TargetStatus, in.Pins = r.TargetStatus, b.Pins
	}
	result, err := e.admission.Request(ctx, b, r, &t.Value, in)
	if err != nil {
		return plan.Result{}, false, e.unseen(ctx, r, err, nil)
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
