package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A Verb is a way to steer a rollout.
type Verb string

// The orders that an operator can give.
const (
	Pause    Verb = "pause"
	Resume   Verb = "resume"
	Cancel   Verb = "cancel"
	Rollback Verb = "rollback"
	Retry    Verb = "retry"
	// Approve is for a rollout as a whole, and reaches no run as an order.
	Approve Verb = "approve"
)

// An Order is an operator's instruction to a run.
type Order struct {
	Verb Verb   `json:"verb"`
	By   string `json:"by,omitempty"`
	// Skip and Strategy go with Resume.
	Skip     []string `json:"skip,omitempty"`
	Strategy []string `json:"strategy,omitempty"`
	// SkipOn, if set, names the targets whose machines Skip means.
	SkipOn []resource.ID `json:"skip_on,omitempty"`
}

// FailedOn reports whether one of the machines has failed.
func (r *Run) FailedOn(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return r.Machines().Unit(id).Phase == Broken })
}

// Check returns why the run cannot obey an order, or nil.
func (r *Run) Check(o Order) *plan.Reason {
	switch ended := r.State.Ended(); {
	case o.Verb == Retry && !ended:
		return plan.Because(plan.WrongState, "it is %s; only an ended rollout can be retried", r.State)
	case o.Verb == Rollback:
		return r.checkRollback()
	case o.Verb != Retry && ended:
		return plan.Because(plan.WrongState, "it has already ended as %s", r.State)
	}
	if _, err := r.Strategy.With(slices.Concat(r.Amended, o.Strategy)); err != nil {
		return plan.Because(plan.InvalidRequest, "%v", err)
	}
	for _, id := range o.Skip {
		if r.Machines().find(id) == nil {
			return plan.Because(plan.InvalidRequest, "%s has no machine %q to skip", r.Target.Name, id)
		}
	}
	return nil
}

func (r *Run) checkRollback() *plan.Reason {
	switch {
	case r.State == RolledBack:
		return plan.Because(plan.WrongState, "it has already been rolled back")
	case r.State == Refused, r.State.Ended() && (r.Plan == nil || !r.everWrote()):
		return plan.Because(plan.WrongState, "it changed nothing, so there is nothing to roll back")
	case r.Plan != nil && len(r.Plan.Irreversible) > 0 && r.released():
		return plan.Because(plan.Irreversible, "it cannot be rolled back: %s", r.Plan.Irreversible[0])
	}
	return nil
}

// released reports whether the run's release may be on the target: through its own
// writes, or through an earlier run's, whose work it only finishes.
func (r *Run) released() bool {
	finishesEarlierWork := len(r.Plan.Changes) == 0 || len(r.Plan.Restores) > 0
	return r.everWrote() || finishesEarlierWork
}

// everWrote reports whether this attempt or an earlier one has written to the target.
func (r *Run) everWrote() bool { return r.Writes > 0 || r.Follows }

// onlyWatches reports whether the run found its release in place, and so has
// nothing to roll back.
func (r *Run) onlyWatches() bool { return !r.everWrote() && r.Plan.Empty() }

// Obey carries out an order, unless the run has moved on and no longer can.
// A retry is a new run, and so is not for this one to obey.
func (r *Run) Obey(o Order, now time.Time) {
	if o.SkipOn != nil && !slices.Contains(o.SkipOn, r.Target) {
		o.Skip = nil
	}
	if o.Verb == Retry || r.Check(o) != nil {
		return
	}
	by := "an operator"
	if o.By != "" {
		by = o.By
	}
	cancelled := plan.Because(plan.ByOperator, "cancelled by %s", by)
	switch {
	case o.Verb == Pause:
		if r.Hold == nil {
			r.Hold = plan.Because(plan.ByOperator, "paused by %s", by)
		}
		r.keepGoing(now, r.Hold, r.Due)
	case o.Verb == Resume:
		r.resume(o, now)
	case r.Plan == nil:
		r.end(now, Cancelled, cancelled)
	case o.Verb == Rollback && r.Direction == Forward && r.onlyWatches():
		r.changeDirection(Stop, cancelled, now)
	case o.Verb == Rollback && r.Direction == Back && !r.State.Ended():
		r.resume(o, now)
	case o.Verb == Rollback:
		r.changeDirection(Back, plan.Because(plan.ByOperator, "rolled back by %s", by), now)
	case r.Direction != Stop:
		r.changeDirection(Stop, cancelled, now)
	case r.pausedByOperator():
		r.resume(o, now)
	case r.Hold != nil:
		r.end(now, Failed, plan.Because(r.Hold.Code, "%s without restoring what was suspended: %s", cancelled.Message, r.Hold.Message))
	}
}

// resume lifts the pause. Units whose failure caused it get a fresh chance,
// since the operator may have mended them.
func (r *Run) resume(o Order, now time.Time) {
	r.Amended = append(r.Amended, o.Strategy...)
	r.Skip = append(r.Skip, o.Skip...)
	r.Amending = r.Amending || len(o.Strategy) > 0
	pausedByTrouble := r.Hold != nil && !r.pausedByOperator()
	if s := r.Current(); s != nil && pausedByTrouble {
		asked, _ := r.Strategy.With(r.Amended) // Check has accepted it.
		s.revive(asked, now)
	}
	if r.Direction == Forward {
		r.Watch.Failed = false
		r.Watch.Withdraw = false
		r.Watch.Outage = time.Time{}
		watching := !r.Watch.Passed && !r.Watch.Rolled.IsZero()
		if watching && pausedByTrouble {
			r.Watch.Rolled = now // The watch starts again, so that what was mended has to prove itself.
		}
	}
	r.Hold = nil
	r.Watch.FailedRewrites = 0
	r.markProgress(now)
	if r.State == Paused {
		r.keepGoing(now, plan.Because(plan.Working, "resuming"), now)
	}
	r.pollInFullSoon(now)
}

// revive gives failed units another try: at once where the zone rule allows, and
// elsewhere when their zone's turn comes.
func (s *StageProgress) revive(strategy request.Strategy, now time.Time) {
	zones := newChangingZones(strategy)
	for _, p := range s.Units {
		if p.underWay() {
			zones.add(p.Zone)
		}
	}
	failed := s.in(Broken)
	for _, p := range failed {
		tolerated := s.Machines && len(failed) <= strategy.MaxFailures && p.Failure != plan.DrainBlocked
		// The verdict on the release notices by itself when a machine that once passed recovers.
		leftToVerdict := s.Judged && !p.Served.IsZero()
		if tolerated || leftToVerdict {
			continue
		}
		p.Phase = Pending
		p.Tries = 0
		if s.Machines && !zones.allows(p.Zone) {
			continue
		}
		p.Ended = time.Time{}
		if p.underWay() {
			p.Started = now
			zones.add(p.Zone)
		}
	}
}

func (r *Run) pausedByOperator() bool { return r.Hold != nil && r.Hold.Code == plan.ByOperator }
