package nodepool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// judge sets a pool's health: it has succeeded, with all of its nodes Ready.
func (o *observation) judge(u *scheduler.Unit) {
	pool := o.Pools[u.ID]
	ready := 0
	for _, node := range o.Cluster.Pool(u.ID) {
		if node.Ready {
			ready++
		}
	}
	switch {
	case pool == nil:
		u.Health = scheduler.Unknown
		u.Why = "it does not exist"
	case pool.failed():
		u.Health = scheduler.Unhealthy
		u.Why = "it has failed: " + cmp.Or(pool.provisioningError(), "AKS gives no cause")
	case o.Kubernetes && !u.Busy && ready < pool.count():
		u.Health = scheduler.Unhealthy
		u.Why = fmt.Sprintf("%d of its %d nodes are Ready", ready, pool.count())
	}
}

// addEvidence gives the scheduler the health of the pools that run the release.
// An unhealthy pool is reported as unknown, so that one node that is briefly not
// Ready does not fail the release.
func (o *observation) addEvidence() {
	o.work.Noun = "pool"
	needsEvidence := o.run.Plan.Rolled() > field.None || o.Before == nil || o.run.Bake.For > 0
	o.work.Proves = o.After != nil && needsEvidence
	for _, name := range o.names() {
		pool := o.Pools[name]
		if pool == nil || o.deleting(name) {
			continue
		}
		u := scheduler.Unit{ID: name, Busy: pool.busy()}
		o.judge(&u)
		if u.Health == scheduler.Unhealthy {
			u.Health = scheduler.Unknown
		}
		u.Released = pool.count() > 0 && !u.Busy && o.runsRelease(name)
		o.work.Serving = append(o.work.Serving, u)
	}
}

// runsRelease reports whether a pool has the new values and, if the run moves
// pods, whether some have moved.
func (o *observation) runsRelease(name string) bool {
	if len(o.Moves) == 0 {
		return o.passed()
	}
	return o.made(name) && o.tracked(name) && o.podsMoved()
}

// podsMoved reports whether any node has been drained, or the run drains none itself.
func (o *observation) podsMoved() bool {
	stage := o.run.Machines()
	if !o.Kubernetes || o.Before == nil || stage.Over() {
		return true
	}
	return stage != nil && slices.ContainsFunc(stage.Units, func(p *scheduler.Progress) bool { return p.Phase == scheduler.Done })
}
