package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A Watch is what a run knows of how its release is doing.
type Watch struct {
	Machines []*Record `json:"machines,omitempty"`
	Noun     string    `json:"noun,omitempty"`
	// Since is when the first machine here proved healthy on the release.
	Since time.Time `json:"since,omitzero"`
	// Unbroken is since when one has been so without a break, and zero if none is
	// now. Elsewhere is the same for the rollout's other targets.
	Unbroken  time.Time `json:"unbroken,omitzero"`
	Elsewhere time.Time `json:"elsewhere,omitzero"`
	// Rolled is when the last machine finished, and Until when the watch ends.
	Rolled time.Time `json:"rolled,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	// Checked is true once the target has been polled again after the roll.
	Checked bool `json:"checked,omitempty"`
	// Idle is true once the run has no machine left to disrupt, and only watches.
	Idle bool `json:"idle,omitempty"`
	// Passed is true once the watch is over.
	Passed bool `json:"passed,omitempty"`
	// Unproven is true if it ended with no machine running the release.
	Unproven bool `json:"unproven,omitempty"`

	// Outage is since when machines have been down for some other cause.
	Outage time.Time `json:"outage,omitzero"`
	// Failed is true from the release's failure until the operator resumes.
	Failed bool `json:"failed,omitempty"`
	// Failures counts how often it has failed here.
	Failures int `json:"failures,omitempty"`
	// Withdraw is true while the model should have the previous values, so that a
	// scale-out boots those. FailedRewrites counts the writes for that which have failed.
	Withdraw       bool `json:"withdraw,omitempty"`
	FailedRewrites int  `json:"failed_rewrites,omitempty"`
	// Boots is the last [Work.Boots].
	Boots string `json:"boots,omitempty"`
}

// unbroken is since when some machine has been healthy on the release. One that
// went down and started again has not shown that the release lasts.
func (v *Watch) unbroken() time.Time {
	var oldest time.Time
	for _, m := range v.Machines {
		if m.servesRelease() {
			oldest = Earliest(oldest, later(v.Since, m.upSince()))
		}
	}
	return oldest
}

// start is when the release's min_watch_time began. Other targets vouch for it only
// while no machine here has gone down.
func (v *Watch) start() time.Time {
	if slices.ContainsFunc(v.Machines, func(m *Record) bool { return m.onRelease() && m.Outages > 0 }) {
		return v.Unbroken
	}
	return Earliest(v.Unbroken, v.Elsewhere)
}

// A Bake is the further time for which a wave has each target watched after its roll.
type Bake struct {
	For   time.Duration `json:"for,omitempty"`
	Until time.Time     `json:"until,omitzero"`
	// Passed is true once a whole bake is behind the target, which a retry that
	// has nothing to write need not repeat.
	Passed bool `json:"passed,omitempty"`
}

// Baking reports whether the run has finished its roll and is watching the result.
func (r *Run) Baking() bool {
	watching := r.Watch.Idle || !r.Bake.Until.IsZero()
	return watching && r.Direction == Forward && !r.State.Ended()
}

// WatchedUntil is when a baking run expects to end.
func (r *Run) WatchedUntil() time.Time {
	if r.bakeIsDue() && r.Bake.Until.IsZero() {
		return later(r.Watch.Until, r.Watch.Rolled.Add(r.Bake.For))
	}
	return later(r.Watch.Until, r.Bake.Until)
}

// CutBake ends the bake at the next step. The release must still have its min_watch_time.
func (r *Run) CutBake(now time.Time) {
	if r.Bake.For > 0 && r.Baking() {
		r.log(now, EventNote, "the bake is cut short, since the rollout has stopped")
		r.pollInFullSoon(now)
	}
	r.Bake.For = 0
}

// watch reports whether the run must wait for its release to have run long enough.
// idle is true if no machine is disrupted after that.
func (r *Run) watch(w Work, idle bool, now time.Time) bool {
	v := &r.Watch
	if r.Direction != Forward || v.Passed {
		return false
	}
	v.Rolled = cmp.Or(v.Rolled, now)
	if !w.Proves {
		return false
	}
	if v.Unbroken.IsZero() && !v.Checked { // The kind described this poll before the last stage passed, so poll again.
		v.Checked = true
		r.keepGoing(now, plan.Because(plan.Working, "checking which machines run the release"), now)
		r.pollInFullSoon(now)
		return true
	}
	v.Unproven = v.Unbroken.IsZero() && r.settled(w)
	if v.Unproven {
		return false
	}
	waited := !v.Until.IsZero()
	until := cmp.Or(v.start(), now).Add(r.Strategy.WatchTime())
	if r.Writes > 0 && r.Strategy.WatchTime() > 0 {
		until = later(until, v.Rolled.Add(time.Duration(r.Plan.AlertDelay)))
	}
	if !now.Before(until) && r.settled(w) {
		v.Passed = true
		if waited {
			r.log(now, EventWatch, "the release has stayed healthy for long enough")
		}
		return false
	}
	if v.start().Sub(v.Rolled) > 2*max(r.Strategy.WatchTime(), minProgressDeadline) && r.Hold == nil {
		failure := plan.Because(plan.Unhealthy, "no %s has stayed healthy on the release for %s", r.noun(), formatDuration(r.Strategy.WatchTime()))
		if r.handleFailure(failure, false, now) {
			return true
		}
	}
	if !waited {
		r.log(now, EventWatch, "watching the release until %s", formatTime(until))
	}
	v.Until = until
	v.Idle = idle
	reason := plan.Because(plan.Watching, "watching the release until %s", formatTime(until))
	if end := r.WatchedUntil(); idle && r.bakeIsDue() && end.After(until) {
		reason = baking(end)
	}
	r.keepWatch(reason, until, now)
	return true
}

// bake reports whether the run must go on watching its machines before it ends.
func (r *Run) bake(w Work, now time.Time) bool {
	b := &r.Bake
	if r.Direction != Forward {
		return false
	}
	due := r.bakeIsDue()
	if due && b.Until.IsZero() {
		b.Until = r.Watch.Rolled.Add(b.For)
		b.Passed = false
		r.log(now, EventNote, "baking for %s", formatDuration(b.For))
	}
	switch {
	case due && (now.Before(b.Until) || r.Hold != nil):
		r.keepWatch(baking(b.Until), b.Until, now)
	case !r.settled(w):
		r.keepWatch(plan.Because(plan.Watching, "waiting for the machines to report their health"), now, now)
	default:
		b.Passed = b.Passed || due
		return false
	}
	return true
}

func (r *Run) bakeIsDue() bool {
	unbaked := r.Writes > 0 || r.Follows && !r.Bake.Passed
	return r.Bake.For > 0 && !r.Watch.Unproven && unbaked
}

func baking(until time.Time) *plan.Reason {
	return plan.Because(plan.Baking, "baking until %s", formatTime(until))
}

// settled reports whether the release is in no doubt, and no machine that has
// passed on it is of unknown health.
func (r *Run) settled(w Work) bool {
	silent := func(m *Record) bool { return m.onRelease() && !m.Silent.IsZero() }
	sound := r.verdict.Finding == Sound && !r.Watch.Failed && !w.Withdrawn
	return sound && !slices.ContainsFunc(r.Watch.Machines, silent)
}

// keepWatch schedules the next poll of a run that watches or bakes.
func (r *Run) keepWatch(reason *plan.Reason, until, now time.Time) {
	if r.Hold != nil {
		r.keepGoing(now, r.Hold, time.Time{})
		return
	}
	due := now.Add(watchInterval)
	if until.After(now) {
		due = Earliest(due, until)
	}
	r.markProgress(now)
	r.keepGoing(now, cmp.Or(r.doubt(), reason), later(due, r.Pace.soonest(now)))
}

// Resting reports whether the run does nothing more until it is told to.
func (r *Run) Resting() bool { return r.Due.IsZero() || r.Observing }
