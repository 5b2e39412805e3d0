package nodepool

import (
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// follow adds the stages of a series of moves, and words the result.
func (o *observation) follow(moves []move) {
	for n, mv := range moves {
		if mv.From != "" {
			o.hold(mv.From)
		}
		created := false
		if mv.To != "" {
			o.create(mv.To)
			created = o.passed()
			o.uncordon(mv.To)
		}
		if mv.From != "" {
			// After the first move the pods have run on the new values, so a failure
			// in a later one is not the release's fault.
			o.empty(mv, n > 0)
			if created && !o.passed() {
				o.checkDestination(mv.To)
			}
		}
	}
	last := moves[len(moves)-1].To
	o.settle(last)
	switch {
	case last == "":
		o.work.Result = plan.Because(plan.Done, "pool %s was drained and deleted", o.Name)
	case len(o.Changes) == 0 && o.run.Plan.Restores != nil: // A run that only restores keeps the usual result.
	case last != o.Name:
		o.work.Result = plan.Because(plan.Done, "pool %s has taken the place of %s", last, o.Name)
	default:
		o.work.Result = plan.Because(plan.Done, "pool %s has %s as requested", last, plan.Count(o.Pools[last].count(), "new node"))
	}
}

// checkDestination stops a move whose pods would have nowhere to go.
func (o *observation) checkDestination(name string) {
	exists := o.Pools[name] != nil && !o.deleting(name)
	if o.work.PartialRefresh || exists {
		return
	}
	o.work.Conflict = plan.Because(plan.ModelChanged, "someone else deleted pool %s, which was to take the pods", name)
}

// hold keeps the autoscaler from adding or removing nodes under a drain.
func (o *observation) hold(name string) {
	o.onPool(stageHold+name, name, false, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		if o.Pools[name].autoscaled() && !o.deleting(name) {
			u.Todo = []scheduler.Action{{Verb: VerbHold}}
		}
		return u.Todo != nil
	})
}

// create adds the stage that builds a pool, if need be. A pool that is half
// deleted, or that azroll asked for and AKS failed to build, is deleted first.
func (o *observation) create(name string) {
	inUse := o.Before == nil && o.run.Writes == 0 // An earlier attempt has created it.
	o.onPool(stageCreate+name, name, inUse, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		pool := o.Pools[name]
		unbuilt := o.isMarked(pool) && !o.tracked(name) && !pool.succeeded()
		create := scheduler.Action{Verb: VerbCreate}
		switch {
		case pool == nil, unbuilt && pool.busy() && !o.deleting(name):
			u.Todo = []scheduler.Action{create}
		case o.deleting(name), unbuilt:
			u.Todo = []scheduler.Action{o.deletion(pool), create}
			u.Faulted = unbuilt && permanent(pool.provisioningError())
		default:
			o.judge(u)
		}
		u.About = o.wanted(o.run.Direction).about()
		// Only a pool that azroll built must prove healthy; the original may never have been.
		return u.Todo != nil || o.isMarked(pool)
	})
}

// permanent reports whether a failure to build a pool would only happen again.
func permanent(message string) bool {
	return slices.ContainsFunc([]string{"Quota", "SubnetIsFull", "InsufficientSubnetSize", "SkuNotAvailable", "AuthorizationFailed", "DisallowedByPolicy"},
		func(code string) bool { return strings.Contains(message, code) })
}

// uncordon undoes the run's cordons in one pool, or with "" in all.
func (o *observation) uncordon(pool string) {
	id := stageUncordonAll
	if pool != "" {
		id = stageUncordon + pool
	}
	if o.Kubernetes {
		o.add(id, func(id string) scheduler.Stage { return drain.Uncordon(id, o.Cluster, pool, o.authors()...) })
	}
}

// empty adds the stages that drain a pool and delete it. proven is true if the
// pods have already run on the new values.
func (o *observation) empty(mv move, proven bool) {
	if o.Kubernetes {
		job := drain.Job{Pool: mv.From, To: mv.To, Owner: o.Owner}
		o.add(stageCordon+mv.From, func(id string) scheduler.Stage { return drain.Cordon(id, o.Cluster, job) })
		// Describing a drain records the pods on each node, so that waits until the
		// cordons are in place.
		if !o.passed() {
			o.work.More = true
		}
		o.add(stageDrain+mv.From, func(id string) scheduler.Stage { return o.drain(id, job, proven) })
	}
	o.onPool(stageDelete+mv.From, mv.From, true, func(u *scheduler.Unit, p scheduler.Progress) bool {
		pool := o.Pools[mv.From]
		if pool != nil && !p.Proved(VerbDelete) {
			u.Todo = []scheduler.Action{o.deletion(pool)}
			u.Faulted = pool.failed() && strings.Contains(pool.provisioningError(), "Drain")
		}
		u.Busy = u.Busy && u.Todo != nil
		u.About = "the pool is left over"
		return u.Todo != nil
	})
	// The old pool is kept until the release has been watched. That is impossible
	// where AKS drains, since no pod moves until the pool is deleted.
	if !o.work.More && o.Kubernetes {
		o.lastStage().AfterWatch = true
	}
}

// drain describes a drain. A finished drain reopens if pods return to the pool,
// until the pool's deletion is sent.
func (o *observation) drain(id string, job drain.Job, proven bool) scheduler.Stage {
	progress := o.run.Stage(o.run.Direction, id)
	later := o.run.Stages[slices.Index(o.run.Stages, progress)+1:]
	pastReopening := len(later) != 1 || later[0].Unit(job.Pool).Sent > 0
	if progress.Over() && pastReopening {
		return scheduler.Stage{ID: id}
	}
	stage := o.Drains.Drain(o.run, id, o.Cluster, job)
	stage.Pauses = proven
	stage.Again = slices.ContainsFunc(stage.Units, func(u scheduler.Unit) bool {
		return len(u.Todo) > 0 && progress.Unit(u.ID).Phase != scheduler.Skipped
	})
	return stage
}

// deletion is the call that deletes a pool. Where AKS drains the nodes, it may
// take the drain time-out for each one.
func (o *observation) deletion(pool Pool) scheduler.Action {
	action := scheduler.Action{Verb: VerbDelete, Cost: field.Replace}
	if !o.Kubernetes {
		action.Lasts = time.Duration(pool.count()) * time.Duration(o.run.Strategy.DrainTimeout)
	}
	return action
}

// settle gives the pool that remains its autoscaling, and takes azroll's tags off.
func (o *observation) settle(name string) {
	o.onPool(stageSettle, name, true, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		pool := o.Pools[name]
		if o.usable(name) {
			settled := o.settled(o.run.Direction, name, pool)
			if settled.autoscaled() != pool.autoscaled() || (settled.note() == nil) != (pool.note() == nil) {
				u.Todo = []scheduler.Action{{Verb: VerbSettle}}
			}
			u.Faulted = pool.failed()
		}
		return u.Todo != nil
	})
	if !o.work.More {
		stage := o.lastStage()
		stage.Lenient = true
		stage.Gating = scheduler.Ungated
	}
}

// settled returns a pool as the run should leave it.
func (ds *DriverState) settled(direction scheduler.Direction, name string, pool Pool) Pool {
	switch {
	case len(ds.Moves) == 0 && direction == scheduler.Forward && !ds.After.autoscaled():
		return pool.unmarked().fixedAt(pool.count()) // The request has switched it off.
	case !ds.isMarked(pool) && direction == scheduler.Forward:
		return pool.unmarked().scaledAs(ds.After)
	case !ds.isMarked(pool):
		return pool.unmarked().scaledAs(ds.Before)
	case direction == scheduler.Stop && name == ds.Spare:
		return pool.scaledAs(pool.unmarked()) // The tags let a retry find it.
	}
	return pool.unmarked()
}
