package nodepool

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// inPlace describes a change that AKS makes itself, rolling the nodes if it must.
func (o *observation) inPlace() {
	pool := o.Pools[o.Name]
	direction := o.run.Direction
	switch {
	case o.After == nil:
		return // The pool to delete was gone already.
	case pool == nil:
		o.work.Gone = plan.Because(plan.TargetNotFound, "pool %s was deleted", o.Name)
		return
	case direction == scheduler.Stop:
		if o.run.Writes > 0 {
			o.note("AKS was not interrupted, and pool %s is %s.", o.Name, pool.state())
		}
		return
	}
	// AKS may take its drain time-out, and a soak, over each node in turn.
	lasts := time.Duration(pool.count()) * time.Hour
	o.onPool(stageWrite, o.Name, false, func(u *scheduler.Unit, p scheduler.Progress) bool {
		resume := o.ResumeFailed && direction == scheduler.Forward
		if (resume || len(o.unwritten(direction, pool)) > 0) && !p.Proved(VerbWrite) {
			u.Todo = []scheduler.Action{{Verb: VerbWrite, Cost: o.run.Plan.Action, Unobservable: resume, Lasts: lasts}}
		}
		o.verify(u, pool)
		return u.Todo != nil
	})
	if o.NodeImage != "" && direction == scheduler.Forward {
		o.onPool(stageNodeImage, o.Name, false, func(u *scheduler.Unit, p scheduler.Progress) bool {
			// AKS always takes its latest image, which may be newer than the plan's.
			if pool.get("nodeImageVersion").Str != o.NodeImage && !p.Proved(VerbNodeImage) {
				u.Todo = []scheduler.Action{{Verb: VerbNodeImage, Cost: field.Reimage, Lasts: lasts}}
			}
			o.verify(u, pool)
			return u.Todo != nil
		})
	}
}

// verify checks that a change in place has taken effect. The pool's values alone
// are no proof, since AKS shows them as soon as it accepts the write.
func (o *observation) verify(u *scheduler.Unit, pool Pool) {
	o.judge(u)
	u.Faulted = pool.failed()
	if u.Health != scheduler.Healthy || u.Todo != nil {
		return
	}
	switch unwritten := o.unwritten(o.run.Direction, pool); {
	case len(unwritten) > 0:
		u.Health = scheduler.Unhealthy
		u.Why = "it does not show the new " + unwritten[0].Label()
	case !pool.onItsVersion():
		u.Health = scheduler.Unhealthy
		u.Why = "its nodes run " + pool.get("currentOrchestratorVersion").Str
	}
}

// onItsVersion reports whether the nodes run the pool's version, which may
// leave out the patch.
func (p Pool) onItsVersion() bool {
	current := p.get("currentOrchestratorVersion")
	return !current.Exists() || withinVersion(current.Str, p.get("orchestratorVersion").Str)
}

// withinVersion reports whether a version is the other one or a patch of it, as
// 1.30.2 is of 1.30.
func withinVersion(version, other string) bool { return strings.HasPrefix(version+".", other+".") }
