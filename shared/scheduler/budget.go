package scheduler

import (
	"github.com/azroll/azroll/shared/plan"
)

// A budget is the room that a stage has to start more machines.
type budget struct {
	// maxUnavailable is the strategy's limit, plus one for each healthy spare.
	maxUnavailable int
	// down counts running machines that are unhealthy or mid-change, for any cause.
	down int
	// active counts machines that the run has started and that have yet to pass or fail.
	active int
	// canaries is how many machines have yet to prove the change, and onTrial how
	// many are trying to.
	canaries, onTrial int
	// hotfix is true if broken machines leave no room for a healthy canary, so that
	// one of them must prove the change by recovering.
	hotfix bool
	zones  changingZones
}

// A census holds the counts that a budget is worked out from.
type census struct {
	running, healthySpares int
	// pending counts running machines that wait for their turn, and pendingHealthy
	// those of them that are not known to be broken.
	pending, pendingHealthy int
	// unhealed counts machines that were broken before their turn and failed after it.
	unhealed int
}

// budget counts the stage's units as they stand now.
func (s *step) budget() *budget {
	b := &budget{canaries: s.Strategy.Canary, zones: newChangingZones(s.Strategy)}
	var c census
	for _, u := range s.units {
		if s.servesOldRelease(u) {
			c.running++
			continue
		}
		if u.underWay() {
			b.active++
		}
		switch {
		case u.Stopped:
		case !u.Spare:
			s.countRunning(u, b, &c)
		case !u.Down:
			c.healthySpares++
		}
	}
	b.canaries = max(0, min(b.canaries, b.onTrial+c.pending))
	b.maxUnavailable = plan.MaxUnavailable(s.Strategy, s.Plan.Ceiling, c.running) + c.healthySpares
	usedUp := b.down >= b.maxUnavailable
	b.hotfix = c.pendingHealthy == 0 || usedUp && c.unhealed <= s.Strategy.MaxFailures
	if s.racing() { // The old release is proven, and there is no time to prove it again.
		b.canaries = 0
	}
	s.stage.MaxUnavailable = b.maxUnavailable
	return b
}

// countRunning counts a machine that is neither stopped nor a spare.
func (s *step) countRunning(u unit, b *budget, c *census) {
	c.running++
	if u.Down {
		b.down++
	}
	untouched := u.Started.IsZero() && !u.Canary
	switch {
	case u.underWay():
		b.onTrial++
		if u.holdsZone() {
			b.zones.add(u.zone())
		}
	case u.Phase == Broken && u.Was == WasBroken:
		c.unhealed++
	case u.Phase == Pending:
		c.pending++
		if u.Health != Unhealthy {
			c.pendingHealthy++
		}
		if s.leftMidChange(u) { // The roll took it down, so its zone is still changing.
			b.zones.add(u.zone())
			if !s.stillBooting(u) {
				s.stage.Zone = u.zone()
			}
		}
	case untouched && !u.New && u.Phase == Verifying:
		b.zones.add(u.zone()) // An earlier run may have just changed it.
	case untouched || u.Excused: // It proves nothing about the change.
	case u.Phase == Done:
		b.canaries--
	case u.Phase == Verifying: // It has relapsed, and is on trial again.
		b.onTrial++
	}
}

// fits reports whether starting a machine keeps within max_unavailable. One that
// is down already adds nothing to the count.
func (b *budget) fits(u unit) bool {
	if u.Down {
		return b.down <= b.maxUnavailable
	}
	return b.down < b.maxUnavailable
}

// take charges the budget for a unit that is about to start.
func (b *budget) take(u unit) {
	b.active++
	if u.Stopped {
		return
	}
	b.onTrial++
	if u.Health != Unhealthy || u.Faulted {
		b.zones.add(u.zone())
	}
	if !u.Down {
		b.down++
	}
}
