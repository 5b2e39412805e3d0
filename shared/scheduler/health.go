package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// serves reports whether a unit is healthy, with no operation running on it.
func (u unit) serves() bool { return u.Health == Healthy && !u.Busy }

// mustBeHealthy reports whether success depends on a unit's health.
func (u unit) mustBeHealthy() bool { return !u.Stopped && !u.Excused }

// applyHealthGate passes a unit that has stayed healthy for long enough, and fails one
// that is not healthy by its deadline. A unit that relapses must pass again.
func (s *step) applyHealthGate(u unit) {
	healthy := u.serves()
	if !u.mustBeHealthy() || u.Phase == Done && healthy {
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
	if u.Phase != Verifying || s.beingCreated(u) {
		u.Phase = Verifying
		u.Deadline = since.Add(timeout)
	}
	s.trackHealthyTime(u, healthy)
	endedInFault := u.Faulted && !u.Busy && u.Why != ""
	switch {
	case endedInFault && !s.stage.Machines && u.underWay():
		s.fail(u, plan.ActionFailed, "%s", u.Why)
	case !healthy && s.now.After(u.Deadline):
		s.fail(u, plan.Unhealthy, "it was not healthy within %s: %s", formatDuration(timeout), u.Why)
	case !healthy:
		u.Detail = u.Why
	case s.now.Before(s.provenAt(u)):
		u.Detail = "healthy so far"
	default:
		if u.Served.IsZero() {
			u.Served = u.HealthySince
			u.Ended = s.now
		}
		s.settle(u, Done, "")
		s.markProgress(s.now)
	}
}

// beingCreated reports whether Azure is still creating a new machine. Its
// health_timeout starts only afterwards, unless the creation hangs.
func (s *step) beingCreated(u unit) bool {
	creating := u.New && u.Busy && u.Started.IsZero()
	return creating && s.now.Sub(s.Moved) < hungAfter
}

// trackHealthyTime keeps the time since which a unit has been healthy. Its own report
// can move that time back, but no further than the previous poll.
func (s *step) trackHealthyTime(u unit, healthy bool) {
	switch {
	case !healthy:
		u.HealthySince = time.Time{}
	case s.longGap():
		u.HealthySince = s.now
	case !u.HealthySince.IsZero():
	default:
		u.HealthySince = later(s.now.Add(-u.HealthyFor), s.Polled)
	}
}

// longGap reports whether the last poll is too long ago to say what a machine has
// done since. The limit is longer for a run whose share of Azure's rate limit is small.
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
