package scaleset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
)

// pendingImage names a pending change of image that no read will show.
const pendingImage = "the image"

// A pending action is stored under the name of its field. Where the field's row does
// not say which action delivers the change, one of these suffixes does.
const (
	byRestart = " (at a restart)"
	byReimage = " (at a reimage)"
)

// pendingName returns the name under which a change is stored as pending.
func pendingName(c field.Change) string {
	switch row := Fields.Of(c); {
	case row.Action == field.Reimage && Fields.Must(c.Field).Action < field.Reimage:
		return c.Field + byReimage
	case row.Action == field.Restart && !rebootsByItself(c):
		return c.Field + byRestart
	}
	return c.Field
}

// rebootsByItself reports whether taking a change makes an instance boot again.
func rebootsByItself(c field.Change) bool {
	row := Fields.Of(c)
	changesOSDisk := isImage(c.Field) || row.In("os_disk")
	return row.Deallocate || c.Field == size || changesOSDisk
}

// actionFor returns the most disruptive action that some pending changes need. An update
// to the model always comes before it.
func actionFor(names ...[]string) field.Action {
	action := field.None
	for _, name := range slices.Concat(names...) {
		switch row, known := Fields.Row(name); {
		case strings.HasSuffix(name, byRestart):
			action = max(action, field.Restart)
		case !known || row.Action == field.Reimage:
			return field.Reimage
		default:
			action = max(action, field.Update)
		}
	}
	return action
}

// newPending names the request's changes whose delivery no read of an instance will show.
func (d *Draft) newPending() []string {
	var names []string
	var sample []byte
	if len(d.instances) > 0 {
		sample = []byte(d.instances[0].doc)
	}
	for _, c := range d.changes {
		hasNew, visible := Fields.OnMachine(setting(c), sample)
		hasOld, _ := Fields.OnMachine(setting(c.Inverse()), sample)
		name := pendingName(c)
		if slices.ContainsFunc(d.changes, rebootsByItself) {
			name = strings.TrimSuffix(name, byRestart)
		}
		hidden := !visible || hasNew && hasOld
		// User data is read back by itself. A restart or a reimage never shows in a value.
		unobservable := hidden && c.Field != userData || actionFor([]string{name}) > field.Update
		concerned := Fields.Of(c).Action > field.None && !isImage(c.Field)
		if unobservable && concerned && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	// Only the exact version shows which image a disk was made from.
	after := d.after.image()
	version := cmp.Or(d.version, after.Version)
	sameVersion := func(i *Instance) bool { return i.image.OnDisk() == version }
	if d.before.image().Line() != after.Line() && (version == "" || slices.ContainsFunc(d.instances, sameVersion)) {
		names = append(names, pendingImage)
	}
	return names
}

// pending names the changes that were written earlier and have yet to reach an instance.
func (d *Draft) pending(i *Instance) []string {
	var fields []string
	if d.markChanged() {
		fields = append(fields, customData)
	}
	for _, pending := range d.status.Pending {
		if slices.Contains(pending.Machines, i.ID) && !slices.Contains(fields, pending.Field) {
			fields = append(fields, pending.Field)
		}
	}
	return fields
}
