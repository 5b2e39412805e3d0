package vm

import (
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

func (v VM) note() *plan.Note { return plan.ReadNote(v.Tags()) }

// note is the undo note of a run that deallocates its VM.
func (ds *DriverState) note() plan.Note { return plan.Note{Rollout: ds.Rollout, Power: ds.Power} }

// needsNote reports whether the run deallocates the VM, and so must leave an undo
// note first. The note is a separate write, since a deallocation cannot carry a tag.
func (ds *DriverState) needsNote() bool {
	return ds.Deallocate && ds.Power != deallocated && ds.Rollout != ""
}

// foreignNote returns a conflict if the VM has another rollout's undo note, which
// this run has not taken over.
func (o *observation) foreignNote() *plan.Reason {
	authors := []string{o.Rollout}
	if o.Former != nil {
		authors = append(authors, o.Former.Rollout)
	}
	return o.vm.note().Intrudes(o.run.Target.Name, authors...)
}

// hasOwnNote reports whether the VM has an undo note that the run may remove.
func (o *observation) hasOwnNote() bool { return o.vm.note() != nil && o.foreignNote() == nil }

// lacksNote reports whether the note must be written, or written again.
func (o *observation) lacksNote() bool {
	return o.needsNote() && o.foreignNote() == nil && !o.vm.note().Covers(o.note())
}

// unnoteStage removes the note once the power state is restored. After a failed
// resize the note stays, because any write to the VM would retry that resize.
func (o *observation) unnoteStage() scheduler.Stage {
	stage := scheduler.Stage{ID: stageUnnote, Title: "removing the undo note", Noun: Kind, Lenient: true, Gating: scheduler.Ungated}
	u := scheduler.Unit{ID: o.run.Target.Name, Busy: o.vm.busy(), Excused: !o.vm.busy()}
	if o.hasOwnNote() && o.vm.power() == o.Power && o.targetStatus(o.vm).Resize == nil {
		u.Todo = []scheduler.Action{{Verb: VerbUnnote, Phrase: "take the undo note off", Note: true}}
	}
	if u.Todo != nil || o.run.Stage(o.run.Direction, stageUnnote) != nil {
		stage.Units = []scheduler.Unit{u}
	}
	return stage
}

// takeOver plans to give the VM the power state that its undo note names.
func (d *Draft) takeOver() {
	ds := &d.state
	t := &d.Target
	note := d.Before.note()
	if note == nil {
		return
	}
	ds.Former = note
	allocated := note.Power == running || note.Power == stopped
	if allocated && note.Power != ds.Power {
		t.Restore("the power state, from " + ds.Power + " to " + note.Power)
		ds.restorePowerTo(note.Power)
	} else {
		t.Restore("the tags, by removing the undo note")
	}
}
