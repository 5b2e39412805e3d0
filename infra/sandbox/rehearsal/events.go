package rehearsal

import (
	"context"
	"encoding/json"
	"slices"
	"sort"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/service/auth"
)

// eventsApp is the part of the function app that takes events.
var eventsApp = host.App{
	Timeout:   handlers.Deadline,
	Functions: []host.Function{{Name: "events", Binding: "event", Events: true}},
}

// A delivery is an event on its way to the handler.
type delivery struct {
	event    json.RawMessage
	at       time.Time
	failures int
}

// Publish has Event Grid deliver an event, in either schema, when the world next runs.
func (w *World) Publish(event json.RawMessage) { w.post(delivery{event: event, at: w.Clock.Now()}) }

func (w *World) post(d delivery) {
	place := sort.Search(len(w.events), func(i int) bool { return w.events[i].at.After(d.at) })
	w.events = slices.Insert(w.events, place, d)
}

// Sweep is one tick of the drift timer, which never ticks by itself here. The
// checks that it asks for happen when the world next runs.
func (w *World) Sweep(ctx context.Context) error { return w.engine.Sweep(ctx) }

// awaitEvent returns when the next event is due, or limit if that is sooner. It
// may move the clock up to then, since Azure raises events only as time passes.
func (w *World) awaitEvent(limit time.Time) time.Time {
	for {
		if w.topic != nil {
			for _, event := range w.topic.Take() {
				w.Publish(event)
			}
		}
		if len(w.events) > 0 && w.events[0].at.Before(limit) {
			limit = w.events[0].at
		}
		if w.topic == nil {
			return limit
		}
		at, ok := w.Cloud.NextEvent()
		if !ok || at.After(limit) {
			return limit
		}
		w.Clock.AdvanceTo(at)
	}
}

// deliverEvent posts the event that is due, if one is, to the real handler.
func (w *World) deliverEvent(ctx context.Context) bool {
	if len(w.events) == 0 || w.events[0].at.After(w.Clock.Now()) {
		return false
	}
	d := w.events[0]
	w.events = w.events[1:]
	w.count(&w.counts.Events)
	h := host.Host{App: eventsApp, Worker: host.InProcess(handlers.New(w.engine, auth.Gate{}, *zerolog.Ctx(ctx))), Clock: w.Clock}
	if h.Deliver(ctx, d.event) && !w.Crashed() {
		return true
	}
	w.count(&w.counts.Failures)
	d.failures++
	if delay, again := host.RetryAfter(d.failures); again {
		d.at = w.Clock.Now().Add(delay)
		w.post(d)
	}
	return true
}
