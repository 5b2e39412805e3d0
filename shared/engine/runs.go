package engine

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state/store"
)

func (e *Engine) loadRun(ctx context.Context, name string, id resource.ID) (*row[run], error) {
	return load[run](ctx, e.store, targetPart(id), runRow(name, id))
}

// saveRun commits a run with its new events. A run that may be joining or
// leaving the target's queue, or that has ended, commits its place there too.
func (e *Engine) saveRun(ctx context.Context, stored *row[run], joining bool) error {
	r := &stored.value
	events := r.TakeEvents()
	var writes []store.Write
	if len(events) > 0 {
		r.Logged++
		writes = append(writes, write(eventRow(r.Name, r.Target, r.Logged), events, store.Absent))
	}
	var next *holder
	if joining || r.State.Ended() {
		l, err := e.loadLock(ctx, r.Target)
		if err != nil {
			return err
		}
		at := l.value.position(r)
		held := at == 0 || at > 0 && l.value.Queue[at].Baking
		next = l.value.place(r)
		writes = append(writes, l.put())
		if held && r.State.Ended() {
			t, err := e.loadTarget(ctx, r.Target)
			if err != nil {
				return err
			}
			b, err := e.loadBrief(ctx, r)
			if err != nil {
				return err
			}
			e.remember(&t.value, r, b)
			writes = append(writes, t.put())
		}
	}
	if err := e.commit(ctx, targetPart(r.Target), append(writes, stored.put())...); err != nil {
		return err
	}
	logEvents(ctx, r.Name, events)
	if next != nil {
		e.hurry(ctx, *next, false)
	}
	return nil
}

// hurry brings a run's next step forward, and reports whether the run was at
// rest. It may fail, since the step comes in the end all the same.
func (e *Engine) hurry(ctx context.Context, h holder, rouse bool) (resting bool) {
	err := untilSaved(func() error {
		stored, err := e.loadRun(ctx, h.Name, h.Target)
		if err != nil {
			return err
		}
		r := &stored.value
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
