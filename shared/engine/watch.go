package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
)

const (
	// gatherFor is how long a check waits for the rest of a burst of events.
	gatherFor = 5 * time.Second
	// checkEvery bounds the checks of one target, however many events come.
	checkEvery = 30 * time.Second
)

const (
	subscriptionRow = "subscription:"
	watchRows       = "watch:"
)

func watchPart(subscription string) string { return "watch:" + subscription }

func watchRow(id resource.ID) string { return watchRows + plan.Digest(id.Key()) }

// A watch is what azroll keeps of a target in order to notice its drift.
type watch struct {
	Drift   service.Drift `json:"drift"`
	OptedIn bool          `json:"opted_in,omitempty"`
	// Applied is true if the target has a last applied request.
	Applied bool `json:"applied,omitempty"`
	// Seen is the inventory's fingerprint of the target at the last check.
	Seen string `json:"seen,omitempty"`
	// Due is when the check that events have asked for comes.
	Due time.Time `json:"due,omitzero"`
	// Unsent is true until the queue is known to have taken that check.
	Unsent bool `json:"unsent,omitempty"`
	// Written is the time of the event that named Drift.ChangedBy.
	Written time.Time `json:"written,omitzero"`
	// Again is true if the last check left something undone.
	Again bool `json:"again,omitempty"`
	// Repairs are when the recent ones began.
	Repairs []time.Time `json:"repairs,omitempty"`
	// Gone is when the target was first found deleted.
	Gone time.Time `json:"gone,omitzero"`
}

// settled reports whether only a change to the target calls for another check.
func (w watch) settled() bool {
	return !w.Again && w.Due.IsZero() && !hasFinding(w.Drift.Findings, plan.Unreadable)
}

// changeWatch applies a change to a target's watch, and saves it if change says so.
func (e *Engine) changeWatch(ctx context.Context, id resource.ID, change func(*watch) bool) error {
	return untilSaved(func() error {
		w, err := load[watch](ctx, e.store, watchPart(id.Subscription), watchRow(id))
		if err != nil {
			return err
		}
		before := w.value
		if w.value.Drift.Target = id; !change(&w.value) {
			return nil
		}
		if !w.exists() {
			if err := e.commit(ctx, enginePart, write(subscriptionRow+id.Subscription, id.Subscription, store.Any)); err != nil {
				return err
			}
		}
		return e.commitAndTell(ctx, watchPart(id.Subscription), driftNews(before, w.value, e.clock.Now()), w.put())
	})
}

// forget stops watching a target.
func (e *Engine) forget(ctx context.Context, id resource.ID) error {
	return untilSaved(func() error {
		w, err := load[watch](ctx, e.store, watchPart(id.Subscription), watchRow(id))
		if err != nil || !w.exists() {
			return err
		}
		return e.commit(ctx, watchPart(id.Subscription), w.remove()...)
	})
}

// A Hint is word that something may have happened to a target. It can be late,
// repeated or wrong, so it only ever leads to a look.
type Hint struct {
	Target resource.ID
	// Wrote is true if the target itself was written or deleted.
	Wrote bool
	By    string
	Time  time.Time
}

// Notice wakes the run on a target, and schedules one check of it however many
// hints come.
func (e *Engine) Notice(ctx context.Context, h Hint) error {
	l, err := e.loadLock(ctx, h.Target)
	if err != nil {
		return err
	}
	if queue := l.value.Queue; len(queue) > 0 {
		e.hurry(ctx, queue[0], false)
	}
	// While a run has the target, a write is most likely its own.
	othersWrite := h.Wrote && h.By != "" && len(l.value.Queue) == 0
	now := e.clock.Now()
	return e.bookCheck(ctx, checkUp{Target: h.Target}, func(w *watch) bool {
		if !h.Wrote && !w.OptedIn && !w.Drift.Checked.IsZero() {
			return false // Only a write, of its tags, could opt it in.
		}
		newWriter := othersWrite && h.Time.After(w.Written) && (h.By != w.Drift.ChangedBy || h.Time.Sub(w.Written) > gatherFor)
		if newWriter {
			w.Drift.ChangedBy, w.Written = h.By, h.Time
		}
		if !w.Due.IsZero() && now.Sub(w.Due) <= 5*time.Minute {
			return newWriter
		}
		w.Due, w.Unsent = now.Add(gatherFor), true
		if soonest := w.Drift.Checked.Add(checkEvery); w.Due.Before(soonest) {
			w.Due = soonest
		}
		return true
	})
}

// bookCheck is [Engine.changeWatch] for a change that may book a check. It sends
// any booking that the queue is not known to have, so a caller that is repeated
// after a failed send makes up for it.
func (e *Engine) bookCheck(ctx context.Context, c checkUp, change func(*watch) bool) error {
	var booked watch
	err := e.changeWatch(ctx, c.Target, func(w *watch) bool {
		changed := change(w)
		booked = *w
		return changed
	})
	if err != nil || !booked.Unsent || booked.Due.IsZero() {
		return err
	}
	if err := e.scheduleCheck(ctx, c.Target, c.Seen, booked.Due); err != nil {
		return err
	}
	return e.changeWatch(ctx, c.Target, func(w *watch) bool {
		w.Unsent = false
		return w.Due.Equal(booked.Due)
	})
}

// A checkUp asks for a direct read of a target.
type checkUp struct {
	Target resource.ID `json:"target"`
	Seen   string      `json:"seen,omitempty"`
}

func (e *Engine) scheduleCheck(ctx context.Context, id resource.ID, seen string, at time.Time) error {
	if err := e.schedule(ctx, internal{Check: &checkUp{Target: id, Seen: seen}, Due: at}, 0); err != nil {
		return fmt.Errorf("schedule a check: %w", err)
	}
	return nil
}
