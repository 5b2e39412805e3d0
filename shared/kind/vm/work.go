package vm

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// The IDs of a VM's stages. They are stored in every run, so they must not change,
// though some read like prose.
const (
	stageChange  = "changing the VM"
	stageRestore = "restoring the power state"
	stageUnnote  = "unnote"
)

// An observation is one read of a run's VM, together with the run's state.
type observation struct {
	*DriverState
	run *scheduler.Run
	vm  VM
	// progress is how far the change stage has come in the run's direction.
	progress scheduler.Progress
}

func (ds *DriverState) observe(run *scheduler.Run, v VM) *observation {
	return &observation{DriverState: ds, run: run, vm: v, progress: run.Stage(run.Direction, stageChange).Unit(run.Target.Name)}
}

// Describe returns the work that remains in the run's direction. now is Azure's time.
func (ds *DriverState) Describe(run *scheduler.Run, v VM, now time.Time) scheduler.Work {
	if v.identity() != ds.Identity {
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "%s was deleted, and another VM has its name", run.Target.Name)}
	}
	o := ds.observe(run, v)
	o.readReceipts()
	work := scheduler.Work{Conflict: o.conflict()}
	o.trackPower()
	if o.powerPending() {
		work.Conflict = nil // A conflict pauses the run, which would leave the VM down.
	}
	if run.Direction != scheduler.Stop {
		o.addChangeStage(&work, now)
	}
	// Even a VM that was skipped, or given up half-way, gets its power state back.
	if o.mustRestorePower() || run.Stage(run.Direction, stageRestore) != nil {
		work.Stages = append(work.Stages, o.restoreStage())
	}
	if o.needsNote() || o.Former != nil {
		work.Stages = append(work.Stages, o.unnoteStage())
	}
	work.Notes = o.resultNotes()
	work.DriverState = scheduler.WriteDriverState(ds)
	work.TargetStatus = ds.targetStatus(v)
	return work
}

// addChangeStage adds the stage that changes the VM, and offers the VM's health
// as the evidence for the release.
func (o *observation) addChangeStage(work *scheduler.Work, now time.Time) {
	u := o.unit(now)
	stage := scheduler.Stage{ID: stageChange, Noun: Kind, Machines: true, Units: []scheduler.Unit{u}}
	if o.powerPending() { // Waiting for a maintenance window would keep the VM down.
		stage.Gating = scheduler.Ungated
	}
	// With nothing to change or to undo, a pause would only keep the note in place.
	stage.Lenient = o.Former != nil && len(o.Changes)+len(o.Undo) == 0
	stage.Judged = !u.Excused && !stage.Lenient
	work.Stages = append(work.Stages, stage)

	u.Released = len(o.writeActions()) == 0 && !u.Busy
	work.Proves = stage.Judged
	work.Serving = []scheduler.Unit{u}
	work.Noun = Kind
}

// Allows is the last check before a call: it reports whether the VM, as it is
// now, still needs that call next.
func (ds *DriverState) Allows(run *scheduler.Run, op *scheduler.Operation, v VM) bool {
	if v.identity() != ds.Identity {
		return false
	}
	o := ds.observe(run, v)
	todo := o.powerActions()
	switch op.Stage {
	case stageChange:
		todo = o.todo()
	case stageUnnote:
		return o.hasOwnNote()
	}
	if len(todo) == 0 || todo[0].Verb != op.Action.Verb {
		return false
	}
	if o.isFirstChange(op) && v.power() != ds.Power {
		return false // The owner has started or stopped the VM since it was last polled.
	}
	return o.externalChange() == nil || o.powerPending()
}

// isFirstChange reports whether an operation is the first to disturb the VM since
// it was at rest. The run's counts already include the operation.
func (o *observation) isFirstChange(op *scheduler.Operation) bool {
	if op.Action.Note || op.Stage != stageChange {
		return false
	}
	return o.changeCount()-1 == o.Settled && o.progress.Sent <= 1+o.run.NoteWrites
}

// changeCount counts the run's writes, other than those of its undo note.
func (o *observation) changeCount() int { return o.run.Writes - o.run.NoteWrites }

// writeActions returns the calls that give the VM the values that it should have.
// The disk comes last, since growing it cannot be undone.
func (o *observation) writeActions() []scheduler.Action {
	var todo []scheduler.Action
	for _, verb := range []string{VerbWrite, VerbWriteDisk} {
		if o.run.Direction != scheduler.Stop && len(o.unwritten(verb, o.run.Direction, o.vm)) > 0 {
			// Once a write has succeeded, only reading it back remains.
			unobservable := !o.progress.Proved(verb) || o.unproven(verb)
			todo = append(todo, scheduler.Action{Verb: verb, Cost: o.action(), Unobservable: unobservable})
		}
	}
	if len(todo) > 0 && o.Deallocate && !o.vm.Deallocated() {
		todo = slices.Insert(todo, 0, scheduler.Action{Verb: VerbDeallocate, Cost: field.Restart})
	}
	if len(todo) > 0 && o.lacksNote() {
		todo = slices.Insert(todo, 0, scheduler.Action{Verb: VerbNote, Phrase: "put the undo note on", Note: true})
	}
	return todo
}

// action is how much the run disrupts the VM in its present direction.
func (o *observation) action() field.Action {
	if o.run.Direction == scheduler.Back {
		return max(o.run.Plan.Action, o.UndoCost)
	}
	return o.run.Plan.Action
}

// todo returns the calls that the change stage has yet to make.
func (o *observation) todo() []scheduler.Action {
	writes := o.writeActions()
	switch {
	case o.Failure != "", o.externalChange() != nil && o.powerPending():
		return o.powerActions() // The run is about to pause, so only the power state is put right.
	case len(writes) > 0:
		return writes
	case o.verifying():
		return nil // A VM that stops now has failed the gate, and starting it would hide that.
	}
	return o.powerActions()
}

// verifying reports whether the VM has had all its calls, and reached the health gate.
func (o *observation) verifying() bool {
	return o.progress.Phase == scheduler.Verifying || o.progress.Phase == scheduler.Done
}

func (o *observation) unit(now time.Time) scheduler.Unit {
	u := scheduler.Unit{ID: o.run.Target.Name, Todo: o.todo(), Verdict: o.Failure}
	if zones := o.vm.Zones(); zones != nil {
		u.Zone = zones[0]
	}
	o.judge(&u, o.vm, o.progress.Cost >= field.Restart, now)
	// A VM that azroll took down must come up healthy, in either direction.
	u.Stopped = u.Stopped && (o.Power != running || !o.mustRestorePower())
	// An earlier run left its note behind, so it may not have checked the VM's health.
	u.New = o.Former != nil && o.run.Direction == scheduler.Forward
	unhealthyBefore := o.WasUnhealthy && o.run.Direction == scheduler.Back
	notAtFault := o.action() == field.None || unhealthyBefore
	u.Excused = notAtFault && !u.New && !o.Confirms
	return u
}

func (ds *DriverState) judge(u *scheduler.Unit, v VM, rebooted bool, now time.Time) {
	v.view().Judge(u, machine.Standard{Reports: ds.Reports, Agent: machine.HasAgent(v.get(osProfile)), Rebooted: rebooted, Now: now})
	u.Busy = v.busy()
}

// conflict says how the VM is no longer the one that was planned for.
func (o *observation) conflict() *plan.Reason {
	power := o.vm.power()
	notBegun := o.run.Direction == scheduler.Forward && o.run.Writes == 0 && o.atRest()
	if notBegun && power != "" && power != o.Power {
		return plan.Because(plan.ModelChanged, "%s is now %s", o.run.Target.Name, power)
	}
	return o.externalChange()
}

// externalChange says what someone else has done to the undo note or to a field
// that the run writes. Only a run that is going forward stops for that.
func (o *observation) externalChange() *plan.Reason {
	if o.run.Direction != scheduler.Forward {
		return nil
	}
	if reason := o.foreignNote(); reason != nil {
		return reason
	}
	for _, c := range o.Changes {
		changedBack := o.verifying() && !Fields.Shows(c, o.vm)
		if changedBack || changedByOthers(c, o.vm) {
			return plan.Because(plan.ModelChanged, "someone else changed %s on %s", c.Label(), o.run.Target.Name)
		}
	}
	return nil
}

// resultNotes tell the reader of the result what state the VM was left in.
func (o *observation) resultNotes() []string {
	var notes []string
	if o.run.Direction == scheduler.Stop && o.run.Writes > 0 {
		notes = append(notes, o.valuesNote())
	}
	for _, c := range o.Undo {
		if o.run.Direction == scheduler.Back && changedByOthers(c, o.vm) {
			notes = append(notes, fmt.Sprintf("Someone else has changed %s since, so it was left alone.", c.Label()))
		}
	}
	if power := o.vm.power(); power != running && power == o.Power && o.run.Writes > 0 {
		notes = append(notes, fmt.Sprintf("%s is %s, as it was, so its health is unproven.", o.run.Target.Name, power))
	}
	return notes
}

// valuesNote says which of the new values the VM has, for a run that stopped part-way.
func (o *observation) valuesNote() string {
	var taken []string
	for _, c := range o.Changes {
		if Fields.Shows(c, o.vm) {
			taken = append(taken, c.Label())
		}
	}
	name := o.run.Target.Name
	switch {
	case len(taken) == 0:
		return name + " has its old values."
	case len(o.Unproven) > 0:
		return fmt.Sprintf("%s shows the new %s, but the write is not known to have succeeded.", name, plan.List(taken))
	}
	return fmt.Sprintf("%s has the new %s.", name, plan.List(taken))
}
