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

// An observer is one look at a set, beside what its run remembers.
type observer struct {
	*DriverState
	Observation
	run *scheduler.Run
}

// Describe returns the work that remains on the run's direction.
func (m *DriverState) Describe(run *scheduler.Run, observed Observation) scheduler.Work {
	s := observer{m, observed, run}
	var w scheduler.Work
	if run.Action == request.Delete {
		w = s.deletion()
	} else {
		s.recognize()
		if !s.untagged() {
			m.Lagging = observed.Stale
		}
		w = s.creation()
		w.TargetStatus = s.targetStatus()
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
func (s observer) recognize() {
	if s.Identity == "" && s.sent(stageCreate) && tag(s.Model, tagRollout) == s.mark(s.run) {
		s.Identity = identity(s.Model)
	}
}

func (s observer) creation() scheduler.Work {
	switch ours := s.Knows(s.Model); {
	case s.run.Direction == scheduler.Back:
		w := s.removal()
		if !ours && s.Identity != "" {
			w.Notes = append(w.Notes, fmt.Sprintf("The new set %s was deleted.", s.name()))
		}
		return w
	case s.run.Direction == scheduler.Stop && ours:
		kept := fmt.Sprintf("The new set %s was kept, with %s; a rollback deletes it, and a retry finishes checking it.", s.name(), plan.Count(len(s.Units), "instance"))
		return scheduler.Work{Stages: []scheduler.Stage{s.untag()}, Notes: []string{kept}}
	case s.run.Direction == scheduler.Stop:
		return scheduler.Work{Notes: []string{"No scale set was created."}}
	case ours:
		return s.proof()
	case s.Identity != "":
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "someone else deleted the new set %s", s.name())}
	case s.Model == nil:
		return scheduler.Work{Stages: []scheduler.Stage{s.create()}}
	}
	taken := plan.Because(plan.TargetExists, "someone else created %s meanwhile; azroll has left it alone", s.name())
	if s.run.Writes == 0 {
		return scheduler.Work{Conflict: taken} // Planning again refuses it.
	}
	return scheduler.Work{Gone: taken}
}

// proof is the work on a set that the run has made.
func (s observer) proof() scheduler.Work {
	untag := s.untag()
	untag.AfterWatch = true
	w := scheduler.Work{Stages: []scheduler.Stage{s.create(), s.prove(), untag}, Proves: s.sent(stageCreate), Noun: "instance"}
	for _, u := range s.Units {
		u.Released = s.run.Stage(scheduler.Forward, stageProve) != nil
		w.Serving = append(w.Serving, u)
	}
	w.Result = plan.Because(plan.Done, "%s was created, with %s", s.name(), plan.Count(len(s.Units), "healthy instance"))
	if s.run.Plan.NoSignal {
		w.Result = plan.Because(plan.Done, "%s was created, with %s; nothing checked the application", s.name(), plan.Count(len(s.Units), "running instance"))
	}
	return w
}

func (s observer) create() scheduler.Stage {
	u := s.unit()
	switch {
	case s.Model == nil:
		u.Todo = []scheduler.Action{{Verb: VerbCreate}}
	case provisioningState(s.Model) == "failed":
		u.Faulted, u.Health, u.Why = true, scheduler.Unhealthy, "Azure shows that its provisioning failed"
	}
	return setStage(stageCreate, u)
}

// prove puts every instance through the health gate. A listing can lag the
// set, so an instance that it lacks holds the gate shut.
func (s observer) prove() scheduler.Stage {
	stage := scheduler.Stage{ID: stageProve, Noun: "instance", Machines: true}
	stage.Pauses = !s.sent(stageCreate) // A set that an earlier attempt made may be in use.
	for _, u := range s.Units {
		if u.New = true; u.Stopped {
			u.Stopped, u.Health = false, scheduler.Unhealthy
		}
		stage.Units = append(stage.Units, u)
	}
	for n := len(s.Units); n < capacity(s.Model); n++ {
		stage.Units = append(stage.Units, scheduler.Unit{
			ID: fmt.Sprintf("%d of %d", n+1, capacity(s.Model)), New: true, Health: scheduler.Unknown, Why: "Azure does not list it",
		})
	}
	return stage
}

func (s observer) untag() scheduler.Stage {
	u := s.unit()
	if tag(s.Model, tagRollout) != "" {
		u.Todo = []scheduler.Action{{Verb: VerbUntag}}
	}
	stage := setStage(stageUntag, u)
	stage.Pauses = true // A tag is no reason to delete a healthy set.
	return stage
}

func (s observer) deletion() scheduler.Work {
	ours, sent := s.Knows(s.Model), s.sent(stageDelete)
	switch {
	case s.run.Direction != scheduler.Forward && ours && provisioningState(s.Model) != "deleting":
		return scheduler.Work{Notes: []string{s.name() + " was not deleted."}}
	case s.run.Direction != scheduler.Forward && sent:
		return scheduler.Work{Notes: []string{"Azure had already accepted the delete of " + s.name() + ", which cannot be stopped."}}
	case s.run.Direction != scheduler.Forward:
		return scheduler.Work{}
	case !ours && !sent && s.Model != nil:
		return scheduler.Work{Gone: plan.Because(plan.TargetNotFound, "%s was created anew since the plan; azroll has left the new set alone", s.name())}
	}
	w := s.removal()
	w.Stages = append(w.Stages, s.gone())
	if w.Result = plan.Because(plan.NothingToDo, "%s does not exist", s.name()); sent {
		w.Result = plan.Because(plan.Done, "%s was deleted", s.name())
	}
	return w
}

// gone accounts for the planned instances, which went with their set.
func (s observer) gone() scheduler.Stage {
	stage := scheduler.Stage{ID: stageGone, Noun: "instance", Machines: true}
	for _, m := range s.run.Plan.Machines {
		stage.Units = append(stage.Units, scheduler.Unit{ID: m.ID, Zone: m.Zone, New: true, Excused: true, Stopped: true})
	}
	return stage
}

// removal deletes the set that the run knows, and no other.
func (s observer) removal() scheduler.Work {
	var w scheduler.Work
	u := scheduler.Unit{ID: s.name()}
	if s.Knows(s.Model) {
		u = s.unit()
		u.Todo = []scheduler.Action{{Verb: VerbDelete, Cost: field.Replace}}
		if provisioningState(s.Model) != "deleting" {
			w.Conflict = s.Guarded(s.name())
		}
	} else if s.Model != nil {
		w.Notes = []string{"The set that is now named " + s.name() + " is someone else's, and was left alone."}
	}
	w.Stages = []scheduler.Stage{setStage(stageDelete, u)}
	return w
}

// unit is the set itself.
func (s observer) unit() scheduler.Unit {
	u := scheduler.Unit{ID: s.name()}
	switch state := provisioningState(s.Model); state {
	case "creating", "updating", "deleting":
		u.Busy, u.Why = true, "Azure is "+state+" it"
	}
	return u
}

func setStage(name string, u scheduler.Unit) scheduler.Stage {
	return scheduler.Stage{ID: name, Noun: Kind, Units: []scheduler.Unit{u}}
}

// targetStatus records the secrets that the new set holds, which Azure will never show,
// and the instances that are out of date only because the run's tag came off.
func (s observer) targetStatus() plan.TargetStatus {
	if !s.Knows(s.Model) {
		return plan.TargetStatus{}
	}
	l := plan.TargetStatus{Identity: s.Identity}
	for _, id := range s.Stale {
		if s.untagged() && !slices.Contains(s.Lagging, id) {
			l.UpToDate = append(l.UpToDate, id)
		}
	}
	for _, c := range s.Changes {
		if scaleset.Fields.Must(c.Field).Secret {
			l.Secrets = append(l.Secrets, field.Setting{Field: c.Field, Key: c.Key, Value: c.To})
		}
	}
	return l
}

// sent reports whether Azure may have accepted a stage's call.
func (s observer) sent(stage string) bool {
	return s.run.Stage(scheduler.Forward, stage).Unit(s.name()).Sent > 0
}

// untagged reports whether the run may have taken its tag off, on any direction.
func (s observer) untagged() bool {
	return s.sent(stageUntag) || s.run.Stage(scheduler.Stop, stageUntag).Unit(s.name()).Sent > 0
}

func (s observer) name() string { return s.run.Target.Name }
