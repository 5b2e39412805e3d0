package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// fixedKeys are the keys of a strategy that every plan settles for good.
var fixedKeys = []string{"max_surge", "max_disruption", "drain"}

// begun reports whether an amendment comes too late for a new plan.
func (r *run) begun() bool {
	return r.Plan != nil && (r.Writes > 0 || r.Direction != scheduler.Forward || r.Baking())
}

// fixes reports whether an amendment, written KEY=VALUE, can no longer change the run.
func (r *run) fixes(change string) bool {
	key, _, _ := strings.Cut(change, "=")
	return r.begun() && slices.Contains(slices.Concat(fixedKeys, r.Fixed), strings.TrimSpace(key))
}

// amend puts changes into the strategy of a plan that was admitted before.
func (r *run) amend(t *plan.Target, changes []string) {
	before := t.Strategy
	strategy, err := before.With(slices.DeleteFunc(slices.Clone(changes), r.fixes))
	if err != nil {
		t.Refuse(plan.InvalidRequest, "%v", err)
		return
	}
	spares := t.MaxUnavailable - plan.MaxUnavailable(before, t.Ceiling, t.Running)
	t.Strategy = strategy
	t.Budget(t.Running)
	t.MaxUnavailable += spares
	if after := plan.Digest(t.Strategy); after != plan.Digest(before) {
		t.Digest = plan.Combine([]string{t.Digest, after})
	}
}

// draftAmendment drafts the rest of a run that has begun, under its amended strategy.
func (e *Engine) draftAmendment(ctx context.Context, kind Kind, p proposal) (draft, error) {
	result, err := e.reread(ctx, kind, p)
	t := result.Target
	p.run.amend(&t, p.run.Amended)
	if p.run.Direction != scheduler.Forward {
		t.OwnerWindow = nil // A rollback waits for none.
	}
	// An amendment that changes nothing leaves the approval as it is.
	return draft{Result: plan.Result{Target: t}, approval: p.needsApproval(), ungated: t.Digest == p.run.Plan.Digest}, err
}

// reviewAmendment gives a run that has begun its amended strategy, or proposes
// that for an approval.
func (e *Engine) reviewAmendment(ctx context.Context, r *run) (bool, error) {
	result, ok, err := e.propose(ctx, r, e.draftAmendment)
	if !ok {
		return false, err
	}
	t, now := &result.Target, e.clock.Now()
	r.Amending = false
	switch {
	case t.Refusal != nil:
		r.Amended = nil // The plan holds those that were admitted.
		dropped := plan.Because(t.Refusal.Code, "the amendment was dropped, since %s", t.Refusal.Message)
		r.Note(now, "%s", dropped.Message)
		if r.Direction == scheduler.Forward {
			r.Hold = cmp.Or(r.Hold, dropped)
		}
	case t.Approval:
		r.Note(now, "the amended plan is %s, which needs an approval of its own", t.Digest)
		r.Proposed = t
	default:
		t.Approval = r.Plan.Approval && t.Digest == r.Plan.Digest
		r.Amend(t, now)
	}
	return true, nil
}

// checkAmendment refuses at once what the runs would refuse at their next step,
// as far as their plans can tell.
func (e *Engine) checkAmendment(runs []*run, changes []string) *plan.Reason {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return r.State.Ended() })
	for _, change := range changes {
		if len(runs) > 0 && !slices.ContainsFunc(runs, func(r *run) bool { return !r.fixes(change) }) {
			return plan.Because(plan.InvalidRequest, "%s comes too late, since the plan that has begun settles that key; cancel, and apply a new request", change)
		}
	}
	for _, r := range runs {
		t := plan.Target{ID: r.Target, Strategy: r.Strategy}
		if known := cmp.Or(r.Plan, r.Preview); known != nil {
			t = copyPlan(known, plan.Owner{MaxUnavailable: known.Ceiling, Window: known.OwnerWindow})
		}
		r.amend(&t, slices.Concat(r.Amended, changes))
		t.CheckConsent()
		if t.Refusal == nil && r.Direction == scheduler.Forward {
			t.CheckWindows(e.clock.Now())
		}
		if t.Refusal != nil {
			return t.Refusal
		}
	}
	return nil
}
