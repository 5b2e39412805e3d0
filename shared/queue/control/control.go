// Package control carries the messages that azroll sends to itself. Each only asks
// for stored state or Azure to be read again, so a forged one can do no harm.
package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
)

// OverdueAfter is how late a message must be before it is taken for lost.
const OverdueAfter = 20 * time.Second

// A Type is one kind of control message, whose body is a T. On the queue, the body
// has the key "azroll_" and the type's name.
type Type[T any] string

// A schedule says when to handle a message.
type schedule struct {
	Due time.Time `json:"azroll_due,omitzero"`
	// Lag is how much later the queue is asked to deliver it, once the queue's clock
	// has proved to be ahead of a worker's.
	Lag time.Duration `json:"azroll_lag,omitempty"`
}

// Send schedules a message. The queue drops it if the same one was lately sent
// with the same serial.
func (t Type[T]) Send(ctx context.Context, q queue.Sender, body T, due time.Time, serial int64) error {
	raw, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return send(ctx, q, string(t), raw, schedule{Due: due}, serial)
}

func send(ctx context.Context, q queue.Sender, name string, body json.RawMessage, s schedule, serial int64) error {
	s.Due = s.Due.UTC()
	timing, err := json.Marshal(s)
	if err != nil {
		return err
	}
	message := fmt.Appendf(nil, `{"azroll_%s":%s`, name, body)
	if string(timing) != "{}" {
		message = append(message, ',')
	}
	message = append(message, timing[1:]...)
	id := fmt.Sprintf("%s-%s-%d", name, plan.Digest(message), serial)
	return q.Send(ctx, queue.Message{ID: id, Body: message, At: s.Due.Add(s.Lag)})
}

// A Route joins a type of message to its handler.
type Route struct {
	name string
	// bind returns the handling of a body, or nil if that is not a valid one.
	bind func(body json.RawMessage) func(context.Context) error
}

// A Validator is a body that can be malformed although it decodes.
type Validator interface{ Valid() bool }

// Route returns the route on which messages of the type reach a handler.
func (t Type[T]) Route(handle func(context.Context, T) error) Route {
	bind := func(raw json.RawMessage) func(context.Context) error {
		var body *T
		if json.Unmarshal(raw, &body) != nil || body == nil {
			return nil
		}
		if v, ok := any(body).(Validator); ok && !v.Valid() {
			return nil
		}
		return func(ctx context.Context) error { return handle(ctx, *body) }
	}
	return Route{name: string(t), bind: bind}
}

// A Router hands control messages to their handlers.
type Router struct {
	Routes []Route
	Queue  queue.Sender
	Clock  clock.Clock
}

// Deliver handles a message, and reports whether it was a control message.
func (r Router) Deliver(ctx context.Context, message []byte) (bool, error) {
	var s schedule
	var bodies map[string]json.RawMessage
	if json.Unmarshal(message, &s) != nil || json.Unmarshal(message, &bodies) != nil {
		return false, nil
	}
	for _, route := range r.Routes {
		body := bodies["azroll_"+route.name]
		handle := route.bind(body)
		if handle == nil {
			continue
		}
		now := r.Clock.Now()
		if s.Due.After(now) {
			// A worker whose clock is slow would otherwise be woken without a pause.
			s.Lag += s.Lag + s.Due.Sub(now)
			return true, send(ctx, r.Queue, route.name, body, s, now.UnixMilli())
		}
		return true, handle(ctx)
	}
	return false, nil
}
