package engine

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// tell gives a rollout a run's news. A large one hears good news at the next
// resync, and leaves mere progress for that or the timer to find.
func (e *Engine) tell(ctx context.Context, r *state.Run, before waves.Status) error {
	after, now := r.Status(), e.clock.Now()
	mayWait := r.Seat.Of > 0 && before.Well() && after.Well()
	if !after.Differs(before) || mayWait && after.OnlyProgress(before) {
		return nil
	}
	every := newsDelay(r, now)
	if !mayWait || every == 0 {
		return e.reconcile(ctx, r.Name, wakeNone, r.Target)
	}
	// The runs that name the same time send the same message, and the queue keeps one.
	if err := resyncMessage.Send(ctx, e.queue, resync{r.Name}, now.Truncate(every).Add(every), 0); err != nil {
		return fmt.Errorf("schedule a resync: %w", err)
	}
	return nil
}

// newsDelay is the longest that a run's good news may wait for that of others: a
// second for every ten targets, but at most a sixteenth of the time that its turn
// has taken. It is a power of two, so that the waits of different runs end together.
func newsDelay(r *state.Run, now time.Time) time.Duration {
	seconds := r.Seat.Of / 10
	if r.Released {
		seconds = min(seconds, int(now.Sub(r.Seat.Since).Seconds())/16)
	}
	if seconds <= 0 || r.Released && !r.Seat.Parallel {
		return 0
	}
	return time.Second << (bits.Len(uint(seconds)) - 1)
}
