package vm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// The calls that a VM may need.
const (
	VerbDeallocate = "deallocate"
	VerbWrite      = "write"
	VerbWriteDisk  = "write-disk"
	VerbStart      = "start"
	VerbStop       = "stop"
	// VerbNote and VerbUnnote write and remove the undo note.
	VerbNote   = "note"
	VerbUnnote = "unnote"
)

// unsettled is the value of [DriverState.Settled] while azroll has yet to restore
// the VM's power state.
const unsettled = -1

// A DriverState is what a run remembers of its VM. It is saved with the plan,
// before the VM is stopped, so a crash cannot lose the original power state.
type DriverState struct {
	Identity string `json:"identity"`
	// Rollout is the name that the run writes on its undo note. Former is the note
	// of an earlier run that this one took over, if any.
	Rollout string     `json:"rollout,omitempty"`
	Former  *plan.Note `json:"former,omitempty"`
	// Changes are what the rollout writes, and Undo what a rollback writes.
	Changes []field.Change `json:"changes,omitempty"`
	Undo    []field.Change `json:"undo,omitempty"`
	// UndoCost is the action for the part of Undo that an earlier attempt wrote.
	UndoCost field.Action `json:"undo_cost,omitempty"`
	// Deallocate is true if the VM takes the changes only while deallocated.
	Deallocate bool `json:"deallocate,omitempty"`
	// Disrupts is true if the run may change the power state, and so must restore it.
	Disrupts bool `json:"disrupts,omitempty"`
	// Power is the state that the VM must end in.
	Power string `json:"power"`
	// Settled is how many changes the run had made when the VM was last seen idle
	// in that state. Any later change may have disturbed the power state.
	Settled int `json:"settled"`

	// Unproven lists the writes that were sent and are not known to have
	// succeeded. Azure shows a write's values whether it did or not.
	Unproven []string `json:"unproven,omitempty"`
	// Size is the size that the VM last provably had, or "" if that is unknown.
	Size string `json:"size,omitempty"`
	// FailedResize is an earlier rollout's failed resize, until a resize succeeds.
	FailedResize *field.Change `json:"doubt,omitempty"`
	// Failure says how a call failed. It is reported only once the power state is
	// restored, since the pause that follows would leave the VM down.
	Failure string `json:"failure,omitempty"`

	// Reports is true if the application reports its own health.
	Reports bool `json:"reports,omitempty"`
	// WasUnhealthy is true if the VM was running but not healthy when the run was planned.
	WasUnhealthy bool `json:"sick,omitempty"`
	// Confirms is true if the VM already has every value that the request sets. It
	// must still prove healthy, since success vouches for those values.
	Confirms bool `json:"confirms,omitempty"`
}

// Extras are the parts of a VM that each take one more read.
type Extras struct{ UserData, Disk bool }

func (e *Extras) add(name string) {
	e.UserData = e.UserData || name == userData
	e.Disk = e.Disk || writtenBy(name) == VerbWriteDisk
}

// ExtrasFor returns what must be read to plan the settings.
func ExtrasFor(set []field.Setting) (e Extras) {
	for _, s := range set {
		e.add(s.Field)
	}
	return e
}

// Extras returns what must be read to follow the run.
func (ds *DriverState) Extras() (e Extras) {
	for _, c := range slices.Concat(ds.Changes, ds.Undo) {
		e.add(c.Field)
	}
	return e
}

func resizes(c field.Change) bool { return c.Field == size }

// changesSize reports whether the rollout writes the size.
func (ds *DriverState) changesSize() bool { return slices.ContainsFunc(ds.Changes, resizes) }

// restorePowerTo makes the run end in a power state that the VM is not in now.
func (ds *DriverState) restorePowerTo(power string) {
	ds.Power = power
	ds.Settled = unsettled
	ds.Disrupts = true
}

// targetStatus returns what the next rollout must know and Azure does not show:
// a resize that may have failed, and a power state that is still to be restored.
func (ds *DriverState) targetStatus(v VM) plan.TargetStatus {
	status := plan.TargetStatus{Identity: ds.Identity, Resize: ds.FailedResize}
	resizeUnproven := ds.unproven(VerbWrite) && ds.changesSize()
	showsOtherSize := ds.Size != "" && !strings.EqualFold(ds.Size, v.Size())
	if resizeUnproven && showsOtherSize {
		status.Resize = &field.Change{Field: size, From: field.Quote(ds.Size), To: field.Quote(v.Size())}
	}
	if ds.Disrupts && ds.Settled == unsettled && v.power() != ds.Power {
		status.Power = ds.Power
	}
	return status
}

// Undone returns what a rollback would write.
func (ds *DriverState) Undone() plan.Undo {
	undo := plan.Undo{Changes: ds.Undo}
	for _, c := range ds.Undo {
		if destroys := Fields.Must(c.Field).Destroys; destroys != nil {
			undo.Destroys = cmp.Or(undo.Destroys, destroys(c.From, c.To))
		}
	}
	return undo
}
