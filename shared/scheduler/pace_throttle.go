package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// LongestWait caps what Azure or Kubernetes can ask a run to wait, so that one
// wrong reply does not stall it. No limit of theirs is counted over a longer time.
const LongestWait = 30 * time.Minute

// Throttled makes the run wait as Azure asks. That time does not count towards the
// progress deadline.
func (r *Run) Throttled(until, now time.Time) {
	// Retry-After allows for one call, and a poll may need several, so each throttle
	// in a row waits this much longer.
	const more = 5 * time.Second
	until = later(until, now.Add(min(time.Duration(r.Throttles)*more, LongestWait)))
	r.Moved = until
	r.Throttles++
	reason := plan.Because(plan.Throttled, "Azure is throttling calls until %s", until.Format(time.TimeOnly+" MST"))
	if r.Hold != nil {
		r.keepGoing(now, reason, until)
	} else {
		r.Wait(reason, until, now)
	}
	r.Postpone(until)
}

// Postpone keeps the run from calling Azure before then.
func (r *Run) Postpone(until time.Time) {
	if r.NotBefore.Sub(until) > LongestWait { // No wait is that long, so the stored time is wrong.
		r.NotBefore = until
	}
	r.NotBefore = later(r.NotBefore, until)
	if !r.Due.IsZero() {
		r.Due = later(r.Due, until)
	}
}

// Backoff is how long to wait after transient trouble. It grows with the time since
// the run last made progress.
func (r *Run) Backoff(now time.Time) time.Duration {
	const least, most = 5 * time.Second, time.Minute
	return min(max(now.Sub(r.Moved)/4, least), most)
}
