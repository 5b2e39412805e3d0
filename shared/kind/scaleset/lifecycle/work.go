package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// The verbs of the actions.
const (
	VerbCreate = "create"
	VerbUntag  = "untag"
	VerbDelete = "delete"
)

// The stages.
const (
	stageCreate = "creating the scale set"
	stageProve  = "checking the new instances"
	stageUntag  = "removing the rollout's tag"
	stageDelete = "deleting the scale set"
	stageGone   = "accounting for the instances"
)

// An observer works out what is left to do from one observation of a set and the run's state.
type observer struct {
	*DriverState
	Observation
	run *scheduler.Run
}

// Describe returns the work that remains in the run's direction.
func (m *DriverState) Describe(run *scheduler.Run, observed Observation) scheduler.Work {
	o := observer{m, observed, run}
	var w scheduler.Work
	if run.Action == request.Delete {
		w = o.deletion()
	} else {
		o.recognize()
		if !o.untagged() {
			m.Lagging = observed.Stale
		}
		w = o.creation()
		w.TargetStatus = o.targetStatus()
	}
	w.DriverState = scheduler.WriteDriverState(m)
	return w
}

// mark is the value of the run's tag. It has the time at which the run saved its
// intent to create, since another engine may run a rollout of the same name.
func (m *DriverState) mark(run *scheduler.Run) string {
	started := run.Stage(scheduler.Forward, stageCreate).Unit(run.Target.Name).Started
	return m.Rollout + " " + started.UTC().Format(time.RFC3339Nano)
}

// recognize takes a set for the run's own if it has the run's tag and Azure may
// have accepted the run's create.
func (o observer) recognize() {
	if o.Identity == "" && o.sent(stageCreate) && tag(o.Model, tagRollout) == o.mark(o.run) {
		o.Identity = identity(o.Model)
	}
}

func (o observer) creation() scheduler.Work {
	switch ours := o.Knows(o.Model); {
	case o.run.Direction == scheduler.Back:
		w := o.removal()
		if !ours && o.Identity != "" {
			w.Notes = append(w.Notes, fmt.Sprintf("The new set %s was deleted.", o.name()))
		}
		return w
	case o.run.Direction == scheduler.Stop && ours:
		kept := fmt.Sprintf("The new set %s was kept, with %s; a rollback deletes it, and a retry finishes checking it.", o.name(), plan.Count(len(o.Units), "instance"))
		return scheduler.Work{Stages: []scheduler.Stage{o.untag()}, Notes: []string{kept}}
	case o.run.Direction == scheduler.Stop:
		return scheduler.Work{Notes: []string{"No scale set was created."}}
	case ours:
		return o.proof()
	case o.Identity != "":
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "someone else deleted the new set %s", o.name())}
	case o.Model == nil:
		return scheduler.Work{Stages: []scheduler.Stage{o.create()}}
	}
	taken := plan.Because(plan.TargetExists, "someone else created %s meanwhile; azroll has left it alone", o.name())
	if o.run.Writes == 0 {
		return scheduler.Work{Conflict: taken} // Planning again refuses it.
	}
	return scheduler.Work{Gone: taken}
}

// proof is the work on a set that the run has made.
func (o observer) proof() scheduler.Work {
	untag := o.untag()
	untag.AfterWatch = true
	w := scheduler.Work{Stages: []scheduler.Stage{o.create(), o.prove(), untag}, Proves: o.sent(stageCreate), Noun: "instance"}
	for _, u := range o.Units {
		u.Released = o.run.Stage(scheduler.Forward, stageProve) != nil
		w.Serving = append(w.Serving, u)
	}
	w.Result = plan.Because(plan.Done, "%s was created, with %s", o.name(), plan.Count(len(o.Units), "healthy instance"))
	if o.run.Plan.NoSignal {
		w.Result = plan.Because(plan.Done, "%s was created, with %s; nothing checked the application", o.name(), plan.Count(len(o.Units), "running instance"))
	}
	return w
}

func (o observer) create() scheduler.Stage {
	u := o.unit()
	switch {
	case o.Model == nil:
		u.Todo = []scheduler.Action{{Verb: VerbCreate}}
	case provisioningState(o.Model) == "failed":
		u.Faulted = true
		u.Health = scheduler.Unhealthy
		u.Why = "Azure shows that its provisioning failed"
	}
	return setStage(stageCreate, u)
}

// prove puts every instance through the health gate. A listing can lag the
// set, so an instance that it lacks holds the gate shut.
func (o observer) prove() scheduler.Stage {
	stage := scheduler.Stage{ID: stageProve, Noun: "instance", Machines: true}
	stage.Pauses = !o.sent(stageCreate) // A set that an earlier attempt made may be in use.
	for _, u := range o.Units {
		u.New = true
		if u.Stopped {
			u.Stopped = false
			u.Health = scheduler.Unhealthy
		}
		stage.Units = append(stage.Units, u)
	}
	for n := len(o.Units); n < capacity(o.Model); n++ {
		stage.Units = append(stage.Units, scheduler.Unit{
			ID: fmt.Sprintf("%d of %d", n+1, capacity(o.Model)), New: true, Health: scheduler.Unknown, Why: "Azure does not list it",
		})
	}
	return stage
}

func (o observer) untag() scheduler.Stage {
	u := o.unit()
	if tag(o.Model, tagRollout) != "" {
		u.Todo = []scheduler.Action{{Verb: VerbUntag}}
	}
	stage := setStage(stageUntag, u)
	stage.Pauses = true // Failing to remove a tag is no reason to roll back, which would delete a healthy set.
	return stage
}

func (o observer) deletion() scheduler.Work {
	ours := o.Knows(o.Model)
	sent := o.sent(stageDelete)
	switch {
	case o.run.Direction != scheduler.Forward && ours && provisioningState(o.Model) != "deleting":
		return scheduler.Work{Notes: []string{o.name() + " was not deleted."}}
	case o.run.Direction != scheduler.Forward && sent:
		return scheduler.Work{Notes: []string{"Azure had already accepted the delete of " + o.name() + ", which cannot be stopped."}}
	case o.run.Direction != scheduler.Forward:
		return scheduler.Work{}
	case !ours && !sent && o.Model != nil:
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "%s was created anew since the plan; azroll has left the new set alone", o.name())}
	}
	w := o.removal()
	w.Stages = append(w.Stages, o.gone())
	w.Result = plan.Because(plan.NothingToDo, "%s does not exist", o.name())
	if sent {
		w.Result = plan.Because(plan.Done, "%s was deleted", o.name())
	}
	return w
}

// gone accounts for the planned instances, which went with their set.
func (o observer) gone() scheduler.Stage {
	stage := scheduler.Stage{ID: stageGone, Noun: "instance", Machines: true}
	for _, m := range o.run.Plan.Machines {
		stage.Units = append(stage.Units, scheduler.Unit{ID: m.ID, Zone: m.Zone, New: true, Excused: true, Stopped: true})
	}
	return stage
}

// removal deletes the set that the run knows, and no other.
func (o observer) removal() scheduler.Work {
	var w scheduler.Work
	u := scheduler.Unit{ID: o.name()}
	if o.Knows(o.Model) {
		u = o.unit()
		u.Todo = []scheduler.Action{{Verb: VerbDelete, Cost: field.Replace}}
		if provisioningState(o.Model) != "deleting" {
			w.Conflict = o.Guarded(o.name())
		}
	} else if o.Model != nil {
		w.Notes = []string{"The set that is now named " + o.name() + " is someone else's, and was left alone."}
	}
	w.Stages = []scheduler.Stage{setStage(stageDelete, u)}
	return w
}

// unit is the set itself.
func (o observer) unit() scheduler.Unit {
	u := scheduler.Unit{ID: o.name()}
	switch state := provisioningState(o.Model); state {
	case "creating", "updating", "deleting":
		u.Busy = true
		u.Why = "Azure is " + state + " it"
	}
	return u
}

func setStage(name string, u scheduler.Unit) scheduler.Stage {
	return scheduler.Stage{ID: name, Noun: Kind, Units: []scheduler.Unit{u}}
}

// targetStatus records the secrets that the new set holds, which Azure will never show,
// and the instances that are out of date only because the run's tag came off.
func (o observer) targetStatus() plan.TargetStatus {
	if !o.Knows(o.Model) {
		return plan.TargetStatus{}
	}
	status := plan.TargetStatus{Identity: o.Identity}
	for _, id := range o.Stale {
		if o.untagged() && !slices.Contains(o.Lagging, id) {
			status.UpToDate = append(status.UpToDate, id)
		}
	}
	for _, c := range o.Changes {
		if scaleset.Fields.Must(c.Field).Secret {
			status.Secrets = append(status.Secrets, field.Setting{Field: c.Field, Key: c.Key, Value: c.To})
		}
	}
	return status
}

// sent reports whether Azure may have accepted a stage's call.
func (o observer) sent(stage string) bool {
	return o.run.Stage(scheduler.Forward, stage).Unit(o.name()).Sent > 0
}

// untagged reports whether the run may have taken its tag off, in any direction.
func (o observer) untagged() bool {
	return o.sent(stageUntag) || o.run.Stage(scheduler.Stop, stageUntag).Unit(o.name()).Sent > 0
}

func (o observer) name() string { return o.run.Target.Name }
