package engine

import (
	"context"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// Steer implements [service.Service]. The order is saved with the rollout
// first, so that it reaches every run even after a crash.
func (e *Engine) Steer(ctx context.Context, name string, s service.Steering) (service.Rollout, error) {
	if _, err := e.db.Rollout(ctx, name); err != nil {
		return service.Rollout{}, err
	}
	// An order is checked against a record that has caught up with its runs.
	reconciled := func(ctx context.Context) (*state.Row[waves.Rollout], error) {
		if err := e.reconcile(ctx, name, wakeOverdue); err != nil {
			return nil, err
		}
		return e.db.Rollout(ctx, name)
	}
	order := scheduler.Order{Verb: s.Verb, By: s.By, Skip: s.Skip, Strategy: s.Strategy}
	event := scheduler.Event{Kind: scheduler.EventOrder, Message: strings.TrimSpace(describe(order) + " " + s.Digest), By: s.By}
	err := state.Update(ctx, reconciled, func(rec *state.Row[waves.Rollout]) (_ *state.Change, err error) {
		var secrets field.Secrets
		switch r := &rec.Value; s.Verb {
		case scheduler.Approve:
			why := r.Approve(s, e.deployed, e.clock.Now())
			if why != nil {
				err = r.Cannot(s.Verb, why)
			}
		case scheduler.Retry:
			secrets, err = e.beginRetry(ctx, r, s)
		default:
			err = e.addOrder(ctx, r, order)
		}
		if err != nil {
			return nil, err
		}
		return e.activate(ctx, rec, secrets, event), nil
	})
	if err == nil {
		err = e.reconcile(ctx, name, wakeAll)
	}
	if err != nil {
		return service.Rollout{}, err
	}
	return e.Status(ctx, name)
}

// beginRetry starts the next attempt of an ended rollout, and returns its inline secrets.
func (e *Engine) beginRetry(ctx context.Context, rec *waves.Rollout, s service.Steering) (field.Secrets, error) {
	if !rec.Summary.State.Ended() || len(rec.Entries) == 0 {
		return nil, rec.Cannot(s.Verb, plan.Because(plan.WrongState, "it is %s; only an ended rollout of a valid request can be retried", rec.Summary.State))
	}
	if err := e.admission.CheckRetry(ctx, rec); err != nil {
		return nil, err
	}
	secrets, err := e.secretsAgain(ctx, rec, s)
	if err != nil {
		return nil, err
	}
	rec.Attempt++
	rec.Expect = ""
	rec.RetriedBy = s.By
	rec.Begin(rec.Entries)
	return secrets, nil
}

// addOrder checks an order that the runs are to obey, and adds it to the record.
func (e *Engine) addOrder(ctx context.Context, rec *waves.Rollout, order scheduler.Order) error {
	if err := e.checkOrder(ctx, rec, order); err != nil {
		return err
	}
	targets, err := e.skipOn(ctx, rec, order)
	if err != nil {
		return err
	}
	order.SkipOn = targets
	rec.Orders = append(rec.Orders, order)
	return nil
}

// checkOrder refuses an order that no run can obey, and a rollback that could
// undo only a part of the rollout.
func (e *Engine) checkOrder(ctx context.Context, rec *waves.Rollout, order scheduler.Order) error {
	refusal := plan.Because(plan.WrongState, "its message was not a valid request")
	var runs []*state.Run
	for n, entry := range rec.Entries {
		stored, err := e.db.Run(ctx, rec.Summary.Name, entry.Target)
		if err != nil {
			return err
		}
		r := &stored.Value
		runs = append(runs, r)
		if order.Verb == scheduler.Rollback {
			r.Reinstate()
		}
		why := r.Check(order)
		if why == nil && order.Verb == scheduler.Rollback {
			why, err = e.admission.CheckRollback(ctx, rec, r)
			if err != nil {
				return err
			}
		}
		switch {
		case why == nil:
			refusal = nil
		case order.Verb == scheduler.Rollback && why.Code != plan.WrongState:
			entry.Status.Reason = *why
			placed := rec.ReasonOf(entry)
			return rec.Cannot(order.Verb, &placed)
		case n == 0 || refusal != nil && why.Code != plan.WrongState:
			refusal = why
		}
	}
	if len(order.Strategy) > 0 {
		if why := e.admission.CheckAmendment(runs, order.Strategy); why != nil {
			return rec.Cannot(order.Verb, why)
		}
	}
	// Between two targets of a rollback no run is unfinished, but the rollout is.
	rolloutCanObey := order.Verb != scheduler.Rollback && !rec.Summary.State.Ended()
	if refusal == nil || refusal.Code == plan.WrongState && rolloutCanObey {
		return nil
	}
	return rec.Cannot(order.Verb, refusal)
}

// skipOn picks the targets to which --skip applies, since machine IDs repeat across
// targets. It prefers those where a named machine has failed, then those that are
// rolling, then those that are baking.
func (e *Engine) skipOn(ctx context.Context, rec *waves.Rollout, order scheduler.Order) ([]resource.ID, error) {
	var failed, rolling, baking []resource.ID
	for _, entry := range rec.Entries {
		if len(order.Skip) == 0 || entry.Over() || entry.Waiting() {
			continue
		}
		stored, err := e.db.Run(ctx, rec.Summary.Name, entry.Target)
		if err != nil {
			return nil, err
		}
		switch r := &stored.Value; {
		case r.Check(order) != nil:
		case r.FailedOn(order.Skip):
			failed = append(failed, entry.Target)
		case r.Baking():
			baking = append(baking, entry.Target)
		default:
			rolling = append(rolling, entry.Target)
		}
	}
	for _, ids := range [][]resource.ID{failed, rolling} {
		if ids != nil {
			return ids, nil
		}
	}
	return baking, nil
}

// secretsAgain returns the inline secrets for a retry. They were forgotten when
// the rollout ended, so they must come with the request again.
func (e *Engine) secretsAgain(ctx context.Context, rec *waves.Rollout, s service.Steering) (field.Secrets, error) {
	name := rec.Summary.Name
	if s.Request == nil {
		if inline := rec.Request.InlineSecrets(e.kinds.Tables); len(inline) > 0 {
			return nil, plan.Because(plan.InvalidRequest, "%s was forgotten when %s ended; run `azroll retry %s FILE`", strings.Join(inline, ", "), name, name)
		}
		return field.Secrets{}, nil
	}
	again, secrets, err := e.admission.Seal(ctx, *s.Request)
	if err == nil && !sameContent(rec.Request, again) {
		err = plan.Because(plan.NameTaken, "the file is not the request that %s ran; apply it under a new name", name)
	}
	return secrets, err
}

// describe writes an order as it would be typed, for the history.
func describe(o scheduler.Order) string {
	words := []string{string(o.Verb)}
	for _, id := range o.Skip {
		words = append(words, "--skip", id)
	}
	for _, change := range o.Strategy {
		words = append(words, "--strategy", change)
	}
	return strings.Join(words, " ")
}
