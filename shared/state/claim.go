package state

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// Everything is the subject of a create and of a delete.
const Everything = "the whole target"

// AskedSubjects returns what a request would set, whatever the target has now.
func AskedSubjects(asked request.Request, pins []plan.Pin) []string {
	if asked.Action.Lifecycle() {
		return []string{Everything}
	}
	subjects := PinnedSubjects(pins)
	for _, s := range asked.Set {
		subjects = append(subjects, field.Subject(s.Label()))
	}
	return subjects
}

// PinnedSubjects returns the image as a subject if a pin brings machines to a version
// of it, which changes them although the request sets no field.
func PinnedSubjects(pins []plan.Pin) []string {
	if slices.ContainsFunc(pins, func(p plan.Pin) bool { return p.Image != "" }) {
		return []string{field.ImageSubject}
	}
	return nil
}

// A Claim is what a rollout has changed on a target, and has not rolled back.
// No older rollout may overwrite it.
type Claim struct {
	Rollout  string   `json:"rollout"`
	Subjects []string `json:"subjects"`
}
