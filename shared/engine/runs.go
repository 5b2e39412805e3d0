package engine

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
)

// runChange returns the change that saves a run with its new events. If the run may
// be joining or leaving the target's queue, or has ended, it saves the lock too.
func (e *Engine) runChange(ctx context.Context, stored *state.Row[state.Run], requeue bool) (*state.Change, error) {
	r := &stored.Value
	events := r.TakeEvents()
	var writes []store.Write
	if len(events) > 0 {
		r.Logged++
		writes = append(writes, state.Write(state.EventRow(r.Name, r.Target, r.Logged), events, store.Absent))
	}
	var next *state.Holder
	if requeue || r.State.Ended() {
		l, err := e.db.Lock(ctx, r.Target)
		if err != nil {
			return nil, err
		}
		at := l.Value.Position(r)
		held := at == 0 || at > 0 && l.Value.Queue[at].Baking
		next = l.Value.Place(r)
		writes = append(writes, l.Put())
		if held && r.State.Ended() {
			outcome, err := e.outcomeWrite(ctx, r)
			if err != nil {
				return nil, err
			}
			writes = append(writes, outcome)
		}
	}
	return stored.Save(writes...).Then(func() error {
		logEvents(ctx, r.Name, events)
		if next != nil {
			e.WakeEarly(ctx, *next, false)
		}
		return nil
	}), nil
}

// WakeEarly brings a run's next step forward, and reports whether the run had none
// scheduled. A failure is only logged, since the step comes in the end all the same.
func (e *Engine) WakeEarly(ctx context.Context, h state.Holder, fullPoll bool) (resting bool) {
	err := state.Update(ctx, e.db.RunRef(h.Name, h.Target), func(stored *state.Row[state.Run]) (*state.Change, error) {
		r := &stored.Value
		resting = r.Due.IsZero()
		moved := r.Hurry(fullPoll, e.clock.Now())
		if !moved {
			return nil, nil
		}
		r.Wake++
		change, err := e.runChange(ctx, stored, false)
		if err != nil {
			return nil, err
		}
		return change.Then(func() error { return e.wake(ctx, r) }), nil
	})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Str("rollout", h.Name).Msg("could not wake a run early")
	}
	return resting
}

func logEvents(ctx context.Context, name string, events []scheduler.Event) {
	for _, event := range events {
		line := zerolog.Ctx(ctx).Info().Str("rollout", name).Str("event", string(event.Kind))
		if target := event.Target.String(); target != "" {
			line.Str("target", target)
		}
		if event.By != "" {
			line.Str("by", event.By)
		}
		line.Msg(event.Message)
	}
}
