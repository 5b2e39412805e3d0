package scheduler

import (
	"slices"
	"time"
)

// Azure allows a look every few seconds, and a small burst. This file spends the
// burst at the moments when a look lets something start.

const (
	// maxPollGap is the longest gap between two looks at a machine on the clock.
	maxPollGap = 15 * time.Second
	// quickestAction is less than any recorded action on a machine takes.
	quickestAction = 14 * time.Second
	// together is how close passes of the gate must be to share one look.
	together = 2 * time.Second
)

// routine is when to look for something that could happen at any moment. A long
// wait is looked at less often, which makes it at most 2% longer.
func (s *step) routine() time.Time {
	longest := time.Minute
	if s.stage.Machines {
		longest = maxPollGap
	}
	return later(s.Pace.routine(s.now), s.now.Add(min(s.now.Sub(s.Moved)/50, longest)))
}

// nextPoll is when a machine may need its next action, or will pass the gate.
func (s *step) nextPoll() time.Time {
	routine := s.routine()
	looks := []time.Time{later(routine, s.now.Add(maxPollGap))}
	var passes []time.Time
	for _, u := range s.units {
		switch {
		case u.Phase == Verifying && !u.HealthySince.IsZero():
			passes = append(passes, s.provenAt(u))
		case u.Phase == Verifying, u.Phase == Acting, u.Spare && u.Down, s.stillBooting(u):
			looks = append(looks, later(routine, s.needsNoPollUntil(u)))
		}
	}
	for _, op := range s.Ops {
		if op.Begun && op.Doubted && op.URL != "" { // Only its proof is missing.
			looks = append(looks, later(later(op.PollAt, s.now.Add(time.Second)), s.Pace.soonest(s.now)))
		}
	}
	if len(passes) > 0 {
		looks = append(looks, later(s.usefulPass(passes), s.Pace.soonest(s.now)))
	}
	return slices.MinFunc(looks, time.Time.Compare)
}

// needsNoPollUntil is until when a unit that is not yet on the clock can do without a look.
func (s *step) needsNoPollUntil(u unit) time.Time {
	gate := time.Duration(s.Strategy.MinHealthyTime)
	switch {
	case !s.stage.Machines || len(s.units) == 1, s.racing() && !u.Busy:
		return s.now
	case u.Busy && (len(u.Todo) > 1 || !u.Reports):
		return u.Accepted.Add(quickestAction)
	case u.Busy: // Its report will say since when it is healthy.
		return s.now.Add(min(gate/2, maxPollGap))
	case u.Reports && gate > 0 && (u.Phase == Verifying || s.begun(u) && len(u.Todo) == 1):
		return s.Pace.steady(s.now)
	}
	return s.now
}

// begun reports whether a unit is held by an operation that Azure has shown.
func (s *step) begun(u unit) bool {
	return slices.ContainsFunc(s.Ops, func(op *Operation) bool { return op.Begun && slices.Contains(op.Units, u.id()) })
}

// usefulPass picks the pass to look at: the next that makes room for a machine
// that waits, or else the last, which ends the zone.
func (s *step) usefulPass(passes []time.Time) time.Time {
	slices.SortFunc(passes, time.Time.Compare)
	waiting := 0
	for _, u := range s.units {
		couldBeNext := s.inCurrentZone(u) || u.Down || u.Stopped
		if u.Phase == Pending && couldBeNext {
			waiting++
		}
	}
	if waiting == 0 {
		return passes[len(passes)-1]
	}
	passes = passes[:min(waiting, len(passes))]
	if last := passes[len(passes)-1]; last.Sub(passes[0]) < 2*together {
		return last // One operation then takes all that are left.
	}
	next, _ := slices.BinarySearchFunc(passes, passes[0].Add(together), time.Time.Compare)
	return passes[next-1]
}
