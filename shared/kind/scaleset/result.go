package scaleset

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// result says which instances are on which model, where that is not all of them.
func (s observer) result() (*plan.Reason, []string) {
	direction := s.run.Direction
	if s.Model == nil {
		return nil, nil
	}
	if direction == scheduler.Back {
		return nil, append(s.notUndone(), s.pinned()...)
	}
	if direction == scheduler.Forward && s.Removes > 0 && s.run.Writes > 0 && s.run.Plan.Rolled() == field.None && !slices.ContainsFunc(s.Changes, func(c field.Change) bool { return reachesMachines(c.Field) }) {
		return plan.Because(plan.Done, "Azure deleted %s, leaving %d", plan.Count(s.Removes, "instance"), s.Model.capacity()), nil
	}
	if direction == scheduler.Forward && s.Rounds != nil {
		return plan.Because(plan.Done, "%s replaced, and the set is spread over %s", plan.Count(len(slices.Concat(s.Rounds...)), "instance"), plan.Name("zone", s.Model.zones())), nil
	}
	if direction == scheduler.Forward && slices.ContainsFunc(s.Changes, func(c field.Change) bool { return c.Field == "zones" }) {
		return plan.Because(plan.Done, "the set now spans %s; existing instances have not moved, which rebalance_zones would do", plan.Name("zone", s.Model.zones())), nil
	}
	if direction == scheduler.Forward && s.Roll {
		return nil, nil
	}
	behind := ids(s.Instances, func(i *Instance) bool { return len(s.todo(scheduler.Forward, i)) > 0 })
	switch {
	case direction == scheduler.Forward && len(behind) == 0:
		return nil, nil
	case direction == scheduler.Forward:
		return plan.Because(plan.ModelOnly, "only the model was written, leaving %s behind", plan.Name("instance", behind)), nil
	case s.run.Writes == 0:
		return nil, []string{"Nothing was written."}
	}
	notes := []string{"The model has the new values, so new instances get them."}
	if s.Withdrawal.active() || slices.ContainsFunc(s.Changes, func(c field.Change) bool {
		return isObservable(c) && stateOf(c, s.Model, nil) != valueWritten
	}) {
		notes[0] = "The model does not have all of the new values."
	}
	if s.Withdrawal.out() {
		notes = append(notes, s.pinned()...)
	}
	if ahead := ids(s.Instances, func(i *Instance) bool { return !slices.Contains(behind, i.ID) }); len(ahead) > 0 {
		notes = append(notes, "On the new values: "+plan.Name("instance", ahead)+".")
	}
	if len(behind) > 0 {
		notes = append(notes, "Not on the new values: "+plan.Name("instance", behind)+".")
	}
	return nil, notes
}

// notUndone says what a rollback has left as it is, or cannot bring back.
func (s observer) notUndone() []string {
	at := slices.IndexFunc(s.Changes, func(c field.Change) bool { return c.Field == capacity })
	if at < 0 {
		return nil
	}
	written := slices.Contains(s.Inherited, capacity) || s.onSet(scheduler.Forward, s.writingStage(s.Changes[at], scheduler.Forward)).Sent > 0
	switch {
	case written && s.KeepsCount:
		return []string{fmt.Sprintf("The set keeps its %s, since a lower count would delete some without consent.", plan.Count(s.Model.capacity(), "instance"))}
	case written && s.Removes > 0:
		return []string{fmt.Sprintf("The %s that the rollout deleted cannot be brought back. New ones, with new disks, take their place.", plan.Count(s.Removes, "instance"))}
	}
	return nil
}
