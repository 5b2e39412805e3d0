package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// minProgressDeadline is how long a run waits without progress before it asks for
// a person, unless health_timeout is longer.
const minProgressDeadline = 10 * time.Minute

// Wait reports a run that cannot move until something else does. Past its
// progress deadline it pauses, since a person is needed.
func (r *Run) Wait(reason *plan.Reason, due, now time.Time) {
	if r.Hold == nil && r.pastProgressDeadline(reason, now) {
		r.Hold = plan.Because(reason.Code, "no progress for %s: %s", formatDuration(r.progressDeadline(reason)), reason.Message)
	}
	switch {
	case r.Hold != nil:
		r.keepGoing(now, reason, time.Time{})
	case r.Direction == Back:
		r.keepGoing(now, reason, due)
	default:
		r.setState(now, Waiting, reason)
		r.Due = due
	}
}

// progressDeadline is how long to wait for a reason to pass. Someone else's operation
// gets as long as the run's own would.
func (r *Run) progressDeadline(reason *plan.Reason) time.Duration {
	if reason.Code == plan.TargetBusy || reason.Code == plan.UndoNote {
		return hungAfter
	}
	return max(minProgressDeadline, time.Duration(r.Strategy.HealthTimeout))
}

func (r *Run) pastProgressDeadline(reason *plan.Reason, now time.Time) bool {
	return now.Sub(later(r.Moved, r.Alive)) > r.progressDeadline(reason)
}

// Await puts a run to rest, until its rollout lets it go on.
func (r *Run) Await(state State, reason *plan.Reason, now time.Time) {
	r.setState(now, state, reason)
	r.Due = time.Time{}
}

// Idle reports whether the run is in mid-stage, with nothing started that needs watching.
func (r *Run) Idle() bool {
	s := r.Current()
	return s != nil && len(r.Ops) == 0 && len(s.in(Acting))+len(s.in(Verifying)) == 0
}

// Release lets a resting run go on.
func (r *Run) Release(due time.Time) {
	r.Due = due
	r.Moved = due
}

// Drop ends a run that will not get its turn.
func (r *Run) Drop(reason *plan.Reason, now time.Time) { r.end(now, Cancelled, reason) }

// keepGoing sets the state, reason and next step of a run that is at work, or is
// paused with work still under way.
func (r *Run) keepGoing(now time.Time, reason *plan.Reason, due time.Time) {
	switch {
	case r.Hold != nil:
		r.setState(now, Paused, r.Hold)
	case r.Direction == Back && reason != r.Cause:
		r.setState(now, RollingBack, plan.Because(r.Cause.Code, "%s; %s", r.Cause.Message, reason.Message))
	case r.Direction == Back:
		r.setState(now, RollingBack, reason)
	case r.Direction == Stop && reason == r.Cause:
		r.setState(now, Running, plan.Because(reason.Code, "winding down, as it was %s", reason.Message))
	default:
		r.setState(now, Running, reason)
	}
	// A paused run goes on observing the machines that it has changed.
	observes := r.Hold != nil && r.Plan != nil && r.Writes > 0
	r.Observing = observes && (r.Observing || due.IsZero())
	r.Due = due
	if observes && due.IsZero() {
		r.Due = now.Add(restingInterval)
	}
}
