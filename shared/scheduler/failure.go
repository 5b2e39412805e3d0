package scheduler

import (
	"slices"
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
	default:
		if r.handleFailure(failure, false, now) {
			return
		}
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

// handleFailure is [Run.respond] for a failure whose code says what it means for the
// release. With pauses, it says nothing against the release whatever its code.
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
	case r.Strategy.OnFailure == request.Pause, !r.everWrote():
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

// failure returns a reason once more units have failed than is tolerated.
func (s *step) failure() *plan.Reason {
	if s.lenient {
		return nil
	}
	var failed []*Progress
	for _, u := range s.units {
		if u.Phase == Broken && s.countsAsFailure(u) {
			failed = append(failed, u.Progress)
		}
	}
	// No blocked drain is tolerated, since the next stage would destroy what the unit still holds.
	if slices.ContainsFunc(failed, func(p *Progress) bool { return p.Failure == plan.DrainBlocked }) {
		return plan.Because(plan.DrainBlocked, "%s", s.stage.describe(failed, "failed"))
	}
	tolerated := s.stage.Machines && len(failed) <= s.Strategy.MaxFailures
	if len(failed) == 0 || tolerated {
		return nil
	}
	return plan.Because(failed[0].Failure, "%s", s.stage.describe(failed, "failed"))
}

// countsAsFailure reports whether a failed unit counts against max_failures here. A
// machine that was broken before its turn does not, once the release is known to
// work. Neither does an unhealthy one that the verdict on the release accounts for.
func (s *step) countsAsFailure(u unit) bool {
	releaseWorks := s.Direction == Back || s.judged && !s.Watch.Since.IsZero()
	brokenBefore := u.Was == WasBroken && s.stage.Machines && releaseWorks
	leftToVerdict := s.judged && u.Failure == plan.Unhealthy
	return !brokenBefore && !leftToVerdict
}
