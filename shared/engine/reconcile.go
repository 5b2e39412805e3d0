package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state/store"
)

// A rousing says which of a rollout's runs to hear from and send a wake-up,
// beside those that have something to catch up with.
type rousing int

const (
	wakeNone rousing = iota
	wakeOverdue
	wakeAll
)

// reconcile makes a rollout's runs follow its record, and its record report its
// runs. What the record wants is saved before any run is told, and it can be
// repeated at any time, which mends a crash between the two. from names a run
// that has news.
func (e *Engine) reconcile(ctx context.Context, name string, rouse rousing, from ...resource.ID) error {
	for again := true; again; rouse = wakeNone {
		err := state.Retry(func() error {
			rec, err := state.Load[waves.Rollout](ctx, e.db, state.RolloutsPart, state.RolloutRow+name)
			if again = false; err != nil || !rec.Exists() || rec.Value.Summary.State.Ended() {
				return err
			}
			r := &rec.Value
			before := slices.Clone(r.Entries)
			if err := e.hear(ctx, r, rouse, from); err != nil {
				return err
			}
			r.Advance()
			again = slices.ContainsFunc(r.Entries, waves.Entry.Behind)
			changed := !slices.EqualFunc(before, r.Entries, func(a, b waves.Entry) bool { return a.Spec == b.Spec && !b.Status.Differs(a.Status) })
			if !changed {
				return nil
			}
			return e.summarize(ctx, rec)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hear brings each run that is behind up to date, and takes the reports.
func (e *Engine) hear(ctx context.Context, rec *waves.Rollout, rouse rousing, from []resource.ID) error {
	starts, err := e.db.ShareLoad(ctx, rec)
	if err != nil {
		return err
	}
	for i := range rec.Entries {
		s := &rec.Entries[i]
		if s.Behind() || slices.Contains(from, s.Target) || rouse != wakeNone && !s.Status.State.Ended() && (!s.Waiting() || !s.Status.Resting) {
			r, err := e.direct(ctx, rec, s, rouse, starts)
			if err != nil {
				return err
			}
			s.Status = r.Status()
		}
	}
	return nil
}

// direct starts a rollout's run on one target, or tells it what its slot wants.
func (e *Engine) direct(ctx context.Context, rec *waves.Rollout, s *waves.Entry, rouse rousing, starts *state.Starts) (*state.Run, error) {
	stored, err := e.db.Run(ctx, rec.Summary.Name, s.Target)
	if err != nil {
		return nil, err
	}
	r, now := &stored.Value, e.clock.Now()
	switch {
	case r.Attempt > rec.Attempt, r.Attempt == rec.Attempt && r.Seen.NewerThan(s.Spec):
		return nil, store.ErrConflict // The record has changed since it was read.
	case r.Attempt < rec.Attempt:
		*r = e.newRun(rec, s, r)
		r.Release(starts.Next(r.Target, now))
	case r.Seen != s.Spec:
	case !r.Due.IsZero() && (rouse == wakeAll || rouse == wakeOverdue && now.Sub(r.Due) > control.OverdueAfter):
		return r, e.wake(ctx, r)
	default:
		return r, nil
	}
	if s.Spec.Turn > r.Seen.Turn && !r.State.Ended() {
		r.Released, r.Seat = true, rec.Seat(s, now)
		if r.Due.IsZero() {
			r.Release(starts.Next(r.Target, now))
		}
	}
	for _, order := range rec.Orders[r.Seen.Orders:s.Spec.Orders] {
		obey(r, order, now)
	}
	if r.AwaitsTurn() && r.Hold == nil && !r.State.Ended() {
		r.AwaitTurn(now) // A resume does not give it one.
	}
	if r.Proposed != nil && r.Proposed.Digest == s.Spec.Approved && r.State == scheduler.Waiting {
		r.Release(now)
	}
	if s.Spec.Stop && !r.State.Ended() {
		if r.CutBake(now); r.Writes == 0 && r.Direction == scheduler.Forward && !r.Baking() {
			r.Drop(plan.Because(plan.NotStarted, "it was not started, since the rollout stopped before its turn"), now)
		}
	}
	hearOfRelease(r, s.Spec, now)
	r.Seen = s.Spec
	r.Wake++
	if err := e.saveRun(ctx, stored, true); err != nil {
		return nil, err
	}
	return r, e.wake(ctx, r)
}

// newRun starts an attempt. It keeps the counters of the one before, so that no
// late wake-up or receipt is taken for its own.
func (e *Engine) newRun(rec *waves.Rollout, s *waves.Entry, before *state.Run) state.Run {
	asked := rec.Request.For(s.Wave, s.Target)
	r := state.Run{
		Run:  scheduler.New(s.Target, asked.Strategy, e.clock.Now()),
		Name: rec.Summary.Name, Attempt: rec.Attempt, Seat: rec.Seat(s, e.clock.Now()), Wake: before.Wake, Logged: before.Logged,
		HasSecrets: len(asked.InlineSecrets(e.kinds.Tables)) > 0,
	}
	r.Action = asked.Action
	r.Bake.For = time.Duration(rec.Request.AsWaves()[s.Wave].Bake)
	r.LastOp, r.Pace, r.Serial = before.LastOp, before.Pace, before.Serial
	if before.Writes > 0 {
		r.Pins, r.Earlier = before.Pins, before.DriverState
	} else if before.Earlier != nil {
		r.Pins, r.Earlier = before.Pins, before.Earlier
	}
	if r.Follows = r.Earlier != nil; r.Follows {
		earlier := before.Run
		r.Before = cmp.Or(before.Before, &earlier)
		r.Reach, r.Secretive = before.Reach, before.Secretive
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
	if r.Obey(order, now); r.Amending || r.Direction == scheduler.Stop {
		r.Proposed = nil
	}
}

// summarize saves the record with its state. A rollout that has ended gives up
// its share of the rate limits, and its secrets are forgotten.
func (e *Engine) summarize(ctx context.Context, rec *state.Row[waves.Rollout]) error {
	r := &rec.Value
	before := r.Summary
	r.Summary = r.Summarize()
	var writes []store.Write
	if r.Summary.State.Ended() || r.Summary.NeedsPerson {
		if _, err := e.db.ShareLoad(ctx, r); err != nil {
			return err
		}
	}
	if r.Summary.State.Ended() {
		for _, s := range r.Entries {
			if err := e.drift.RunEnded(ctx, s, r); err != nil {
				return err
			}
		}
		r.Summary.Ended = e.clock.Now()
		for _, prefix := range []string{state.ActiveRow, state.SecretsRow, state.SpecRow} {
			spent, err := state.Load[json.RawMessage](ctx, e.db, state.RolloutsPart, prefix+before.Name)
			if err != nil {
				return err
			}
			writes = append(writes, spent.Remove()...)
		}
	}
	var events []scheduler.Event
	// A single run's own history says the same, but for the wait for an approval.
	if s := r.Summary; (s.State != before.State || s.NeedsPerson != before.NeedsPerson) && (s.Code == plan.NeedsApproval || len(r.Entries) > 1 && s.State.Ended()) {
		events = append(events, scheduler.Event{Kind: scheduler.EventState, Message: string(s.State) + ": " + s.Message})
	}
	return e.saveRecord(ctx, rec, events, writes...)
}

// hearOfRelease passes on to a run what its rollout has learnt from other targets.
func hearOfRelease(r *state.Run, want waves.Spec, now time.Time) {
	r.Watch.Elsewhere = want.Since
	if want.Failures > r.Seen.Failures && want.FailedOn != "" && r.Seen.Turn > 0 {
		r.Condemn(want.FailedOn, now)
	}
	if want.Unproven != r.Seen.Unproven && !r.State.Ended() {
		r.Hold = plan.Because(plan.Unproven, "no machine in %s is healthy on the release, so it proves nothing; resume to go on all the same", want.Unproven)
		r.Wait(r.Hold, time.Time{}, now)
	}
}
