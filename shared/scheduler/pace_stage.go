package scheduler

import (
	"slices"
	"time"
)

// Azure allows a poll every few seconds, and a small burst. This file times the polls
// of a stage, and spends the burst at the moments when a poll lets something start.

const (
	// quickestAction is less than any recorded action on a machine takes.
	quickestAction = 14 * time.Second
	// passesTogether is how close passes of the health gate must be to share one poll.
	passesTogether = 2 * time.Second
)

// routinePoll is when to poll for something that could happen at any moment. A long
// wait is polled less often, which makes it at most 2% longer.
func (s *step) routinePoll() time.Time {
	longest := time.Minute
	if s.stage.Machines {
		longest = maxPollGap
	}
	return later(s.Pace.routine(s.now), s.now.Add(min(s.now.Sub(s.Moved)/50, longest)))
}

// idlePoll is when to poll a stage that has nothing under way and can start nothing.
// That is sooner if some unit is about to make room.
func (s *step) idlePoll() time.Time {
	aboutToChange := func(u unit) bool { return u.Busy || s.comingUp(u) }
	if slices.ContainsFunc(s.units, aboutToChange) {
		return s.routinePoll()
	}
	return later(s.Pace.routine(s.now), s.now.Add(idleInterval))
}

// comingUp reports whether a machine will add to the budget once it serves.
func (s *step) comingUp(u unit) bool { return u.Spare && u.Down || s.stillBooting(u) }

// nextPoll is when a machine may need its next action, or will pass the health gate.
func (s *step) nextPoll() time.Time {
	routine := s.routinePoll()
	polls := []time.Time{later(routine, s.now.Add(maxPollGap))}
	var passes []time.Time
	for _, u := range s.units {
		switch {
		case u.Phase == Verifying && !u.HealthySince.IsZero():
			passes = append(passes, s.provenAt(u))
		case u.Phase == Verifying, u.Phase == Acting, s.comingUp(u):
			polls = append(polls, later(routine, s.needsNoPollUntil(u)))
		}
	}
	for _, op := range s.Ops {
		if op.Begun && op.Doubted && op.URL != "" { // It seems to have ended, and only Azure's word for that is missing.
			polls = append(polls, later(later(op.PollAt, s.now.Add(time.Second)), s.Pace.soonest(s.now)))
		}
	}
	if len(passes) > 0 {
		polls = append(polls, later(s.usefulPass(passes), s.Pace.soonest(s.now)))
	}
	return slices.MinFunc(polls, time.Time.Compare)
}

// needsNoPollUntil is how long a unit that is not healthy yet can go without a poll
// and lose no time. One that dates its own health reports can be polled late, since
// its healthy time then counts from the report.
func (s *step) needsNoPollUntil(u unit) time.Time {
	minHealthy := time.Duration(s.Strategy.MinHealthyTime)
	switch {
	case !s.stage.Machines || len(s.units) == 1:
		return s.now
	case u.Busy && (len(u.Todo) > 1 || !u.Reports):
		return u.Accepted.Add(quickestAction)
	case u.Busy:
		return s.now.Add(min(minHealthy/2, maxPollGap))
	case u.Reports && minHealthy > 0 && s.needsNoFurtherAction(u):
		return s.Pace.steady(s.now)
	}
	return s.now
}

// needsNoFurtherAction reports whether a unit has had its last action, or Azure
// has begun that one.
func (s *step) needsNoFurtherAction(u unit) bool {
	if u.Phase == Verifying {
		return true
	}
	begunOnUnit := func(op *Operation) bool { return op.Begun && slices.Contains(op.Units, u.id()) }
	return len(u.Todo) == 1 && slices.ContainsFunc(s.Ops, begunOnUnit)
}

// usefulPass picks, from the times at which machines will pass the health gate, the one
// worth a poll: the next that makes room for a waiting machine, or else the last,
// which ends the zone.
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
	if last := passes[len(passes)-1]; last.Sub(passes[0]) < 2*passesTogether {
		return last // One operation can then take all the machines that these make room for.
	}
	next, _ := slices.BinarySearchFunc(passes, passes[0].Add(passesTogether), time.Time.Compare)
	return passes[next-1]
}
