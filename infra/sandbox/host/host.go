// Package host stands in for the Azure Functions host, for the Service Bus queue
// that it listens to, for Event Grid and for App Service authentication. It reads
// an app's real configuration, posts invocations to a custom handler in the host's
// wire format, and judges the replies by the host's rules. It shares no code with
// the handlers that it tests.
package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/base/clock"
)

// A Host runs an app's triggers.
type Host struct {
	App    App
	Worker Worker
	Queue  *Queue
	// Topic, if set, has the events for the Event Grid triggers.
	Topic Topic
	// Entra, if set, admits only the bearers of its tokens to the HTTP triggers. The
	// worker learns of that from [EnvAuthEnabled], which the caller must set.
	Entra *Entra
	// Clock is the one that schedules follow. It must move by itself.
	Clock clock.Clock
	// Log takes the invocations that fail. Its zero value discards them.
	Log zerolog.Logger
}

// Run starts the worker and invokes its functions until ctx ends, when it stops
// the worker and returns nil, or until the real host would give up on the worker.
func (h Host) Run(ctx context.Context) error {
	for _, f := range h.App.Functions {
		if f.Queue != "" && f.Queue != h.Queue.name {
			return fmt.Errorf("the function %s listens to the queue %q, which does not exist", f.Name, f.Queue)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.Worker.run(ctx) })
	for _, f := range h.App.Functions {
		switch {
		case f.Schedule != nil:
			group.Go(func() error { h.tick(ctx, f); return nil })
		case f.Queue != "":
			for range h.App.MaxConcurrentCalls {
				group.Go(func() error { h.listen(ctx, f); return nil })
			}
		}
	}
	if h.Topic != nil {
		group.Go(func() error { h.subscribe(ctx); return nil })
	}
	return group.Wait()
}

// listen completes each message that f handles, and abandons each that it fails.
func (h Host) listen(ctx context.Context, f Function) {
	for {
		m, ok := h.Queue.receive(ctx)
		if !ok {
			return
		}
		if h.invoke(ctx, f, messageEnvelope(f, m, h.Clock.Now())) {
			h.Queue.complete()
		} else {
			h.Queue.abandon(m)
		}
	}
}

// tick invokes f on its schedule. Ticks never overlap, and none is tried twice.
func (h Host) tick(ctx context.Context, f Function) {
	var last time.Time
	for {
		next := f.Schedule.Next(h.Clock.Now())
		if next.IsZero() { // A date that never comes, such as 30 February.
			return
		}
		for h.Clock.Now().Before(next) {
			if !sleep(ctx, h.Clock.Real(next.Sub(h.Clock.Now()))) {
				return
			}
		}
		if ctx.Err() != nil {
			return
		}
		now := h.Clock.Now()
		h.invoke(ctx, f, timerEnvelope(f, last, next, now))
		last = now
	}
}

// invoke reports whether the invocation succeeded.
func (h Host) invoke(ctx context.Context, f Function, e envelope) bool {
	id := uuid.NewString()
	err := h.within(ctx, func(ctx context.Context, to endpoint) error { return post(ctx, to, f.Name, id, e) })
	if err != nil {
		h.logFailure(ctx, f, id, err)
	}
	return err == nil
}

func (h Host) logFailure(ctx context.Context, f Function, id string, err error) {
	if ctx.Err() == nil {
		h.Log.Warn().Err(err).Str("function", f.Name).Str("invocation", id).Msg("the host failed the invocation")
	}
}

// within makes a call to the worker, under the functionTimeout.
func (h Host) within(ctx context.Context, call func(context.Context, endpoint) error) error {
	// Waiting for the worker is no part of the invocation's time.
	to, err := h.Worker.ready(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, h.App.Timeout)
	defer cancel()
	err = call(ctx, to)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		to.timedOut()
		return fmt.Errorf("no reply within the functionTimeout of %s", h.App.Timeout)
	}
	return err
}
