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

// A fate is how one release has fared on all of a rollout's targets.
type fate struct {
	// since is the oldest unbroken health, and signalled the same where an application reports it.
	since, signalled time.Time
	failures         int
	failedOn         string
}

// shareFates tells each run that has had its turn how its release has fared elsewhere.
func (r *Rollout) shareFates() {
	fates := map[string]fate{}
	for _, s := range r.Entries {
		f, report := fates[s.Status.Release], s.Status
		f.since = scheduler.Earliest(f.since, report.Since)
		if !report.NoSignal {
			f.signalled = scheduler.Earliest(f.signalled, report.Since)
		}
		f.failures += report.Failures
		if report.Failures > 0 && !report.Well() {
			f.failedOn = s.Target.Short()
		}
		fates[report.Release] = f
	}
	for i := range r.Entries {
		s := &r.Entries[i]
		if s.Spec.Turn == 0 || s.Status.State.Ended() || s.Status.Release == "" {
			continue
		}
		f := fates[s.Status.Release]
		// Telling a run costs a write, so it waits for one that is due anyway, or for the watch.
		wanted := s.Behind() || s.Status.Reason.Code == plan.Watching
		since := f.signalled
		if s.Status.NoSignal {
			since = f.since
		}
		if since.Equal(s.Status.Since) {
			since = time.Time{} // It is the oldest itself.
		}
		if wanted || !s.Spec.Since.IsZero() {
			s.Spec.Since = since
		}
		if elsewhere := f.failures - s.Status.Failures; elsewhere > s.Spec.Failures {
			s.Spec.Failures, s.Spec.FailedOn = elsewhere, f.failedOn
		}
	}
}

// holdUnproven pauses the rollout before a wave, once, if nothing in the one
// before it ran the release. It reports whether it has.
func (r *Rollout) holdUnproven(wave int) bool {
	before, slots := r.inWave(wave-1), r.inWave(wave)
	unproven := slices.ContainsFunc(before, func(s *Entry) bool { return s.Status.Unproven }) &&
		!slices.ContainsFunc(before, func(s *Entry) bool { return !s.Status.Since.IsZero() })
	begun := slices.ContainsFunc(slots, func(s *Entry) bool { return s.Spec.Turn > 0 || s.Spec.Unproven != "" })
	// A later wave may be the first to disrupt anything.
	needsProof := slices.ContainsFunc(r.Entries, func(s Entry) bool { return s.Wave >= wave && s.Status.Disrupts })
	if !unproven || begun || !needsProof {
		return false
	}
	slots[0].Spec.Unproven = r.WaveName(wave - 1)
	return true
}
