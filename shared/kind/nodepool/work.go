package nodepool

import (
	"fmt"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/scheduler"
)

// The verbs of a pool's own actions. Each acts on the pool that is its one unit.
const (
	VerbCreate    = "create"
	VerbDelete    = "delete"
	VerbWrite     = "write"
	VerbHold      = "stop autoscaling"
	VerbNote      = "note"
	VerbSettle    = "finish"
	VerbNodeImage = "upgrade the image of"
)

// A Reading is what one poll read of a cluster.
type Reading struct {
	// Pools is nil after a partial refresh, which reads only Kubernetes.
	Pools Pools
	// Cluster is empty if the run does not read Kubernetes.
	Cluster drain.Cluster
}

// An observation turns a reading and the run's state into the work that remains.
type observation struct {
	*DriverState
	Reading
	run  *scheduler.Run
	work scheduler.Work
}

// Describe returns the work that remains in the run's direction.
func (ds *DriverState) Describe(run *scheduler.Run, reading Reading) scheduler.Work {
	o := &observation{DriverState: ds, Reading: reading, run: run, work: scheduler.Work{PartialRefresh: reading.Pools == nil}}
	if !o.work.PartialRefresh {
		o.updateState()
		o.work.Conflict = o.conflict()
		o.DigestMismatch = o.work.Conflict != nil
	}
	switch {
	case len(ds.Moves) == 0:
		o.inPlace()
		if o.Former != nil && o.work.Gone == nil {
			o.uncordon(o.Name)
			o.settle(o.Name)
		}
	case run.Direction == scheduler.Stop:
		o.stop()
	case run.Direction == scheduler.Forward:
		o.follow(ds.Moves)
	case ds.RollbackMoves == nil && len(run.Ops) > 0:
		o.work.More = true // The rollback's moves depend on how the operations in flight end.
	default:
		if ds.RollbackMoves == nil {
			ds.RollbackMoves = ds.rollbackMoves()
		}
		o.follow(ds.RollbackMoves)
	}
	o.addEvidence()
	if o.work.Conflict == nil {
		o.work.Renote = o.renote()
	}
	o.work.DriverState = scheduler.WriteDriverState(ds)
	return o.work
}

// stop undoes the cordons and gives autoscaling back to the pool that stays in
// use. It deletes nothing.
func (o *observation) stop() {
	o.uncordon("")
	inUse := o.Name
	if !o.usable(inUse) {
		inUse = o.Spare
	}
	o.settle(inUse)
	for _, name := range o.names() {
		switch pool := o.Pools[name]; {
		case pool == nil && name == o.Name && o.Before != nil:
			o.note("Pool %s no longer exists.", name)
		case pool == nil:
		case o.deleting(name):
			o.note("Pool %s is kept, but its deletion has begun, so AKS accepts nothing else for it.", name)
		case o.isMarked(pool) || o.Replaced:
			o.note("Pool %s is kept, with the new values.", name)
		default:
			o.note("Pool %s has the previous values.", name)
		}
	}
}

func (o *observation) note(format string, args ...any) {
	o.work.Notes = append(o.work.Notes, fmt.Sprintf(format, args...))
}
