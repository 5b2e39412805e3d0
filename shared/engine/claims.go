package engine

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A claim is what a rollout has changed on a target, and has not rolled back.
// No older rollout may overwrite it.
type claim struct {
	Rollout  string   `json:"rollout"`
	Subjects []string `json:"subjects"`
}

// everything is the subject of a create and of a delete.
const everything = "the whole target"

// mostClaims bounds a target's row. The oldest claim protects the least.
const mostClaims = 100

// subjectsOf returns what a request's plan changes.
func subjectsOf(action request.Action, t *plan.Target, pins []plan.Pin) []string {
	if action.Lifecycle() && !t.Empty() {
		return []string{everything}
	}
	var subjects []string
	for _, c := range t.Changes {
		subjects = append(subjects, field.Subject(c.Field))
	}
	if t.Rolled() >= field.Reimage {
		subjects = append(subjects, pinnedSubjects(pins)...)
	}
	return subjects
}

// askedSubjects returns what a request would set, whatever the target has now.
func askedSubjects(asked request.Request, pins []plan.Pin) []string {
	if asked.Action.Lifecycle() {
		return []string{everything}
	}
	subjects := pinnedSubjects(pins)
	for _, s := range asked.Set {
		subjects = append(subjects, field.Subject(s.Label()))
	}
	return subjects
}

// undoneSubjects returns what a rollback changes.
func undoneSubjects(action request.Action, undo plan.Undo, pins []plan.Pin) []string {
	subjects := askedSubjects(request.Request{Action: action}, pins)
	for _, c := range undo.Changes {
		subjects = append(subjects, field.Subject(c.Label()))
	}
	return subjects
}

// pinnedSubjects has the image if machines are brought to a version that no field names.
func pinnedSubjects(pins []plan.Pin) []string {
	if slices.ContainsFunc(pins, func(p plan.Pin) bool { return p.Image != "" }) {
		return []string{field.ImageSubject}
	}
	return nil
}

// claim takes in a run that has ended.
func (t *target) claim(r *run, b brief) {
	if r.State != scheduler.RolledBack && (r.Writes == 0 || r.Plan == nil) {
		return
	}
	own := claim{Rollout: r.Name}
	if at := slices.IndexFunc(t.Claims, func(c claim) bool { return c.Rollout == r.Name }); at >= 0 {
		own = t.Claims[at]
		t.Claims = slices.Delete(t.Claims, at, at+1)
	}
	if r.State == scheduler.RolledBack {
		return
	}
	changed := *r.Plan
	if b.Origin == repaired {
		changed.Changes = nil // It only wrote again what another rollout claims.
	}
	own.Subjects = append(own.Subjects, subjectsOf(b.Request.Action, &changed, r.Pins)...)
	slices.Sort(own.Subjects)
	if own.Subjects = slices.Compact(own.Subjects); len(own.Subjects) > 0 {
		t.Claims = append(t.Claims[max(0, len(t.Claims)+1-mostClaims):], own)
	}
}

// shared returns the subjects that the claim has in common with others.
func (c claim) shared(subjects []string) []string {
	switch {
	case slices.Contains(c.Subjects, everything):
		return subjects
	case slices.Contains(subjects, everything):
		return c.Subjects
	}
	return slices.DeleteFunc(slices.Clone(c.Subjects), func(s string) bool { return !slices.Contains(subjects, s) })
}

// checkNewer refuses a plan that would overwrite what a newer rollout has changed.
func (e *Engine) checkNewer(ctx context.Context, p proposal, t *plan.Target, subjects []string) error {
	if p.run == nil || t.Refusal != nil {
		return nil
	}
	var err error
	t.Refusal, err = e.superseded(ctx, p.run, p.target, subjects)
	return err
}

// superseded names the newer rollout that has the last word on one of the subjects.
func (e *Engine) superseded(ctx context.Context, r *run, t *target, subjects []string) (*plan.Reason, error) {
	for _, c := range slices.Backward(t.Claims) {
		shared := c.shared(subjects)
		if len(shared) == 0 {
			continue
		}
		if newer, err := e.isNewer(ctx, c.Rollout, r.Name); err != nil {
			return nil, err
		} else if newer {
			did := "changed " + plan.List(shared) + " of"
			if slices.Contains(c.Subjects, everything) {
				did = "created or deleted"
			}
			return plan.Because(plan.Superseded, "the newer rollout %s has %s %s since, and still stands; roll %[1]s back first, or apply a new request with the values that you want",
				c.Rollout, did, r.Target.Name), nil
		}
		subjects = slices.DeleteFunc(slices.Clone(subjects), func(s string) bool {
			return slices.Contains(c.Subjects, s) || slices.Contains(c.Subjects, everything)
		})
	}
	return nil, nil
}

// isNewer reports whether a rollout was submitted after another. One that has been
// pruned was not.
func (e *Engine) isNewer(ctx context.Context, name, than string) (bool, error) {
	if name == than {
		return false, nil
	}
	first, err := load[service.Summary](ctx, e.store, rollouts, summaryRow+name)
	if err != nil {
		return false, err
	}
	second, err := load[service.Summary](ctx, e.store, rollouts, summaryRow+than)
	return err == nil && first.value.Submitted.After(second.value.Submitted), err
}

// checkRetry refuses a retry that asks again for what a newer rollout has changed.
func (e *Engine) checkRetry(ctx context.Context, rec *record) error {
	for _, s := range rec.Slots {
		r, err := e.loadRun(ctx, rec.Summary.Name, s.Target)
		if err != nil {
			return err
		}
		t, err := e.loadTarget(ctx, s.Target)
		if err != nil {
			return err
		}
		why, err := e.superseded(ctx, &r.value, &t.value, askedSubjects(rec.requestFor(s.Target), r.value.Pins))
		if err != nil {
			return err
		} else if why != nil {
			return rec.cannot(scheduler.Retry, why)
		}
	}
	return nil
}
