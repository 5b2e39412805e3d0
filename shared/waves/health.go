package waves

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// ReleaseID identifies what a request rolls on one target. Without fields to set,
// that is the target's own model.
func ReleaseID(asked request.Request, pins []plan.Pin) string {
	if len(asked.Set) == 0 {
		return plan.Digest(asked.Target.Key())
	}
	return plan.Digest([]string{string(asked.Target.Type), plan.Digest(asked.Set), plan.Digest(pins)})
}

// A releaseHealth is how one release has done on all of a rollout's targets.
type releaseHealth struct {
	// since is the start of the longest unbroken health on any target. signalled is the
	// same for the targets that have an application health signal.
	since, signalled time.Time
	failures         int
	failedOn         string
}

// shareReleaseHealth tells each run that has had its turn how its release has done elsewhere.
func (r *Rollout) shareReleaseHealth() {
	releases := map[string]releaseHealth{}
	for _, e := range r.Entries {
		f := releases[e.Status.Release]
		status := e.Status
		f.since = scheduler.Earliest(f.since, status.Since)
		if !status.NoSignal {
			f.signalled = scheduler.Earliest(f.signalled, status.Since)
		}
		f.failures += status.Failures
		if status.Failures > 0 && !status.OnTrack() {
			f.failedOn = e.Target.Short()
		}
		releases[status.Release] = f
	}
	for i := range r.Entries {
		e := &r.Entries[i]
		if e.Spec.Turn == 0 || e.Status.State.Ended() || e.Status.Release == "" {
			continue
		}
		f := releases[e.Status.Release]
		// A new spec costs a write, so Since is first set only with another change, or once the run is watching.
		wanted := e.Behind() || e.Status.Reason.Code == plan.Watching
		since := f.signalled
		if e.Status.NoSignal {
			since = f.since
		}
		if since.Equal(e.Status.Since) {
			since = time.Time{} // This run's own health is the longest.
		}
		if wanted || !e.Spec.Since.IsZero() {
			e.Spec.Since = since
		}
		if elsewhere := f.failures - e.Status.Failures; elsewhere > e.Spec.Failures {
			e.Spec.Failures = elsewhere
			e.Spec.FailedOn = f.failedOn
		}
	}
}

// holdUnproven pauses the rollout before a wave, once, if nothing in the one
// before it ran the release. It reports whether it has.
func (r *Rollout) holdUnproven(wave int) bool {
	before := r.inWave(wave - 1)
	entries := r.inWave(wave)
	unproven := slices.ContainsFunc(before, func(e *Entry) bool { return e.Status.Unproven }) &&
		!slices.ContainsFunc(before, func(e *Entry) bool { return !e.Status.Since.IsZero() })
	begun := slices.ContainsFunc(entries, func(e *Entry) bool { return e.Spec.Turn > 0 || e.Spec.Unproven != "" })
	// A later wave may be the first to disrupt anything.
	needsProof := slices.ContainsFunc(r.Entries, func(e Entry) bool { return e.Wave >= wave && e.Status.Disrupts })
	if !unproven || begun || !needsProof {
		return false
	}
	entries[0].Spec.Unproven = r.WaveName(wave - 1)
	return true
}
