package scaleset

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// result returns the run's outcome and notes, where a plain success or failure would say too little.
func (o observer) result() (*plan.Reason, []string) {
	switch {
	case o.Model == nil:
		return nil, nil
	case o.run.Direction == scheduler.Back:
		return nil, append(o.notUndone(), o.pinned()...)
	case o.run.Direction == scheduler.Forward:
		return o.outcome(), nil
	}
	return nil, o.stopNotes()
}

// outcome says what a run that goes forward achieves, or returns nil for an ordinary roll.
func (o observer) outcome() *plan.Reason {
	shrank := o.Removes > 0 && o.run.Writes > 0
	switch {
	case shrank && o.run.Plan.Rolled() == field.None && !anyReachesMachines(o.Changes):
		return plan.Because(plan.Done, "Azure deleted %s, leaving %d", plan.Count(o.Removes, "instance"), o.Model.capacity())
	case o.Rounds != nil:
		return plan.Because(plan.Done, "%s replaced, and the set is spread over %s", plan.Count(len(slices.Concat(o.Rounds...)), "instance"), plan.Name("zone", o.Model.zones()))
	case slices.ContainsFunc(o.Changes, func(c field.Change) bool { return c.Field == "zones" }):
		return plan.Because(plan.Done, "the set now spans %s; existing instances have not moved, which rebalance_zones would do", plan.Name("zone", o.Model.zones()))
	case o.Roll:
		return nil
	}
	if behind := o.withoutRelease(); len(behind) > 0 {
		return plan.Because(plan.ModelOnly, "only the model was written, leaving %s behind", plan.Name("instance", behind))
	}
	return nil
}

// withoutRelease names the instances that the roll has yet to finish with.
func (o observer) withoutRelease() []string {
	return ids(o.Instances, func(i *Instance) bool { return len(o.todo(scheduler.Forward, i)) > 0 })
}

// stopNotes says which values the model and each instance have after a cancellation.
func (o observer) stopNotes() []string {
	if o.run.Writes == 0 {
		return []string{"Nothing was written."}
	}
	notes := []string{"The model has the new values, so new instances get them."}
	unwritten := func(c field.Change) bool { return isObservable(c) && stateOf(c, o.Model, nil) != valueWritten }
	if o.Withdrawal.active() || slices.ContainsFunc(o.Changes, unwritten) {
		notes[0] = "The model does not have all of the new values."
	}
	if o.Withdrawal.out() {
		notes = append(notes, o.pinned()...)
	}
	behind := o.withoutRelease()
	if ahead := ids(o.Instances, func(i *Instance) bool { return !slices.Contains(behind, i.ID) }); len(ahead) > 0 {
		notes = append(notes, "On the new values: "+plan.Name("instance", ahead)+".")
	}
	if len(behind) > 0 {
		notes = append(notes, "Not on the new values: "+plan.Name("instance", behind)+".")
	}
	return notes
}

// notUndone says what a rollback has left as it is, or cannot bring back.
func (o observer) notUndone() []string {
	at := slices.IndexFunc(o.Changes, func(c field.Change) bool { return c.Field == capacity })
	if at < 0 {
		return nil
	}
	written := slices.Contains(o.Inherited, capacity) || o.onSet(scheduler.Forward, o.writingStage(o.Changes[at], scheduler.Forward)).Sent > 0
	switch {
	case written && o.KeepsCount:
		return []string{fmt.Sprintf("The set keeps its %s, since a lower count would delete some without consent.", plan.Count(o.Model.capacity(), "instance"))}
	case written && o.Removes > 0:
		return []string{fmt.Sprintf("The %s that the rollout deleted cannot be brought back. New ones, with new disks, take their place.", plan.Count(o.Removes, "instance"))}
	}
	return nil
}
