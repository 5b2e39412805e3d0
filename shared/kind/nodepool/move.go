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

// follow describes a course of moves.
func (s *survey) follow(moves []move) {
	for n, m := range moves {
		if m.From != "" {
			s.hold(m.From)
		}
		created := false
		if m.To != "" {
			s.create(m.To)
			created = s.passed()
			s.uncordon(m.To)
		}
		if m.From != "" {
			// Once pods have run on the new values, their trouble is not the release's.
			s.empty(m, n > 0)
			if created && !s.passed() {
				s.checkDestination(m.To)
			}
		}
	}
	last := moves[len(moves)-1].To
	s.settle(last)
	switch {
	case last == "":
		s.work.Result = plan.Because(plan.Done, "pool %s was drained and deleted", s.Name)
	case len(s.Changes) == 0 && s.run.Plan.Restores != nil:
	case last != s.Name:
		s.work.Result = plan.Because(plan.Done, "pool %s has taken the place of %s", last, s.Name)
	default:
		s.work.Result = plan.Because(plan.Done, "pool %s has %s as requested", last, plan.Count(s.Pools[last].count(), "new node"))
	}
}

// passed reports whether the run is through with all the stages so far.
func (s *survey) passed() bool {
	last := len(s.work.Stages) - 1
	return !s.work.More && last >= 0 && s.run.Stage(s.run.Direction, s.work.Stages[last].ID).Over()
}

// checkDestination stops a move whose pods would have nowhere to go.
func (s *survey) checkDestination(name string) {
	if s.work.PartialRefresh || s.Pools[name] != nil && !s.doomed(name) {
		return
	}
	s.work.Conflict = plan.Because(plan.ModelChanged, "someone else deleted pool %s, which was to take the pods", name)
}

// hold keeps the autoscaler from adding or removing nodes under a drain.
func (s *survey) hold(name string) {
	s.onPool("stopping autoscaling of pool "+name, name, false, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		if s.Pools[name].autoscaled() && !s.doomed(name) {
			u.Todo = []scheduler.Action{{Verb: VerbHold}}
		}
		return u.Todo != nil
	})
}

// create makes sure of a sound pool. One that is half deleted, or that azroll
// made and AKS failed to build, is cleared away first.
func (s *survey) create(name string) {
	inUse := s.Before == nil && s.run.Writes == 0 // An earlier attempt has created it.
	s.onPool("creating pool "+name, name, inUse, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		pool := s.Pools[name]
		unbuilt := s.marked(pool) && s.Guards[name] == "" && !pool.sound()
		create := scheduler.Action{Verb: VerbCreate}
		switch {
		case pool == nil, unbuilt && pool.busy() && !s.doomed(name):
			u.Todo = []scheduler.Action{create}
		case s.doomed(name), unbuilt:
			u.Todo = []scheduler.Action{s.deletion(pool), create}
			u.Faulted = unbuilt && lasting(pool.trouble())
		default:
			s.judge(u)
		}
		u.About = s.wanted(s.run.Direction).about()
		// The original is not held to a standard that it may never have met.
		return u.Todo != nil || s.marked(pool)
	})
}

// lasting reports whether a failure to build a pool would only happen again.
func lasting(trouble string) bool {
	return slices.ContainsFunc([]string{"Quota", "SubnetIsFull", "InsufficientSubnetSize", "SkuNotAvailable", "AuthorizationFailed", "DisallowedByPolicy"},
		func(code string) bool { return strings.Contains(trouble, code) })
}

// uncordon undoes the run's cordons in one pool, or with "" in all.
func (s *survey) uncordon(pool string) {
	name := "uncordoning the nodes"
	if pool != "" {
		name = "uncordoning pool " + pool
	}
	if s.Kubernetes {
		s.add(name, func(name string) scheduler.Stage { return drain.Uncordon(name, s.Cluster, pool, s.authors()...) })
	}
}

// empty drains a pool and deletes it.
func (s *survey) empty(m move, proven bool) {
	if s.Kubernetes {
		job := drain.Job{Pool: m.From, To: m.To, Owner: s.Owner}
		s.add("cordoning pool "+m.From, func(name string) scheduler.Stage { return drain.Cordon(name, s.Cluster, job) })
		// A drain remembers the pods that it sees, so it is described only in its turn.
		if cordon := s.work.Stages[len(s.work.Stages)-1]; !s.run.Stage(s.run.Direction, cordon.ID).Over() {
			s.work.More = true
		}
		s.add("draining pool "+m.From, func(name string) scheduler.Stage { return s.drain(name, job, proven) })
	}
	s.onPool("deleting pool "+m.From, m.From, true, func(u *scheduler.Unit, p scheduler.Progress) bool {
		pool := s.Pools[m.From]
		if pool != nil && !p.Proved(VerbDelete) {
			u.Todo = []scheduler.Action{s.deletion(pool)}
			u.Faulted = pool.failed() && strings.Contains(pool.trouble(), "Drain")
		}
		u.Busy = u.Busy && u.Todo != nil
		u.About = "the pool is left over"
		return u.Todo != nil
	})
	// Where AKS drains, no pod runs the release until the pool is deleted.
	if !s.work.More && s.Kubernetes {
		s.work.Stages[len(s.work.Stages)-1].AfterWatch = true
	}
}

// drain describes a drain, which is open until the pool's deletion is sent.
func (s *survey) drain(name string, job drain.Job, proven bool) scheduler.Stage {
	stages, progress := s.run.Stages, s.run.Stage(s.run.Direction, name)
	if after := stages[slices.Index(stages, progress)+1:]; progress.Over() && (len(after) != 1 || after[0].Unit(job.Pool).Sent > 0) {
		return scheduler.Stage{ID: name}
	}
	stage := s.Drains.Drain(s.run, name, s.Cluster, job)
	stage.Pauses = proven
	stage.Again = slices.ContainsFunc(stage.Units, func(u scheduler.Unit) bool { return len(u.Todo) > 0 && progress.Unit(u.ID).Phase != scheduler.Skipped })
	return stage
}

// deletion allows for AKS draining each node in turn.
func (s *survey) deletion(pool Pool) scheduler.Action {
	action := scheduler.Action{Verb: VerbDelete, Cost: field.Replace}
	if !s.Kubernetes {
		action.Lasts = time.Duration(pool.count()) * time.Duration(s.run.Strategy.DrainTimeout)
	}
	return action
}

// settle gives the pool that remains its autoscaling, and takes azroll's tags off.
func (s *survey) settle(name string) {
	s.onPool("finishing", name, true, func(u *scheduler.Unit, _ scheduler.Progress) bool {
		pool := s.Pools[name]
		if pool != nil && s.Guards[name] != "" && !s.doomed(name) {
			settled := s.settled(s.run.Direction, name, pool)
			if settled.autoscaled() != pool.autoscaled() || (settled.note() == nil) != (pool.note() == nil) {
				u.Todo = []scheduler.Action{{Verb: VerbSettle}}
			}
			u.Faulted = pool.failed()
		}
		return u.Todo != nil
	})
	if last := len(s.work.Stages) - 1; !s.work.More {
		s.work.Stages[last].Lenient, s.work.Stages[last].Gating = true, scheduler.Ungated
	}
}

func (m *DriverState) settled(course scheduler.Direction, name string, pool Pool) Pool {
	switch {
	case len(m.Moves) == 0 && course == scheduler.Forward && !m.After.autoscaled():
		return pool.unmarked().fixedAt(pool.count()) // The request has switched it off.
	case !m.marked(pool) && course == scheduler.Forward:
		return pool.unmarked().scaledAs(m.After)
	case !m.marked(pool):
		return pool.unmarked().scaledAs(m.Before)
	case course == scheduler.Stop && name == m.Spare:
		return pool.scaledAs(pool.unmarked()) // The tags let a retry find it.
	}
	return pool.unmarked()
}
