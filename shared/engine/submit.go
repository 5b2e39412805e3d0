package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
)

// Submit implements [service.Service].
func (e *Engine) Submit(ctx context.Context, s service.Submission) (service.Rollout, error) {
	if err := e.submit(ctx, s, ""); err != nil {
		return service.Rollout{}, err
	}
	return e.Status(ctx, s.Request.Name)
}

func (e *Engine) submit(ctx context.Context, s service.Submission, from origin) error {
	r, secrets, err := e.seal(ctx, s.Request)
	if err != nil {
		return err
	}
	err = untilSaved(func() error {
		rec, err := load[record](ctx, e.store, rollouts, rolloutRow+r.Name)
		switch {
		case err != nil:
			return err
		case rec.value.Pruned:
			return fmt.Errorf("an old rollout named %s is being pruned; try again shortly", r.Name)
		case !rec.exists() || rec.value.Summary.State == scheduler.Refused:
		case sameContent(rec.value.Request, r):
			if began := rec.value.Expect; s.Expect != "" && began != "" && s.Expect != began {
				return plan.Because(plan.PlanChanged, "%s began with the plan %s, not %s", r.Name, began, s.Expect)
			}
			return e.checkCurrent(ctx, &rec.value)
		default:
			return plan.Because(plan.NameTaken, "the name %s belongs to a rollout with other content, which is %s; give this one a new name", r.Name, rec.value.Summary.State)
		}
		slots, err := e.pick(ctx, r)
		if err != nil {
			return err
		}
		if err := e.checkReadable(ctx, slots); err != nil {
			return err
		}
		rec.value = rec.value.successor()
		rec.value.Request, rec.value.Expect, rec.value.Deployed, rec.value.Origin = r, s.Expect, e.deployed, from
		rec.value.Summary = service.Summary{Name: r.Name, Subject: r.Target.Short(), By: s.By, Submitted: e.clock.Now()}
		if rec.value.begin(slots); len(r.Waves) > 0 {
			rec.value.Summary.Subject = plan.Count(len(slots), "target") + " in " + plan.Count(len(r.Waves), "wave")
		}
		event := scheduler.Event{Kind: scheduler.EventSubmitted, Message: "submitted for " + rec.value.Summary.Subject, By: s.By}
		return e.activate(ctx, rec, secrets, event)
	})
	if err != nil {
		return err
	}
	return e.reconcile(ctx, r.Name, wakeAll)
}

// checkReadable fails if a target's state is damaged or from a newer azroll. A
// rollout that was saved first would start by itself once that is mended.
func (e *Engine) checkReadable(ctx context.Context, slots []slot) error {
	for _, s := range slots {
		if _, err := e.loadLock(ctx, s.Target); err != nil {
			return err
		}
	}
	return nil
}

// sameContent ignores the letter case of the targets, as Azure does.
func sameContent(a, b request.Request) bool {
	fold := func(id resource.ID) resource.ID {
		id.Group, id.Cluster, id.Name = strings.ToLower(id.Group), strings.ToLower(id.Cluster), strings.ToLower(id.Name)
		return id
	}
	digest := func(r request.Request) string {
		r.Target, r.Waves = fold(r.Target), slices.Clone(r.Waves)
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

// activate saves a rollout that has work to do, where the timer will find it.
func (e *Engine) activate(ctx context.Context, rec *row[record], secrets field.Secrets, event scheduler.Event) error {
	summary := &rec.value.Summary
	if summary.State == "" || summary.State.Ended() {
		summary.State, summary.Reason = scheduler.Queued, plan.Reason{Code: plan.Starting, Message: "about to start"}
		summary.Ended = never
	}
	rec.value.advance()
	writes := append(rec.value.copyTerms(), write(activeRow+summary.Name, summary.Name, store.Any))
	if len(secrets) > 0 {
		writes = append(writes, write(secretsRow+summary.Name, secrets, store.Any))
	}
	return e.saveRecord(ctx, rec, []scheduler.Event{event}, writes...)
}

// saveRecord commits a rollout with its line in the list, its new events and its notifications.
func (e *Engine) saveRecord(ctx context.Context, rec *row[record], events []scheduler.Event, writes ...store.Write) error {
	name := rec.value.Summary.Name
	if len(events) > 0 {
		for i := range events {
			events[i].Time = e.clock.Now()
		}
		rec.value.Logged++
		writes = append(writes, write(eventRow(name, resource.ID{}, rec.value.Logged), events, store.Absent))
	}
	news := rec.value.news(e.clock.Now())
	writes = append(writes, rec.put(), write(summaryRow+name, rec.value.Summary, store.Any))
	if err := e.commitAndTell(ctx, rollouts, news, writes...); err != nil {
		return err
	}
	logEvents(ctx, name, events)
	return nil
}
