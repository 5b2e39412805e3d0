package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// Decide moves the run on by what Azure shows, and returns the operations to
// send. The caller must save the run first, and then [Run.Record] each receipt.
func (r *Run) Decide(w Work, now time.Time) []*Operation {
	r.Pace.spend(w.Reads, now)
	r.Throttles = 0
	r.verdict = Verdict{}
	r.needsRelease = false
	sends := r.decide(w, now)
	modelMustChange := r.updateWithdrawal(now)
	if modelMustChange && !r.State.Ended() {
		r.Observing = false
		r.Watch.FailedRewrites = 0
		r.pollInFullSoon(now)
	}
	r.keepPolling(now)
	if w.Missing == nil && w.Incomplete == nil {
		r.Polled = now
	}
	return sends
}

// decide deals with whatever comes before the stages, most urgent first. Each of
// those checks can end the step.
func (r *Run) decide(w Work, now time.Time) []*Operation {
	if !r.checkVisible(w, now) {
		return nil
	}
	if w.Conflict != nil && r.canPlanAgain() {
		r.planAgain(w.Conflict, now)
		return nil
	}
	r.DriverState = w.DriverState
	r.TargetStatus = w.TargetStatus
	r.ExternallyManaged = w.ExternallyManaged
	if !w.PartialRefresh {
		r.Watch.Boots = w.Boots
	}
	if w.Conflict != nil && r.followsOwner() {
		r.startOver(now)
		return nil
	}
	if !w.PartialRefresh {
		r.FullPollAt = now.Add(fullPollInterval)
	}
	keepsItsPause := r.Hold != nil && w.ExternallyManaged
	if w.Conflict != nil && !keepsItsPause && !r.Baking() {
		r.Hold = w.Conflict
	}
	if r.handleFailedGate(w, now) {
		return nil
	}
	if w.Unsure != nil {
		r.keepGoing(now, w.Unsure, r.Pace.steady(now))
		return nil
	}
	if r.judgeRelease(w, now) {
		return nil
	}
	r.dropEndedEarlierOps(now)
	if slices.ContainsFunc(r.Ops, r.isEarlier) {
		r.Moved = now
		r.keepGoing(now, plan.Because(plan.Working, "waiting for what is under way to finish"), r.Pace.routine(now))
		return nil
	}
	if op := r.restoreNote(&w, now); op != nil {
		return []*Operation{op}
	}
	if op := r.rewriteModel(w, now); op != nil {
		return []*Operation{op}
	}
	return r.runStages(w, now)
}

// checkVisible reports whether the poll shows the whole target. If not, it makes the
// run wait or fail. One 404 is not believed until a later poll confirms it.
func (r *Run) checkVisible(w Work, now time.Time) bool {
	stillMissing := w.Missing != nil && !r.Missed.IsZero() && now.Sub(r.Missed) >= ReadsLag
	switch {
	case w.Gone != nil, stillMissing:
		r.end(now, Failed, cmp.Or(w.Gone, w.Missing))
	case w.Missing != nil:
		r.Missed = Earliest(r.Missed, now)
		r.Wait(plan.Because(w.Missing.Code, "checking once more whether %s", w.Missing.Message), r.Missed.Add(ReadsLag), now)
		r.FullPollAt = time.Time{}
	case w.Incomplete != nil:
		r.Wait(w.Incomplete, later(r.Pace.steady(now), now.Add(r.Backoff(now))), now)
		r.FullPollAt = time.Time{}
		r.Missed = time.Time{}
	default:
		r.Missed = time.Time{}
		return true
	}
	return false
}

// canPlanAgain reports whether the run loses nothing by dropping its plan.
func (r *Run) canPlanAgain() bool { return r.Writes == 0 && r.Direction == Forward && r.Hold == nil }

// planAgain drops a plan that someone else's change has made stale.
func (r *Run) planAgain(conflict *plan.Reason, now time.Time) {
	r.log(now, EventNote, "planning again, since %s", conflict.Message)
	r.Plan = nil
	r.Stages = nil
	r.Due = r.Pace.soonest(now)
	r.Watch = Watch{Elsewhere: r.Watch.Elsewhere, Failures: r.Watch.Failures}
}

// followsOwner reports whether the run starts over when the tool that owns the
// model changes it. Only an operator's pause prevents that.
func (r *Run) followsOwner() bool {
	return r.ExternallyManaged && r.Direction == Forward && !r.pausedByOperator()
}

// startOver gives up the plan for a model that its owner has changed again. The
// next one begins with a canary, once what is under way has ended.
func (r *Run) startOver(now time.Time) {
	r.log(now, EventNote, "the model changed again, so the roll starts over")
	for _, op := range r.Ops {
		op.Direction = superseded
	}
	r.Plan = nil
	r.Stages = nil
	r.Hold = nil
	r.Skip = nil
	r.Bake = Bake{For: r.Bake.For}
	r.Watch = Watch{Failures: r.Watch.Failures}
	r.markProgress(now)
	r.keepGoing(now, plan.Because(plan.Starting, "planning again"), r.Pace.soonest(now))
}

// runStages works on the first stage that is not over, and ends the run after the last.
func (r *Run) runStages(w Work, now time.Time) []*Operation {
	for n, stage := range w.Stages {
		progress := r.Stage(r.Direction, stage.ID)
		if stage.AfterWatch && progress == nil {
			idle := !w.More && !slices.ContainsFunc(w.Stages[n:], func(next Stage) bool { return next.Machines })
			if r.watch(w, idle, now) {
				return nil
			}
		}
		if progress.Over() {
			if !stage.Again || len(r.Ops) > 0 {
				continue
			}
			r.reopen(progress)
		}
		s := r.newStep(stage, w, now)
		sends, finished := s.advance()
		if !finished {
			return sends
		}
		if w.PartialRefresh { // Only a full poll may end a stage.
			r.pollInFullSoon(now)
			return nil
		}
		s.pass()
	}
	r.finish(w, now)
	return nil
}

// reopen returns to a stage that was passed, and forgets those after it.
func (r *Run) reopen(stage *StageProgress) {
	stage.Passed = false
	r.Stages = r.Stages[:slices.Index(r.Stages, stage)+1]
	r.Watch.Idle = false
	r.Watch.Passed = false
}

// finish ends a run whose stages are over, once the watch, the bake and the gates allow.
func (r *Run) finish(w Work, now time.Time) {
	if w.More {
		r.pollInFullSoon(now)
		return
	}
	if r.watch(w, true, now) {
		return
	}
	if r.bake(w, now) {
		return
	}
	if r.gateBlocksSuccess(w, now) {
		r.waitOut(r.findBlocker(w, now), now)
		return
	}
	r.Notes = w.Notes
	r.conclude(w, now)
}

// changeDirection turns the run to another direction, which starts from its first stage.
func (r *Run) changeDirection(direction Direction, cause *plan.Reason, now time.Time) {
	r.Stages = slices.DeleteFunc(r.Stages, func(s *StageProgress) bool { return s.Direction == direction })
	for _, op := range r.Ops {
		if op.Direction == direction { // Its stage was just dropped, so the run can only wait for it to end.
			op.Direction = superseded
		}
	}
	r.Direction = direction
	r.Cause = cause
	r.Hold = nil
	r.Skip = nil
	r.Bake = Bake{}
	r.Watch.Machines = nil
	r.Watch.Idle = false
	r.markProgress(now)
	r.keepGoing(now, cause, now)
	r.pollInFullSoon(now)
}
