package engine

import (
	"context"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// releaseID identifies what a request rolls on one target. Without fields to set,
// that is the target's own model.
func releaseID(asked request.Request, pins []plan.Pin) string {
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
func (r *record) shareFates() {
	fates := map[string]fate{}
	for _, s := range r.Slots {
		f, report := fates[s.Report.Release], s.Report
		f.since = scheduler.Earliest(f.since, report.Since)
		if !report.NoSignal {
			f.signalled = scheduler.Earliest(f.signalled, report.Since)
		}
		f.failures += report.Failures
		if report.Failures > 0 && !report.well() {
			f.failedOn = s.Target.Short()
		}
		fates[report.Release] = f
	}
	for i := range r.Slots {
		s := &r.Slots[i]
		if s.Want.Turn == 0 || s.Report.State.Ended() || s.Report.Release == "" {
			continue
		}
		f := fates[s.Report.Release]
		// Telling a run costs a write, so it waits for one that is due anyway, or for the watch.
		wanted := s.behind() || s.Report.Reason.Code == plan.Watching
		since := f.signalled
		if s.Report.NoSignal {
			since = f.since
		}
		if since.Equal(s.Report.Since) {
			since = never // It is the oldest itself.
		}
		if wanted || !s.Want.Since.IsZero() {
			s.Want.Since = since
		}
		if elsewhere := f.failures - s.Report.Failures; elsewhere > s.Want.Failures {
			s.Want.Failures, s.Want.FailedOn = elsewhere, f.failedOn
		}
	}
}

// holdUnproven pauses the rollout before a wave, once, if nothing in the one
// before it ran the release. It reports whether it has.
func (r *record) holdUnproven(wave int) bool {
	before, slots := r.inWave(wave-1), r.inWave(wave)
	unproven := slices.ContainsFunc(before, func(s *slot) bool { return s.Report.Unproven }) &&
		!slices.ContainsFunc(before, func(s *slot) bool { return !s.Report.Since.IsZero() })
	begun := slices.ContainsFunc(slots, func(s *slot) bool { return s.Want.Turn > 0 || s.Want.Unproven != "" })
	// A later wave may be the first to disrupt anything.
	needsProof := slices.ContainsFunc(r.Slots, func(s slot) bool { return s.Wave >= wave && s.Report.Disrupts })
	if !unproven || begun || !needsProof {
		return false
	}
	slots[0].Want.Unproven = r.waveName(wave - 1)
	return true
}

// hearOfRelease passes on to a run what its rollout has learnt from other targets.
func (r *run) hearOfRelease(want wish, now time.Time) {
	r.Watch.Elsewhere = want.Since
	if want.Failures > r.Has.Failures && want.FailedOn != "" && r.Has.Turn > 0 {
		r.Condemn(want.FailedOn, now)
	}
	if want.Unproven != r.Has.Unproven && !r.State.Ended() {
		r.Hold = plan.Because(plan.Unproven, "no machine in %s is healthy on the release, so it proves nothing; resume to go on all the same", want.Unproven)
		r.Wait(r.Hold, never, now)
	}
}

// checkCurrent refuses to report a rollout as done once a "latest" that it
// resolved has moved on, since the same request now means another release.
func (e *Engine) checkCurrent(ctx context.Context, rec *record) error {
	if state := rec.Summary.State; state != scheduler.Succeeded && state != scheduler.Partial {
		return nil
	}
	for _, s := range rec.Slots {
		stored, err := e.loadRun(ctx, rec.Summary.Name, s.Target)
		if err != nil {
			return err
		}
		// A pool that already had the latest node image has no pin.
		if stored.value.Pins == nil && s.Target.Type != resource.NodePool || rec.Request.Action.Lifecycle() {
			continue
		}
		b := rec.brief(s.Target)
		b.Pins = nil
		now, err := e.preview(ctx, b)
		if err != nil {
			return err
		}
		for _, pin := range now.Pins {
			if !slices.Contains(stored.value.Pins, pin) {
				return plan.Because(plan.NameTaken, "%s has ended, and the latest version for %s is now %s; to roll that, apply the request under a new name",
					rec.Summary.Name, s.Target.Name, pin.Version)
			}
		}
	}
	return nil
}
