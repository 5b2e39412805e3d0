package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// Condemn tells a run that its release has failed on another target.
func (r *Run) Condemn(elsewhere string, now time.Time) {
	if r.Direction != Forward || r.State.Ended() || r.Watch.Failed {
		return
	}
	failure := plan.Because(plan.FailedElsewhere, "the same release failed on %s", elsewhere)
	r.log(now, EventFailure, "%s", failure.Message)
	switch {
	case r.Writes == 0:
		r.Hold = failure
	case r.Hold != nil:
		r.halt(failure)
	case r.handleFailure(failure, false, now):
		return
	}
	r.keepGoing(now, failure, r.Pace.soonest(now))
}

// A failure is something that went wrong, and what it says of the release.
type failure struct {
	reason *plan.Reason
	// pauses is true if it says nothing against the release, so that a rollback would not help.
	pauses bool
	// unfit is true if it shows that the release does harm where it runs.
	unfit bool
}

// handleFailure responds to a failure that its code classifies, and reports whether
// that has ended the run or changed its direction.
func (r *Run) handleFailure(reason *plan.Reason, pauses bool, now time.Time) bool {
	return r.respond(failure{
		reason: reason,
		pauses: pauses || reason.Code == plan.DrainBlocked,
		unfit:  reason.Code == plan.Unhealthy,
	}, now)
}

// respond refuses, pauses or rolls back a run after a failure. It reports whether
// the run has ended or changed its direction, and so false for a pause.
func (r *Run) respond(f failure, now time.Time) bool {
	if r.Direction == Forward && f.unfit && !f.pauses {
		r.Watch.Failures++
	}
	switch {
	case r.Direction == Forward && r.Writes == 0 && f.reason.Code == plan.ActionFailed:
		r.end(now, Refused, f.reason)
		return true
	case r.Direction == Back:
		r.Hold = plan.Because(plan.RollbackFailed, "the rollback failed: %s", f.reason.Message)
	case r.Direction == Stop, f.pauses:
		r.Hold = f.reason
	case len(r.Plan.Irreversible) > 0 && r.Strategy.OnFailure != request.Pause:
		r.halt(plan.Because(f.reason.Code, "%s; it cannot be rolled back: %s", f.reason.Message, r.Plan.Irreversible[0]))
	case r.Strategy.OnFailure == request.Pause, r.Writes == 0 && !r.Follows:
		r.halt(f.reason)
	default:
		r.Watch.Failed = f.unfit || f.reason.Code == plan.FailedElsewhere
		r.changeDirection(Back, f.reason, now)
		return true
	}
	return false
}

// halt pauses a run whose release has failed.
func (r *Run) halt(failure *plan.Reason) {
	r.Hold = failure
	r.Watch.Failed = true
	r.Observing = false
	if r.Watch.Boots != "" {
		r.Hold = plan.Because(failure.Code, "%s; %s", failure.Message, r.Watch.Boots)
	}
}
