package state

import (
	"context"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Target is what azroll remembers about a target between rollouts.
type Target struct {
	ID     resource.ID       `json:"id"`
	Status plan.TargetStatus `json:"ledger,omitzero"`
	// Applied is the last request that set fields and succeeded, as it should go
	// on being true. Previous takes its place if it is rolled back.
	Applied  request.Request `json:"applied,omitzero"`
	Previous request.Request `json:"previous,omitzero"`
	// Claims are in the order in which their rollouts last wrote.
	Claims []Claim `json:"claims,omitempty"`

	// Ended counts the runs that have ended here. The last of them was Last,
	// which rolled Release and ended as Outcome.
	Ended   int             `json:"ended,omitempty"`
	Last    string          `json:"last,omitempty"`
	Release string          `json:"release,omitempty"`
	Outcome scheduler.State `json:"outcome,omitempty"`
	// HashVersion is that of Release.
	HashVersion int `json:"hash_version,omitempty"`
	// Failed holds the versions that were rolled back, and Stuck the rollout that
	// left the target for a person to decide on. No repair goes past either.
	Failed []plan.Pin `json:"failed,omitempty"`
	Stuck  string     `json:"stuck,omitempty"`
}

// TargetRef refers to what is remembered of a target.
func (db DB) TargetRef(id resource.ID) Ref[Target] {
	return At[Target](db, TargetPartition(id), targetRow(id))
}

// Target reads what is remembered of a target.
func (db DB) Target(ctx context.Context, id resource.ID) (*Row[Target], error) {
	return db.TargetRef(id)(ctx)
}
