package scheduler

import (
	"fmt"
	"slices"
	"strings"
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
		first := u.Ended.IsZero()
		s.place(u, held[u.id()])
		u.Down = !u.Stopped && (u.Busy || u.Health != Healthy || u.underWay())
		if u.Phase == Done && first && !u.Stopped && !u.Excused {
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

func (s *step) place(u unit, op *Operation) {
	switch {
	case op != nil:
		// A unit that awaits only the proof of its last action is already on the clock.
		u.Phase = Acting
		u.Detail = op.Action.String()
		s.trackHealthyTime(u, op.Begun && len(u.Todo) <= 1 && u.Health == Healthy && !u.Busy)
	case s.stage.Machines && slices.Contains(s.Skip, u.id()):
		s.skip(u, "the operator skipped it")
	case u.Phase == Skipped && u.Stopped && !u.Ended.IsZero():
	case u.Phase == Broken && !s.recovered(u):
	case u.Verdict != "" && len(u.Todo) == 0:
		s.fail(u, plan.ActionFailed, "%s", u.Verdict)
	case u.Skip != "":
		s.skip(u, u.Skip)
	case len(u.Todo) > 0 && u.underWay() && s.timeout > 0 && s.now.Sub(u.Started) > s.timeout:
		code := plan.DrainBlocked
		if u.Faulted {
			code = plan.Unhealthy
		}
		s.fail(u, code, "it was still blocked after %s: %s", formatDuration(s.timeout), u.Why)
	case len(u.Todo) > 0 && u.underWay():
		u.Phase = Acting
		u.Detail = u.Todo[0].String()
		u.HealthySince = time.Time{}
		u.Deadline = time.Time{}
		if u.Todo[0].Repeat && u.Why != "" {
			u.Detail = u.Why
		}
	case len(u.Todo) > 0, u.Busy && u.Started.IsZero() && s.leftMidChange(u): // What that one needs shows once it is through.
		u.Phase = Pending
		u.Detail = u.Why
	case u.Started.IsZero() && !u.New && !u.Canary && (s.stage.Machines || !u.Busy && u.Health == Healthy):
		s.leaveUnchanged(u)
	default:
		s.applyHealthGate(u)
	}
}

// recovered reports whether a unit that was overdue is healthy after all, and so
// may try the gate again.
func (s *step) recovered(u unit) bool {
	return s.judged && u.Failure == plan.Unhealthy && u.Served.IsZero() && u.Health == Healthy && !u.Busy && len(u.Todo) == 0
}

// leaveUnchanged places a unit that needs nothing. If its health is unknown it may just
// have taken the release, from a run whose state was lost, so it gets time to report.
func (s *step) leaveUnchanged(u unit) {
	u.Phase = Unchanged
	u.Detail = u.Why
	if u.Health != Unknown || u.Stopped || u.Excused || s.Direction != Forward {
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

// applyHealthGate passes a unit that has stayed healthy for long enough, and fails one that
// is not healthy by its deadline. A unit that relapses must pass again.
func (s *step) applyHealthGate(u unit) {
	healthy := u.Health == Healthy && !u.Busy
	if u.Stopped || u.Excused || u.Phase == Done && healthy {
		s.settle(u, Done, "")
		return
	}
	u.Gated = true
	timeout := time.Duration(s.Strategy.HealthTimeout)
	since := s.now
	if s.timeout > 0 && u.underWay() {
		timeout = s.timeout
		since = u.Started
	}
	// A newcomer's time starts once Azure has made it.
	if making := u.New && u.Busy && u.Started.IsZero() && s.now.Sub(s.Moved) < hungAfter; making || u.Phase != Verifying {
		u.Phase = Verifying
		u.Deadline = since.Add(timeout)
	}
	s.trackHealthyTime(u, healthy)
	switch {
	case u.Faulted && !u.Busy && !s.stage.Machines && u.Why != "" && u.underWay():
		s.fail(u, plan.ActionFailed, "%s", u.Why)
	case !healthy && s.now.After(u.Deadline):
		s.fail(u, plan.Unhealthy, "it was not healthy within %s: %s", formatDuration(timeout), u.Why)
	case !healthy:
		u.Detail = u.Why
	default:
		if u.Detail = "healthy so far"; !s.now.Before(s.provenAt(u)) {
			if u.Served.IsZero() {
				u.Served = u.HealthySince
				u.Ended = s.now
			}
			s.settle(u, Done, "")
			s.markProgress(s.now)
		}
	}
}

// trackHealthyTime keeps the time since which a unit has been healthy. That may be before
// this look, if its report says so, but before the last one only if it never
// stopped serving.
func (s *step) trackHealthyTime(u unit, healthy bool) {
	switch {
	case !healthy:
		u.HealthySince = time.Time{}
	case s.longGap():
		u.HealthySince = s.now
	case !u.HealthySince.IsZero():
	case u.Unbroken && u.underWay():
		u.HealthySince = later(s.now.Add(-u.HealthyFor), later(u.Started, u.Accepted))
	default:
		u.HealthySince = later(s.now.Add(-u.HealthyFor), s.Polled)
	}
}

// longGap reports whether the last poll is too long ago to say what a machine has
// done since. A run that shares Azure's rate limit with many cannot poll sooner.
func (s *step) longGap() bool {
	usual := time.Duration(s.Pace.Cost) * s.Pace.Refill
	return s.stage.Machines && !s.Polled.IsZero() && s.now.Sub(s.Polled) > max(4*maxPollGap, 2*usual)
}

// provenAt is when a unit that stays healthy passes the gate.
func (s *step) provenAt(u unit) time.Time {
	if !s.stage.Machines {
		return u.HealthySince
	}
	return u.HealthySince.Add(time.Duration(s.Strategy.MinHealthyTime))
}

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
	if u.Failure = code; u.About != "" {
		u.Detail += " [" + u.About + "]"
	}
	s.markProgress(s.now)
	s.log(s.now, EventFailure, "%s %s failed: %s", s.stage.Noun, u.id(), u.Detail)
}

// failure returns a reason once more units have failed than is tolerated.
// A machine that was broken before its turn does not count, and neither does one
// that the verdict on the release answers for.
func (s *step) failure() *plan.Reason {
	if s.lenient {
		return nil
	}
	var failed []*Progress
	for _, u := range s.units {
		brokenBefore := u.Was == WasBroken && s.stage.Machines && (s.Direction == Back || s.judged && !s.Watch.Since.IsZero())
		weighed := s.judged && u.Failure == plan.Unhealthy
		if u.Phase == Broken && !brokenBefore && !weighed {
			failed = append(failed, u.Progress)
		}
	}
	// A blocked unit still holds what the next stage would destroy.
	if slices.ContainsFunc(failed, func(p *Progress) bool { return p.Failure == plan.DrainBlocked }) {
		return plan.Because(plan.DrainBlocked, "%s", s.stage.describe(failed, "failed"))
	}
	if len(failed) == 0 || s.stage.Machines && len(failed) <= s.Strategy.MaxFailures {
		return nil
	}
	return plan.Because(failed[0].Failure, "%s", s.stage.describe(failed, "failed"))
}

// describe names units and says what became of them, a clause for each cause.
func (s *StageProgress) describe(units []*Progress, outcome string) string {
	var causes []string
	ids := map[string][]string{}
	for _, p := range units {
		if ids[p.Detail] == nil {
			causes = append(causes, p.Detail)
		}
		ids[p.Detail] = append(ids[p.Detail], p.ID)
	}
	const most = 5
	var clauses []string
	for _, cause := range causes[:min(most, len(causes))] {
		clauses = append(clauses, fmt.Sprintf("%s %s: %s", plan.Name(s.Noun, ids[cause]), outcome, cause))
	}
	if len(causes) > most {
		clauses = append(clauses, fmt.Sprintf("%d in all", len(units)))
	}
	return strings.Join(clauses, "; ")
}
