package vm

import (
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

const stageUnnote = "unnote"

func (v VM) note() *plan.Note { return plan.ReadNote(v.Tags()) }

// note is the undo note of a run that deallocates its VM.
func (m *DriverState) note() plan.Note { return plan.Note{Rollout: m.Rollout, Power: m.Power} }

// notes reports whether the run takes the VM out of its power state. A
// deallocation cannot carry a tag, so the note is a write of its own, and goes first.
func (m *DriverState) notes() bool { return m.Deallocate && m.Power != deallocated && m.Rollout != "" }

// intruder returns a conflict if the VM has a note that is not the run's to replace.
func (s *survey) intruder() *plan.Reason {
	authors := []string{s.Rollout}
	if s.Former != nil {
		authors = append(authors, s.Former.Rollout)
	}
	return s.vm.note().Intrudes(s.run.Target.Name, authors...)
}

// lacksNote reports whether the note must be written, or written again.
func (s *survey) lacksNote() bool {
	return s.notes() && s.intruder() == nil && !s.vm.note().Covers(s.note())
}

// unnoteStage removes the note once the VM is in its power state. Any write would
// also repeat a resize that has failed, so the note then stays.
func (s *survey) unnoteStage() scheduler.Stage {
	stage := scheduler.Stage{ID: stageUnnote, Title: "removing the undo note", Noun: Kind, Lenient: true, Gating: scheduler.Ungated}
	u := scheduler.Unit{ID: s.run.Target.Name, Busy: s.vm.busy(), Excused: !s.vm.busy()}
	if s.vm.note() != nil && s.intruder() == nil && s.vm.power() == s.Power && s.ledger(s.vm).Resize == nil {
		u.Todo = []scheduler.Action{{Verb: VerbUnnote, Phrase: "take the undo note off", Note: true}}
	}
	if u.Todo != nil || s.run.Stage(s.run.Direction, stageUnnote) != nil {
		stage.Units = []scheduler.Unit{u}
	}
	return stage
}

// takeOver plans to give the VM the power state that its undo note names.
func (d *Draft) takeOver() {
	m, t, note := &d.memo, &d.Target, d.Before.note()
	if note == nil {
		return
	}
	m.Former = note
	if (note.Power == running || note.Power == stopped) && note.Power != m.Power {
		t.Restore("the power state, from " + m.Power + " to " + note.Power)
		m.Power, m.Settled, m.Disrupts = note.Power, unsettled, true
	} else {
		t.Restore("the tags, by removing the undo note")
	}
}
