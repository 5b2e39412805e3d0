// Package request reads and checks change requests, which are the same YAML or
// JSON in a file, on the queue and over HTTP.
package request

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/resource"
)

// A Request is a checked change request with its defaults filled in. Its own
// JSON form is for the store; [Encode] writes the form that users write.
type Request struct {
	Name   string      `json:"name"`
	Target resource.ID `json:"target"`
	Action Action      `json:"action"`
	// Set is ordered by table row and then by key, so equal requests are equal.
	Set []field.Setting `json:"set,omitempty"`
	// Roll is false when only the model is to be written.
	Roll bool `json:"roll_instances_when_required"`
	// TemporaryName allows a pool to be rebuilt through a pool of this name, or
	// of any free name if it is [AutoName].
	TemporaryName string `json:"temporary_name_for_rotation,omitempty"`
	// RenameTo allows a pool to be replaced by one of this name.
	RenameTo string `json:"rename_to,omitempty"`
	// RebalanceZones allows a scale set's instances to be replaced until they
	// are spread over its zones.
	RebalanceZones bool `json:"rebalance_zones,omitempty"`
	// Waves take the place of Target and Set, and each has its own strategy.
	Waves    []Wave   `json:"waves,omitempty"`
	Strategy Strategy `json:"strategy"`
}

// An Action is what a request does to its target.
type Action string

// The actions.
const (
	Update Action = "update"
	Create Action = "create"
	Delete Action = "delete"
	// Restore undoes what the target's undo note names, and changes nothing else.
	Restore Action = "restore"
)

// Lifecycle reports whether the action makes or removes the target itself.
func (a Action) Lifecycle() bool { return a == Create || a == Delete }

// Tables holds the field table of each type of target that azroll can roll.
type Tables map[resource.Type]field.Table
