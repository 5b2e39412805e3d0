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

// An observer works out what is left to do from one observation of a set and the run's state.
type observer struct {
	*DriverState
	Observation
	run *scheduler.Run
	// stalled is true while a conflict is held back, so that the run can first start the
	// instances that it has deallocated.
	stalled bool
}

// Describe returns the work that remains in the run's direction, and updates the driver state.
func (m *DriverState) Describe(run *scheduler.Run, observed Observation) scheduler.Work {
	o := observer{DriverState: m, Observation: observed, run: run}
	if w, unusable := o.unusable(); unusable {
		return w
	}
	w := scheduler.Work{PartialRefresh: observed.Model == nil, ExternallyManaged: m.ExternallyManaged}
	o.followWithdrawal()
	o.adopt()
	o.overlookWithdrawal()

	w.Conflict = o.conflict()
	// A conflict leads to a pause or a new plan, and either would leave those instances off.
	o.stalled = w.Conflict != nil && o.mustStartInstances()
	if o.stalled {
		w.Conflict = nil
	} else if w.Conflict == nil && o.unsure() {
		w.Unsure = plan.Because(plan.TargetBusy, "instances of %s are out of date again, and Azure does not yet show why", run.Target.Name)
	}
	o.remember()
	o.updateNote()

	w.Stages, w.More = o.stages()
	if !w.More {
		w.Stages = append(w.Stages, o.restoreStages()...)
	}
	if w.Conflict == nil {
		w.Renote = o.renote()
	}
	if run.Direction == scheduler.Forward {
		o.evidence(&w)
		o.withdrawal(&w)
	}
	w.Result, w.Notes = o.result()
	w.Notes = append(w.Notes, o.strays()...)
	w.TargetStatus = o.targetStatus()
	w.DriverState = scheduler.WriteDriverState(m)
	return w
}

// unusable reports whether nothing can be decided from the observation. The work says why.
func (o observer) unusable() (scheduler.Work, bool) {
	name := o.run.Target.Name
	full := o.Model != nil
	w := scheduler.Work{PartialRefresh: !full}
	switch {
	case full && o.Model.identity() != o.Identity:
		w.Gone = plan.Because(plan.TargetNotFound, "%s was deleted and created anew", name)
	case full && o.Model.state() == "deleting":
		w.Incomplete = plan.Because(plan.TargetBusy, "someone else is deleting %s", name)
	case full && o.Model.short(o.Listed):
		w.Incomplete = plan.Because(plan.AzureUnavailable, "Azure lists %d of the %s of %s", o.Listed, plan.Count(o.Model.capacity(), "instance"), name)
	case o.modelLagsScaleOut():
		w.Unsure = plan.Because(plan.Working, "waiting for the model of %s to account for its new instances", name)
		w.TargetStatus = o.run.TargetStatus
		w.DriverState = o.run.DriverState
		w.ExternallyManaged = o.ExternallyManaged
	default:
		return scheduler.Work{}, false
	}
	return w, true
}

// stages lists the stages of the run's direction, and reports whether more follow that
// cannot be described yet. Spares are always made from the proven model: before
// the write going forward, and after it going back.
func (o observer) stages() (stages []scheduler.Stage, more bool) {
	if o.run.Direction == scheduler.Stop {
		return []scheduler.Stage{o.startStage(stageStart), o.recoverStage(), o.unsurgeStage()}, false
	}
	forward := o.run.Direction == scheduler.Forward
	if forward && o.Former != nil {
		stages = append(stages, o.startStage(stageRevive))
	}
	if o.Surge > 0 && forward {
		stages = append(stages, o.scaleStage(stageSurge, o.Surge))
	}
	for _, name := range o.writeStages(o.run.Direction) {
		stages = append(stages, o.modelStage(name))
	}
	if o.Surge > 0 && !forward {
		if len(o.run.Ops) > 0 && o.run.Ops[0].Direction != scheduler.Back {
			return stages, true
		}
		stages = append(stages, o.scaleStage(stageSurge, o.sparesToGoBack()))
	}
	if o.Roll {
		stages = append(stages, o.rollStage())
	}
	if slices.ContainsFunc(o.Instances, o.halted) { // It failed, or was skipped, after being deallocated.
		stages = append(stages, o.startStage(stageStart))
	}
	if o.Roll || o.Former != nil {
		// This stage, and so all later ones, waits until the release has been watched: a
		// rollback would need the spares, and automatic repairs would hide a late failure.
		unsurge := o.unsurgeStage()
		unsurge.AfterWatch = true
		stages = append(stages, unsurge)
	}
	if !forward {
		return stages, false
	}
	resizing, more := o.resizeStages()
	return append(stages, resizing...), more
}

// resizeStages lists the stages that add and delete instances once the roll has succeeded.
func (o observer) resizeStages() (stages []scheduler.Stage, more bool) {
	stages, more = o.rebalanceStages()
	if more {
		return stages, true
	}
	if o.GrowLast {
		stages = append(stages, o.modelStage(stageGrow), o.newcomerStage(stageNewcomer, ""))
	}
	if o.ShrinkLast {
		shrink := o.modelStage(stageShrink)
		shrink.Gating = scheduler.Gated
		shrink.Pauses = true
		stages = append(stages, shrink)
	}
	return stages, false
}

// evidence gives the scheduler every instance, to judge the release by.
func (o observer) evidence(w *scheduler.Work) {
	w.Proves = o.Roll
	w.Noun = "instance"
	if !o.Roll {
		return
	}
	written := o.written(scheduler.Forward)
	w.Serving = make([]scheduler.Unit, 0, len(o.Instances))
	for _, i := range o.Instances {
		u := o.judged(i)
		m := o.Members[i.ID]
		u.Stopped = u.Stopped && !o.halted(i)
		inRoll := !o.spare(i) && !m.Retires && m.Skip == ""
		modelReady := written || m.Needs == field.None
		u.Released = inRoll && modelReady && len(o.todo(scheduler.Forward, i)) == 0
		w.Serving = append(w.Serving, u)
	}
}

// rollStage is the stage that changes the instances. After it has ended, it reopens
// for instances that were created while the release was withdrawn from the model.
func (o observer) rollStage() scheduler.Stage {
	stage := o.machineStage(stageRoll, o.unit)
	stage.Judged = true
	missed := func(i *Instance) bool { return o.Members[i.ID].Missed && o.progress(scheduler.Forward, i).ID == "" }
	if stage.Units == nil && o.run.Direction == scheduler.Forward && slices.ContainsFunc(o.Instances, missed) {
		stage.Again = true
		for _, i := range o.Instances {
			stage.Units = append(stage.Units, o.unit(i))
		}
	}
	return stage
}

// machineStage returns a stage with a unit for each instance, or with none once it is over.
func (o observer) machineStage(name string, unit func(*Instance) scheduler.Unit) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Machines: true}
	if !o.run.Stage(o.run.Direction, name).Over() {
		stage.Units = make([]scheduler.Unit, len(o.Instances))
		for n, i := range o.Instances {
			stage.Units[n] = unit(i)
		}
	}
	return stage
}

// progress returns how far the roll has got with an instance in one direction.
func (o observer) progress(direction scheduler.Direction, i *Instance) scheduler.Progress {
	return o.run.Stage(direction, stageRoll).Unit(i.ID)
}
