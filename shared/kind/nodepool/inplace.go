package nodepool

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// inPlace describes a change that AKS makes itself, rolling the nodes if it must.
func (s *survey) inPlace() {
	pool, course := s.Pools[s.Name], s.run.Direction
	switch {
	case s.After == nil:
		return // The pool to delete was gone already.
	case pool == nil:
		s.work.Gone = plan.Because(plan.TargetNotFound, "pool %s was deleted", s.Name)
		return
	case course == scheduler.Stop:
		if s.run.Writes > 0 {
			s.note("AKS was not interrupted, and pool %s is %s.", s.Name, pool.state())
		}
		return
	}
	// AKS may take its drain time-out, and a soak, over each node in turn.
	lasts := time.Duration(pool.count()) * time.Hour
	s.onPool("writing the pool", s.Name, false, func(u *scheduler.Unit, p scheduler.Progress) bool {
		mend := s.Mend && course == scheduler.Forward
		if (mend || len(s.unwritten(course, pool)) > 0) && !p.Proved(VerbWrite) {
			u.Todo = []scheduler.Action{{Verb: VerbWrite, Cost: s.run.Plan.Action, Unobservable: mend, Lasts: lasts}}
		}
		s.verify(u, pool)
		return u.Todo != nil
	})
	if s.NodeImage != "" && course == scheduler.Forward {
		s.onPool("upgrading the node image", s.Name, false, func(u *scheduler.Unit, p scheduler.Progress) bool {
			// AKS always takes its latest image, which may be newer than the plan's.
			if pool.get("nodeImageVersion").Str != s.NodeImage && !p.Proved(VerbNodeImage) {
				u.Todo = []scheduler.Action{{Verb: VerbNodeImage, Cost: field.Reimage, Lasts: lasts}}
			}
			s.verify(u, pool)
			return u.Todo != nil
		})
	}
}

// verify holds a pool to what it was asked for, since its document shows the
// new values from the moment that they are accepted.
func (s *survey) verify(u *scheduler.Unit, pool Pool) {
	s.judge(u)
	u.Faulted = pool.failed()
	switch {
	case u.Health != scheduler.Healthy || u.Todo != nil:
	case len(s.unwritten(s.run.Direction, pool)) > 0:
		u.Health, u.Why = scheduler.Unhealthy, "it does not show the new "+s.unwritten(s.run.Direction, pool)[0].Label()
	case !pool.onItsVersion():
		u.Health, u.Why = scheduler.Unhealthy, "its nodes run "+pool.get("currentOrchestratorVersion").Str
	}
}

// onItsVersion reports whether the nodes run the pool's version, which may
// leave out the patch.
func (p Pool) onItsVersion() bool {
	current := p.get("currentOrchestratorVersion")
	return !current.Exists() || strings.HasPrefix(current.Str+".", p.get("orchestratorVersion").Str+".")
}
