package engine

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// reportStatus passes a change of a run's status on to its rollout. In a large
// rollout, good news waits for a shared resync, and mere progress is not reported:
// the next resync or the timer picks it up.
func (e *Engine) reportStatus(ctx context.Context, r *state.Run, before waves.Status) error {
	after := r.Status()
	now := e.clock.Now()
	mayWait := r.Seat.Of > 0 && before.OnTrack() && after.OnTrack()
	if !after.Differs(before) || mayWait && after.OnlyProgress(before) {
		return nil
	}
	every := resyncDelay(r, now)
	if !mayWait || every == 0 {
		return e.reconcile(ctx, r.Name, wakeNone, r.Target)
	}
	// Runs that round to the same time send the same message, and the queue keeps one.
	if err := resyncMessage.Send(ctx, e.queue, resync{r.Name}, now.Truncate(every).Add(every), 0); err != nil {
		return fmt.Errorf("schedule a resync: %w", err)
	}
	return nil
}

// resyncDelay is the longest that a run's good news may wait for that of others: a
// second for every ten targets, but at most a sixteenth of the time that its turn
// has taken. It is a power of two, so that the waits of different runs end together.
func resyncDelay(r *state.Run, now time.Time) time.Duration {
	seconds := r.Seat.Of / 10
	if r.Released {
		seconds = min(seconds, int(now.Sub(r.Seat.Since).Seconds())/16)
	}
	if seconds <= 0 || r.Released && !r.Seat.Parallel {
		return 0
	}
	return time.Second << (bits.Len(uint(seconds)) - 1)
}
