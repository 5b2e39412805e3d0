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

// changesFor returns the changes to write in a direction. A rollback leaves out those
// that it cannot or may not undo.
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
func (o observer) onSet(direction scheduler.Direction, stage string) scheduler.Progress {
	return o.run.Stage(direction, stage).Unit(o.run.Target.Name)
}

// wrote reports whether a direction may have changed the model.
func (o observer) wrote(direction scheduler.Direction) bool {
	return slices.ContainsFunc(o.writeStages(direction), func(stage string) bool { return o.onSet(direction, stage).Sent > 0 })
}

// wroteBack reports whether the previous values may have been written to the model again.
func (o observer) wroteBack() bool { return o.wrote(scheduler.Back) || o.Withdrawal.active() }

// written reports whether a direction has made all of its changes to the model.
func (o observer) written(direction scheduler.Direction) bool {
	stages := o.writeStages(direction)
	return o.run.Stage(direction, stages[len(stages)-1]).Over()
}

// modelStage is one write of the model, if the model still needs it.
func (o observer) modelStage(name string) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "scale set"}
	if o.Model == nil || o.run.Stage(o.run.Direction, name).Over() {
		return stage // After a partial refresh, the scheduler only works on stages of machines.
	}
	u := scheduler.Unit{ID: o.run.Target.Name, Busy: o.Model.busy()}
	progress := o.onSet(o.run.Direction, name)
	w := o.Unwritten(o.run, name, o.Model)
	if !w.Empty() && !progress.Proved(VerbWrite) {
		unobservable := slices.ContainsFunc(w.Changes, func(c field.Change) bool { return isSecret(c.Field) })
		u.Todo = []scheduler.Action{{Verb: VerbWrite, Unobservable: unobservable}}
		if o.azureRolls() {
			u.Todo[0].Lasts = 48 * time.Hour
		}
	}
	// A scale-out that Azure could not allocate still shows the new capacity.
	scales := name == o.Adding.Stage || !restores(name) && slices.ContainsFunc(o.Changes, func(c field.Change) bool { return c.Field == capacity })
	u.Faulted = scales && o.Model.state() == "failed"
	if u.Busy {
		u.Why = "an operation is running on it"
	} else if o.run.MayLag(progress) && len(u.Todo) == 0 && o.unseen(name, w) {
		u.Busy = true
		u.Why = "Azure does not show the write yet"
	}
	sentOrDue := progress.Sent > 0 || len(u.Todo) > 0 && o.due(name)
	if o.azureRolls() && sentOrDue {
		o.followAzure(&u, progress)
	}
	if len(u.Todo) > 0 || progress.Sent > 0 {
		stage.Units = []scheduler.Unit{u}
	}
	return stage
}

// unseen reports whether the observation lacks a part of a write that a read can show.
func (o observer) unseen(stage string, w Write) bool {
	awaitsInstances := stage == o.Adding.Stage && o.Adding.Expected > 0 && !o.Adding.Crowded
	lacksValues := slices.ContainsFunc(w.Changes, func(c field.Change) bool { return !isSecret(c.Field) })
	return awaitsInstances || lacksValues || len(w.values)+len(w.tags) > 0
}

// due reports whether no earlier write of the direction is still under way.
func (o observer) due(name string) bool {
	current := o.run.Current()
	return current == nil || current.ID == name || o.onSet(o.run.Direction, current.ID).Sent == 0
}

// followAzure keeps a write open for as long as Azure rolls it out by itself.
func (o observer) followAzure(u *scheduler.Unit, write scheduler.Progress) {
	const startDeadline = 10 // How many polls to wait for Azure to start rolling.
	status := gjson.GetBytes(o.Observation.Upgrade, "properties.runningStatus")
	code := status.Get("code").Str
	began := status.Get("startTime").Str
	if write.Sent == 0 {
		o.DriverState.Upgrade = began
		o.Awaited = 0
	}
	ours := began != o.DriverState.Upgrade
	lagging := func(i *Instance) bool {
		mayLackModel := i.stale || o.Flexible
		return o.Members[i.ID].Update && mayLackModel && !i.protected
	}
	busy := func(i *Instance) bool { return i.view.Busy() }
	unwritten := len(u.Todo) > 0 && !write.Proved(VerbWrite)
	switch {
	case code == "RollingForward", o.Mode == automatic && slices.ContainsFunc(o.Instances, busy):
		u.Busy = true
		u.Why = "Azure is rolling it"
		o.Awaited = startDeadline
	case write.Sent == 0 || u.Busy || unwritten:
		// Azure has nothing to roll yet.
	case ours && code != "Completed" && o.run.Direction == scheduler.Forward:
		u.Faulted = true
		u.Health = scheduler.Unhealthy
		u.Why = "Azure's rolling upgrade ended " + code
		u.Quote = gjson.GetBytes(o.Observation.Upgrade, "properties.error.message").Str
	case !ours && o.Awaited < startDeadline && slices.ContainsFunc(o.Instances, lagging):
		u.Busy = true
		u.Why = "Azure has yet to start rolling it"
		o.Awaited++
	}
}
