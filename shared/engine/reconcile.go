package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/waves"
)

// A wakePolicy says which of a rollout's runs get their wake-up sent again. A run
// that is behind its spec gets a new one under any policy.
type wakePolicy int

const (
	wakeNone wakePolicy = iota
	wakeOverdue
	wakeAll
)

// wakes reports whether a run whose next step is at due gets its wake-up again.
func (p wakePolicy) wakes(due, now time.Time) bool {
	overdue := now.Sub(due) > control.OverdueAfter
	wanted := p == wakeAll || p == wakeOverdue && overdue
	return wanted && !due.IsZero()
}

// reconcile gives a rollout's runs their specs, and takes their statuses into its
// record, until no run is behind. A spec is saved before its run sees it, and
// reconciling again is always safe, which mends a crash between the two. from
// names a run whose status has changed.
func (e *Engine) reconcile(ctx context.Context, name string, policy wakePolicy, from ...resource.ID) error {
	for again := true; again; policy = wakeNone {
		err := state.Update(ctx, e.db.RolloutRef(name), func(rec *state.Row[waves.Rollout]) (*state.Change, error) {
			r := &rec.Value
			again = false
			if !rec.Exists() || r.Summary.State.Ended() {
				return nil, nil
			}
			before := slices.Clone(r.Entries)
			if err := e.syncRuns(ctx, r, policy, from); err != nil {
				return nil, err
			}
			r.Advance()
			again = slices.ContainsFunc(r.Entries, waves.Entry.Behind)
			same := func(a, b waves.Entry) bool { return a.Spec == b.Spec && !b.Status.Differs(a.Status) }
			if slices.EqualFunc(before, r.Entries, same) {
				return nil, nil
			}
			return e.summarize(ctx, rec)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// syncRuns syncs each run that is behind its spec, has news or may need waking, and
// copies its status into the record.
func (e *Engine) syncRuns(ctx context.Context, rec *waves.Rollout, policy wakePolicy, from []resource.ID) error {
	starts, err := e.db.ShareLoad(ctx, rec)
	if err != nil {
		return err
	}
	for i := range rec.Entries {
		entry := &rec.Entries[i]
		parked := entry.Waiting() && entry.Status.Resting
		mayNeedWaking := policy != wakeNone && !entry.Status.State.Ended() && !parked
		if entry.Behind() || slices.Contains(from, entry.Target) || mayNeedWaking {
			r, err := e.syncRun(ctx, rec, entry, policy, starts)
			if err != nil {
				return err
			}
			entry.Status = r.Status()
		}
	}
	return nil
}

// syncRun starts a rollout's run on one target, or brings it up to date with its spec.
func (e *Engine) syncRun(ctx context.Context, rec *waves.Rollout, entry *waves.Entry, policy wakePolicy, starts *state.Starts) (*state.Run, error) {
	stored, err := e.db.Run(ctx, rec.Summary.Name, entry.Target)
	if err != nil {
		return nil, err
	}
	r := &stored.Value
	now := e.clock.Now()
	switch {
	case r.Attempt > rec.Attempt, r.Attempt == rec.Attempt && r.Seen.NewerThan(entry.Spec):
		return nil, store.ErrConflict // The record has changed since it was read.
	case r.Attempt < rec.Attempt:
		*r = e.newRun(rec, entry, r)
		r.Release(starts.Next(r.Target, now))
	case r.Seen != entry.Spec:
	case policy.wakes(r.Due, now):
		return r, e.wake(ctx, r)
	default:
		return r, nil
	}
	if entry.Spec.Turn > r.Seen.Turn && !r.State.Ended() {
		r.Released = true
		r.Seat = rec.Seat(entry, now)
		if r.Due.IsZero() {
			r.Release(starts.Next(r.Target, now))
		}
	}
	applySpec(r, entry.Spec, rec.Orders, now)
	r.Wake++
	change, err := e.runChange(ctx, stored, true)
	if err != nil {
		return nil, err
	}
	if err := change.Commit(ctx); err != nil {
		return nil, err
	}
	return r, e.wake(ctx, r)
}

// applySpec carries out the orders, the approval and the stop that a run has not yet seen.
func applySpec(r *state.Run, spec waves.Spec, orders []scheduler.Order, now time.Time) {
	for _, order := range orders[r.Seen.Orders:spec.Orders] {
		obey(r, order, now)
	}
	if r.AwaitsTurn() && r.Hold == nil && !r.State.Ended() {
		r.AwaitTurn(now) // A resume does not give a run its turn.
	}
	if r.Proposed != nil && r.Proposed.Digest == spec.Approved && r.State == scheduler.Waiting {
		r.Release(now)
	}
	if spec.Stop && !r.State.Ended() {
		r.CutBake(now)
		if r.Writes == 0 && r.Direction == scheduler.Forward && !r.Baking() {
			r.Drop(plan.Because(plan.NotStarted, "it was not started, since the rollout stopped before its turn"), now)
		}
	}
	applyReleaseHealth(r, spec, now)
	r.Seen = spec
}

// newRun starts an attempt. It keeps the counters of the one before, so that no
// late wake-up or receipt is taken for its own.
func (e *Engine) newRun(rec *waves.Rollout, entry *waves.Entry, before *state.Run) state.Run {
	asked := rec.Request.For(entry.Wave, entry.Target)
	r := state.Run{
		Run:  scheduler.New(entry.Target, asked.Strategy, e.clock.Now()),
		Name: rec.Summary.Name, Attempt: rec.Attempt, Seat: rec.Seat(entry, e.clock.Now()), Wake: before.Wake, Logged: before.Logged,
		HasSecrets: len(asked.InlineSecrets(e.kinds.Tables)) > 0,
	}
	r.Action = asked.Action
	r.Bake.For = time.Duration(rec.Request.AsWaves()[entry.Wave].Bake)
	r.LastOp = before.LastOp
	r.Pace = before.Pace
	r.Serial = before.Serial
	if before.Writes > 0 {
		r.Pins = before.Pins
		r.Earlier = before.DriverState
	} else if before.Earlier != nil {
		r.Pins = before.Pins
		r.Earlier = before.Earlier
	}
	r.Follows = r.Earlier != nil
	if r.Follows {
		earlier := before.Run
		r.Before = cmp.Or(before.Before, &earlier)
		r.Reach = before.Reach
		r.Secretive = before.Secretive
		r.Bake.Passed = r.Before.Bake.Passed
		if r.Before.Plan != nil && r.Before.State != scheduler.RolledBack {
			r.Lasting = r.Before.Plan.Irreversible
		}
	}
	return r
}

// obey carries out an order, which may void what waits for an approval.
func obey(r *state.Run, order scheduler.Order, now time.Time) {
	if order.Verb == scheduler.Rollback {
		r.Reinstate()
		r.Reopen()
	}
	r.Obey(order, now)
	if r.Amending || r.Direction == scheduler.Stop {
		r.Proposed = nil
	}
}

// summarize returns the change that saves the record with its new state. A rollout
// that has ended gives up its share of the rate limits, and its secrets are deleted.
func (e *Engine) summarize(ctx context.Context, rec *state.Row[waves.Rollout]) (*state.Change, error) {
	r := &rec.Value
	before := r.Summary
	r.Summary = r.Summarize()
	ended := r.Summary.State.Ended()
	if ended || r.Summary.NeedsPerson {
		if _, err := e.db.ShareLoad(ctx, r); err != nil {
			return nil, err
		}
	}
	var writes []store.Write
	if ended {
		for _, entry := range r.Entries {
			if err := e.drift.RunEnded(ctx, entry, r); err != nil {
				return nil, err
			}
		}
		r.Summary.Ended = e.clock.Now()
		for _, prefix := range []string{state.ActiveRow, state.SecretsRow, state.SpecRow} {
			spent, err := state.Load[json.RawMessage](ctx, e.db, state.RolloutsPartition, prefix+before.Name)
			if err != nil {
				return nil, err
			}
			writes = append(writes, spent.Remove()...)
		}
	}
	// The runs' histories show every other change of state.
	changed := r.Summary.State != before.State || r.Summary.NeedsPerson != before.NeedsPerson
	notable := r.Summary.Code == plan.NeedsApproval || len(r.Entries) > 1 && ended
	var events []scheduler.Event
	if changed && notable {
		events = append(events, scheduler.Event{Kind: scheduler.EventState, Message: string(r.Summary.State) + ": " + r.Summary.Message})
	}
	return e.rolloutChange(ctx, rec, events, writes...), nil
}

// applyReleaseHealth tells a run how its release has done on the rollout's other targets.
func applyReleaseHealth(r *state.Run, spec waves.Spec, now time.Time) {
	r.Watch.Elsewhere = spec.Since
	if spec.Failures > r.Seen.Failures && spec.FailedOn != "" && r.Seen.Turn > 0 {
		r.Condemn(spec.FailedOn, now)
	}
	if spec.Unproven != r.Seen.Unproven && !r.State.Ended() {
		r.Hold = plan.Because(plan.Unproven, "no machine in %s is healthy on the release, so it proves nothing; resume to go on all the same", spec.Unproven)
		r.Wait(r.Hold, time.Time{}, now)
	}
}
