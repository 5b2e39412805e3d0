package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// The verbs of a scale set's actions. All but the first act on instances.
const (
	VerbWrite      = "write"
	VerbUpdate     = "update"
	VerbRestart    = "restart"
	VerbReimage    = "reimage"
	VerbDeallocate = "deallocate"
	VerbStart      = "start"
	VerbDelete     = "delete"
)

// The stages.
const (
	stageRevive    = "starting the instances that were left off"
	stageSurge     = "adding spare instances"
	stageWrite     = "writing the model"
	stageExtension = "writing extension "
	stageRoll      = "rolling the instances"
	stageStart     = "starting the instances again"
	stageRecover   = "waiting for the instances that the spares stand in for"
	stageUnsurge   = "removing what was added"
	stageGrow      = "adding instances"
	stageShrink    = "deleting instances"
	stageNewcomer  = "checking the new instances"
	stageRestore   = "restoring what was suspended"
)

// An observer is one look at a set, beside what its run remembers.
type observer struct {
	*DriverState
	Observation
	run *scheduler.Run
	// stalled is true while a conflict waits for the run to start what it has deallocated.
	stalled bool
}

// Describe returns the work that remains on the run's direction.
func (m *DriverState) Describe(run *scheduler.Run, observed Observation) scheduler.Work {
	s := observer{DriverState: m, Observation: observed, run: run}
	w := scheduler.Work{PartialRefresh: observed.Model == nil}
	if !w.PartialRefresh && observed.Model.identity() != m.Identity {
		w.Gone = plan.Because(plan.TargetNotFound, "%s was deleted and created anew", run.Target.Name)
		return w
	}
	if !w.PartialRefresh && s.Model.state() == "deleting" {
		w.Incomplete = plan.Because(plan.TargetBusy, "someone else is deleting %s", run.Target.Name)
		return w
	}
	if !w.PartialRefresh && s.Model.short(s.Listed) {
		w.Incomplete = plan.Because(plan.AzureUnavailable, "Azure lists %d of the %s of %s", s.Listed, plan.Count(s.Model.capacity(), "instance"), run.Target.Name)
		return w
	}
	if s.modelLagsScaleOut() {
		w.Unsure = plan.Because(plan.Working, "waiting for the model of %s to account for its new instances", run.Target.Name)
		w.TargetStatus, w.DriverState, w.ExternallyManaged = run.TargetStatus, run.DriverState, m.ExternallyManaged
		return w
	}
	s.followWithdrawal()
	s.adopt()
	s.overlookWithdrawal()
	w.Conflict, w.ExternallyManaged = s.conflict(), m.ExternallyManaged
	// A pause or a new plan would leave those instances off.
	if s.stalled = w.Conflict != nil && s.mustStartInstances(); s.stalled {
		w.Conflict = nil
	} else if w.Conflict == nil && s.unsure() {
		w.Unsure = plan.Because(plan.TargetBusy, "instances of %s are out of date again, and Azure does not yet show why", run.Target.Name)
	}
	s.remember()
	s.updateNote()
	if w.Stages, w.More = s.stages(); !w.More {
		w.Stages = append(w.Stages, s.restoreStages()...)
	}
	if w.Conflict == nil {
		w.Renote = s.renote()
	}
	if run.Direction == scheduler.Forward {
		s.evidence(&w)
		s.withdrawal(&w)
	}
	w.Result, w.Notes = s.result()
	w.Notes = append(w.Notes, s.strays()...)
	w.TargetStatus, w.DriverState = s.targetStatus(), scheduler.WriteDriverState(m)
	return w
}

// stages lists a direction. Spares are always made from the proven model: before
// the write going forward, and after it going back.
func (s observer) stages() (stages []scheduler.Stage, more bool) {
	if s.run.Direction == scheduler.Stop {
		return []scheduler.Stage{s.startStage(stageStart), s.recoverStage(), s.unsurgeStage()}, false
	}
	forward := s.run.Direction == scheduler.Forward
	if forward && s.Former != nil {
		stages = append(stages, s.startStage(stageRevive))
	}
	if s.Surge > 0 && forward {
		stages = append(stages, s.scaleStage(stageSurge, s.Surge))
	}
	for _, name := range s.writeStages(s.run.Direction) {
		stages = append(stages, s.modelStage(name))
	}
	if s.Surge > 0 && !forward {
		if len(s.run.Ops) > 0 && s.run.Ops[0].Direction != scheduler.Back {
			return stages, true
		}
		stages = append(stages, s.scaleStage(stageSurge, s.sparesToGoBack()))
	}
	if s.Roll {
		stages = append(stages, s.rollStage())
	}
	if slices.ContainsFunc(s.Instances, s.halted) { // It failed, or was skipped, on the way.
		stages = append(stages, s.startStage(stageStart))
	}
	if s.Roll || s.Former != nil {
		// A rollback would need the spares, and repairs would hide a late failure.
		unsurge := s.unsurgeStage()
		unsurge.AfterWatch = true
		stages = append(stages, unsurge)
	}
	if forward {
		round, more := s.rebalanceStages()
		if stages = append(stages, round...); more {
			return stages, true
		}
	}
	if s.GrowLast && forward {
		stages = append(stages, s.modelStage(stageGrow), s.newcomerStage(stageNewcomer, ""))
	}
	if s.ShrinkLast && forward {
		shrink := s.modelStage(stageShrink)
		shrink.Gating, shrink.Pauses = scheduler.Gated, true
		stages = append(stages, shrink)
	}
	return stages, false
}

// evidence gives the scheduler every instance, to judge the release by.
func (s observer) evidence(w *scheduler.Work) {
	w.Proves, w.Noun = s.Roll, "instance"
	if !s.Roll {
		return
	}
	written := s.written(scheduler.Forward)
	w.Serving = make([]scheduler.Unit, 0, len(s.Instances))
	for _, i := range s.Instances {
		u, m := s.judged(i), s.Members[i.ID]
		u.Stopped = u.Stopped && !s.halted(i)
		u.Released = (written || m.Needs == field.None) && !s.spare(i) && !m.Retires && m.Skip == "" && len(s.todo(scheduler.Forward, i)) == 0
		w.Serving = append(w.Serving, u)
	}
}

// rollStage is open again for the instances that were made while the release was
// out of the model.
func (s observer) rollStage() scheduler.Stage {
	stage := s.machineStage(stageRoll, s.unit)
	stage.Judged = true
	missed := func(i *Instance) bool { return s.Members[i.ID].Missed && s.progress(scheduler.Forward, i).ID == "" }
	if stage.Units == nil && s.run.Direction == scheduler.Forward && slices.ContainsFunc(s.Instances, missed) {
		stage.Again = true
		for _, i := range s.Instances {
			stage.Units = append(stage.Units, s.unit(i))
		}
	}
	return stage
}

func (s observer) machineStage(name string, unit func(*Instance) scheduler.Unit) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Machines: true}
	if !s.run.Stage(s.run.Direction, name).Over() {
		stage.Units = make([]scheduler.Unit, len(s.Instances))
		for n, i := range s.Instances {
			stage.Units[n] = unit(i)
		}
	}
	return stage
}

func (s observer) progress(direction scheduler.Direction, i *Instance) scheduler.Progress {
	return s.run.Stage(direction, stageRoll).Unit(i.ID)
}
