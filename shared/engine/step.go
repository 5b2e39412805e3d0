package engine

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// step runs one step of a run: observe, decide, save, act, and schedule the next.
func (e *Engine) step(ctx context.Context, w wakeUp) error {
	var r *state.Run
	var sends []*scheduler.Operation
	var secrets field.Secrets
	var before waves.Status
	err := state.Update(ctx, e.db.RunRef(w.Rollout, w.Target), func(stored *state.Row[state.Run]) (_ *state.Change, err error) {
		r = nil
		if stored.Value.Wake != w.N || stored.Value.Due.IsZero() {
			return nil, nil // The wake-up is stale.
		}
		r = &stored.Value
		before = r.Status()
		wasInLine := r.InLine()
		wasBaking := !before.Bake.IsZero()
		secrets, err = e.secrets(ctx, r)
		if err != nil {
			return nil, err
		}
		sends, err = e.decide(ctx, r, secrets)
		if err != nil {
			return nil, err
		}
		r.Wake++
		return e.runChange(ctx, stored, r.InLine() != wasInLine || r.Baking() != wasBaking)
	})
	if err != nil || r == nil {
		return err
	}
	if err := e.act(ctx, r, sends, secrets); err != nil {
		return err
	}
	if err := e.wake(ctx, r); err != nil {
		return err
	}
	return e.reportStatus(ctx, r, before)
}

// decide observes the target and moves the run on, in memory. Trouble with
// Azure is part of the run's state; only trouble with the store is an error.
func (e *Engine) decide(ctx context.Context, r *state.Run, secrets field.Secrets) ([]*scheduler.Operation, error) {
	k, err := e.kinds.Of(r.Target)
	if err != nil {
		return nil, err
	}
	now := e.clock.Now()
	if r.Hold != nil && r.Plan == nil {
		r.Wait(r.Hold, time.Time{}, now)
		return nil, nil
	}
	if state.StillThrottled(r.NotBefore.Add(-time.Second), now) {
		r.Due = r.NotBefore
		return nil, nil
	}
	held, err := e.db.Throttle(ctx, r.Target.Subscription)
	if err != nil {
		return nil, err
	}
	if state.StillThrottled(held.Value.Until, now) {
		r.Throttled(held.Value.Until, now)
		return nil, nil
	}
	if r.Amending && !r.Begun() && r.Hold == nil {
		// Nothing has been done yet, so the amendment gets a fresh plan.
		r.Plan = nil
		r.Stages = nil
	}
	if r.Current() == nil { // A run in mid-stage holds the lock and has its plan.
		if ready, err := e.prepare(ctx, r); !ready {
			return nil, err
		}
	}
	if ready, err := e.review(ctx, r); !ready {
		return nil, err
	}
	work, err := e.observe(ctx, k, r, secrets)
	if err != nil {
		return nil, e.readFailed(ctx, r, err, secrets)
	}
	work.Reads.Sharers = held.Value.Sharers(r.Target.Type)
	work.Gates, err = e.gates(ctx, k.Azure(), r)
	if err != nil {
		return nil, e.readFailed(ctx, r, err, secrets)
	}
	return r.Decide(work, e.clock.Now()), nil
}

// observe polls the operations that need it and then reads the target, in that
// order, so that what the read shows is no older than what the polls said.
func (e *Engine) observe(ctx context.Context, k kind.Kind, r *state.Run, secrets field.Secrets) (scheduler.Work, error) {
	scrub := scrubber{azure: k.Azure(), run: r, secrets: secrets}
	for _, op := range r.Polls(e.clock.Now()) {
		receipt, err := k.Poll(ctx, op.URL)
		if azure.Throttle(err) != nil {
			return scheduler.Work{}, err
		} else if err != nil {
			// The machines may still show how the operation went.
			r.Logger(ctx).Warn().Str("error", scrub.failure(ctx, err)).Msg("could not poll an operation")
			continue
		}
		receipt.Error = scrub.message(ctx, receipt.Error)
		r.Record(op.ID, receipt, e.clock.Now())
	}
	work, err := k.Observe(ctx, &r.Run, r.MayRefreshPartially(e.clock.Now()))
	scrub.work(ctx, work)
	return work, err
}

// readFailed makes a run wait and try again, since a failed read says nothing of its target.
func (e *Engine) readFailed(ctx context.Context, r *state.Run, cause error, secrets field.Secrets) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	now := e.clock.Now()
	if throttled := azure.Throttle(cause); throttled != nil {
		r.Throttled(now.Add(throttled.RetryAfter), now)
		return e.db.ShareThrottle(ctx, r.Target, throttled, e.clock.Now())
	}
	reason := plan.Because(plan.AzureUnavailable, "cannot read %s: %s", r.Target.Name, secrets.Scrub(cause.Error()))
	r.Logger(ctx).Warn().Msg(reason.Message)
	r.Wait(reason, now.Add(r.Backoff(now)), now)
	return nil
}
