package service

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Wave is a group of a rollout's targets, which name it.
type Wave struct {
	Name  string          `json:"name"`
	State scheduler.State `json:"state"`
	plan.Reason
	MaxParallel int              `json:"max_parallel"`
	Bake        request.Duration `json:"bake,omitempty"`
	// BakeUntil is when the last bake that has begun ends.
	BakeUntil time.Time `json:"bake_until,omitzero"`
	// NeedsApproval is true if the wave rolls only once it has been approved.
	NeedsApproval bool      `json:"needs_approval,omitempty"`
	Approved      *Approval `json:"approved,omitempty"`
}

// An Approval is who released a plan, and when.
type Approval struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Digest string    `json:"digest"`
}

// A Gate is a wave that waits for an approval now. A rollout of one target has
// a wave with no name.
type Gate struct {
	Wave   string `json:"wave"`
	Digest string `json:"digest"`
}
