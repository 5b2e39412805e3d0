package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// reportGone is how long a deleted target stays in the report.
const reportGone = 7 * 24 * time.Hour

// check reads a target directly, records its drift, and starts a rollout where
// the owner's tags ask for one.
func (e *Engine) check(ctx context.Context, c checkUp) error {
	id, now := c.Target, e.clock.Now()
	if wait, err := e.checkMustWait(ctx, id); err != nil || !wait.IsZero() {
		return cmp.Or(err, e.putOff(ctx, c, wait))
	}
	// From here on, an event may be about something that this read has missed.
	var before watch
	err := e.changeWatch(ctx, id, func(w *watch) bool {
		pending := !w.Due.IsZero()
		if before = *w; pending {
			w.Due, w.Again = never, true
		}
		return pending
	})
	if err != nil {
		return err
	}
	t, err := e.loadTarget(ctx, id)
	if err != nil {
		return err
	}
	seen := e.audit(ctx, id, &t.value, nil)
	if throttled := azure.Throttle(seen.err); throttled != nil {
		return cmp.Or(e.shareThrottle(ctx, id, throttled), e.putOff(ctx, c, now.Add(throttled.RetryAfter)))
	}
	optedOut := seen.Target.Refusal != nil && seen.Target.Refusal.Code == plan.NotOptedIn
	deleted := seen.has(plan.TargetDeleted)
	if deleted && (!before.OptedIn && !before.Applied || !before.Gone.IsZero() && now.Sub(before.Gone) > reportGone) {
		return e.forget(ctx, id)
	}
	repair, started, err := e.respond(ctx, t, seen, before)
	if err != nil {
		return err
	}
	if len(seen.findings) > 0 && !optedOut && plan.Digest(seen.findings) != plan.Digest(before.Drift.Findings) {
		zerolog.Ctx(ctx).Warn().Stringer("target", id).Str("event", "drift").Str("kind", string(seen.findings[0].Kind)).Msg(seen.findings[0].Message)
	}
	return e.changeWatch(ctx, id, func(w *watch) bool {
		w.Drift.Findings, w.Drift.Checked, w.Drift.Repair = seen.findings, now, repair
		w.Seen, w.Again, w.Gone = cmp.Or(c.Seen, w.Seen), seen.Busy != "", never
		switch {
		case optedOut:
			w.OptedIn, w.Applied, w.Drift.Findings = false, false, nil
		case seen.Target.Audit != nil && seen.Target.Audit.Temporary:
			// It has the original's tags, but is no target: its deletion is expected.
			w.OptedIn, w.Drift.Findings = false, nil
		case deleted:
			w.Gone = cmp.Or(before.Gone, now)
		case len(seen.findings) == 0 && w.Due.IsZero():
			w.OptedIn, w.Drift.ChangedBy = true, ""
		default:
			w.OptedIn = w.OptedIn || seen.err == nil || c.Seen != ""
		}
		if started == repaired {
			w.Repairs = append(recent(w.Repairs, now), now)
		}
		return true
	})
}

// checkMustWait returns when to try again if Azure is throttling the
// subscription, or a run has the target, and otherwise zero.
func (e *Engine) checkMustWait(ctx context.Context, id resource.ID) (time.Time, error) {
	const whileRunning, whilePaused = time.Minute, 30 * time.Minute
	now := e.clock.Now()
	held, err := e.loadThrottle(ctx, id.Subscription)
	if err != nil {
		return never, err
	} else if waiting(held.value.Until, now) {
		return held.value.Until, nil
	}
	l, err := e.loadLock(ctx, id)
	if err != nil {
		return never, err
	}
	at := slices.IndexFunc(l.value.Queue, func(h holder) bool { return h.Target.Key() == id.Key() })
	if at < 0 {
		return never, nil
	}
	if resting := e.hurry(ctx, l.value.Queue[at], true); resting {
		return now.Add(whilePaused), nil
	}
	return now.Add(whileRunning), nil
}

// putOff moves a check to later, unless another is already on its way.
func (e *Engine) putOff(ctx context.Context, c checkUp, until time.Time) error {
	if until.IsZero() {
		return nil
	}
	// Events may bring a check that is far off forward again.
	now := e.clock.Now()
	far := until.Sub(now) > 5*time.Minute
	return e.bookCheck(ctx, c, func(w *watch) bool {
		switch {
		case w.Due.After(now):
		case far:
			w.Due = never
		default:
			w.Due, w.Unsent = until, true
		}
		w.Again = true
		return true
	})
}
