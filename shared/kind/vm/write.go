package vm

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// writtenBy returns the verb that writes a field.
func writtenBy(name string) string {
	if strings.HasPrefix(Fields.Must(name).Path, diskPath+".") {
		return VerbWriteDisk
	}
	return VerbWrite
}

// changedByOthers reports whether the VM holds neither a change's old value nor its new one.
func changedByOthers(c field.Change, v VM) bool {
	return !Fields.Shows(c, v) && !Fields.Shows(c.Inverse(), v)
}

// unwritten returns the changes that a verb has yet to write in a direction. A
// value that someone else has set is left alone. A value that Azure shows counts
// as written only if the write is known to have succeeded.
func (ds *DriverState) unwritten(verb string, direction scheduler.Direction, v VM) []field.Change {
	changes := ds.Changes
	if direction == scheduler.Back {
		changes = ds.Undo
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c field.Change) bool {
		if writtenBy(c.Field) != verb || changedByOthers(c, v) {
			return true
		}
		return Fields.Shows(c, v) && !ds.unproven(verb)
	})
}

func (ds *DriverState) unproven(verb string) bool { return slices.Contains(ds.Unproven, verb) }

// Body returns the smallest PATCH for a write, to the VM or to its OS disk.
func (ds *DriverState) Body(verb string, direction scheduler.Direction, v VM) ([]byte, error) {
	switch verb {
	case VerbNote:
		return machine.PatchTag(nil, v.Tags(), plan.NoteTag, ds.note().String()), nil
	case VerbUnnote:
		return machine.PatchTag(nil, v.Tags(), plan.NoteTag, ""), nil
	}
	changes := ds.unwritten(verb, direction, v)
	body, err := Fields.Patch(changes, v)
	if err != nil {
		return nil, err
	}
	if verb == VerbWriteDisk {
		return []byte(VM(body).get(diskPath).Raw), nil
	}
	return body, nil
}
