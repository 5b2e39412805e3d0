package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A budget is the room that a stage has to start more machines.
type budget struct {
	window int
	// down counts running machines that are unhealthy or mid-change, for any cause.
	down int
	// active counts machines that the run has started and that await their verdict.
	active int
	// canaries is how many machines have yet to prove the change, and onTrial how
	// many of the active ones could.
	canaries, onTrial int
	// hotfix is true if broken machines leave no room for a healthy canary, so that
	// one of them must prove the change by recovering.
	hotfix bool
	// zones holds the zones of the active machines that were running.
	zones map[string]bool
}

func (s *step) budget() *budget {
	b := &budget{canaries: s.Strategy.Canary, zones: map[string]bool{}}
	running := 0
	candidates := 0
	spares := 0
	healthy := 0
	unhealed := 0
	for _, u := range s.units {
		if s.servesOldRelease(u) {
			running++
			continue
		}
		if u.underWay() {
			b.active++
		}
		if u.Spare && !u.Down && !u.Stopped {
			spares++
		}
		if u.Stopped || u.Spare {
			continue
		}
		running++
		if u.Down {
			b.down++
		}
		switch {
		case u.underWay():
			b.onTrial++
			if u.holdsZone() {
				b.zones[u.zone()] = true
			}
		case u.Phase == Broken && u.Was == WasBroken:
			unhealed++
		case u.Phase == Pending:
			candidates++
			if u.Health != Unhealthy {
				healthy++
			}
			if s.leftMidChange(u) {
				b.zones[u.zone()] = true
			}
			if s.leftMidChange(u) && !s.stillBooting(u) {
				s.stage.Zone = u.zone()
			}
		case u.Started.IsZero() && !u.Canary && !u.New && u.Phase == Verifying:
			b.zones[u.zone()] = true // An earlier run may have just changed it.
		case u.Started.IsZero() && !u.Canary || u.Excused:
		case u.Phase == Done:
			b.canaries--
		case u.Phase == Verifying: // It has relapsed, and is on trial again.
			b.onTrial++
		}
	}
	b.canaries = max(0, min(b.canaries, b.onTrial+candidates))
	b.window = plan.MaxUnavailable(s.Strategy, s.Plan.Ceiling, running) + spares
	b.hotfix = healthy == 0 || b.down >= b.window && unhealed <= s.Strategy.MaxFailures
	if s.racing() { // The old release is proven, and there is no time to prove it again.
		b.canaries = 0
	}
	s.stage.MaxUnavailable = b.window
	return b
}

// holdsZone reports whether a unit that is under way keeps other zones from
// starting. One that was down before its turn, and still is, has cost nothing.
func (u unit) holdsZone() bool { return u.Was != WasBroken || u.Unsound || u.Health == Healthy }

// leftMidChange reports whether the roll was still changing a unit when it turned
// back, or had given up waiting for Azure to. Its being down is the run's doing.
func (s *step) leftMidChange(u unit) bool {
	forward := s.Stage(Forward, s.stage.ID).Unit(u.id())
	return s.Direction == Back && u.Health == Unknown && (forward.underWay() || u.Busy && forward.Failure == plan.ActionFailed)
}

// stillBooting reports whether a machine that has just taken a failed release is
// about to serve. It is the last that the release would kill, so it is left to
// come up, which frees its place in the budget for an older one.
func (s *step) stillBooting(u unit) bool {
	return s.racing() && s.leftMidChange(u) && s.now.Sub(s.Stage(Forward, s.stage.ID).Unit(u.id()).Accepted) < usualBootTime
}

// servesOldRelease reports whether a machine serves again on the release that it had before.
// It must still pass the gate, but holds up no machine that the failed one may kill.
func (s *step) servesOldRelease(u unit) bool {
	return s.racing() && u.Phase == Verifying && !u.HealthySince.IsZero() && !u.Spare
}

// admit returns the pending units that may start now: broken ones first, then
// the running ones zone by zone, and stopped ones once the change is proven.
func (s *step) admit(b *budget) []unit {
	if s.Hold != nil || s.blocker != nil {
		return nil
	}
	var broken, running, stopped []unit
	for _, u := range s.units {
		switch {
		case u.Phase != Pending || u.Busy || s.stillBooting(u):
		case u.Stopped:
			stopped = append(stopped, u)
		case u.Health == Unhealthy:
			broken = append(broken, u)
		default:
			running = append(running, u)
		}
	}
	if !s.stage.Machines {
		return slices.Concat(broken, running, stopped)
	}
	var admitted []unit
	if s.Direction == Back {
		s.oldestFirst(running)
	}
	zone := s.nextZone(running)
	for _, u := range slices.Concat(broken, running, stopped) {
		rescue := s.Direction == Back && u.Health == Unhealthy && !u.Faulted && !u.Stopped
		if rescue || b.active < b.window && s.hasRoom(b, u, zone) {
			admitted = append(admitted, u)
			b.take(u)
		}
	}
	// The first operations to overlap may turn out to queue, so they are made few.
	// A blind action does not wait, since a fragile one may follow it.
	untried := !s.Overlaps && len(s.Ops) > 0 && !s.Ops[0].Action.Unobservable
	if (s.Serial || untried) && s.worthWaiting(len(admitted), running, zone) {
		return nil
	}
	return admitted
}

// oldestFirst puts machines in the order in which they took the release, which is
// the order in which it kills them if it fails late.
func (s *step) oldestFirst(units []unit) {
	forward := s.Stage(Forward, s.stage.ID)
	took := func(u unit) time.Time {
		p := forward.Unit(u.id())
		return cmp.Or(p.Served, p.Accepted, s.now)
	}
	slices.SortStableFunc(units, func(a, b unit) int { return took(a).Compare(took(b)) })
}

// worthWaiting reports whether to let a batch grow. Where operations run one at
// a time, a small one holds up the next for longer than it takes the machines
// that are already healthy to pass the gate and make room.
func (s *step) worthWaiting(batch int, waiting []unit, zone string) bool {
	left := 0
	passing := 0
	for _, u := range waiting {
		if s.Strategy.CrossZone || u.zone() == zone {
			left++
		}
	}
	for _, u := range s.units {
		if u.underWay() && !u.HealthySince.IsZero() {
			passing++
		}
	}
	return batch < left && passing > 0
}

func (s *step) hasRoom(b *budget, u unit, zone string) bool {
	onlyCanaries := b.canaries > 0
	apart := s.Strategy.CrossZone || alone(b.zones, u.zone())
	switch {
	case u.Stopped:
		return !onlyCanaries
	case u.Faulted && !apart:
		return false // A machine whose last operation failed may well be serving.
	case u.Health == Unhealthy && s.Direction == Back:
		return true // The old release needs no proof to help a broken machine.
	case onlyCanaries && b.onTrial >= b.canaries:
		return false
	case u.Health == Unhealthy:
		return !onlyCanaries || b.hotfix || u.Canary
	case u.Down && b.down > b.window, !u.Down && b.down >= b.window:
		return false
	}
	return apart && (s.Strategy.CrossZone || u.zone() == zone)
}

func (b *budget) take(u unit) {
	b.active++
	if u.Stopped {
		return
	}
	b.onTrial++
	if u.Health != Unhealthy || u.Faulted {
		b.zones[u.zone()] = true
	}
	if !u.Down {
		b.down++
	}
}

// nextZone stays with a zone until it is finished. It then takes the fullest
// one, where the canary is likeliest to save a turn of the window, or on the way
// back that of the first machine that waits.
func (s *step) nextZone(waiting []unit) string {
	count := map[string]int{}
	for _, u := range waiting {
		count[u.zone()]++
	}
	if count[s.stage.Zone] == 0 && s.Direction == Back && len(waiting) > 0 {
		s.stage.Zone = waiting[0].zone()
	}
	if count[s.stage.Zone] == 0 {
		for _, u := range waiting {
			if count[u.zone()] > count[s.stage.Zone] {
				s.stage.Zone = u.zone()
			}
		}
	}
	return s.stage.Zone
}
