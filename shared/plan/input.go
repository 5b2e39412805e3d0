package plan

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// An Input is what a kind's planner is given, beside what Azure shows.
type Input struct {
	Target resource.ID
	// Request has its secrets sealed.
	Request request.Request
	// Deployed is true for the controller, which acts with its own identity.
	Deployed     bool
	TargetStatus TargetStatus
	// Pins are the versions that this rollout has already resolved.
	Pins []Pin
	// Earlier is the driver state of the attempt that a retry follows.
	Earlier json.RawMessage
	// Audit asks only how the target stands: no preflight, and no refusal for
	// what the difference would take to mend.
	Audit bool
	// Follows is true for a rollout that a change to the model began.
	Follows bool
}

// A Result is a target's plan and what its run needs to carry it out.
type Result struct {
	Target Target
	Pins   []Pin
	// DriverState is the kind's own record of the run.
	DriverState json.RawMessage
	// Release identifies the model that the machines are brought to, where that is given.
	Release string
	// Busy says who else is visibly changing the target.
	Busy string
	// Note is the undo note that the target has, and that the plan takes over.
	Note *Note
	// Fixed lists the keys of the strategy that the plan has settled, beyond those
	// that every plan does, so that no later amendment changes them.
	Fixed []string
	// Secretive is true if the target's machines may hold secrets.
	Secretive bool
}

// An Undo is what a rollback would write.
type Undo struct {
	Changes []field.Change
	// Lower holds the changes that lower a count, for which Azure picks the machines to delete.
	Lower []field.Setting
	// Destroys says what else they would take for good, if anything.
	Destroys string
}

// Lowering returns the setting of a count, if one of the changes lowers it.
func Lowering(count string, changes []field.Change) []field.Setting {
	for _, c := range changes {
		if c.Field == count && gjson.ParseBytes(c.To).Int() < gjson.ParseBytes(c.From).Int() {
			return []field.Setting{{Field: count, Value: c.To}}
		}
	}
	return nil
}

// A Pin is the version that "latest" meant when a rollout first asked.
type Pin struct {
	Image string `json:"image,omitempty"`
	// Secret is the URL of a Key Vault secret, for a pin that is not an image's.
	Secret  string `json:"secret,omitempty"`
	Version string `json:"version"`
}

// A TargetStatus is what azroll knows of a target that Azure does not show. It
// outlives each rollout.
type TargetStatus struct {
	// Identity tells the target from an earlier one of the same name.
	Identity string `json:"identity,omitempty"`
	// Secrets are the sealed secrets that the model holds.
	Secrets []field.Setting `json:"secrets,omitempty"`
	// Pending are changes that machines are not proven to have taken.
	Pending []PendingAction `json:"debts,omitempty"`
	// UpToDate lists machines that Azure calls out of date although they lack nothing.
	UpToDate []string `json:"level,omitempty"`
	// Mark is the owner's fingerprint of the custom data that the pending actions account for.
	Mark string `json:"mark,omitempty"`
	// Release identifies the last model that every machine was seen to have.
	Release string `json:"release,omitempty"`
	// Resize is a VM's resize that did not succeed, although Azure shows its size.
	Resize *field.Change `json:"resize,omitempty"`
	// Power is the state that a VM could not be brought back to.
	Power string `json:"power,omitempty"`
}

// A PendingAction is an action that machines still need, for a change that no read can show.
type PendingAction struct {
	Field    string   `json:"field"`
	Machines []string `json:"machines"`
}
