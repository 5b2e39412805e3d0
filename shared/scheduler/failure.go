package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// heed acts on a firing alert, and reports whether that has turned the run.
func (r *Run) heed(w Work, now time.Time) bool {
	if w.Alarm == nil || r.Direction != Forward || r.Writes == 0 && !r.Baking() || r.Hold != nil {
		return false
	}
	r.log(now, EventFailure, "%s", w.Alarm.Message)
	return r.answer(w.Alarm, false, now)
}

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
	case r.answer(failure, false, now):
		return
	}
	r.carryOn(now, failure, r.Pace.soonest(now))
}

// answer responds to a failure, and reports whether that has ended or turned the
// run. pauses is true if the failure says nothing against the release.
func (r *Run) answer(failure *plan.Reason, pauses bool, now time.Time) bool {
	pauses = pauses || failure.Code == plan.DrainBlocked
	unfit := failure.Code == plan.Unhealthy || failure.Code == plan.AlertFiring
	if r.Direction == Forward && unfit && !pauses {
		r.Watch.Failures++
	}
	switch {
	case r.Direction == Forward && r.Writes == 0 && failure.Code == plan.ActionFailed:
		r.end(now, Refused, failure)
		return true
	case r.Direction == Back:
		r.Hold = plan.Because(plan.RollbackFailed, "the rollback failed: %s", failure.Message)
	case r.Direction == Stop, pauses:
		r.Hold = failure
	case len(r.Plan.Irreversible) > 0 && r.Strategy.OnFailure != request.Pause:
		r.halt(plan.Because(failure.Code, "%s; it cannot be rolled back: %s", failure.Message, r.Plan.Irreversible[0]))
	case r.Strategy.OnFailure == request.Pause, r.Writes == 0 && !r.Follows:
		r.halt(failure)
	default:
		r.Watch.Failed = unfit || failure.Code == plan.FailedElsewhere
		r.turn(Back, failure, now)
		return true
	}
	return false
}

// halt pauses a run whose release has failed.
func (r *Run) halt(failure *plan.Reason) {
	r.Hold, r.Watch.Failed, r.Observing = failure, true, false
	if r.Watch.Boots != "" {
		r.Hold = plan.Because(failure.Code, "%s; %s", failure.Message, r.Watch.Boots)
	}
}

// racing reports whether the run is going back from a release that has failed.
// That may yet kill the machines which still have it.
func (r *Run) racing() bool { return r.Direction == Back && r.Watch.Failed }
