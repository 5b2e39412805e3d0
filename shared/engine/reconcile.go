package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state/store"
)

var never time.Time

// A rousing says which of a rollout's runs to hear from and send a wake-up,
// beside those that have something to catch up with.
type rousing int

const (
	wakeNone rousing = iota
	wakeOverdue
	wakeAll
)

// overdueAfter is how late a wake-up must be before it is taken for lost.
const overdueAfter = 20 * time.Second

// reconcile makes a rollout's runs follow its record, and its record report its
// runs. What the record wants is saved before any run is told, and it can be
// repeated at any time, which mends a crash between the two. from names a run
// that has news.
func (e *Engine) reconcile(ctx context.Context, name string, rouse rousing, from ...resource.ID) error {
	for again := true; again; rouse = wakeNone {
		err := untilSaved(func() error {
			rec, err := load[record](ctx, e.store, rollouts, rolloutRow+name)
			if again = false; err != nil || !rec.exists() || rec.value.Summary.State.Ended() {
				return err
			}
			r := &rec.value
			before := slices.Clone(r.Slots)
			if err := e.hear(ctx, r, rouse, from); err != nil {
				return err
			}
			r.advance()
			again = slices.ContainsFunc(r.Slots, slot.behind)
			changed := !slices.EqualFunc(before, r.Slots, func(a, b slot) bool { return a.Want == b.Want && !b.Report.news(a.Report) })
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
func (e *Engine) hear(ctx context.Context, rec *record, rouse rousing, from []resource.ID) error {
	starts, err := e.shareLoad(ctx, rec)
	if err != nil {
		return err
	}
	for i := range rec.Slots {
		s := &rec.Slots[i]
		if s.behind() || slices.Contains(from, s.Target) || rouse != wakeNone && !s.Report.State.Ended() && (!s.waiting() || !s.Report.Resting) {
			r, err := e.direct(ctx, rec, s, rouse, starts)
			if err != nil {
				return err
			}
			s.Report = r.report()
		}
	}
	return nil
}

// direct starts a rollout's run on one target, or tells it what its slot wants.
func (e *Engine) direct(ctx context.Context, rec *record, s *slot, rouse rousing, starts *starts) (*run, error) {
	stored, err := e.loadRun(ctx, rec.Summary.Name, s.Target)
	if err != nil {
		return nil, err
	}
	r, now := &stored.value, e.clock.Now()
	switch {
	case r.Attempt > rec.Attempt, r.Attempt == rec.Attempt && r.Has.newerThan(s.Want):
		return nil, store.ErrConflict // The record has changed since it was read.
	case r.Attempt < rec.Attempt:
		*r = e.newRun(rec, s, r)
		r.Release(starts.next(r.Target, now))
	case r.Has != s.Want:
	case !r.Due.IsZero() && (rouse == wakeAll || rouse == wakeOverdue && now.Sub(r.Due) > overdueAfter):
		return r, e.wake(ctx, r)
	default:
		return r, nil
	}
	if s.Want.Turn > r.Has.Turn && !r.State.Ended() {
		r.Released, r.Seat = true, rec.seat(s, now)
		if r.Due.IsZero() {
			r.Release(starts.next(r.Target, now))
		}
	}
	for _, order := range rec.Orders[r.Has.Orders:s.Want.Orders] {
		r.obey(order, now)
	}
	if r.awaitsTurn() && r.Hold == nil && !r.State.Ended() {
		r.awaitTurn(now) // A resume does not give it one.
	}
	if r.Proposed != nil && r.Proposed.Digest == s.Want.Approved && r.State == scheduler.Waiting {
		r.Release(now)
	}
	if s.Want.Stop && !r.State.Ended() {
		if r.CutBake(now); r.Writes == 0 && r.Direction == scheduler.Forward && !r.Baking() {
			r.Drop(plan.Because(plan.NotStarted, "it was not started, since the rollout stopped before its turn"), now)
		}
	}
	r.hearOfRelease(s.Want, now)
	r.Has = s.Want
	r.Wake++
	if err := e.saveRun(ctx, stored, true); err != nil {
		return nil, err
	}
	return r, e.wake(ctx, r)
}

// newRun starts an attempt. It keeps the counters of the one before, so that no
// late wake-up or receipt is taken for its own.
func (e *Engine) newRun(rec *record, s *slot, before *run) run {
	asked := rec.Request.For(s.Wave, s.Target)
	r := run{
		Run:  scheduler.New(s.Target, asked.Strategy, e.clock.Now()),
		Name: rec.Summary.Name, Attempt: rec.Attempt, Seat: rec.seat(s, e.clock.Now()), Wake: before.Wake, Logged: before.Logged,
		HasSecrets: len(asked.InlineSecrets(e.tables)) > 0,
	}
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
func (r *run) obey(order scheduler.Order, now time.Time) {
	if order.Verb == scheduler.Rollback {
		r.reinstate()
		r.reopen()
	}
	if r.Obey(order, now); r.Amending || r.Direction == scheduler.Stop {
		r.Proposed = nil
	}
}

// summarize saves the record with its state. A rollout that has ended gives up
// its share of the rate limits, and its secrets are forgotten.
func (e *Engine) summarize(ctx context.Context, rec *row[record]) error {
	r := &rec.value
	before := r.Summary
	r.Summary = r.summary()
	var writes []store.Write
	if r.Summary.State.Ended() || r.Summary.NeedsPerson {
		if _, err := e.shareLoad(ctx, r); err != nil {
			return err
		}
	}
	if r.Summary.State.Ended() {
		for _, s := range r.Slots {
			if err := e.rewatch(ctx, s, r); err != nil {
				return err
			}
		}
		r.Summary.Ended = e.clock.Now()
		for _, prefix := range []string{activeRow, secretsRow, termsRow} {
			spent, err := load[json.RawMessage](ctx, e.store, rollouts, prefix+before.Name)
			if err != nil {
				return err
			}
			writes = append(writes, spent.remove()...)
		}
	}
	var events []scheduler.Event
	// A single run's own history says the same, but for the wait for an approval.
	if s := r.Summary; (s.State != before.State || s.NeedsPerson != before.NeedsPerson) && (s.Code == plan.NeedsApproval || len(r.Slots) > 1 && s.State.Ended()) {
		events = append(events, scheduler.Event{Kind: scheduler.EventState, Message: string(s.State) + ": " + s.Message})
	}
	return e.saveRecord(ctx, rec, events, writes...)
}
