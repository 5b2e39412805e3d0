package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/gate"
	"github.com/azroll/azroll/shared/plan"
)

// This file is where the scheduler consults gates. A gate can keep units from
// starting, fail the release, or keep a finished run from succeeding.

// A blocker is a reason to start nothing.
type blocker struct {
	reason *plan.Reason
	// until is when to check again. It is zero if only a person can lift the blocker.
	until time.Time
}

// gates returns the caller's gates, and then the window, which is in the run's own plan.
func (r *Run) gates(w Work) []gate.Gate {
	return append(slices.Clip(w.Gates), gate.Window{Plan: r.Plan, Strategy: r.Strategy})
}

// findBlocker says why no disruption may start now, or returns nil. A rollback never
// waits. Of several reasons it gives one that needs a person, then the run's own,
// and then that of the first closed gate.
func (r *Run) findBlocker(w Work, now time.Time) *blocker {
	if r.Direction != Forward {
		return nil
	}
	gates := r.gates(w)
	if answer, ok := gate.First(gates, now, gate.Answer.NeedsPerson); ok {
		return &blocker{reason: answer.Reason}
	}
	switch {
	case r.doubt() != nil:
		return &blocker{r.doubt(), now.Add(watchInterval)}
	case w.Withdrawn && !r.Watch.Withdraw:
		return &blocker{plan.Because(plan.Working, "putting the release back into the model"), now.Add(watchInterval)}
	case w.Renote != nil:
		return &blocker{plan.Because(plan.Working, "putting back the undo note"), now}
	}
	answer, closed := gate.First(gates, now, gate.Answer.Closed)
	switch {
	case !closed:
		return nil
	case answer.Failed():
		return &blocker{plan.Because(answer.Reason.Code, "%s, so nothing starts", answer.Reason.Message), answer.RetryAt}
	}
	return &blocker{answer.Reason, answer.RetryAt}
}

// answersForTarget reports whether trouble on the target could be the release's
// doing, because the run has written to it or is watching the release there.
func (r *Run) answersForTarget() bool { return r.Writes > 0 || r.Baking() }

// handleFailedGate fails the release if a gate says so, and reports whether that
// has ended the run or changed its direction.
func (r *Run) handleFailedGate(w Work, now time.Time) bool {
	if r.Direction != Forward || r.Hold != nil || !r.answersForTarget() {
		return false
	}
	answer, failed := gate.First(r.gates(w), now, gate.Answer.Failed)
	if !failed {
		return false
	}
	r.log(now, EventFailure, "%s", answer.Reason.Message)
	return r.respond(failure{reason: answer.Reason, unfit: true}, now)
}

// gateBlocksSuccess reports whether a run with no work left must still wait: a gate
// has failed and the run is paused, or a gate cannot yet vouch for the release.
func (r *Run) gateBlocksSuccess(w Work, now time.Time) bool {
	if r.Direction != Forward {
		return false
	}
	_, blocks := gate.First(r.gates(w), now, func(a gate.Answer) bool {
		if a.Failed() {
			return r.Hold != nil
		}
		return a.Closed() && a.BlocksSuccess && r.answersForTarget()
	})
	return blocks
}

// waitOut waits for a blocker to lift. That time does not count towards the progress deadline.
func (r *Run) waitOut(b *blocker, now time.Time) {
	if b.until.IsZero() && r.Hold == nil {
		r.Await(Waiting, b.reason, now)
		return
	}
	r.Moved = b.until
	r.Wait(b.reason, later(b.until, r.Pace.soonest(now)), now)
}
