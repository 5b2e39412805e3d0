package vm

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// inherit takes on what an earlier rollout left undone, and Azure does not show.
func (d *Draft) inherit() {
	ds := &d.state
	status := d.in.TargetStatus
	if status.Identity != ds.Identity {
		status = plan.TargetStatus{} // It describes a deleted VM of the same name.
	}
	failed := d.Before.view().Provisioning == "failed"
	leftDown := status.Power != "" && status.Power != ds.Power && ds.Power != running
	// Without a failure or a retry, the owner may have stopped the VM on purpose since.
	if leftDown && (failed || d.in.Earlier != nil) {
		d.Target.Note("An earlier rollout left %s %s. This one ends with it %s again.", d.name(), ds.Power, status.Power)
		ds.restorePowerTo(status.Power)
	}
	if status.Resize != nil && Fields.Shows(*status.Resize, d.Before) {
		ds.FailedResize = status.Resize
		ds.Size = gjson.ParseBytes(status.Resize.From).Str
		d.Target.Note("Azure shows the size %s, but the resize to it did not succeed; %s last ran as %s.", d.Before.Size(), d.name(), ds.Size)
	}
	sizeUnproven := ds.FailedResize != nil || failed && !d.Resizes()
	asked := slices.IndexFunc(d.in.Request.Set, func(s field.Setting) bool { return s.Field == size })
	if sizeUnproven && asked >= 0 {
		d.rewriteSize(d.in.Request.Set[asked].Value)
	}
}

// rewriteSize plans to write the size even if it looks right, because after a
// failed resize Azure shows the size that was asked for, not the one that runs.
func (d *Draft) rewriteSize(to json.RawMessage) {
	ds := &d.state
	if !d.Resizes() {
		ds.Changes = append(ds.Changes, field.Change{Field: size, From: to, To: to})
		ds.Unproven = []string{VerbWrite}
	}
	ds.Undo = slices.DeleteFunc(ds.Undo, resizes)
	if ds.FailedResize != nil {
		ds.Undo = append(ds.Undo, field.Change{Field: size, From: to, To: ds.FailedResize.From})
		return
	}
	ds.Size = ""
	d.Target.Note("The last operation on %s failed, so it may not run the size that Azure shows. The size is written again.", d.name())
	d.Target.Irreversible = append(d.Target.Irreversible, "the size that it ran before the failed operation is not known")
}

// keepUndo takes over what an earlier attempt wrote, so that a retry can still be
// rolled back to where the rollout began.
func (d *Draft) keepUndo() error {
	ds := &d.state
	t := &d.Target
	if d.in.Earlier == nil {
		if ds.Former != nil && len(ds.Changes) == 0 {
			t.Irreversible = append(t.Irreversible, "an earlier run changed "+d.name()+", so its previous values are unknown")
		}
		return nil
	}
	earlier, err := scheduler.ReadDriverState[DriverState](d.in.Earlier)
	if err != nil || earlier.Identity != ds.Identity {
		return err
	}
	for _, undo := range earlier.Undo {
		alreadyUndone := slices.ContainsFunc(ds.Undo, func(own field.Change) bool { return own.Label() == undo.Label() })
		if !alreadyUndone && Fields.Shows(undo.Inverse(), d.Before) {
			ds.Undo = append(ds.Undo, undo)
			ds.Deallocate = earlier.Deallocate
			ds.Disrupts = ds.Disrupts || earlier.Disrupts
			ds.WasUnhealthy = earlier.WasUnhealthy
			ds.UndoCost = max(ds.UndoCost, d.actionOf(undo))
		}
	}
	return nil
}
