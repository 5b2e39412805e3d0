package scaleset

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
)

// pendingImage is the debt for an image change that no read will show.
const pendingImage = "the image"

// A debt is named for its field. Where the row does not say which action pays
// it, the name does.
const (
	byRestart = " (at a restart)"
	byReimage = " (at a reimage)"
)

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
	return row.Deallocate || c.Field == size || isImage(c.Field) || row.In("os_disk")
}

// owed is the last action that the debts need, after an update.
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
