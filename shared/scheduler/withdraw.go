package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// ModelStage stands for the stage of an operation that takes the release out of
// the model, or puts it back.
const ModelStage = "withdrawal"

// updateWithdrawal decides whether a scale-out may boot the release, and reports
// whether the kind must now change the model.
func (r *Run) updateWithdrawal(now time.Time) bool {
	wroteRelease := r.Direction == Forward && r.Writes > 0
	withdraw := wroteRelease && (r.Watch.Failed || r.canaryIsLate(now))
	changed := withdraw != r.Watch.Withdraw
	r.Watch.Withdraw = withdraw
	return changed && r.Direction == Forward
}

// canaryIsLate reports whether no machine has proved the release, and there are signs
// that none will. New machines must then no longer boot it.
func (r *Run) canaryIsLate(now time.Time) bool {
	stage := r.Current()
	if stage == nil || !stage.Machines || !r.Watch.Since.IsZero() {
		return false
	}
	// After a canary that has failed, the release stays out until another is due.
	noneIsDue := r.Hold != nil || r.Watch.Withdraw && !r.needsRelease
	failed := noneIsDue && len(stage.in(Broken)) > 0
	slowToBoot := func(p *Progress) bool {
		booting := p.Phase == Verifying && p.Sent > 0 && p.HealthySince.IsZero()
		acted := p.Deadline.Add(-time.Duration(r.Strategy.HealthTimeout))
		return booting && now.Sub(acted) >= usualBootTime
	}
	return failed || !r.Watch.Outage.IsZero() || slices.ContainsFunc(stage.Units, slowToBoot)
}

// rewriteModel returns the operation that brings the model in line with [Watch.Withdraw].
// The release leaves the model only once no machine is in the middle of taking it.
func (r *Run) rewriteModel(w Work, now time.Time) *Operation {
	if w.Rewrite == nil || len(r.Ops) > 0 {
		return nil
	}
	if stage := r.Current(); r.Watch.Withdraw && stage != nil && len(stage.in(Acting)) > 0 {
		return nil
	}
	if r.Watch.FailedRewrites >= maxTries {
		if !r.Watch.Withdraw && r.Hold == nil {
			r.Hold = plan.Because(plan.ActionFailed, "the release could not be put back into the model of %s", r.Target.Name)
		}
		return nil
	}
	action := w.Rewrite.Todo[0]
	op := r.intend(superseded, ModelStage, action, now)
	op.Units = []string{w.Rewrite.ID}
	r.Observing = false
	r.keepGoing(now, plan.Because(plan.Working, "about to %s %s", action, w.Rewrite.ID), r.Pace.routine(now))
	r.log(now, EventAction, "%s %s", action, w.Rewrite.ID)
	return op
}
