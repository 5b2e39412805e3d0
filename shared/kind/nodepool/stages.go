package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/scheduler"
)

// The IDs of a pool's stages. They read like English, but they are stored in every
// run's progress, where they are looked up by exact value. Rewording one would
// make a run under way repeat that stage.
const (
	stageWrite       = "writing the pool"
	stageNodeImage   = "upgrading the node image"
	stageUncordonAll = "uncordoning the nodes"
	stageSettle      = "finishing"

	// Each of these is followed by the name of a pool.
	stageHold     = "stopping autoscaling of pool "
	stageCreate   = "creating pool "
	stageUncordon = "uncordoning pool "
	stageCordon   = "cordoning pool "
	stageDrain    = "draining pool "
	stageDelete   = "deleting pool "

	// stageRepeated is appended to an ID that the run has already used.
	stageRepeated = " again"
)

// add appends a stage, under an ID that no earlier one has. It does nothing once
// the work is marked as having more stages that cannot be described yet.
func (o *observation) add(id string, describe func(id string) scheduler.Stage) {
	for slices.ContainsFunc(o.work.Stages, func(earlier scheduler.Stage) bool { return earlier.ID == id }) {
		id += stageRepeated
	}
	if !o.work.More {
		o.work.Stages = append(o.work.Stages, describe(id))
	}
}

// lastStage returns the stage that was added last.
func (o *observation) lastStage() *scheduler.Stage { return &o.work.Stages[len(o.work.Stages)-1] }

// onPool adds a stage whose one unit is a pool. describe fills the unit in, and
// reports whether the pool needs a call or a health check in this stage.
func (o *observation) onPool(id, pool string, pauses bool, describe func(u *scheduler.Unit, p scheduler.Progress) bool) {
	o.add(id, func(id string) scheduler.Stage {
		stage := scheduler.Stage{ID: id, Noun: "pool", Pauses: pauses}
		if o.work.PartialRefresh {
			return stage
		}
		u := scheduler.Unit{ID: pool, Busy: o.Pools[pool].busy()}
		if u.Busy {
			u.Why = "it is " + o.Pools[pool].state()
		}
		progress := o.run.Stage(o.run.Direction, id).Unit(pool)
		needed := describe(&u, progress)
		if needed || progress.Sent > 0 {
			stage.Units = []scheduler.Unit{u}
		}
		return stage
	})
}

// passed reports whether the run has finished all the stages added so far.
func (o *observation) passed() bool {
	return !o.work.More && len(o.work.Stages) > 0 && o.run.Stage(o.run.Direction, o.lastStage().ID).Over()
}
