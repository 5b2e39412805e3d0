// Package embedded runs the engine inside one process, in place of the
// function app's queue and timer.
package embedded

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/kind"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/state/store"
)

// A Runner is an engine with its own queue of wake-ups.
type Runner struct {
	*engine.Engine
	// Keep is how long ended rollouts are kept.
	Keep  time.Duration
	queue *queue.Memory
	clock clock.Clock
}

// New returns a runner that acts with the caller's rights.
func New(s store.Store, clk clock.Clock, kinds kind.Set) *Runner {
	q := queue.NewMemory()
	e := engine.New(engine.Config{Store: s, Queue: q, Clock: clk, Kinds: kinds})
	return &Runner{Engine: e, Keep: engine.UsualKeep, queue: q, clock: clk}
}

// Drive steps a rollout until it is at rest or ctx ends, and then prunes old ones.
//
// Processes that share a store need no lock. Whichever saved the last step holds
// the next wake-up; the others only watch, and take over if it falls overdue.
func (r *Runner) Drive(ctx context.Context, name string) error {
	const watchEvery = 500 * time.Millisecond
	for {
		if m, due := r.queue.Pop(r.clock.Now()); due {
			if err := r.Receive(ctx, m); err != nil {
				return err
			}
		} else if err := r.ReviveOne(ctx, name); err != nil {
			return err
		}
		if view, err := r.Status(ctx, name); err != nil {
			return err
		} else if view.AtRest {
			return r.Prune(ctx, r.Keep)
		}
		wait := watchEvery
		if next, ok := r.queue.Next(); ok {
			wait = min(wait, r.clock.Real(next.Sub(r.clock.Now())))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
