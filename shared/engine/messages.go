package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/azroll/azroll/shared/drift"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
)

// routes is the table of the control messages.
func (e *Engine) routes() []control.Route {
	return []control.Route{
		wakeMessage.Route(e.step),
		resyncMessage.Route(func(ctx context.Context, r resync) error { return e.ReviveOne(ctx, r.Rollout) }),
		notify.Message.Route(e.outbox.Post),
		drift.SweepMessage.Route(e.drift.SweepPiece),
		drift.CheckMessage.Route(e.drift.Check),
	}
}

const (
	wakeMessage   control.Type[wakeUp] = "wake"
	resyncMessage control.Type[resync] = "hear" // Messages in flight hold this name.
)

// A resync asks a rollout to sync with all of its runs.
type resync struct {
	Rollout string `json:"rollout"`
}

func (r resync) Valid() bool { return request.CheckName(r.Rollout) == nil }

// A wakeUp asks for a run's Nth step.
type wakeUp struct {
	Rollout string      `json:"rollout"`
	Target  resource.ID `json:"target"`
	N       int         `json:"n"`
}

func (w wakeUp) Valid() bool { return request.CheckName(w.Rollout) == nil }

// wake schedules a run's next step, if it has one.
func (e *Engine) wake(ctx context.Context, r *state.Run) error {
	if r.Due.IsZero() {
		return nil
	}
	// The serial is the time, so that the queue does not drop a second sending as a duplicate.
	if err := wakeMessage.Send(ctx, e.queue, wakeUp{Rollout: r.Name, Target: r.Target, N: r.Wake}, r.Due, e.clock.Now().UnixMilli()); err != nil {
		return fmt.Errorf("schedule the next step: %w", err)
	}
	return nil
}

// Revive wakes every run whose wake-up is overdue, and so was lost, and does the
// same for notifications.
func (e *Engine) Revive(ctx context.Context) error {
	active, err := state.LoadAll[string](ctx, e.db, state.RolloutsPartition, state.ActiveRow)
	errs := []error{err}
	for _, name := range active {
		errs = append(errs, e.ReviveOne(ctx, name.Value))
	}
	return errors.Join(append(errs, e.outbox.Revive(ctx))...)
}

// ReviveOne is [Engine.Revive] for one rollout.
func (e *Engine) ReviveOne(ctx context.Context, name string) error {
	if err := e.reconcile(ctx, name, wakeOverdue); err != nil {
		return fmt.Errorf("rollout %s: %w", name, err)
	}
	return nil
}
