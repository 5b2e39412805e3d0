package scaleset

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// writeStages names the stages that write a direction's changes. Each extension
// goes through its own resource, since a list would replace all the others.
func (m *DriverState) writeStages(direction scheduler.Direction) []string {
	names := extensionsIn(m.Changes)
	if direction == scheduler.Back {
		slices.Reverse(names)
	}
	stages := []string{stageWrite}
	for _, name := range names {
		stages = append(stages, stageExtension+name)
	}
	return stages
}

func stageOf(c field.Change) string {
	if Fields.Must(c.Field).Child != "" {
		return stageExtension + c.Key
	}
	return stageWrite
}

// changesFor returns the changes as a direction makes them.
func (m *DriverState) changesFor(direction scheduler.Direction) []field.Change {
	if direction != scheduler.Back {
		return m.Changes
	}
	return slices.DeleteFunc(field.Inverse(m.Changes), func(c field.Change) bool {
		return Fields.Of(c).OneWay || c.Field == capacity && m.KeepsCount
	})
}

// Undone returns what a rollback would write.
func (m *DriverState) Undone() plan.Undo {
	back := m.changesFor(scheduler.Back)
	return plan.Undo{Changes: back, Lower: plan.Lowering(capacity, back)}
}

// onSet is the progress of a stage whose one unit is the set.
func (s observer) onSet(direction scheduler.Direction, stage string) scheduler.Progress {
	return s.run.Stage(direction, stage).Unit(s.run.Target.Name)
}

// wrote reports whether a direction may have changed the model.
func (s observer) wrote(direction scheduler.Direction) bool {
	return slices.ContainsFunc(s.writeStages(direction), func(stage string) bool { return s.onSet(direction, stage).Sent > 0 })
}

// wroteBack reports whether the previous values may have been written to the model again.
func (s observer) wroteBack() bool { return s.wrote(scheduler.Back) || s.Withdrawal.active() }

// written reports whether a direction has made all of its changes to the model.
func (s observer) written(direction scheduler.Direction) bool {
	stages := s.writeStages(direction)
	return s.run.Stage(direction, stages[len(stages)-1]).Over()
}

// modelStage is one write of the model, if the model still needs it.
func (s observer) modelStage(name string) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "scale set"}
	if s.Model == nil || s.run.Stage(s.run.Direction, name).Over() {
		return stage // After a glance the scheduler goes no further than the machines.
	}
	u := scheduler.Unit{ID: s.run.Target.Name, Busy: s.Model.busy()}
	progress := s.onSet(s.run.Direction, name)
	w := s.Unwritten(s.run, name, s.Model)
	if !w.Empty() && !progress.Proved(VerbWrite) {
		unobservable := slices.ContainsFunc(w.Changes, func(c field.Change) bool { return isSecret(c.Field) })
		u.Todo = []scheduler.Action{{Verb: VerbWrite, Unobservable: unobservable}}
		if s.azureRolls() {
			u.Todo[0].Lasts = 48 * time.Hour
		}
	}
	// A scale-out that Azure could not allocate still shows the new capacity.
	scales := name == s.Adding.Stage || !restores(name) && slices.ContainsFunc(s.Changes, func(c field.Change) bool { return c.Field == capacity })
	u.Faulted = scales && s.Model.state() == "failed"
	if u.Busy {
		u.Why = "an operation is running on it"
	} else if s.run.MayLag(progress) && len(u.Todo) == 0 && s.unseen(name, w) {
		u.Busy, u.Why = true, "Azure does not show the write yet"
	}
	if s.azureRolls() && (progress.Sent > 0 || len(u.Todo) > 0 && s.due(name)) {
		s.followAzure(&u, progress)
	}
	if len(u.Todo) > 0 || progress.Sent > 0 {
		stage.Units = []scheduler.Unit{u}
	}
	return stage
}

// unseen reports whether the look lacks something of a write that it could show.
func (s observer) unseen(stage string, w Write) bool {
	return stage == s.Adding.Stage && s.Adding.Expected > 0 && !s.Adding.Crowded || len(w.values)+len(w.tags) > 0 ||
		slices.ContainsFunc(w.Changes, func(c field.Change) bool { return !isSecret(c.Field) })
}

// due reports whether no earlier write of the direction is still under way.
func (s observer) due(name string) bool {
	current := s.run.Current()
	return current == nil || current.ID == name || s.onSet(s.run.Direction, current.ID).Sent == 0
}

// followAzure keeps a write open for as long as Azure rolls it out by itself.
func (s observer) followAzure(u *scheduler.Unit, write scheduler.Progress) {
	const startDeadline = 10 // looks
	status := gjson.GetBytes(s.Observation.Upgrade, "properties.runningStatus")
	code, began := status.Get("code").Str, status.Get("startTime").Str
	if write.Sent == 0 {
		s.DriverState.Upgrade, s.Awaited = began, 0
	}
	ours := began != s.DriverState.Upgrade
	lagging := func(i *Instance) bool { return s.Members[i.ID].Update && (i.stale || s.Flexible) && !i.protected }
	switch {
	case code == "RollingForward", s.Mode == automatic && slices.ContainsFunc(s.Instances, func(i *Instance) bool { return i.view.Busy() }):
		u.Busy, u.Why = true, "Azure is rolling it"
		s.Awaited = startDeadline
	case write.Sent == 0 || u.Busy || len(u.Todo) > 0 && !write.Proved(VerbWrite):
	case ours && code != "Completed" && s.run.Direction == scheduler.Forward:
		u.Faulted, u.Health = true, scheduler.Unhealthy
		u.Why, u.Quote = "Azure's rolling upgrade ended "+code, gjson.GetBytes(s.Observation.Upgrade, "properties.error.message").Str
	case !ours && s.Awaited < startDeadline && slices.ContainsFunc(s.Instances, lagging):
		u.Busy, u.Why = true, "Azure has yet to start rolling it"
		s.Awaited++
	}
}
