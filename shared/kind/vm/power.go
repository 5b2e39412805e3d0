package vm

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// trackPower decides which power state the VM must end in. Until the run disturbs
// the VM, that is whatever its owner last chose, so that a late rollback does not
// start a VM that the owner has stopped since.
func (o *observation) trackPower() {
	power := o.vm.power()
	undisturbed := o.atRest() && o.progress.Cost == field.None && o.progress.Sent <= o.run.NoteWrites
	otherDirectionInFlight := slices.ContainsFunc(o.run.Ops, func(op *scheduler.Operation) bool { return op.Direction != o.run.Direction })
	idle := !o.vm.busy() && !otherDirectionInFlight
	switch {
	case undisturbed:
		if power != "" {
			o.Power = power
		}
	case power == o.Power && idle && len(o.writeActions()) == 0:
		o.Settled = o.changeCount()
	default:
		o.Settled = unsettled
	}
}

// atRest reports whether the run has made no change since the VM was last idle in
// its power state.
func (o *observation) atRest() bool { return o.changeCount() == o.Settled }

// mustRestorePower reports whether the run may have changed the power state.
func (o *observation) mustRestorePower() bool { return o.Disrupts && !o.atRest() }

// powerPending reports whether a call is needed to restore the power state.
func (o *observation) powerPending() bool { return len(o.powerActions()) > 0 }

// powerActions returns the actions that bring the VM to the power state that it began in.
func (o *observation) powerActions() []scheduler.Action {
	start := scheduler.Action{Verb: VerbStart, Cost: field.Restart}
	stop := scheduler.Action{Verb: VerbStop, Cost: field.Restart}
	switch power := o.vm.power(); {
	case !o.mustRestorePower(), power == o.Power:
		return nil
	case o.Power == running:
		return []scheduler.Action{start}
	case o.Power == deallocated:
		return []scheduler.Action{{Verb: VerbDeallocate, Cost: field.Restart}}
	case power == deallocated: // To be stopped but allocated, it must be started first.
		return []scheduler.Action{start, stop}
	}
	return []scheduler.Action{stop}
}

// restoreStage is the stage that restores the power state.
func (o *observation) restoreStage() scheduler.Stage {
	busy := o.vm.busy()
	u := scheduler.Unit{
		ID: o.run.Target.Name, Todo: o.powerActions(), Busy: busy, Excused: !busy,
		Faulted: o.vm.view().Provisioning == "failed", Why: "it is not " + o.Power + " yet",
	}
	return scheduler.Stage{ID: stageRestore, Noun: Kind, Units: []scheduler.Unit{u}}
}
