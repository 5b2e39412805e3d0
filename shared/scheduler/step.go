package scheduler

import (
	"slices"
	"time"
)

// A step is one decision on one stage.
type step struct {
	*Run
	stage *StageProgress
	units []unit
	byID  map[string]unit
	work  Work
	// These come from the fields of [Stage] with the same names.
	timeout                 time.Duration
	pauses, lenient, judged bool
	// gated is true if the stage waits for the gates.
	gated bool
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
		Run:     r,
		stage:   progress,
		byID:    make(map[string]unit, len(stage.Units)),
		work:    w,
		timeout: stage.Timeout,
		pauses:  stage.Pauses,
		lenient: stage.Lenient,
		judged:  progress.Judged,
		gated:   r.waitsForGates(stage),
		frozen:  w.Conflict != nil,
		now:     now,
	}
	known := make([]*Progress, len(stage.Units))
	for i := range stage.Units {
		seen := &stage.Units[i]
		known[i] = progress.find(seen.ID)
		if known[i] == nil {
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

// waitsForGates applies a stage's [Gating].
func (r *Run) waitsForGates(stage Stage) bool {
	rolled := func(s *StageProgress) bool { return s.Machines && s.Passed && s.Direction == r.Direction }
	tidying := !stage.Machines && slices.ContainsFunc(r.Stages, rolled)
	return stage.Gating == Gated || stage.Gating == UntilRolled && !tidying
}

// advance returns the operations to send, or that the stage is finished.
func (s *step) advance() (sends []*Operation, finished bool) {
	held := s.updateOperations()
	s.track(held)
	if s.stage.Machines {
		if len(s.Samples) == 0 {
			s.sample() // The capacity before anything starts.
		}
		defer s.sample()
	}

	// The health gate has just passed or failed machines, which may change the verdict.
	if s.judged && s.judgeRelease(s.work, s.now) {
		return nil, false
	}
	if s.gated {
		s.blocker = s.findBlocker(s.work, s.now)
	}
	if reason := s.failure(); reason != nil && s.Hold == nil {
		if s.handleFailure(reason, s.pauses, s.now) {
			return nil, false
		}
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
		unwell := u.Health == Unhealthy || u.Health == Unknown && s.Direction == Forward
		if u.Phase == Unchanged && unwell && u.mustBeHealthy() {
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
