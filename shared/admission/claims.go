package admission

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// mostClaims bounds a target's row. The oldest claims are dropped first.
const mostClaims = 100

// subjectsOf returns what a request's plan changes.
func subjectsOf(action request.Action, t *plan.Target, pins []plan.Pin) []string {
	if action.Lifecycle() && !t.Empty() {
		return []string{state.Everything}
	}
	var subjects []string
	for _, c := range t.Changes {
		subjects = append(subjects, field.Subject(c.Field))
	}
	if t.Rolled() >= field.Reimage {
		subjects = append(subjects, state.PinnedSubjects(pins)...)
	}
	return subjects
}

// undoneSubjects returns what a rollback changes.
func undoneSubjects(action request.Action, undo plan.Undo, pins []plan.Pin) []string {
	subjects := state.AskedSubjects(request.Request{Action: action}, pins)
	for _, c := range undo.Changes {
		subjects = append(subjects, field.Subject(c.Label()))
	}
	return subjects
}

// RecordClaim updates a target's claims with a run that has ended: it adds what the
// run changed, or drops the claim of one that was rolled back.
func RecordClaim(t *state.Target, r *state.Run, b waves.Brief) {
	if r.State != scheduler.RolledBack && (r.Writes == 0 || r.Plan == nil) {
		return
	}
	own := state.Claim{Rollout: r.Name}
	if at := slices.IndexFunc(t.Claims, func(c state.Claim) bool { return c.Rollout == r.Name }); at >= 0 {
		own = t.Claims[at]
		t.Claims = slices.Delete(t.Claims, at, at+1)
	}
	if r.State == scheduler.RolledBack {
		return
	}
	changed := *r.Plan
	if b.Origin == waves.Repaired {
		changed.Changes = nil // It only wrote again what another rollout claims.
	}
	own.Subjects = append(own.Subjects, subjectsOf(b.Request.Action, &changed, r.Pins)...)
	slices.Sort(own.Subjects)
	own.Subjects = slices.Compact(own.Subjects)
	if len(own.Subjects) > 0 {
		t.Claims = append(t.Claims[max(0, len(t.Claims)+1-mostClaims):], own)
	}
}

// sharedSubjects returns the subjects that a claim has in common with others.
func sharedSubjects(c state.Claim, subjects []string) []string {
	switch {
	case slices.Contains(c.Subjects, state.Everything):
		return subjects
	case slices.Contains(subjects, state.Everything):
		return c.Subjects
	}
	return slices.DeleteFunc(slices.Clone(c.Subjects), func(s string) bool { return !slices.Contains(subjects, s) })
}

// checkNewer refuses a plan that would overwrite what a newer rollout has changed.
func (a *Admitter) checkNewer(ctx context.Context, p proposal, t *plan.Target, subjects []string) error {
	if p.run == nil || t.Refusal != nil {
		return nil
	}
	var err error
	t.Refusal, err = a.superseded(ctx, p.run, p.target, subjects)
	return err
}

// superseded returns a refusal if a newer rollout was the last to change one of the subjects.
func (a *Admitter) superseded(ctx context.Context, r *state.Run, t *state.Target, subjects []string) (*plan.Reason, error) {
	for _, c := range slices.Backward(t.Claims) {
		shared := sharedSubjects(c, subjects)
		if len(shared) == 0 {
			continue
		}
		if newer, err := a.isNewer(ctx, c.Rollout, r.Name); err != nil {
			return nil, err
		} else if newer {
			did := "changed " + plan.List(shared) + " of"
			if slices.Contains(c.Subjects, state.Everything) {
				did = "created or deleted"
			}
			return plan.Because(plan.Superseded, "the newer rollout %s has %s %s since, and still stands; roll %[1]s back first, or apply a new request with the values that you want",
				c.Rollout, did, r.Target.Name), nil
		}
		subjects = slices.DeleteFunc(slices.Clone(subjects), func(s string) bool {
			return slices.Contains(c.Subjects, s) || slices.Contains(c.Subjects, state.Everything)
		})
	}
	return nil, nil
}

// isNewer reports whether a rollout was submitted after another. A pruned rollout
// counts as older.
func (a *Admitter) isNewer(ctx context.Context, name, than string) (bool, error) {
	if name == than {
		return false, nil
	}
	first, err := state.Load[service.Summary](ctx, a.db, state.RolloutsPartition, state.SummaryRow+name)
	if err != nil {
		return false, err
	}
	second, err := state.Load[service.Summary](ctx, a.db, state.RolloutsPartition, state.SummaryRow+than)
	return err == nil && first.Value.Submitted.After(second.Value.Submitted), err
}

// CheckRetry refuses a retry that asks again for what a newer rollout has changed.
func (a *Admitter) CheckRetry(ctx context.Context, rec *waves.Rollout) error {
	for _, entry := range rec.Entries {
		r, err := a.db.Run(ctx, rec.Summary.Name, entry.Target)
		if err != nil {
			return err
		}
		t, err := a.db.Target(ctx, entry.Target)
		if err != nil {
			return err
		}
		why, err := a.superseded(ctx, &r.Value, &t.Value, state.AskedSubjects(rec.RequestFor(entry.Target), r.Value.Pins))
		if err != nil {
			return err
		} else if why != nil {
			return rec.Cannot(scheduler.Retry, why)
		}
	}
	return nil
}
