package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

var start = scheduler.Action{Verb: VerbStart, Cost: field.Restart}

// leftOff reports whether an instance is not running, through the run's doing.
func (s observer) leftOff(i *Instance) bool { return s.halted(i) && i.view.Power != "running" }

// heldFailure returns how the update of a deallocated instance has failed, or "".
// A pause would leave the instance off, so it is started before it fails.
func (s observer) heldFailure(i *Instance) string {
	p := s.progress(s.run.Direction, i)
	if p.Phase != scheduler.Acting {
		return ""
	}
	for _, op := range s.run.Ops {
		failed := op.Status == scheduler.Rejected ||
			op.Status == scheduler.Errored && i.view.Provisioning == "failed" && p.Was != scheduler.WasBroken
		if failed && op.Action.Verb == VerbUpdate && slices.Contains(op.Units, i.ID) && s.leftOff(i) {
			return "its update failed: " + op.Error
		}
	}
	return s.Members[i.ID].Failure
}

// deallocating reports whether the run may be deallocating an instance, whatever Azure shows.
func (s observer) deallocating(i *Instance) bool {
	return slices.ContainsFunc(s.run.Ops, func(op *scheduler.Operation) bool {
		return op.Action.Verb == VerbDeallocate && slices.Contains(op.Units, i.ID)
	})
}

// halted reports whether the run may have deallocated an instance that has yet
// to pass the gate again.
func (s observer) halted(i *Instance) bool {
	p := s.progress(scheduler.Back, i)
	if p.Sent == 0 {
		p = s.progress(scheduler.Forward, i)
	}
	m := s.Members[i.ID]
	return (m.LeftOff || m.Deallocate && p.Sent > 0 && p.Was != scheduler.WasStopped) && p.Phase != scheduler.Done
}

// mustStartInstances reports whether the roll has an instance off that it can start again.
func (s observer) mustStartInstances() bool {
	current := s.run.Current()
	return current != nil && current.ID == stageRoll && slices.ContainsFunc(s.Instances, func(i *Instance) bool {
		return s.deallocating(i) || s.leftOff(i) && current.Unit(i.ID).Phase == scheduler.Acting
	})
}

// startStage starts the instances that this run, or an earlier one, has left deallocated.
func (s observer) startStage(name string) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Lenient: true, Gating: scheduler.Ungated}
	for _, i := range s.Instances {
		if s.halted(i) {
			u := scheduler.Unit{ID: i.ID, Busy: i.view.Busy()}
			if i.view.Power != "running" {
				u.Todo = []scheduler.Action{{Verb: VerbStart}}
			}
			stage.Units = append(stage.Units, u)
		}
	}
	return stage
}
