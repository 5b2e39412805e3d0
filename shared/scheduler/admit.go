package scheduler

import (
	"slices"
)

// admit returns the pending units that may start now: broken ones first, then
// the running ones zone by zone, and stopped ones once the change is proven.
func (s *step) admit(b *budget) []unit {
	if s.Hold != nil || s.blocker != nil {
		return nil
	}
	broken, running, stopped := s.candidates()
	if !s.stage.Machines {
		return slices.Concat(broken, running, stopped)
	}
	if s.Direction == Back {
		s.oldestFirst(running)
	}
	s.chooseZone(running)
	var admitted []unit
	for _, u := range slices.Concat(broken, running, stopped) {
		if s.needsRescue(u) || s.hasRoom(b, u) {
			admitted = append(admitted, u)
			b.take(u)
		}
	}
	if s.opsMayQueue() && s.batchWillGrow(len(admitted), running) {
		return nil
	}
	return admitted
}

// candidates groups the units that wait for their turn and could start now.
func (s *step) candidates() (broken, running, stopped []unit) {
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
	return broken, running, stopped
}

// hasRoom reports whether the budget, the canary and the zone rule let a machine start.
func (s *step) hasRoom(b *budget, u unit) bool {
	onlyCanaries := b.canaries > 0
	zoneIsFree := b.zones.allows(u.zone())
	switch {
	case b.active >= b.maxUnavailable:
		return false
	case u.Stopped:
		return !onlyCanaries
	case u.Faulted && !zoneIsFree:
		return false // A machine whose last operation failed may well be serving.
	case u.Health == Unhealthy && s.Direction == Back:
		return true // The old release needs no proof to help a broken machine.
	case onlyCanaries && b.onTrial >= b.canaries:
		return false
	case u.Health == Unhealthy:
		return !onlyCanaries || b.hotfix || u.Canary
	case !b.fits(u):
		return false
	}
	return zoneIsFree && s.inCurrentZone(u)
}

// opsMayQueue reports whether Azure runs this target's operations one at a time, or
// has yet to show otherwise while one is under way. An unobservable action is the
// exception: a fragile one may follow it and block all overlap, so waiting loses time.
func (s *step) opsMayQueue() bool {
	overlapUntried := !s.Overlaps && len(s.Ops) > 0 && !s.Ops[0].Action.Unobservable
	return s.Serial || overlapUntried
}

// batchWillGrow reports whether more machines could join a batch shortly. Where
// operations queue, a small batch holds up the next for longer than it takes the
// machines that are already healthy to pass the health gate and make room.
func (s *step) batchWillGrow(batch int, waiting []unit) bool {
	left := 0
	for _, u := range waiting {
		if s.inCurrentZone(u) {
			left++
		}
	}
	aboutToPass := func(u unit) bool { return u.underWay() && !u.HealthySince.IsZero() }
	return batch < left && slices.ContainsFunc(s.units, aboutToPass)
}
