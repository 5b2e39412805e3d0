package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
)

// fixedKeys are the keys of a strategy that cannot change once a run has begun.
var fixedKeys = []string{"max_surge", "max_disruption", "drain"}

// tooLate reports whether an amendment, written KEY=VALUE, can no longer change the run.
func tooLate(r *state.Run, change string) bool {
	key, _, _ := strings.Cut(change, "=")
	return r.Begun() && slices.Contains(slices.Concat(fixedKeys, r.Fixed), strings.TrimSpace(key))
}

// amend puts changes into the strategy of a plan that was admitted before.
func amend(r *state.Run, t *plan.Target, changes []string) {
	before := t.Strategy
	strategy, err := before.With(slices.DeleteFunc(slices.Clone(changes), func(change string) bool { return tooLate(r, change) }))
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
func (a *Admitter) draftAmendment(ctx context.Context, k kind.Kind, p proposal) (draft, error) {
	result, err := a.reread(ctx, k, p)
	t := result.Target
	amend(p.run, &t, p.run.Amended)
	if p.run.Direction != scheduler.Forward {
		t.OwnerWindow = nil // A rollback waits for no window.
	}
	// An amendment that changes nothing leaves the approval as it is.
	return draft{Result: plan.Result{Target: t}, approval: p.needsApproval(), ungated: t.Digest == p.run.Plan.Digest}, err
}

// CheckAmendment refuses at once what the runs would refuse at their next step,
// as far as their plans can tell.
func (a *Admitter) CheckAmendment(runs []*state.Run, changes []string) *plan.Reason {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *state.Run) bool { return r.State.Ended() })
	for _, change := range changes {
		if len(runs) > 0 && !slices.ContainsFunc(runs, func(r *state.Run) bool { return !tooLate(r, change) }) {
			return plan.Because(plan.InvalidRequest, "%s comes too late, since the plan that has begun settles that key; cancel, and apply a new request", change)
		}
	}
	for _, r := range runs {
		t := plan.Target{ID: r.Target, Strategy: r.Strategy}
		if known := cmp.Or(r.Plan, r.Preview); known != nil {
			t = copyPlan(known, plan.Owner{MaxUnavailable: known.Ceiling, Window: known.OwnerWindow})
		}
		amend(r, &t, slices.Concat(r.Amended, changes))
		t.CheckConsent()
		if t.Refusal == nil && r.Direction == scheduler.Forward {
			t.CheckWindows(a.clock.Now())
		}
		if t.Refusal != nil {
			return t.Refusal
		}
	}
	return nil
}
