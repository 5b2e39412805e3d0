package scheduler

import (
	"time"
)

// The pace_ files decide when a run next polls Azure, and never what it does then.

const (
	// fullPollInterval is how long a run may get by on partial refreshes, which read
	// only its machines.
	fullPollInterval = time.Minute
	// maxPollGap is the longest gap between two polls of a machine whose healthy
	// time is being counted.
	maxPollGap = 15 * time.Second
	// idleInterval is the least time between polls of a run that can start nothing.
	idleInterval = 15 * time.Second
	// watchInterval is how often a run polls machines that have the release. A failure
	// is then seen well before it has lasted for downFor.
	watchInterval = 15 * time.Second
	// restingInterval is how often it polls them while it is paused or waiting.
	restingInterval = time.Minute
	// opPollInterval keeps within Azure's 15 polls a minute for one operation.
	opPollInterval = 4 * time.Second
	// opPollGrace is how much longer to leave an operation that looks fine.
	opPollGrace = 2 * time.Minute
)

// MayRefreshPartially reports whether reading the machines alone will do for this step.
func (r *Run) MayRefreshPartially(now time.Time) bool {
	s := r.Current()
	return s != nil && s.Machines && now.Before(r.FullPollAt)
}

// pollInFullSoon asks for a poll of the whole target as soon as the rate limit allows.
func (r *Run) pollInFullSoon(now time.Time) {
	r.FullPollAt = time.Time{}
	r.Due = r.Pace.soonest(now)
}

// Polls returns the operations to ask Azure about before the target is read. Most
// need no poll while their units show that they are running, and such a poll may
// be answered with a Retry-After that outlasts them.
func (r *Run) Polls(now time.Time) []*Operation {
	var due []*Operation
	for _, op := range r.Ops {
		at := op.PollAt
		if !op.Doubted && op.Direction == r.Direction {
			at = at.Add(opPollGrace)
		}
		if op.Status == InFlight && op.URL != "" && !now.Before(at) {
			due = append(due, op)
		}
	}
	return due
}

// keepPolling brings the next step forward, so that a release which fails late is
// seen in time whatever else the run waits for.
func (r *Run) keepPolling(now time.Time) {
	releaseMatters := r.Direction == Forward || r.racing()
	if r.Resting() || r.Watch.Since.IsZero() || !releaseMatters {
		return
	}
	next := now.Add(watchInterval)
	if r.State == Waiting && r.verdict.Finding == Sound {
		next = now.Add(restingInterval)
	}
	next = later(next, r.Pace.steady(now))
	if review := r.verdict.Review; review.After(now) {
		next = Earliest(next, later(review, r.Pace.soonest(now)))
	}
	r.Due = Earliest(r.Due, next)
}

// Hurry brings the next step forward as far as the rate limit allows, and reports
// whether that is any sooner. With fullPoll, that step polls in full, and even a paused
// run is woken if its target is externally managed.
func (r *Run) Hurry(fullPoll bool, now time.Time) bool {
	due := later(r.Pace.routine(r.Polled), later(now, r.NotBefore))
	wakes := fullPoll && r.ExternallyManaged && r.State == Paused
	if r.Resting() && !wakes {
		return false
	}
	if !r.Due.IsZero() && r.Due.Sub(due) < time.Second {
		return false
	}
	r.Due = due
	if fullPoll {
		r.FullPollAt = time.Time{}
	}
	return true
}
