package vm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

const (
	stageChange  = "changing the VM"
	stageRestore = "restoring the power state"
)

// A survey is one look at a run's VM.
type survey struct {
	*DriverState
	run *scheduler.Run
	vm  VM
	// progress is how far the course has come in changing the VM.
	progress scheduler.Progress
}

func (m *DriverState) survey(run *scheduler.Run, v VM) *survey {
	return &survey{DriverState: m, run: run, vm: v, progress: run.Stage(run.Direction, stageChange).Unit(run.Target.Name)}
}

// Describe returns the rest of the run's course. now is Azure's time.
func (m *DriverState) Describe(run *scheduler.Run, v VM, now time.Time) scheduler.Work {
	if v.identity() != m.Identity {
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "%s was deleted, and another VM has its name", run.Target.Name)}
	}
	s := m.survey(run, v)
	s.readReceipts()
	work := scheduler.Work{Conflict: s.conflict()}
	s.followPower()
	if len(s.restore()) > 0 {
		work.Conflict = nil // A pause would leave the VM down, so it waits for the start.
	}
	if run.Direction != scheduler.Stop {
		work.Stages = []scheduler.Stage{{ID: stageChange, Noun: Kind, Machines: true, Units: []scheduler.Unit{s.unit(now)}}}
		if len(s.restore()) > 0 { // To wait for a window would keep it down.
			work.Stages[0].Gating = scheduler.Ungated
		}
		// With nothing to change or to undo, a pause would only keep the note in place.
		work.Stages[0].Lenient = m.Former != nil && len(m.Changes)+len(m.Undo) == 0
		u := work.Stages[0].Units[0]
		u.Released = len(s.writes()) == 0 && !u.Busy
		work.Proves, work.Serving, work.Noun = !u.Excused && !work.Stages[0].Lenient, []scheduler.Unit{u}, Kind
		work.Stages[0].Judged = work.Proves
	}
	// Even a VM that was skipped, or given up half-way, gets its power state back.
	if s.owesPower() || run.Stage(run.Direction, stageRestore) != nil {
		u := scheduler.Unit{ID: run.Target.Name, Todo: s.restore(), Busy: v.busy(), Faulted: v.view().Provisioning == "failed"}
		u.Excused, u.Why = !u.Busy, "it is not "+m.Power+" yet"
		work.Stages = append(work.Stages, scheduler.Stage{ID: stageRestore, Noun: Kind, Units: []scheduler.Unit{u}})
	}
	if s.notes() || s.Former != nil {
		work.Stages = append(work.Stages, s.unnoteStage())
	}
	work.Notes, work.DriverState, work.TargetStatus = s.remarks(), scheduler.WriteDriverState(m), m.ledger(v)
	return work
}

// Allows is the last look before a call: it reports whether the VM, as it is
// now, still needs that call next.
func (m *DriverState) Allows(run *scheduler.Run, op *scheduler.Operation, v VM) bool {
	s := m.survey(run, v)
	todo := s.restore()
	switch op.Stage {
	case stageChange:
		todo = s.todo()
	case stageUnnote:
		return v.identity() == m.Identity && v.note() != nil && s.intruder() == nil
	}
	first := !op.Action.Note && s.changes()-1 == m.Settled && op.Stage == stageChange && s.progress.Sent <= 1+run.NoteWrites
	return v.identity() == m.Identity && len(todo) > 0 && todo[0].Verb == op.Action.Verb &&
		(!first || v.power() == m.Power) && (s.altered() == nil || len(s.restore()) > 0)
}

// changes counts the run's writes, but for those of its note.
func (s *survey) changes() int { return s.run.Writes - s.run.NoteWrites }

// readReceipts learns from the run's operations before the scheduler drops them.
func (s *survey) readReceipts() {
	if s.progress.Phase != scheduler.Acting {
		s.Failure = ""
	}
	for _, op := range s.run.Ops {
		verb := op.Action.Verb
		if verb == VerbStart || verb == VerbStop || op.Action.Note {
			continue
		}
		if verb != VerbDeallocate && op.Status != scheduler.Rejected {
			s.Unproven = slices.DeleteFunc(s.Unproven, func(other string) bool { return other == verb })
			if op.Status != scheduler.Completed {
				s.Unproven = append(s.Unproven, verb)
			} else if verb == VerbWrite && slices.ContainsFunc(s.Changes, resizes) {
				s.Size, s.Doubt = s.vm.Size(), nil
			}
		}
		if op.Direction == s.run.Direction && s.wouldPause() && len(s.restore()) > 0 {
			s.Failure = cmp.Or(s.Failure, s.failure(op))
		}
	}
}

// failure says how an operation failed, or returns "". A write that is not blind
// has succeeded once before, so the reads have had their time to show it.
func (s *survey) failure(op *scheduler.Operation) string {
	switch verb := op.Action.Verb; {
	case op.Status == scheduler.Rejected, op.Status == scheduler.Errored:
		return fmt.Sprintf("its %s failed: %s", verb, op.Error)
	case op.Status == scheduler.Completed && !op.Action.Unobservable && len(s.unwritten(verb, op.Direction, s.vm)) > 0:
		return fmt.Sprintf("Azure reported that its %s succeeded, but does not show the change", verb)
	}
	return ""
}

// wouldPause reports whether a failure now would wait for a person, with no
// rollback to bring the VM up again.
func (s *survey) wouldPause() bool {
	return s.run.Direction == scheduler.Back || s.run.Strategy.OnFailure == request.Pause || len(s.run.Plan.Irreversible) > 0
}

// followPower keeps track of whose doing the power state is. While the run has
// left the VM at rest it is the owner's, so that a late rollback does not start
// a VM that they have stopped since.
func (s *survey) followPower() {
	power := s.vm.power()
	leftOver := slices.ContainsFunc(s.run.Ops, func(op *scheduler.Operation) bool { return op.Direction != s.run.Direction })
	switch {
	case s.atRest() && s.progress.Cost == field.None && s.progress.Sent <= s.run.NoteWrites:
		if power != "" {
			s.Power = power
		}
	case power == s.Power && !s.vm.busy() && !leftOver && len(s.writes()) == 0:
		s.Settled = s.changes()
	default:
		s.Settled = unsettled
	}
}

func (s *survey) atRest() bool { return s.changes() == s.Settled }

func (s *survey) owesPower() bool { return s.Disrupts && !s.atRest() }

// restore returns the actions that bring the VM to the power state that it began in.
func (s *survey) restore() []scheduler.Action {
	start, stop := scheduler.Action{Verb: VerbStart, Cost: field.Restart}, scheduler.Action{Verb: VerbStop, Cost: field.Restart}
	switch power := s.vm.power(); {
	case !s.owesPower(), power == s.Power:
		return nil
	case s.Power == running:
		return []scheduler.Action{start}
	case s.Power == deallocated:
		return []scheduler.Action{{Verb: VerbDeallocate, Cost: field.Restart}}
	case power == deallocated: // Only a start gives it hardware again.
		return []scheduler.Action{start, stop}
	}
	return []scheduler.Action{stop}
}

// writes returns the actions that give the VM the course's values. The disk
// comes last, since growing it cannot be undone.
func (s *survey) writes() []scheduler.Action {
	var todo []scheduler.Action
	for _, verb := range []string{VerbWrite, VerbWriteDisk} {
		if s.run.Direction != scheduler.Stop && len(s.unwritten(verb, s.run.Direction, s.vm)) > 0 {
			// Once a write has succeeded, only reading it back remains.
			blind := !s.progress.Proved(verb) || slices.Contains(s.Unproven, verb)
			todo = append(todo, scheduler.Action{Verb: verb, Cost: s.action(), Unobservable: blind})
		}
	}
	if len(todo) > 0 && s.Deallocate && !s.vm.Deallocated() {
		todo = slices.Insert(todo, 0, scheduler.Action{Verb: VerbDeallocate, Cost: field.Restart})
	}
	if len(todo) > 0 && s.lacksNote() {
		todo = slices.Insert(todo, 0, scheduler.Action{Verb: VerbNote, Phrase: "put the undo note on", Note: true})
	}
	return todo
}

// action is what the course does to the VM.
func (s *survey) action() field.Action {
	if s.run.Direction == scheduler.Back {
		return max(s.run.Plan.Action, s.UndoCost)
	}
	return s.run.Plan.Action
}

func (s *survey) todo() []scheduler.Action {
	writes := s.writes()
	switch {
	case s.Failure != "", s.altered() != nil && len(s.restore()) > 0:
		return s.restore()
	case len(writes) > 0:
		return writes
	case s.verifying():
		return nil // A VM that stops now has failed the gate, and starting it would hide that.
	}
	return s.restore()
}

func (s *survey) verifying() bool {
	return s.progress.Phase == scheduler.Verifying || s.progress.Phase == scheduler.Done
}

func (s *survey) unit(now time.Time) scheduler.Unit {
	u := scheduler.Unit{ID: s.run.Target.Name, Todo: s.todo(), Verdict: s.Failure}
	if zones := s.vm.Zones(); zones != nil {
		u.Zone = zones[0]
	}
	s.judge(&u, s.vm, s.progress.Cost >= field.Restart, now)
	// A VM that azroll took down must come up healthy, on whichever course.
	u.Stopped = u.Stopped && (s.Power != running || !s.owesPower())
	action := s.action()
	// The run that left its note may not have seen the VM healthy again.
	u.New = s.Former != nil && s.run.Direction == scheduler.Forward
	notAtFault := action == field.None || s.Sick && s.run.Direction == scheduler.Back
	u.Excused = notAtFault && !u.New && !s.Confirms
	return u
}

func (m *DriverState) judge(u *scheduler.Unit, v VM, rebooted bool, now time.Time) {
	v.view().Judge(u, machine.Standard{Reports: m.Reports, Agent: machine.HasAgent(v.get(osProfile)), Rebooted: rebooted, Now: now})
	u.Busy = v.busy()
}

// conflict says how the VM is no longer the one that was planned for.
func (s *survey) conflict() *plan.Reason {
	if power := s.vm.power(); s.run.Direction == scheduler.Forward && s.run.Writes == 0 && s.atRest() && power != "" && power != s.Power {
		return plan.Because(plan.ModelChanged, "%s is now %s", s.run.Target.Name, power)
	}
	return s.altered()
}

// altered names a field of the run's that someone else has changed, or changed back.
func (s *survey) altered() *plan.Reason {
	if intruder := s.intruder(); intruder != nil && s.run.Direction == scheduler.Forward {
		return intruder
	}
	for _, c := range s.Changes {
		if s.run.Direction == scheduler.Forward && (foreign(c, s.vm) || s.verifying() && !Fields.Shows(c, s.vm)) {
			return plan.Because(plan.ModelChanged, "someone else changed %s on %s", c.Label(), s.run.Target.Name)
		}
	}
	return nil
}

// remarks complete the result.
func (s *survey) remarks() []string {
	var notes []string
	name := s.run.Target.Name
	if s.run.Direction == scheduler.Stop && s.run.Writes > 0 {
		var taken []string
		for _, c := range s.Changes {
			if Fields.Shows(c, s.vm) {
				taken = append(taken, c.Label())
			}
		}
		switch {
		case len(taken) == 0:
			notes = append(notes, name+" has its old values.")
		case len(s.Unproven) > 0:
			notes = append(notes, fmt.Sprintf("%s shows the new %s, but the write is not known to have succeeded.", name, plan.List(taken)))
		default:
			notes = append(notes, fmt.Sprintf("%s has the new %s.", name, plan.List(taken)))
		}
	}
	for _, c := range s.Undo {
		if s.run.Direction == scheduler.Back && foreign(c, s.vm) {
			notes = append(notes, fmt.Sprintf("Someone else has changed %s since, so it was left alone.", c.Label()))
		}
	}
	if power := s.vm.power(); power != running && power == s.Power && s.run.Writes > 0 {
		notes = append(notes, fmt.Sprintf("%s is %s, as it was, so its health is unproven.", name, power))
	}
	return notes
}
