package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/rollout"
)

var start = rollout.Action{Verb: VerbStart, Cost: field.Restart}

// leftOff reports whether an instance is not running, through the run's doing.
func (s survey) leftOff(i *Instance) bool { return s.halted(i) && i.view.Power != "running" }

// heldFailure returns how the update of a deallocated instance has failed, or "".
// A pause would leave the instance off, so it is started before it fails.
func (s survey) heldFailure(i *Instance) string {
	p := s.progress(s.run.Course, i)
	if p.Phase != rollout.Acting {
		return ""
	}
	for _, op := range s.run.Ops {
		failed := op.Status == rollout.Rejected ||
			op.Status == rollout.Errored && i.view.Provisioning == "failed" && p.Was != rollout.WasBroken
		if failed && op.Action.Verb == VerbUpdate && slices.Contains(op.Units, i.ID) && s.leftOff(i) {
			return "its update failed: " + op.Error
		}
	}
	return s.Members[i.ID].Failure
}

// deallocating reports whether the run may be deallocating an instance, whatever Azure shows.
func (s survey) deallocating(i *Instance) bool {
	return slices.ContainsFunc(s.run.Ops, func(op *rollout.Operation) bool {
		return op.Action.Verb == VerbDeallocate && slices.Contains(op.Units, i.ID)
	})
}

// halted reports whether the run may have deallocated an instance that has yet
// to pass the gate again.
func (s survey) halted(i *Instance) bool {
	p := s.progress(rollout.Back, i)
	if p.Sent == 0 {
		p = s.progress(rollout.Forward, i)
	}
	m := s.Members[i.ID]
	return (m.LeftOff || m.Deallocate && p.Sent > 0 && p.Was != rollout.WasStopped) && p.Phase != rollout.Done
}

// owesPower reports whether the roll has an instance off that it can start again.
func (s survey) owesPower() bool {
	current := s.run.Current()
	return current != nil && current.Name == stageRoll && slices.ContainsFunc(s.Instances, func(i *Instance) bool {
		return s.deallocating(i) || s.leftOff(i) && current.Unit(i.ID).Phase == rollout.Acting
	})
}

// startStage starts the instances that this run, or an earlier one, has left deallocated.
func (s survey) startStage(name string) rollout.Stage {
	stage := rollout.Stage{Name: name, Noun: "instance", Lenient: true, Gating: rollout.Ungated}
	for _, i := range s.Instances {
		if s.halted(i) {
			u := rollout.Unit{ID: i.ID, Busy: i.view.Busy()}
			if i.view.Power != "running" {
				u.Todo = []rollout.Action{{Verb: VerbStart}}
			}
			stage.Units = append(stage.Units, u)
		}
	}
	return stage
}
