package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/waves"
)

// Submit implements [service.Service].
func (e *Engine) Submit(ctx context.Context, s service.Submission) (service.Rollout, error) {
	if err := e.Start(ctx, s, ""); err != nil {
		return service.Rollout{}, err
	}
	return e.Status(ctx, s.Request.Name)
}

// Start is [Engine.Submit] for any origin, and without the status. Submitting the
// same request again only wakes the rollout that it began.
func (e *Engine) Start(ctx context.Context, s service.Submission, from waves.Origin) error {
	r, secrets, err := e.admission.Seal(ctx, s.Request)
	if err != nil {
		return err
	}
	err = state.Update(ctx, e.db.RolloutRef(r.Name), func(stored *state.Row[waves.Rollout]) (*state.Change, error) {
		rec := &stored.Value
		if rec.Pruned {
			return nil, fmt.Errorf("an old rollout named %s is being pruned; try again shortly", r.Name)
		}
		if stored.Exists() && rec.Summary.State != scheduler.Refused {
			return nil, e.checkRepeat(ctx, rec, r, s.Expect)
		}
		entries, err := e.admission.Pick(ctx, r)
		if err != nil {
			return nil, err
		}
		if err := e.checkReadable(ctx, entries); err != nil {
			return nil, err
		}
		*rec = rec.Successor()
		rec.RolloutSpec = waves.RolloutSpec{Request: r, Expect: s.Expect, Deployed: e.deployed, Origin: from}
		rec.Summary = service.Summary{Name: r.Name, Subject: r.Target.Short(), By: s.By, Submitted: e.clock.Now()}
		rec.Begin(entries)
		if len(r.Waves) > 0 {
			rec.Summary.Subject = plan.Count(len(entries), "target") + " in " + plan.Count(len(r.Waves), "wave")
		}
		event := scheduler.Event{Kind: scheduler.EventSubmitted, Message: "submitted for " + rec.Summary.Subject, By: s.By}
		return e.activate(ctx, stored, secrets, event), nil
	})
	if err != nil {
		return err
	}
	return e.reconcile(ctx, r.Name, wakeAll)
}

// checkRepeat refuses a request whose name is in use, unless it asks for the same again.
func (e *Engine) checkRepeat(ctx context.Context, rec *waves.Rollout, r request.Request, expect string) error {
	if !sameContent(rec.Request, r) {
		return plan.Because(plan.NameTaken, "the name %s belongs to a rollout with other content, which is %s; give this one a new name", r.Name, rec.Summary.State)
	}
	if expect != "" && rec.Expect != "" && expect != rec.Expect {
		return plan.Because(plan.PlanChanged, "%s began with the plan %s, not %s", r.Name, rec.Expect, expect)
	}
	return e.admission.CheckCurrent(ctx, rec)
}

// checkReadable fails if a target's state is damaged or from a newer azroll. A
// rollout that was saved first would start by itself once that is mended.
func (e *Engine) checkReadable(ctx context.Context, entries []waves.Entry) error {
	for _, entry := range entries {
		if _, err := e.db.Lock(ctx, entry.Target); err != nil {
			return err
		}
	}
	return nil
}

// sameContent ignores the letter case of the targets, as Azure does.
func sameContent(a, b request.Request) bool {
	fold := func(id resource.ID) resource.ID {
		id.Group = strings.ToLower(id.Group)
		id.Cluster = strings.ToLower(id.Cluster)
		id.Name = strings.ToLower(id.Name)
		return id
	}
	digest := func(r request.Request) string {
		r.Target = fold(r.Target)
		r.Waves = slices.Clone(r.Waves)
		for n, wave := range r.Waves {
			r.Waves[n].Targets = nil
			for _, id := range wave.Targets {
				r.Waves[n].Targets = append(r.Waves[n].Targets, fold(id))
			}
		}
		return plan.Digest(r)
	}
	return digest(a) == digest(b)
}

// activate returns the change that saves a rollout and lists it as active, where the timer will find it.
func (e *Engine) activate(ctx context.Context, rec *state.Row[waves.Rollout], secrets field.Secrets, event scheduler.Event) *state.Change {
	summary := &rec.Value.Summary
	if summary.State == "" || summary.State.Ended() {
		summary.State = scheduler.Queued
		summary.Reason = plan.Reason{Code: plan.Starting, Message: "about to start"}
		summary.Ended = time.Time{}
	}
	rec.Value.Advance()
	writes := append(state.CopySpec(&rec.Value), state.Write(state.ActiveRow+summary.Name, summary.Name, store.Any))
	if len(secrets) > 0 {
		writes = append(writes, state.Write(state.SecretsRow+summary.Name, secrets, store.Any))
	}
	return e.rolloutChange(ctx, rec, []scheduler.Event{event}, writes...)
}

// rolloutChange returns the change that saves a rollout with its summary, its new
// events and its notifications.
func (e *Engine) rolloutChange(ctx context.Context, rec *state.Row[waves.Rollout], events []scheduler.Event, writes ...store.Write) *state.Change {
	name := rec.Value.Summary.Name
	if len(events) > 0 {
		for i := range events {
			events[i].Time = e.clock.Now()
		}
		rec.Value.Logged++
		writes = append(writes, state.Write(state.EventRow(name, resource.ID{}, rec.Value.Logged), events, store.Absent))
	}
	news := notify.RolloutNews(&rec.Value, e.clock.Now())
	change := rec.Save(writes...).Add(state.Write(state.SummaryRow+name, rec.Value.Summary, store.Any))
	return e.outbox.Attach(ctx, change, news).Then(func() error {
		logEvents(ctx, name, events)
		return nil
	})
}
