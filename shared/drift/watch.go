package drift

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
)

const (
	// gatherFor is how long a check waits for the rest of a burst of events.
	gatherFor = 5 * time.Second
	// checkEvery bounds the checks of one target, however many events come.
	checkEvery = 30 * time.Second
)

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
	return !w.Again && w.Due.IsZero() && !plan.HasFinding(w.Drift.Findings, plan.Unreadable)
}

func (m *Monitor) watchRef(id resource.ID) state.Ref[watch] {
	return state.At[watch](m.DB, state.WatchPartition(id.Subscription), state.WatchRow(id))
}

// changeWatch applies a change to a target's watch, and saves it if change returns true.
func (m *Monitor) changeWatch(ctx context.Context, id resource.ID, change func(*watch) bool) error {
	return state.Update(ctx, m.watchRef(id), func(w *state.Row[watch]) (*state.Change, error) {
		before := w.Value
		w.Value.Drift.Target = id
		if !change(&w.Value) {
			return nil, nil
		}
		if !w.Exists() {
			// Watches are found through the list of subscriptions, so that is written first.
			listed := state.Write(state.SubscriptionRow+id.Subscription, id.Subscription, store.Any)
			if err := m.DB.Save(ctx, state.EnginePartition, listed); err != nil {
				return nil, err
			}
		}
		return m.Outbox.Attach(ctx, w.Save(), driftNews(before, w.Value, m.Clock.Now())), nil
	})
}

// forget stops watching a target.
func (m *Monitor) forget(ctx context.Context, id resource.ID) error {
	return state.Update(ctx, m.watchRef(id), func(w *state.Row[watch]) (*state.Change, error) { return w.Delete(), nil })
}

// A Hint says that something may have happened to a target. It can be late,
// repeated or wrong, so it only ever leads to a check.
type Hint struct {
	Target resource.ID
	// Wrote is true if the target itself was written or deleted.
	Wrote bool
	By    string
	Time  time.Time
}

// Notice wakes the run on a target, and schedules one check of it however many
// hints come.
func (m *Monitor) Notice(ctx context.Context, h Hint) error {
	l, err := m.DB.Lock(ctx, h.Target)
	if err != nil {
		return err
	}
	if queue := l.Value.Queue; len(queue) > 0 {
		m.Rollouts.WakeEarly(ctx, queue[0], false)
	}
	// While a run has the target, a write is most likely its own.
	othersWrite := h.Wrote && h.By != "" && len(l.Value.Queue) == 0
	now := m.Clock.Now()
	return m.bookCheck(ctx, CheckRequest{Target: h.Target}, func(w *watch) bool {
		if !h.Wrote && !w.OptedIn && !w.Drift.Checked.IsZero() {
			return false // Only a write, of its tags, could opt it in.
		}
		sameBurst := h.By == w.Drift.ChangedBy && h.Time.Sub(w.Written) <= gatherFor
		newWriter := othersWrite && h.Time.After(w.Written) && !sameBurst
		if newWriter {
			w.Drift.ChangedBy = h.By
			w.Written = h.Time
		}
		if !w.Due.IsZero() && now.Sub(w.Due) <= 5*time.Minute {
			return newWriter
		}
		w.Due = now.Add(gatherFor)
		w.Unsent = true
		if soonest := w.Drift.Checked.Add(checkEvery); w.Due.Before(soonest) {
			w.Due = soonest
		}
		return true
	})
}

// bookCheck is [Monitor.changeWatch] for a change that may book a check. It sends
// any booking that the queue is not known to have, so a caller that is repeated
// after a failed send makes up for it.
func (m *Monitor) bookCheck(ctx context.Context, c CheckRequest, change func(*watch) bool) error {
	var booked watch
	err := m.changeWatch(ctx, c.Target, func(w *watch) bool {
		changed := change(w)
		booked = *w
		return changed
	})
	if err != nil || !booked.Unsent || booked.Due.IsZero() {
		return err
	}
	if err := m.scheduleCheck(ctx, c.Target, c.Seen, booked.Due); err != nil {
		return err
	}
	return m.changeWatch(ctx, c.Target, func(w *watch) bool {
		w.Unsent = false
		return w.Due.Equal(booked.Due)
	})
}
