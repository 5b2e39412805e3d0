// Package lifecycle plans the creation and the deletion of a scale set, and
// describes the work that remains. It is pure; the scale set driver talks to Azure.
package lifecycle

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// Kind is the target's kind in words.
const Kind = "scale set"

// tagRollout lets a run know its set even if Azure's reply was lost. It is the
// undo note of a create.
const tagRollout = scaleset.CreatingTag

const (
	profile   = "properties.virtualMachineProfile"
	osProfile = profile + ".osProfile"
	storage   = profile + ".storageProfile"
	network   = profile + ".networkProfile"
)

// A DriverState is a run's record of the set that it creates or deletes.
type DriverState struct {
	// Action is a record only. [scheduler.Run.Action] chooses the work.
	Action request.Action `json:"lifecycle"`
	// Identity is the uniqueId of the one set that the run may touch. A create
	// learns it when it first observes the set that it made.
	Identity string `json:"identity,omitempty"`

	// Rollout is the rollout's name, for the tag that a new set carries.
	Rollout string `json:"rollout,omitempty"`
	// Skeleton and Changes make the new set's document. Secrets are sealed.
	Skeleton json.RawMessage `json:"skeleton,omitempty"`
	Changes  []field.Change  `json:"changes,omitempty"`
	// Lagging lists the instances that lagged the model before the tag came off.
	Lagging []string `json:"lagging,omitempty"`
}

// earlierState decodes the driver state of an earlier attempt. It is empty if there was none.
func earlierState(data json.RawMessage) (*DriverState, error) {
	if data == nil {
		return &DriverState{}, nil
	}
	return scheduler.ReadDriverState[DriverState](data)
}

// Knows reports whether model is the very set that the run planned or made, and
// not another of the same name.
func (m *DriverState) Knows(model scaleset.Model) bool {
	return model != nil && m.Identity != "" && identity(model) == m.Identity
}

// An Observation is what one poll read of a set.
type Observation struct {
	// Model is nil if there is no such set.
	Model scaleset.Model
	// Units are its instances.
	Units []scheduler.Unit
	// Protected names those with instance protection, and Stale those that Azure
	// calls out of date.
	Protected, Stale []string
}

func get(model scaleset.Model, path string) gjson.Result { return gjson.GetBytes(model, path) }

func identity(model scaleset.Model) string { return get(model, "properties.uniqueId").Str }

func provisioningState(model scaleset.Model) string {
	return strings.ToLower(get(model, "properties.provisioningState").Str)
}

func capacity(model scaleset.Model) int { return int(get(model, "sku.capacity").Int()) }

func tag(model scaleset.Model, name string) string { return plan.Tag(model.Tags(), name).Str }
