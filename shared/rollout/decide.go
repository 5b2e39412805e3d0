package rollout

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// glanceFor is how long a run goes on reading only its machines.
const glanceFor = time.Minute

// Decide moves the run on by what Azure shows, and returns the operations to
// send. The caller must save the run first, and then [Run.Record] each receipt.
func (r *Run) Decide(w Work, now time.Time) []*Operation {
	r.Pace.spend(w.Reads, now)
	r.Throttles = 0
	defer func() { r.Looked = now }()
	if w.Gone != nil {
		r.end(now, Failed, w.Gone)
		return nil
	}
	if w.Conflict != nil && r.Writes == 0 && r.Course == Forward && r.Hold == nil {
		r.log(now, EventNote, "planning again, since %s", w.Conflict.Message)
		r.Plan, r.Stages, r.Due = nil, nil, r.Pace.soonest(now)
		return nil
	}
	r.Memo, r.Ledger, r.Yields = w.Memo, w.Ledger, w.Yields
	if w.Conflict != nil && w.Yields && r.Course == Forward && (r.Hold == nil || r.Hold.Code != plan.ByOperator) {
		r.startOver(now)
		return nil
	}
	if !w.Glance {
		r.GlanceUntil = now.Add(glanceFor)
	}
	if w.Conflict != nil && (r.Hold == nil || !w.Yields) && !r.Baking() {
		r.Hold = w.Conflict
	}
	if r.heed(w, now) {
		return nil
	}
	if w.Unsure != nil {
		r.carryOn(now, w.Unsure, r.Pace.steady(now))
		return nil
	}
	if r.leftOver(now) {
		r.Moved = now
		r.carryOn(now, plan.Because(plan.Working, "waiting for what is under way to finish"), r.Pace.routine(now))
		return nil
	}
	if op := r.renote(&w, now); op != nil {
		return []*Operation{op}
	}
	for _, stage := range w.Stages {
		if progress := r.Stage(r.Course, stage.Name); progress.Over() {
			if !stage.Again || len(r.Ops) > 0 {
				continue
			}
			progress.Passed, r.Stages = false, r.Stages[:slices.Index(r.Stages, progress)+1]
		}
		s := r.newStep(stage, w, now)
		if sends, finished := s.advance(); !finished {
			return sends
		}
		if w.Glance {
			r.lookAgain(now)
			return nil
		}
		s.pass()
	}
	if w.More {
		r.lookAgain(now)
		return nil
	}
	if r.bake(w, now) {
		return nil
	}
	if w.Alarm != nil && r.Hold != nil || w.Unheard != nil && (r.Writes > 0 || r.Baking()) {
		r.abide(r.closed(w, now), now) // Success needs the alerts to be quiet.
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
		op.Course = aside
	}
	r.Plan, r.Stages, r.Hold, r.Skip, r.Bake = nil, nil, nil, nil, Bake{For: r.Bake.For}
	r.moved(now)
	r.carryOn(now, plan.Because(plan.Starting, "planning again"), r.Pace.soonest(now))
}

// Hurry brings the next step forward as far as the rate limit allows, and
// reports whether that is any sooner. rouse also wakes a paused run that yields.
func (r *Run) Hurry(rouse bool, now time.Time) bool {
	due := later(r.Pace.routine(r.Looked), later(now, r.NotBefore))
	if r.Due.IsZero() && (!rouse || !r.Yields || r.State != Paused) || !r.Due.IsZero() && r.Due.Sub(due) < time.Second {
		return false
	}
	if r.Due = due; rouse {
		r.GlanceUntil = time.Time{}
	}
	return true
}

// A step is one decision on one stage.
type step struct {
	*Run
	stage *StageProgress
	units []unit
	byID  map[string]unit
	// timeout, pauses and lenient are the stage's.
	timeout         time.Duration
	pauses, lenient bool
	// shut, if set, forbids starting a unit.
	shut *closure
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
	progress := r.Stage(r.Course, stage.Name)
	if progress == nil {
		progress = &StageProgress{Course: r.Course, Name: stage.Name, Noun: stage.Noun, Machines: stage.Machines}
		r.Stages = append(r.Stages, progress)
	}
	s := &step{
		Run: r, stage: progress, byID: make(map[string]unit, len(stage.Units)),
		timeout: stage.Timeout, pauses: stage.Pauses, lenient: stage.Lenient, frozen: w.Conflict != nil, now: now,
	}
	tidying := !stage.Machines && slices.ContainsFunc(r.Stages, func(s *StageProgress) bool { return s.Machines && s.Passed && s.Course == r.Course })
	if stage.Gating == Gated || stage.Gating == UntilRolled && !tidying {
		s.shut = r.closed(w, now)
	}
	known := make([]*Progress, len(stage.Units))
	for i := range stage.Units {
		seen := &stage.Units[i]
		if known[i] = progress.find(seen.ID); known[i] == nil {
			known[i] = &Progress{ID: seen.ID, Zone: seen.Zone, Added: seen.Spare, Phase: Pending}
		}
		u := unit{seen, known[i]}
		s.units, s.byID[seen.ID] = append(s.units, u), u
	}
	progress.Units, progress.byID = known, nil
	return s
}

// advance returns the operations to send, or that the stage is finished.
func (s *step) advance() (sends []*Operation, finished bool) {
	held := map[string]*Operation{}
	for _, op := range s.Ops {
		s.review(op)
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

	if failure := s.failure(); failure != nil && s.Hold == nil && s.answer(failure, s.pauses, s.now) {
		return nil, false
	}
	if !s.any(Pending, Acting, Verifying) && !s.frozen && s.failure() == nil {
		return nil, true
	}
	b := s.budget()
	sends = s.issue(held, s.admit(b))
	s.await(b)
	return sends, false
}

func (s *step) any(phases ...Phase) bool {
	return slices.ContainsFunc(s.units, func(u unit) bool { return slices.Contains(phases, u.Phase) })
}

// pass ends the stage. Success means every machine, so one that needed nothing
// but is unhealthy is named too.
func (s *step) pass() {
	for _, u := range s.units {
		if u.Phase == Unchanged && (u.Health == Unhealthy || u.Health == Unknown && s.Course == Forward) && !u.Stopped && !u.Excused {
			u.Phase, u.Detail = Skipped, "it needed no change, but "+u.Why
		}
	}
	s.stage.Passed = true
	s.moved(s.now)
}

// turn sets the run on another course, which starts from its first stage.
func (r *Run) turn(course Course, cause *plan.Reason, now time.Time) {
	r.Stages = slices.DeleteFunc(r.Stages, func(s *StageProgress) bool { return s.Course == course })
	for _, op := range r.Ops {
		if op.Course == course { // Its stage has gone, so it is waited for like any other course's.
			op.Course = aside
		}
	}
	r.Course, r.Cause, r.Hold, r.Skip, r.Bake = course, cause, nil, nil, Bake{}
	r.moved(now)
	r.carryOn(now, cause, now)
	r.lookAgain(now)
}

// lookAgain asks for a look at the whole target as soon as the rate limit allows.
func (r *Run) lookAgain(now time.Time) {
	r.GlanceUntil, r.Due = time.Time{}, r.Pace.soonest(now)
}

// carryOn reports a run that is at work, or paused with work still under way.
func (r *Run) carryOn(now time.Time, reason *plan.Reason, due time.Time) {
	switch {
	case r.Hold != nil:
		r.report(now, Paused, r.Hold)
	case r.Course == Back && reason != r.Cause:
		r.report(now, RollingBack, plan.Because(r.Cause.Code, "%s; %s", r.Cause.Message, reason.Message))
	case r.Course == Back:
		r.report(now, RollingBack, reason)
	case r.Course == Stop && reason == r.Cause:
		r.report(now, Running, plan.Because(reason.Code, "winding down, as it was %s", reason.Message))
	default:
		r.report(now, Running, reason)
	}
	r.Due = due
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func words(d time.Duration) string { return request.Duration(d).String() }
