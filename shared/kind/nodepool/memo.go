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
	// Former is the note that the run took over, whose rollout's cordons it lifts too.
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

	// Moves are the way forward. There are none for a change that AKS makes itself.
	Moves []move `json:"moves,omitempty"`
	// WayBack is chosen once, when the rollback begins.
	WayBack []move `json:"way_back,omitempty"`
	// Mend writes the pool even with no change, which makes AKS resume what failed.
	Mend bool `json:"mend,omitempty"`
	// NodeImage is the node image that AKS is to roll out.
	NodeImage string `json:"node_image,omitempty"`

	// Guards holds a digest of each pool that the run may delete: the one that the
	// request names, and those that it has made.
	Guards      map[string]string `json:"guards"`
	HashVersion int               `json:"hash_version"`
	// Breached is true while a pool is known to differ from its guard.
	Breached bool `json:"breached,omitempty"`
	// Doomed lists the pools whose deletion may have begun, after which AKS
	// accepts nothing else for them.
	Doomed []string `json:"doomed,omitempty"`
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

// wanted is the body of the pools that a course makes.
func (m *DriverState) wanted(course scheduler.Direction) Pool {
	if course == scheduler.Back {
		return m.Before
	}
	return m.After
}

func (m *DriverState) doomed(name string) bool { return slices.Contains(m.Doomed, name) }

// wayBack returns the moves that undo the rollout from where it stands.
func (m *DriverState) wayBack() []move {
	switch {
	case m.Before == nil:
		return []move{{From: m.Name}}
	case m.After == nil:
		return []move{{To: m.Name}}
	case m.Renames || !m.Replaced && !m.doomed(m.Name):
		return []move{{From: m.Spare, To: m.Name}}
	}
	// Past the point of no return, whatever has the pool's name must go first.
	return []move{{From: m.Name, To: m.Spare}, {From: m.Spare, To: m.Name}}
}

// Undone returns what a rollback would write. One that makes a pool drains the
// nodes itself.
func (m *DriverState) Undone() plan.Undo {
	undo := plan.Undo{Changes: field.Inverse(m.Changes)}
	if len(m.Moves) == 0 {
		undo.Lower = lowering(undo.Changes)
		if evictingTaint(m.After, m.Before) != "" {
			undo.Destroys = evictedPods
		}
	}
	return undo
}
