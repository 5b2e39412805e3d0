package drift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// reportGone is how long a deleted target stays in the report.
const reportGone = 7 * 24 * time.Hour

// A CheckRequest asks for a direct read of a target.
type CheckRequest struct {
	Target resource.ID `json:"target"`
	Seen   string      `json:"seen,omitempty"`
}

// Valid reports whether the request names a target.
func (c CheckRequest) Valid() bool { return c.Target.Type != "" }

func (m *Monitor) scheduleCheck(ctx context.Context, id resource.ID, seen string, at time.Time) error {
	if err := CheckMessage.Send(ctx, m.Queue, CheckRequest{Target: id, Seen: seen}, at, 0); err != nil {
		return fmt.Errorf("schedule a check: %w", err)
	}
	return nil
}

// Check reads a target directly, records its drift, and starts a rollout where
// the owner's tags ask for one.
func (m *Monitor) Check(ctx context.Context, c CheckRequest) error {
	id := c.Target
	now := m.Clock.Now()
	if wait, err := m.checkMustWait(ctx, id); err != nil || !wait.IsZero() {
		return cmp.Or(err, m.putOff(ctx, c, wait))
	}
	// The booking is cleared before the read, so that a later event books another check.
	var before watch
	err := m.changeWatch(ctx, id, func(w *watch) bool {
		pending := !w.Due.IsZero()
		before = *w
		if pending {
			w.Due = time.Time{}
			w.Again = true
		}
		return pending
	})
	if err != nil {
		return err
	}
	t, err := m.DB.Target(ctx, id)
	if err != nil {
		return err
	}
	seen := m.audit(ctx, id, &t.Value, nil)
	if throttled := azure.Throttle(seen.err); throttled != nil {
		return cmp.Or(m.DB.ShareThrottle(ctx, id, throttled, m.Clock.Now()), m.putOff(ctx, c, now.Add(throttled.RetryAfter)))
	}
	return m.recordCheck(ctx, c, t, seen, before, now)
}

// recordCheck responds to an audit, and saves its findings in the target's watch.
// before is that watch as it was when the check began, at now.
func (m *Monitor) recordCheck(ctx context.Context, c CheckRequest, t *state.Row[state.Target], seen auditResult, before watch, now time.Time) error {
	id := c.Target
	optedOut := seen.Target.Refusal != nil && seen.Target.Refusal.Code == plan.NotOptedIn
	deleted := seen.has(plan.TargetDeleted)
	reported := before.OptedIn || before.Applied
	longGone := !before.Gone.IsZero() && now.Sub(before.Gone) > reportGone
	if deleted && (!reported || longGone) {
		return m.forget(ctx, id)
	}
	repair, started, err := m.respond(ctx, t, seen, before)
	if err != nil {
		return err
	}
	if len(seen.findings) > 0 && !optedOut && plan.Digest(seen.findings) != plan.Digest(before.Drift.Findings) {
		zerolog.Ctx(ctx).Warn().Stringer("target", id).Str("event", "drift").Str("kind", string(seen.findings[0].Kind)).Msg(seen.findings[0].Message)
	}
	return m.changeWatch(ctx, id, func(w *watch) bool {
		w.Drift.Findings = seen.findings
		w.Drift.Checked = now
		w.Drift.Repair = repair
		w.Seen = cmp.Or(c.Seen, w.Seen)
		w.Again = seen.Busy != ""
		w.Gone = time.Time{}
		switch {
		case optedOut:
			w.OptedIn = false
			w.Applied = false
			w.Drift.Findings = nil
		case seen.Target.Audit != nil && seen.Target.Audit.Temporary:
			// It has the original's tags, but is no target: its deletion is expected.
			w.OptedIn = false
			w.Drift.Findings = nil
		case deleted:
			w.Gone = cmp.Or(before.Gone, now)
		case len(seen.findings) == 0 && w.Due.IsZero():
			w.OptedIn = true
			w.Drift.ChangedBy = ""
		default:
			w.OptedIn = w.OptedIn || seen.err == nil || c.Seen != ""
		}
		if started == waves.Repaired {
			w.Repairs = append(recentRepairs(w.Repairs, now), now)
		}
		return true
	})
}

// checkMustWait returns when to try again if Azure is throttling the
// subscription, or a run has the target, and otherwise zero.
func (m *Monitor) checkMustWait(ctx context.Context, id resource.ID) (time.Time, error) {
	const whileRunning, whilePaused = time.Minute, 30 * time.Minute
	now := m.Clock.Now()
	held, err := m.DB.Throttle(ctx, id.Subscription)
	if err != nil {
		return time.Time{}, err
	} else if state.StillThrottled(held.Value.Until, now) {
		return held.Value.Until, nil
	}
	l, err := m.DB.Lock(ctx, id)
	if err != nil {
		return time.Time{}, err
	}
	at := slices.IndexFunc(l.Value.Queue, func(h state.Holder) bool { return h.Target.Key() == id.Key() })
	if at < 0 {
		return time.Time{}, nil
	}
	if resting := m.Rollouts.WakeEarly(ctx, l.Value.Queue[at], true); resting {
		return now.Add(whilePaused), nil
	}
	return now.Add(whileRunning), nil
}

// putOff moves a check to later, unless another is already on its way.
func (m *Monitor) putOff(ctx context.Context, c CheckRequest, until time.Time) error {
	if until.IsZero() {
		return nil
	}
	// A check that is far off is left unbooked, so that an event or a sweep can ask for it sooner.
	now := m.Clock.Now()
	far := until.Sub(now) > 5*time.Minute
	return m.bookCheck(ctx, c, func(w *watch) bool {
		switch {
		case w.Due.After(now):
		case far:
			w.Due = time.Time{}
		default:
			w.Due = until
			w.Unsent = true
		}
		w.Again = true
		return true
	})
}
