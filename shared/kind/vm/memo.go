package vm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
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

// unsettled is [Memo.Settled] while azroll owes the VM its power state.
const unsettled = -1

// A DriverState is what a run remembers of its VM. It is saved with the plan, and so
// before anything is stopped.
type DriverState struct {
	Identity string `json:"identity"`
	// Rollout is the name on the run's undo note, and Former that on the one it took over.
	Rollout string     `json:"rollout,omitempty"`
	Former  *plan.Note `json:"former,omitempty"`
	// Changes are the way forward, and Undo the way back.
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
	// Settled is the run's count of changes when the VM last rested in that state.
	Settled int `json:"settled"`

	// Unproven lists the writes that were sent and are not known to have
	// succeeded. Azure shows a write's values whether it did or not.
	Unproven []string `json:"unproven,omitempty"`
	// Size is the size that the VM last provably had, or "" if that is unknown.
	Size string `json:"size,omitempty"`
	// Doubt is an earlier rollout's failed resize, until a write settles it.
	Doubt *field.Change `json:"doubt,omitempty"`
	// Failure is held back until the VM is in its power state again.
	Failure string `json:"failure,omitempty"`

	// Reports is true if the application reports its own health.
	Reports bool `json:"reports,omitempty"`
	// Sick is true if the VM was running but not healthy when the run was planned.
	Sick bool `json:"sick,omitempty"`
	// Confirms is true if the VM already has all that the request asks of it. Success
	// then says that it is healthy on those values.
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
func (m *DriverState) Extras() (e Extras) {
	for _, c := range slices.Concat(m.Changes, m.Undo) {
		e.add(c.Field)
	}
	return e
}

// writtenBy returns the verb that writes a field.
func writtenBy(name string) string {
	if strings.HasPrefix(Fields.Must(name).Path, diskPath+".") {
		return VerbWriteDisk
	}
	return VerbWrite
}

func resizes(c field.Change) bool { return c.Field == size }

// foreign reports whether the VM holds neither of a change's values.
func foreign(c field.Change, v VM) bool {
	return !Fields.Shows(c, v) && !Fields.Shows(c.Inverse(), v)
}

// unwritten returns what a verb has yet to write on a course. Going back, a
// value that someone else has set since is left alone.
func (m *DriverState) unwritten(verb string, course scheduler.Direction, v VM) []field.Change {
	changes := m.Changes
	if course == scheduler.Back {
		changes = m.Undo
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c field.Change) bool {
		return writtenBy(c.Field) != verb || foreign(c, v) || Fields.Shows(c, v) && !slices.Contains(m.Unproven, verb)
	})
}

// Body returns the least PATCH for a write, to the VM or to its OS disk.
func (m *DriverState) Body(verb string, course scheduler.Direction, v VM) ([]byte, error) {
	switch verb {
	case VerbNote:
		return machine.PatchTag(nil, v.Tags(), plan.NoteTag, m.note().String()), nil
	case VerbUnnote:
		return machine.PatchTag(nil, v.Tags(), plan.NoteTag, ""), nil
	}
	changes := m.unwritten(verb, course, v)
	body, err := Fields.Patch(changes, v)
	if err != nil {
		return nil, err
	}
	if verb == VerbWriteDisk {
		return []byte(VM(body).get(diskPath).Raw), nil
	}
	return body, nil
}

// ledger keeps what the run leaves in doubt for the next rollout.
func (m *DriverState) ledger(v VM) plan.TargetStatus {
	l := plan.TargetStatus{Identity: m.Identity, Resize: m.Doubt}
	if slices.Contains(m.Unproven, VerbWrite) && slices.ContainsFunc(m.Changes, resizes) && m.Size != "" && !strings.EqualFold(m.Size, v.Size()) {
		l.Resize = &field.Change{Field: size, From: field.Quote(m.Size), To: field.Quote(v.Size())}
	}
	if m.Disrupts && m.Settled == unsettled && v.power() != m.Power {
		l.Power = m.Power
	}
	return l
}

// Undone returns what a rollback would write.
func (m *DriverState) Undone() plan.Undo {
	undo := plan.Undo{Changes: m.Undo}
	for _, c := range m.Undo {
		if destroys := Fields.Must(c.Field).Destroys; destroys != nil {
			undo.Destroys = cmp.Or(undo.Destroys, destroys(c.From, c.To))
		}
	}
	return undo
}
