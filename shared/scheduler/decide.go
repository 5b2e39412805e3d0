package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// Decide moves the run on by what Azure shows, and returns the operations to
// send. The caller must save the run first, and then [Run.Record] each receipt.
func (r *Run) Decide(w Work, now time.Time) []*Operation {
	r.Pace.spend(w.Reads, now)
	r.Throttles = 0
	r.verdict = Verdict{}
	r.needsRelease = false
	sends := r.decide(w, now)
	if r.updateWithdrawal(now) && !r.State.Ended() {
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

// targetVisible reports whether the look shows the target. One reply proves no absence.
func (r *Run) targetVisible(w Work, now time.Time) bool {
	switch {
	case w.Gone != nil, w.Missing != nil && !r.Missed.IsZero() && now.Sub(r.Missed) >= ReadsLag:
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

func (r *Run) decide(w Work, now time.Time) []*Operation {
	if !r.targetVisible(w, now) {
		return nil
	}
	if w.Conflict != nil && r.Writes == 0 && r.Direction == Forward && r.Hold == nil {
		r.log(now, EventNote, "planning again, since %s", w.Conflict.Message)
		r.Plan = nil
		r.Stages = nil
		r.Due = r.Pace.soonest(now)
		r.Watch = Watch{Elsewhere: r.Watch.Elsewhere, Failures: r.Watch.Failures}
		return nil
	}
	r.DriverState = w.DriverState
	r.TargetStatus = w.TargetStatus
	r.ExternallyManaged = w.ExternallyManaged
	if !w.PartialRefresh {
		r.Watch.Boots = w.Boots
	}
	if w.Conflict != nil && w.ExternallyManaged && r.Direction == Forward && (r.Hold == nil || r.Hold.Code != plan.ByOperator) {
		r.startOver(now)
		return nil
	}
	if !w.PartialRefresh {
		r.FullPollAt = now.Add(fullPollInterval)
	}
	if w.Conflict != nil && (r.Hold == nil || !w.ExternallyManaged) && !r.Baking() {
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
	if r.awaitsEarlierOps(now) {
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

// runStages works on the first stage that is not over, and ends the run after the last.
func (r *Run) runStages(w Work, now time.Time) []*Operation {
	for n, stage := range w.Stages {
		idle := !w.More && !slices.ContainsFunc(w.Stages[n:], func(next Stage) bool { return next.Machines })
		if stage.AfterWatch && r.Stage(r.Direction, stage.ID) == nil && r.watch(w, idle, now) {
			return nil
		}
		if progress := r.Stage(r.Direction, stage.ID); progress.Over() {
			if !stage.Again || len(r.Ops) > 0 {
				continue
			}
			progress.Passed = false
			r.Stages = r.Stages[:slices.Index(r.Stages, progress)+1]
			r.Watch.Idle = false
			r.Watch.Passed = false
		}
		s := r.newStep(stage, w, now)
		if sends, finished := s.advance(); !finished {
			return sends
		}
		if w.PartialRefresh {
			r.pollInFullSoon(now)
			return nil
		}
		s.pass()
	}
	if w.More {
		r.pollInFullSoon(now)
		return nil
	}
	if r.watch(w, true, now) || r.bake(w, now) {
		return nil
	}
	if r.gateBlocksSuccess(w, now) {
		r.waitOut(r.findBlocker(w, now), now)
		return nil
	}
	r.Notes = w.Notes
	r.conclude(w, now)
	return nil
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

// A step is one decision on one stage.
type step struct {
	*Run
	stage *StageProgress
	units []unit
	byID  map[string]unit
	work  Work
	// These are the stage's.
	timeout                        time.Duration
	pauses, lenient, judged, gated bool
	// blocker, if set, forbids starting a unit.
	blocker *blocker
	// frozen forbids even the remaining actions of units that have started.
	frozen bool
	now    time.Time
}

// A unit joins what Azure shows to what the run remembers.
type unit struct {
	*Unit
	*Progress
}

func (u unit) id() string   { return u.Unit.ID }
func (u unit) zone() string { return u.Unit.Zone }

// newStep takes on units that have appeared, and drops those that have vanished.
func (r *Run) newStep(stage Stage, w Work, now time.Time) *step {
	progress := r.Stage(r.Direction, stage.ID)
	if progress == nil {
		progress = &StageProgress{Direction: r.Direction, ID: stage.ID, Title: stage.Title, Noun: stage.Noun, Machines: stage.Machines}
		r.Stages = append(r.Stages, progress)
	}
	progress.Judged = stage.Judged && r.Direction == Forward
	s := &step{
		Run: r, stage: progress, byID: make(map[string]unit, len(stage.Units)),
		timeout: stage.Timeout, pauses: stage.Pauses, lenient: stage.Lenient, judged: progress.Judged, work: w, frozen: w.Conflict != nil, now: now,
	}
	tidying := !stage.Machines && slices.ContainsFunc(r.Stages, func(s *StageProgress) bool { return s.Machines && s.Passed && s.Direction == r.Direction })
	s.gated = stage.Gating == Gated || stage.Gating == UntilRolled && !tidying
	known := make([]*Progress, len(stage.Units))
	for i := range stage.Units {
		seen := &stage.Units[i]
		if known[i] = progress.find(seen.ID); known[i] == nil {
			known[i] = &Progress{ID: seen.ID, Zone: seen.Zone, Added: seen.Spare, Phase: Pending}
		}
		u := unit{seen, known[i]}
		s.units = append(s.units, u)
		s.byID[seen.ID] = u
	}
	progress.Units = known
	progress.byID = nil
	return s
}

// advance returns the operations to send, or that the stage is finished.
func (s *step) advance() (sends []*Operation, finished bool) {
	held := map[string]*Operation{}
	for _, op := range s.Ops {
		s.freeFinishedUnits(op)
		for _, id := range op.Units {
			held[id] = op
		}
	}
	s.Ops = slices.DeleteFunc(s.Ops, func(op *Operation) bool { return len(op.Units) == 0 })
	s.track(held)
	if s.stage.Machines {
		if len(s.Samples) == 0 {
			s.sample() // The capacity before anything starts.
		}
		defer s.sample()
	}

	if s.judged && s.judgeRelease(s.work, s.now) { // The gate has just had its say.
		return nil, false
	}
	if s.gated {
		s.blocker = s.findBlocker(s.work, s.now)
	}
	if failure := s.failure(); failure != nil && s.Hold == nil && s.handleFailure(failure, s.pauses, s.now) {
		return nil, false
	}
	failed := s.failure() != nil || s.judged && s.Watch.Failed
	if !s.any(Pending, Acting, Verifying) && !s.frozen && !failed {
		return nil, true
	}
	b := s.budget()
	admitted := s.admit(b)
	if s.Watch.Withdraw && len(admitted) > 0 { // They must wait until the model has the release again.
		s.needsRelease = true
		admitted = nil
	}
	sends = s.issue(held, admitted)
	s.reportWait(b)
	return sends, false
}

func (s *step) any(phases ...Phase) bool {
	return slices.ContainsFunc(s.units, func(u unit) bool { return slices.Contains(phases, u.Phase) })
}

// pass ends the stage. Success means every machine, so one that needed nothing
// but is unhealthy is named too.
func (s *step) pass() {
	for _, u := range s.units {
		if u.Phase == Unchanged && (u.Health == Unhealthy || u.Health == Unknown && s.Direction == Forward) && !u.Stopped && !u.Excused {
			u.Phase = Skipped
			u.Detail = "it needed no change, but " + u.Why
		}
	}
	if s.stage.Machines {
		s.Watch.Rolled = s.now
		s.Watch.Checked = false
	}
	s.stage.Passed = true
	s.markProgress(s.now)
}

// changeDirection sets the run on another direction, which starts from its first stage.
func (r *Run) changeDirection(direction Direction, cause *plan.Reason, now time.Time) {
	r.Stages = slices.DeleteFunc(r.Stages, func(s *StageProgress) bool { return s.Direction == direction })
	for _, op := range r.Ops {
		if op.Direction == direction { // Its stage has gone, so it is waited for like any other direction's.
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

// keepGoing reports a run that is at work, or paused with work still under way.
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
	if r.Due = due; observes && due.IsZero() {
		r.Due = now.Add(restingInterval)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earliest returns the earlier of two times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func formatDuration(d time.Duration) string { return request.Duration(d).String() }

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
