package nodepool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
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

// A Sight is one look at a cluster.
type Sight struct {
	// Pools is nil after a glance, which reads only Kubernetes.
	Pools Pools
	// Cluster is empty if the run does not read Kubernetes.
	Cluster drain.Cluster
}

type survey struct {
	*DriverState
	Sight
	run  *scheduler.Run
	work scheduler.Work
}

// Describe returns the work that remains on the run's course.
func (m *DriverState) Describe(run *scheduler.Run, sight Sight) scheduler.Work {
	s := &survey{DriverState: m, Sight: sight, run: run, work: scheduler.Work{PartialRefresh: sight.Pools == nil}}
	if !s.work.PartialRefresh {
		s.remember()
		s.work.Conflict = s.conflict()
		s.Breached = s.work.Conflict != nil
	}
	switch {
	case len(m.Moves) == 0:
		s.inPlace()
		if s.Former != nil && s.work.Gone == nil {
			s.uncordon(s.Name)
			s.settle(s.Name)
		}
	case run.Direction == scheduler.Stop:
		s.stop()
	case run.Direction == scheduler.Forward:
		s.follow(m.Moves)
	case m.WayBack == nil && len(run.Ops) > 0:
		s.work.More = true // The way back depends on how these end.
	default:
		if m.WayBack == nil {
			m.WayBack = m.wayBack()
		}
		s.follow(m.WayBack)
	}
	s.evidence()
	if s.work.Conflict == nil {
		s.work.Renote = s.renote()
	}
	s.work.DriverState = scheduler.WriteDriverState(m)
	return s.work
}

// remember notes which pools are the run's, and which are on their way out.
func (s *survey) remember() {
	if s.run.Direction != scheduler.Back {
		s.WayBack = nil
	}
	s.rehash()
	for _, name := range s.names() {
		pool := s.Pools[name]
		deleting := slices.ContainsFunc(s.run.Ops, func(op *scheduler.Operation) bool {
			return op.Action.Verb == VerbDelete && op.Units[0] == name && op.Status != scheduler.Rejected
		})
		wasDoomed := s.doomed(name)
		s.Doomed = slices.DeleteFunc(s.Doomed, func(doomed string) bool { return doomed == name })
		switch {
		case pool == nil, wasDoomed && pool.state() == "creating":
			s.Replaced = s.Replaced || name == s.Name && s.Guards[name] != ""
			delete(s.Guards, name)
		case deleting, pool.state() == "deleting", wasDoomed && !pool.sound():
			s.Doomed = append(s.Doomed, name)
		case s.Guards[name] == "" && s.marked(pool) && pool.sound():
			s.Guards[name] = pool.guard()
		}
	}
	// The guard covers all else, so only tags and the count can have moved on.
	if original := s.Pools[s.Name]; original != nil && s.Before != nil && !s.Replaced && s.Guards[s.Name] == original.guard() {
		s.Before = s.Before.with("count", []byte(original.get("count").Raw))
		if tags := original.unmarked().Tags(); tags.IsObject() {
			s.Before = s.Before.with("tags", []byte(tags.Raw))
		}
		if s.After != nil {
			s.After, _ = apply(s.Changes, s.Before) // The plan has applied the same changes.
		}
	}
}

// rehash takes the guards anew if they are of another version.
func (s *survey) rehash() {
	if s.HashVersion == plan.HashVersion || s.Breached {
		return
	}
	for name := range s.Guards {
		if pool := s.Pools[name]; pool != nil {
			s.Guards[name] = pool.guard()
		}
	}
	s.HashVersion = plan.HashVersion
}

func (m *DriverState) names() []string {
	if m.Spare == "" {
		return []string{m.Name}
	}
	return []string{m.Name, m.Spare}
}

// Unlisted names the pools that the run has seen, and that a listing lacks.
func (m *DriverState) Unlisted(pools Pools) []string {
	return slices.DeleteFunc(m.names(), func(name string) bool { return pools[name] != nil || m.Guards[name] == "" })
}

func (m *DriverState) marked(pool Pool) bool { return pool.replaces() == m.Name }

// conflict says how someone else has come between the run and its pools.
func (s *survey) conflict() *plan.Reason {
	if s.run.Direction == scheduler.Stop {
		return nil
	}
	for _, name := range s.names() {
		pool, guard := s.Pools[name], s.Guards[name]
		switch intruder := pool.note().Intrudes("pool "+name, s.authors()...); {
		case intruder != nil && s.run.Direction == scheduler.Forward:
			return intruder
		case pool == nil || s.doomed(name) && (guard != "" || s.marked(pool)):
		case guard == "" && !s.marked(pool):
			return plan.Because(plan.ModelChanged, "someone else has made a pool named %s, which azroll will not touch", name)
		case guard != "" && guard != pool.guard() && (len(s.Moves) > 0 || s.run.Writes == 0 && s.run.Direction == scheduler.Forward):
			return plan.Because(plan.ModelChanged, "someone else changed pool %s; azroll will neither lose that change nor spread it", name)
		}
	}
	return nil
}

// add appends a stage, under a name that no earlier one has.
func (s *survey) add(name string, describe func(name string) scheduler.Stage) {
	for slices.ContainsFunc(s.work.Stages, func(earlier scheduler.Stage) bool { return earlier.ID == name }) {
		name += " again"
	}
	if !s.work.More {
		s.work.Stages = append(s.work.Stages, describe(name))
	}
}

// onPool adds a stage whose one unit is a pool. describe fills the unit in, and
// reports whether there is anything to see to.
func (s *survey) onPool(stageName, pool string, pauses bool, describe func(u *scheduler.Unit, p scheduler.Progress) bool) {
	s.add(stageName, func(name string) scheduler.Stage {
		stage := scheduler.Stage{ID: name, Noun: "pool", Pauses: pauses}
		u := scheduler.Unit{ID: pool, Busy: s.Pools[pool].busy()}
		if u.Busy {
			u.Why = "it is " + s.Pools[pool].state()
		}
		if progress := s.run.Stage(s.run.Direction, name).Unit(pool); !s.work.PartialRefresh && (describe(&u, progress) || progress.Sent > 0) {
			stage.Units = []scheduler.Unit{u}
		}
		return stage
	})
}

// judge sets a pool's health: it has succeeded, with all of its nodes Ready.
func (s *survey) judge(u *scheduler.Unit) {
	pool, ready := s.Pools[u.ID], 0
	for _, node := range s.Cluster.Pool(u.ID) {
		if node.Ready {
			ready++
		}
	}
	switch {
	case pool == nil:
		u.Health, u.Why = scheduler.Unknown, "it does not exist"
	case pool.failed():
		u.Health, u.Why = scheduler.Unhealthy, "it has failed: "+cmp.Or(pool.trouble(), "AKS gives no cause")
	case s.Kubernetes && !u.Busy && ready < pool.count():
		u.Health, u.Why = scheduler.Unhealthy, fmt.Sprintf("%d of its %d nodes are Ready", ready, pool.count())
	}
}

// evidence gives the scheduler the pools that run the release. One node that is
// not Ready does not condemn a pool at once, so its health is called unknown.
func (s *survey) evidence() {
	s.work.Noun = "pool"
	s.work.Proves = s.After != nil && (s.run.Plan.Rolled() > field.None || s.Before == nil || s.run.Bake.For > 0)
	for _, name := range s.names() {
		pool := s.Pools[name]
		if pool == nil || s.doomed(name) {
			continue
		}
		u := scheduler.Unit{ID: name, Busy: pool.busy()}
		s.judge(&u)
		if u.Health == scheduler.Unhealthy {
			u.Health = scheduler.Unknown
		}
		u.Released = pool.count() > 0 && !u.Busy && s.runsRelease(name)
		s.work.Serving = append(s.work.Serving, u)
	}
}

// runsRelease reports whether a pool's nodes have the release, and its pods if they are to move.
func (s *survey) runsRelease(name string) bool {
	if len(s.Moves) == 0 {
		return s.passed()
	}
	stage := s.run.Machines()
	moved := !s.Kubernetes || s.Before == nil || stage.Over() ||
		stage != nil && slices.ContainsFunc(stage.Units, func(p *scheduler.Progress) bool { return p.Phase == scheduler.Done })
	return s.made(name) && s.Guards[name] != "" && moved
}

// stop undoes the cordons and gives autoscaling back to the pool that stays in
// use. It deletes nothing.
func (s *survey) stop() {
	s.uncordon("")
	inUse := s.Name
	if s.Pools[inUse] == nil || s.doomed(inUse) || s.Guards[inUse] == "" {
		inUse = s.Spare
	}
	s.settle(inUse)
	for _, name := range s.names() {
		switch pool := s.Pools[name]; {
		case pool == nil && name == s.Name && s.Before != nil:
			s.note("Pool %s no longer exists.", name)
		case pool == nil:
		case s.doomed(name):
			s.note("Pool %s is kept, but its deletion has begun, so AKS accepts nothing else for it.", name)
		case s.marked(pool) || s.Replaced:
			s.note("Pool %s is kept, with the new values.", name)
		default:
			s.note("Pool %s has the previous values.", name)
		}
	}
}

func (s *survey) note(format string, args ...any) {
	s.work.Notes = append(s.work.Notes, fmt.Sprintf(format, args...))
}
