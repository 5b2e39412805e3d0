package engine

import (
	"context"

	"github.com/azroll/azroll/shared/state"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state/store"
)

// saveRun commits a run with its new events. A run that may be joining or
// leaving the target's queue, or that has ended, commits its place there too.
func (e *Engine) saveRun(ctx context.Context, stored *state.Row[state.Run], joining bool) error {
	r := &stored.Value
	events := r.TakeEvents()
	var writes []store.Write
	if len(events) > 0 {
		r.Logged++
		writes = append(writes, state.Write(state.EventRow(r.Name, r.Target, r.Logged), events, store.Absent))
	}
	var next *state.Holder
	if joining || r.State.Ended() {
		l, err := e.db.Lock(ctx, r.Target)
		if err != nil {
			return err
		}
		at := l.Value.Position(r)
		held := at == 0 || at > 0 && l.Value.Queue[at].Baking
		next = l.Value.Place(r)
		writes = append(writes, l.Put())
		if held && r.State.Ended() {
			t, err := e.db.Target(ctx, r.Target)
			if err != nil {
				return err
			}
			b, err := e.db.Brief(ctx, r)
			if err != nil {
				return err
			}
			e.remember(&t.Value, r, b)
			writes = append(writes, t.Put())
		}
	}
	if err := e.db.Save(ctx, state.TargetPart(r.Target), append(writes, stored.Put())...); err != nil {
		return err
	}
	logEvents(ctx, r.Name, events)
	if next != nil {
		e.Hurry(ctx, *next, false)
	}
	return nil
}

// Hurry brings a run's next step forward, and reports whether the run was at
// rest. It may fail, since the step comes in the end all the same.
func (e *Engine) Hurry(ctx context.Context, h state.Holder, rouse bool) (resting bool) {
	err := state.Retry(func() error {
		stored, err := e.db.Run(ctx, h.Name, h.Target)
		if err != nil {
			return err
		}
		r := &stored.Value
		if resting = r.Due.IsZero(); !r.Hurry(rouse, e.clock.Now()) {
			return nil
		}
		r.Wake++
		if err := e.saveRun(ctx, stored, false); err != nil {
			return err
		}
		return e.wake(ctx, r)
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
