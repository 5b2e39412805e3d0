package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/azroll/azroll/cmd/azroll/internal/live"
	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

const (
	// The first two are on azroll's clock, and quickestPoll in real time.
	pollEvery       = time.Second
	pollRemoteEvery = 3 * time.Second
	quickestPoll    = 100 * time.Millisecond
	// finalPollTimeout bounds the read that reports where Ctrl-C left a rollout.
	finalPollTimeout = 2 * time.Second
)

// A follower shows one rollout's progress: live on a terminal, and otherwise as
// the new lines of its history.
type follower struct {
	app     *app
	backend backend
	name    string
	seen    map[scheduler.Event]bool
	// display is nil unless progress is live.
	display *live.Display
	// frame draws the progress that was last seen.
	frame   func(render.Screen) string
	printed bool
}

// follower returns one for which all that has happened so far is old news.
func (a *app) follower(ctx context.Context, b backend, name string) (*follower, error) {
	f := &follower{app: a, backend: b, name: name}
	history, err := b.History(ctx, name)
	if err != nil && !errors.Is(err, service.ErrNotFound) {
		return nil, err
	}
	f.news(history)
	return f, nil
}

// await gives a request that is still on the queue some real time to arrive.
func (f *follower) await(ctx context.Context, timeout time.Duration) error {
	for deadline := time.Now().Add(timeout); ; {
		_, err := f.backend.Status(ctx, f.name)
		if !errors.Is(err, service.ErrNotFound) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(f.interval() / 2):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// run follows the rollout and makes it the command's result. carryOn is the
// command that takes it up again after Ctrl-C.
func (f *follower) run(ctx context.Context, carryOn string) error {
	view, err := f.untilAtRest(ctx)
	if err != nil && ctx.Err() != nil {
		return f.interrupted(ctx, carryOn)
	} else if err != nil {
		return err
	}
	return f.app.conclude(view)
}

func (f *follower) interrupted(ctx context.Context, carryOn string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalPollTimeout)
	defer cancel()
	view, err := f.backend.Status(ctx, f.name)
	if err != nil {
		if f.backend.remote {
			f.app.say("The controller carries on with %s.", f.name)
		}
		return err
	}
	if !view.AtRest {
		effect := "carry on after this interruption; until then Azure finishes what it has begun, but nothing more is started or checked"
		if f.backend.remote {
			carryOn, effect = "azroll watch "+f.name, "watch again; the controller carries on, and only pause or cancel stops it"
		} else if f.backend.drive == nil {
			effect = "watch again; the rollout was not interrupted"
		}
		view.Next = append([]service.Suggestion{{Command: carryOn, Effect: effect}}, view.Next...)
	}
	return f.app.conclude(view)
}

// untilAtRest shows progress, and drives the rollout if the backend needs that.
func (f *follower) untilAtRest(ctx context.Context) (service.Rollout, error) {
	view, err := patiently(ctx, f, f.backend.Status)
	if err != nil {
		return view, err
	}
	if !view.AtRest {
		f.frame = func(s render.Screen) string { return s.Frame(view, nil) }
		f.startDisplay()
	}
	defer f.finish()
	driven, stop := f.drive(ctx)
	defer stop()
	ticker := time.NewTicker(f.interval())
	defer ticker.Stop()
	for {
		if view, err = f.poll(ctx); err != nil || view.AtRest && driven == nil {
			return view, err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return view, ctx.Err()
		case err := <-driven:
			if err != nil {
				return view, err
			}
			return f.poll(ctx)
		}
	}
}

// interval is the real time between looks.
func (f *follower) interval() time.Duration {
	every := pollEvery
	if f.backend.remote {
		every = pollRemoteEvery
	}
	return max(quickestPoll, f.backend.clock.Real(every))
}

// drive runs the engine beside the caller. The channel is nil if there is no
// need. stop returns once the engine has let go of the store.
func (f *follower) drive(ctx context.Context) (result <-chan error, stop func()) {
	if f.backend.drive == nil {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	driven := make(chan error, 1)
	go func() {
		defer close(driven)
		driven <- f.backend.drive(ctx, f.name)
	}()
	return driven, func() {
		cancel()
		<-driven
	}
}

// poll reads the status before the history, so that a rollout at rest has all
// its events shown.
func (f *follower) poll(ctx context.Context) (service.Rollout, error) {
	view, err := patiently(ctx, f, f.backend.Status)
	if err != nil {
		return view, err
	}
	history, err := patiently(ctx, f, f.backend.History)
	if err != nil {
		return view, err
	}
	if f.display != nil {
		f.frame = func(s render.Screen) string { return s.Frame(view, history) }
		f.display.Show(f.frame)
	} else if news := f.news(history); len(news) > 0 {
		f.app.tell(func(s render.Screen) string { return s.Events(news, len(view.Waves) > 0) })
		f.printed = true
	}
	return view, nil
}

// news returns the events that it has not been given before. It cannot go by
// position, since the events of several targets are merged by time.
func (f *follower) news(history []scheduler.Event) []scheduler.Event {
	if f.seen == nil {
		f.seen = map[scheduler.Event]bool{}
	}
	var news []scheduler.Event
	for _, e := range history {
		if e.Time = e.Time.UTC(); !f.seen[e] {
			f.seen[e], news = true, append(news, e)
		}
	}
	return news
}

func (f *follower) startDisplay() {
	out := f.app.progress()
	screen := f.app.screen(out)
	if screen.Width == 0 || f.app.debug {
		return
	}
	var keys io.Reader
	if in, ok := terminal(f.app.In); ok {
		keys = in
	}
	f.display = live.Start(keys, out, screen, f.app.interrupt)
}

func (f *follower) finish() {
	if f.display != nil {
		// The rollout's result matters more than a display that failed.
		if err := f.display.Close(); err != nil {
			f.app.say("Progress could not be shown: %v", err)
		}
	}
	if f.printed {
		f.app.skipLine()
	}
}
