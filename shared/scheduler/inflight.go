package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// This file follows operations after they are sent, by what their units show.

// queuedAfter is how long an operation may show no sign of running beside an older
// one before Azure is taken to queue them.
const queuedAfter = 10 * time.Second

// updateOperations drops the operations that have finished with all their units. It
// returns, by unit, the operation that still holds it.
func (s *step) updateOperations() map[string]*Operation {
	held := map[string]*Operation{}
	for _, op := range s.Ops {
		s.freeFinishedUnits(op)
		s.learnOverlap(op)
		for _, id := range op.Units {
			held[id] = op
		}
	}
	s.Ops = slices.DeleteFunc(s.Ops, func(op *Operation) bool { return len(op.Units) == 0 })
	return held
}

// freeFinishedUnits takes from an operation each unit that it has finished with.
func (s *step) freeFinishedUnits(op *Operation) {
	op.Doubted = false
	op.Units = slices.DeleteFunc(op.Units, func(id string) bool {
		u, ok := s.byID[id]
		if !ok {
			return true
		}
		shown := !op.Action.Unobservable && !u.needs(op.Action)
		if !op.Begun && (u.Busy || shown) {
			op.Begun = true
			if op.Status == Intended {
				s.Setback = nil // The call reached Azure, although no answer came back.
			}
		}
		return s.finishUnit(op, u, shown)
	})
	// An unobservable action is proved only when the whole operation ends, so polling
	// it is of no use while any of its units is still busy.
	busy := func(id string) bool { return s.byID[id].Busy }
	if op.Action.Unobservable && slices.ContainsFunc(op.Units, busy) {
		op.Doubted = false
	}
}

// learnOverlap notes whether Azure runs an operation beside the oldest one, or queues it.
func (s *step) learnOverlap(op *Operation) {
	oldest := s.Ops[0]
	if op.Begun && op != oldest && len(oldest.Units) > 0 {
		s.Overlaps = true
	}
	if s.seemsQueued(op) && len(op.Units) > 0 && s.now.Sub(op.Issued) > queuedAfter {
		s.serialize(s.now, "Azure queued an operation behind another")
	}
}

func (u unit) needs(action Action) bool { return slices.ContainsFunc(u.Todo, action.same) }

// finishUnit reports whether an operation has finished with a unit, and if so records
// how that went. shown is true if a read shows the action's effect on the unit.
func (s *step) finishUnit(op *Operation, u unit, shown bool) bool {
	verb := op.Action.String()
	stillRunning := u.Busy || op.Status == InFlight && !shown
	proved := op.Status == Completed && (shown || op.Action.Unobservable)
	needsOtherAction := len(u.Todo) > 0 && !u.Todo[0].same(op.Action)
	switch {
	case u.Verdict != "" && op.unsuccessful() && !u.needs(op.Action):
		// The kind knows of this failure, and fails the unit once it has undone the harm.
	case op.Status == Rejected:
		s.fail(u, plan.ActionFailed, "its %s was refused: %s", verb, op.Error)
	case op.hung(s.now) && stillRunning:
		s.fail(u, plan.ActionFailed, "its %s has not ended after %s", verb, formatDuration(op.limit()))
	case u.Busy:
		return false
	case op.Status == Errored && u.Was == WasBroken && needsOtherAction:
		// Whatever broke the unit fails every operation on it, until a later action cures it.
	case op.Status == Errored && u.Faulted:
		s.fail(u, plan.ActionFailed, "its %s failed: %s", verb, op.Error)
	case shown && !u.Faulted, proved:
		s.markProgress(s.now)
	case op.Status == Errored:
		s.tryAgain(u, "its %s failed: %s", verb, op.Error)
	case op.Status == Completed:
		if s.now.Sub(op.Ended) < ReadsLag {
			return false
		}
		s.tryAgain(u, "Azure reported that its %s succeeded, but does not show the change", verb)
	case op.Status == Preempted:
		s.Setback = plan.Because(plan.TargetBusy, "another operation preempted the %s", verb)
	case op.Status == Intended:
		return op.lapsed(s.now)
	default:
		op.Doubted = true
		return false
	}
	return true
}

// tryAgain counts an operation that did not work, and fails the unit after maxTries.
func (s *step) tryAgain(u unit, format string, args ...any) {
	u.Tries++
	if u.Tries >= maxTries {
		s.fail(u, plan.ActionFailed, format, args...)
	}
}

// isEarlier reports whether an operation belongs to no stage of the current direction.
func (r *Run) isEarlier(op *Operation) bool { return op.Direction != r.Direction }

// dropEndedEarlierOps forgets such operations once they have ended. No stage describes
// their units, so only their status or their age can say when that is.
func (r *Run) dropEndedEarlierOps(now time.Time) {
	r.Ops = slices.DeleteFunc(r.Ops, func(op *Operation) bool {
		switch {
		case !r.isEarlier(op):
			return false
		case op.Status == Intended:
			return op.lapsed(now)
		case op.Status == Completed && r.unseenWrite(op):
			return now.Sub(op.Ended) >= ReadsLag
		default:
			return op.Status != InFlight || op.hung(now)
		}
	})
}

// unseenWrite reports whether an operation wrote something that no read has shown
// yet. A rollback that trusted a read from before the write would not undo it.
func (r *Run) unseenWrite(op *Operation) bool {
	if op.Stage == ModelStage {
		return true
	}
	stage := r.Stage(op.Direction, op.Stage)
	return stage != nil && !stage.Machines && !op.Begun
}
