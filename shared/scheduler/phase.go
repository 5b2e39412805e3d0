package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// track puts each unit in its phase, applying the health gate to those that
// have nothing left to do.
func (s *step) track(held map[string]*Operation) {
	var passed []string
	for _, u := range s.units {
		if u.Stopped && u.underWay() && u.Was != WasStopped {
			s.interrupt(u)
		}
		undecided := u.Ended.IsZero()
		s.place(u, held[u.id()])
		unavailable := !u.serves() || u.underWay()
		u.Down = !u.Stopped && unavailable
		if u.Phase == Done && undecided && u.mustBeHealthy() {
			passed = append(passed, u.id())
		}
	}
	if len(passed) > 0 && s.stage.Machines {
		s.log(s.now, EventHealthy, "%s passed the health gate", plan.Name(s.stage.Noun, passed))
	}
}

// interrupt accounts for a unit that has stopped before it could pass. An eviction
// or an operator's stop says nothing against the release.
func (s *step) interrupt(u unit) {
	if s.judged {
		u.Skip = "it was stopped before it could prove healthy"
	} else {
		u.Stopped = false
		u.Health = Unhealthy
		u.Why = "it has stopped"
	}
}

// place puts one unit in its phase. op is the operation that holds it, or nil.
func (s *step) place(u unit, op *Operation) {
	switch {
	case op != nil:
		u.Phase = Acting
		u.Detail = op.Action.String()
		u.HealthySince = time.Time{}
	case s.stage.Machines && slices.Contains(s.Skip, u.id()):
		s.skip(u, "the operator skipped it")
	case u.Phase == Skipped && u.Stopped && !u.Ended.IsZero(): // It stays skipped while it is stopped.
	case u.Phase == Broken && !s.recovered(u):
	case u.Verdict != "" && len(u.Todo) == 0:
		s.fail(u, plan.ActionFailed, "%s", u.Verdict)
	case u.Skip != "":
		s.skip(u, u.Skip)
	case len(u.Todo) > 0 && u.underWay():
		s.placeBetweenActions(u)
	case len(u.Todo) > 0, s.needsAreUnknown(u):
		u.Phase = Pending
		u.Detail = u.Why
	case s.hasNothingToProve(u):
		s.leaveUnchanged(u)
	default:
		s.applyHealthGate(u)
	}
}

// placeBetweenActions places a started unit that has more to do, unless it has
// used up the stage's timeout.
func (s *step) placeBetweenActions(u unit) {
	if s.timeout > 0 && s.now.Sub(u.Started) > s.timeout {
		code := plan.DrainBlocked
		if u.Faulted {
			code = plan.Unhealthy
		}
		s.fail(u, code, "it was still blocked after %s: %s", formatDuration(s.timeout), u.Why)
		return
	}
	u.Phase = Acting
	u.Detail = u.Todo[0].String()
	u.HealthySince = time.Time{}
	u.Deadline = time.Time{}
	if u.explainsRepeat() {
		u.Detail = u.Why
	}
}

// explainsRepeat reports whether a unit's next action is a repeated one, such as a
// drain, and Why says what keeps it from finishing.
func (u unit) explainsRepeat() bool { return len(u.Todo) > 0 && u.Todo[0].Repeat && u.Why != "" }

// needsAreUnknown reports whether an operation from before the rollback is still running
// on a unit. Until that ends, Azure does not show whether there is anything to undo.
func (s *step) needsAreUnknown(u unit) bool {
	return u.Busy && u.Started.IsZero() && s.leftMidChange(u)
}

// hasNothingToProve reports whether a unit with no work may bypass the health gate. A
// machine may if the release is not new to it, and any other unit must also be healthy.
func (s *step) hasNothingToProve(u unit) bool {
	untouched := u.Started.IsZero() && !u.New && !u.Canary
	return untouched && (s.stage.Machines || u.serves())
}

// recovered reports whether a unit that missed its deadline is healthy after all, and
// so may try the health gate again.
func (s *step) recovered(u unit) bool {
	missedDeadline := s.judged && u.Failure == plan.Unhealthy && u.Served.IsZero()
	return missedDeadline && u.serves() && len(u.Todo) == 0
}

// leaveUnchanged places a unit that needs nothing. If its health is unknown it may just
// have taken the release, from a run whose state was lost, so it gets time to report.
func (s *step) leaveUnchanged(u unit) {
	u.Phase = Unchanged
	u.Detail = u.Why
	mayYetReport := u.Health == Unknown && u.mustBeHealthy() && s.Direction == Forward
	if !mayYetReport {
		u.Deadline = time.Time{}
		return
	}
	if u.Deadline.IsZero() {
		u.Deadline = s.now.Add(time.Duration(s.Strategy.HealthTimeout))
	}
	if s.now.Before(u.Deadline) {
		u.Phase = Verifying
	}
}

// settle puts a unit in a final phase.
func (s *step) settle(u unit, phase Phase, detail string) {
	u.Phase = phase
	u.Detail = detail
	u.HealthySince = time.Time{}
	u.Deadline = time.Time{}
	if u.Ended.IsZero() {
		u.Ended = s.now
	}
}

func (s *step) skip(u unit, why string) {
	if u.Started.IsZero() {
		u.Phase = Skipped
		u.Detail = why
	} else {
		s.settle(u, Skipped, why)
	}
}

func (s *step) fail(u unit, code plan.Code, format string, args ...any) {
	s.settle(u, Broken, fmt.Sprintf(format, args...))
	u.Failure = code
	if u.About != "" {
		u.Detail += " [" + u.About + "]"
	}
	s.markProgress(s.now)
	s.log(s.now, EventFailure, "%s %s failed: %s", s.stage.Noun, u.id(), u.Detail)
}
