package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// issue turns the next action of each started or admitted unit into intents,
// one for each distinct action.
func (s *step) issue(held map[string]*Operation, admitted []unit) []*Operation {
	gaveUp := s.Setback != nil && s.pastProgressDeadline(s.Setback, s.now)
	if s.frozen || gaveUp {
		return nil
	}
	var sends []*Operation
	toLog := map[*Operation][]string{}
	for _, u := range append(s.dueNextAction(held), admitted...) {
		action := u.Todo[0]
		i := slices.IndexFunc(sends, func(op *Operation) bool { return op.Action == action })
		if i < 0 {
			if !s.mayAddOperation() {
				continue
			}
			i = len(sends)
			sends = append(sends, s.intend(s.Direction, s.stage.ID, action, s.now))
		}
		op := sends[i]
		op.Units = append(op.Units, u.id())
		alreadyLogged := action.Repeat && u.Proved(action.Verb) || s.Deferred == action.Verb
		if !alreadyLogged {
			toLog[op] = append(toLog[op], u.id())
		}
		s.start(u, action)
	}
	for _, op := range sends {
		if ids := toLog[op]; len(ids) > 0 {
			s.log(s.now, EventAction, "%s %s", op.Action, plan.Name(s.stage.Noun, ids))
		}
	}
	return sends
}

// mayAddOperation reports whether another operation may run beside the run's others.
func (s *step) mayAddOperation() bool {
	switch {
	case slices.ContainsFunc(s.Ops, s.seemsQueued):
		return false // Another would only queue behind that one.
	case s.Serial && len(s.Ops) > 0:
		return false
	}
	return s.Overlaps || !slices.ContainsFunc(s.Ops, (*Operation).fragile)
}

// seemsQueued reports whether Azure has accepted an operation beside an older one,
// and shows no sign of having begun it.
func (s *step) seemsQueued(op *Operation) bool {
	return op.Status == InFlight && !op.Begun && op != s.Ops[0]
}

// intend adds an operation that is yet to be sent.
func (r *Run) intend(direction Direction, stage string, action Action, now time.Time) *Operation {
	r.LastOp++
	r.countWrite(action, 1)
	op := &Operation{ID: r.LastOp, Direction: direction, Stage: stage, Action: action, Issued: now, Status: Intended}
	r.Ops = append(r.Ops, op)
	return op
}

func (r *Run) countWrite(action Action, n int) {
	r.Writes += n
	if action.Note {
		r.NoteWrites += n
	}
}

// dueNextAction returns the started units that are ready for their next action.
func (s *step) dueNextAction(held map[string]*Operation) []unit {
	var ready, rejoining []unit
	zones := newChangingZones(s.Strategy)
	for _, u := range s.units {
		due := u.Phase == Acting && held[u.id()] == nil && !u.Busy
		if due && s.mustRejoinZoneOrder(u) {
			rejoining = append(rejoining, u)
			continue
		}
		if due {
			ready = append(ready, u)
		}
		if u.underWay() && !u.Stopped && u.holdsZone() {
			zones.add(u.zone())
		}
	}
	for _, u := range rejoining {
		if zones.allows(u.zone()) {
			ready = append(ready, u)
			zones.add(u.zone())
		}
	}
	return ready
}

// start notes that an action is about to be sent for a unit.
func (s *step) start(u unit, action Action) {
	if !u.underWay() {
		u.Started = s.now
		u.Ended = time.Time{}
		switch {
		case u.Stopped:
			u.Was = WasStopped
		case u.Health == Unhealthy && !u.Canary: // A canary may be broken by the release itself.
			u.Was = WasBroken
			u.Unsound = u.Faulted
		}
	}
	if u.Phase != Acting {
		u.Phase = Acting
		u.Detail = action.String()
	}
	u.Down = !u.Stopped
	u.HealthySince = time.Time{}
	u.Sent++
	u.Cost = max(u.Cost, action.Cost)
}
