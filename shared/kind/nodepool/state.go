package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A DriverState is what a run remembers of its pool, beyond what the scheduler does.
type DriverState struct {
	// Owner is the rollout, whose name marks the pools and cordons that it makes.
	Owner string `json:"owner"`
	// Former is the undo note of an earlier rollout that this run took over. The
	// run also lifts that rollout's cordons.
	Former *plan.Note `json:"former,omitempty"`
	Name   string     `json:"name"`
	// Spare is the temporary pool, or the pool's new name if Renames is true.
	Spare   string `json:"spare,omitempty"`
	Renames bool   `json:"renames,omitempty"`

	Changes []field.Change `json:"changes,omitempty"`
	// Before and After are the bodies from which pools are made. Before is nil for
	// a pool that is created, and After for one that is deleted.
	Before Pool `json:"before,omitempty"`
	After  Pool `json:"after,omitempty"`

	// Moves are the rollout's steps. There are none for a change that AKS makes in place.
	Moves []move `json:"moves,omitempty"`
	// RollbackMoves is chosen once, when the rollback begins.
	RollbackMoves []move `json:"way_back,omitempty"`
	// ResumeFailed writes the pool even with no change, which makes AKS resume its
	// failed operation.
	ResumeFailed bool `json:"mend,omitempty"`
	// NodeImage is the node image that AKS is to roll out.
	NodeImage string `json:"node_image,omitempty"`

	// Digests holds a digest of each pool that the run may delete: the one that the
	// request names, and those that it has made.
	Digests     map[string]string `json:"guards"`
	HashVersion int               `json:"hash_version"`
	// DigestMismatch is true while a pool is known to differ from its digest.
	DigestMismatch bool `json:"breached,omitempty"`
	// Deleting lists the pools whose deletion may have begun, after which AKS
	// accepts nothing else for them.
	Deleting []string `json:"doomed,omitempty"`
	// Replaced is true once the original pool has gone.
	Replaced bool `json:"replaced,omitempty"`

	// Kubernetes is true if the run reads the cluster, and does any draining itself.
	Kubernetes bool              `json:"kubernetes,omitempty"`
	Drains     drain.DriverState `json:"drains,omitzero"`
}

// A move brings the pods of one pool to another, which it makes if need be, and
// deletes the first. Every rotation, rename, create and delete is a few of them,
// and so is each one's rollback. Either name may be empty.
type move struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// wanted is the body of the pools that the run makes in a direction.
func (ds *DriverState) wanted(direction scheduler.Direction) Pool {
	if direction == scheduler.Back {
		return ds.Before
	}
	return ds.After
}

// tracked reports whether the run holds a digest of the pool, as it does for the
// original and for each pool that it has finished building.
func (ds *DriverState) tracked(name string) bool { return ds.Digests[name] != "" }

// deleting reports whether the pool's deletion may have begun.
func (ds *DriverState) deleting(name string) bool { return slices.Contains(ds.Deleting, name) }

// rollbackMoves returns the moves that undo the rollout from where it stands.
func (ds *DriverState) rollbackMoves() []move {
	switch {
	case ds.Before == nil:
		return []move{{From: ds.Name}}
	case ds.After == nil:
		return []move{{To: ds.Name}}
	case ds.Renames, !ds.Replaced && !ds.deleting(ds.Name):
		return []move{{From: ds.Spare, To: ds.Name}}
	}
	// The original is gone or going, so the pool that has its name must be deleted
	// before the original can be rebuilt.
	return []move{{From: ds.Name, To: ds.Spare}, {From: ds.Spare, To: ds.Name}}
}

// Undone returns what a rollback would write. Only a rollback in place can remove
// nodes or evict pods abruptly; one that moves the pods drains them properly.
func (ds *DriverState) Undone() plan.Undo {
	undo := plan.Undo{Changes: field.Inverse(ds.Changes)}
	if len(ds.Moves) == 0 {
		undo.Lower = lowering(undo.Changes)
		if evictingTaint(ds.After, ds.Before) != "" {
			undo.Destroys = evictedPods
		}
	}
	return undo
}

// names returns the names of the pools that the run concerns.
func (ds *DriverState) names() []string {
	if ds.Spare == "" {
		return []string{ds.Name}
	}
	return []string{ds.Name, ds.Spare}
}

// Unlisted names the pools that the run has seen, and that a listing lacks.
func (ds *DriverState) Unlisted(pools Pools) []string {
	return slices.DeleteFunc(ds.names(), func(name string) bool { return pools[name] != nil || !ds.tracked(name) })
}

// isMarked reports whether a pool's tags say that azroll built it for this target.
func (ds *DriverState) isMarked(pool Pool) bool { return pool.replaces() == ds.Name }
