package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
)

const (
	// longestOutage is real time, and outlasts a restart or a new deployment of
	// the controller.
	longestOutage = 5 * time.Minute
	slowestRetry  = 30 * time.Second
)

// patiently reads a rollout through a passing fault, so that a pipeline does not
// fail while the controller carries on. Only reads are repeated.
func patiently[T any](ctx context.Context, f *follower, read func(context.Context, string) (T, error)) (T, error) {
	began, wait := time.Now(), f.interval()
	for warned := false; ; warned = true {
		value, err := read(ctx, f.name)
		switch {
		case !f.backend.remote || !passing(err) || ctx.Err() != nil:
			return value, err
		case time.Since(began) > longestOutage:
			return value, fmt.Errorf("lost sight of %s, which may well be going on; `azroll watch %[1]s` looks again: %w", f.name, err)
		case !warned:
			f.warn(fmt.Sprintf("The controller is not answering (%v). Trying again for up to %.0f minutes.", err, longestOutage.Minutes()))
		}
		select {
		case <-time.After(wait):
			wait = min(2*wait, slowestRetry)
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}

// warn shows text below the last progress, which is now growing stale.
func (f *follower) warn(text string) {
	if f.display == nil {
		f.app.say("%s", text)
		return
	}
	frame := f.frame
	f.display.Show(func(s render.Screen) string { return frame(s) + "\n" + s.Paragraph(text) })
}

// passing reports whether err is a failure that gives no verdict on the caller
// or the rollout, so that asking again may help.
func passing(err error) bool {
	_, refused := errors.AsType[*plan.Reason](err)
	_, denied := errors.AsType[*auth.Denial](err)
	_, noToken := errors.AsType[*settings.LoginError](err)
	return err != nil && !refused && !denied && !noToken && !errors.Is(err, service.ErrNotFound)
}
