package engine

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state/store"
)

// largeFrom is how many targets make a rollout large. Its record grows with its
// targets, so for each run to read and write it would take their square. Instead
// the runs read a copy of its terms, and their good news is heard together.
const largeFrom = 20

// A seat is a run's place in a large rollout. It is zero in any other.
type seat struct {
	Wave int `json:"wave,omitempty"`
	// Of is how many targets the rollout has.
	Of int `json:"of"`
	// Parallel is true if the wave lets other runs work beside it.
	Parallel bool `json:"parallel,omitempty"`
	// Since is when it last got its turn.
	Since time.Time `json:"since,omitzero"`
}

func (r *record) large() bool { return len(r.Slots) >= largeFrom }

func (r *record) seat(s *slot, now time.Time) seat {
	if !r.large() {
		return seat{}
	}
	return seat{Wave: s.Wave, Of: len(r.Slots), Parallel: r.Request.AsWaves()[s.Wave].MaxParallel > 1, Since: now}
}

// copyTerms goes into each commit that may change the terms. The copy lists no targets.
func (r *record) copyTerms() []store.Write {
	if !r.large() || r.Summary.State.Ended() {
		return nil
	}
	t := r.terms
	t.Request.Waves = slices.Clone(t.Request.Waves)
	for i := range t.Request.Waves {
		t.Request.Waves[i].Targets = nil
	}
	return []store.Write{write(termsRow+r.Summary.Name, t, store.Any)}
}

// A brief is what one run needs of its rollout's record.
type brief struct {
	terms
	slot slot
	// alone is true if the rollout has no other target.
	alone bool
}

func (e *Engine) loadBrief(ctx context.Context, r *run) (brief, error) {
	if r.Seat.Of > 0 {
		if t, err := load[terms](ctx, e.store, rollouts, termsRow+r.Name); err != nil {
			return brief{}, err
		} else if t.exists() {
			return brief{terms: t.value, slot: slot{Target: r.Target, Wave: r.Seat.Wave}}, nil
		}
	}
	rec, err := e.loadRecord(ctx, r.Name)
	if err != nil {
		return brief{}, err
	}
	return rec.value.brief(r.Target), nil
}

func (r *record) brief(id resource.ID) brief {
	return brief{terms: r.terms, slot: r.slotOf(id), alone: len(r.Slots) == 1}
}

// A rollCall asks a rollout to hear from its runs.
type rollCall struct {
	Rollout string `json:"rollout"`
}

// tell gives a rollout a run's news. A large one hears good news at the next roll
// call, and leaves mere progress for that or the timer to find.
func (e *Engine) tell(ctx context.Context, r *run, before report) error {
	after, now := r.report(), e.clock.Now()
	mayWait := r.Seat.Of > 0 && before.well() && after.well()
	if !after.news(before) || mayWait && after.onlyProgress(before) {
		return nil
	}
	every := r.patience(now)
	if !mayWait || every == 0 {
		return e.reconcile(ctx, r.Name, wakeNone, r.Target)
	}
	// The runs that name the same time send the same message, and the queue keeps one.
	if err := e.schedule(ctx, internal{Hear: &rollCall{r.Name}, Due: now.Truncate(every).Add(every)}, 0); err != nil {
		return fmt.Errorf("schedule a roll call: %w", err)
	}
	return nil
}

// patience is the longest that a run's good news may wait for that of others: a
// second for every ten targets, but at most a sixteenth of the time that its turn
// has taken. It is a power of two, so that the waits of different runs end together.
func (r *run) patience(now time.Time) time.Duration {
	seconds := r.Seat.Of / 10
	if r.Released {
		seconds = min(seconds, int(now.Sub(r.Seat.Since).Seconds())/16)
	}
	if seconds <= 0 || r.Released && !r.Seat.Parallel {
		return 0
	}
	return time.Second << (bits.Len(uint(seconds)) - 1)
}

// well reports whether the run gives no reason to hold up the others.
func (r report) well() bool {
	return slices.Contains([]scheduler.State{scheduler.Queued, scheduler.Waiting, scheduler.Running, scheduler.Succeeded, scheduler.Partial}, r.State)
}

// onlyProgress reports whether a run that is at work has nothing new for the others.
func (r report) onlyProgress(last report) bool {
	if !r.Released || r.Resting {
		return false
	}
	r.State, r.Reason, r.Wrote, r.Since = last.State, last.Reason, last.Wrote, last.Since
	return r == last
}
