package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

var start = scheduler.Action{Verb: VerbStart, Cost: field.Restart}

// leftOff reports whether an instance is not running, through the run's doing.
func (o observer) leftOff(i *Instance) bool { return o.halted(i) && i.view.Power != "running" }

// heldFailure returns how the update of a deallocated instance has failed, or "".
// A pause would leave the instance off, so it is started before it fails.
func (o observer) heldFailure(i *Instance) string {
	p := o.progress(o.run.Direction, i)
	if p.Phase != scheduler.Acting {
		return ""
	}
	for _, op := range o.run.Ops {
		brokeIt := op.Status == scheduler.Errored && i.view.Provisioning == "failed" && p.Was != scheduler.WasBroken
		failed := op.Status == scheduler.Rejected || brokeIt
		updatesIt := op.Action.Verb == VerbUpdate && slices.Contains(op.Units, i.ID)
		if failed && updatesIt && o.leftOff(i) {
			return "its update failed: " + op.Error
		}
	}
	return o.Members[i.ID].Failure
}

// deallocating reports whether the run may be deallocating an instance, whatever Azure shows.
func (o observer) deallocating(i *Instance) bool {
	return slices.ContainsFunc(o.run.Ops, func(op *scheduler.Operation) bool {
		return op.Action.Verb == VerbDeallocate && slices.Contains(op.Units, i.ID)
	})
}

// halted reports whether the run may have deallocated an instance that has yet
// to pass the gate again.
func (o observer) halted(i *Instance) bool {
	p := o.progress(scheduler.Back, i)
	if p.Sent == 0 {
		p = o.progress(scheduler.Forward, i)
	}
	m := o.Members[i.ID]
	deallocated := m.Deallocate && p.Sent > 0 && p.Was != scheduler.WasStopped
	return (m.LeftOff || deallocated) && p.Phase != scheduler.Done
}

// mustStartInstances reports whether the roll has an instance off that it can start again.
func (o observer) mustStartInstances() bool {
	current := o.run.Current()
	return current != nil && current.ID == stageRoll && slices.ContainsFunc(o.Instances, func(i *Instance) bool {
		return o.deallocating(i) || o.leftOff(i) && current.Unit(i.ID).Phase == scheduler.Acting
	})
}

// startStage starts the instances that this run, or an earlier one, has left deallocated.
func (o observer) startStage(name string) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Lenient: true, Gating: scheduler.Ungated}
	for _, i := range o.Instances {
		if o.halted(i) {
			u := scheduler.Unit{ID: i.ID, Busy: i.view.Busy()}
			if i.view.Power != "running" {
				u.Todo = []scheduler.Action{{Verb: VerbStart}}
			}
			stage.Units = append(stage.Units, u)
		}
	}
	return stage
}
