package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// minProgressDeadline is how long a run waits without progress before it asks for
// a person, unless health_timeout is longer.
const minProgressDeadline = 10 * time.Minute

// Wait reports a run that cannot move until something else does. Past its
// patience it pauses, since a person is needed.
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
