package scaleset

import (
	"strings"

	"github.com/azroll/azroll/shared/field"
)

// A writeState says which value of a change a model holds.
type writeState int

const (
	valueWritten   writeState = iota // It holds the new value.
	valueUnwritten                   // It still holds the old value.
	valueForeign                     // It holds neither, so someone else has written the field.
)

// stateOf compares a change with a model. Azure never returns a secret, so for one
// it asks secretWritten, which may be nil if the change is not to a secret.
func stateOf(c field.Change, model Model, secretWritten func(field.Change) bool) writeState {
	secret := isSecret(c.Field)
	switch {
	case secret && secretWritten(c):
		return valueWritten
	case secret:
		return valueUnwritten
	case Fields.Shows(c, model):
		return valueWritten
	case Fields.Shows(c.Inverse(), model):
		return valueUnwritten
	}
	return valueForeign
}

// A writeGoal is what one stage should leave in the model.
type writeGoal struct {
	stage   string
	changes []field.Change
	// overwrite is true if the changes also replace values that someone else wrote.
	// A rollback leaves such a value, an autoscaled count for example, alone.
	overwrite bool
	// secretWritten reports whether the run's records show that the model holds a secret.
	secretWritten func(field.Change) bool
}

// remaining returns the part of the goal that the model still lacks.
func (g writeGoal) remaining(model Model) Write {
	var w Write
	if name, ok := strings.CutPrefix(g.stage, stageExtension); ok {
		w.Extension = name
	}
	for _, c := range g.changes {
		if isSecret(c.Field) && field.IsNull(c.To) {
			continue // There is no value to send.
		}
		state := stateOf(c, model, g.secretWritten)
		if state == valueUnwritten || state == valueForeign && g.overwrite {
			w.Changes = append(w.Changes, c)
		}
	}
	return w
}

// isObservable reports whether a change reaches the instances and shows in a read of the model.
func isObservable(c field.Change) bool { return reachesMachines(c.Field) && !isSecret(c.Field) }
