package drift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
)

// Drift compares targets with the requests, or else with those last applied to them.
func (m *Monitor) Drift(ctx context.Context, requests []request.Request) ([]service.Drift, error) {
	report := []service.Drift{}
	var wanted []*request.Request
	for _, r := range requests {
		sealed, _, err := m.Admission.Seal(ctx, r)
		if err != nil {
			return nil, err
		}
		slots, err := m.Admission.Pick(ctx, sealed)
		if err != nil {
			return nil, err
		}
		for _, s := range slots {
			report, wanted = append(report, service.Drift{Target: s.Target}), append(wanted, new(sealed.For(s.Wave, s.Target)))
		}
	}
	if len(requests) == 0 {
		watches, err := m.watches(ctx)
		if err != nil {
			return nil, err
		}
		for _, w := range watches {
			if w.Applied || w.OptedIn {
				w.Drift.Findings = append([]plan.Finding{}, w.Drift.Findings...)
				if w.Drift.Checked.IsZero() {
					w.Drift.Findings = []plan.Finding{{Kind: plan.Unreadable, Message: "it has not been checked yet"}}
				}
				report, wanted = append(report, w.Drift), append(wanted, nil)
			}
		}
		slices.SortFunc(report, func(a, b service.Drift) int { return strings.Compare(a.Target.Key(), b.Target.Key()) })
		if m.Deployed {
			return report, nil // Events and sweeps keep it current, and there may be thousands.
		}
	}
	group, ctx := errgroup.WithContext(azure.Sharing(ctx))
	group.SetLimit(azure.Parallel / 4)
	for n := range report {
		group.Go(func() error {
			t, err := m.DB.Target(ctx, report[n].Target)
			if err != nil {
				return err
			}
			seen := m.audit(ctx, report[n].Target, &t.Value, wanted[n])
			if r := wanted[n]; r != nil && r.RenameTo != "" && seen.has(plan.TargetDeleted) {
				report[n].Target.Name = r.RenameTo // The rename has happened.
				seen = m.audit(ctx, report[n].Target, &state.Target{}, r)
			}
			report[n].Findings, report[n].Checked = seen.findings, m.Clock.Now()
			return ctx.Err()
		})
	}
	return report, group.Wait()
}

func (m *Monitor) watches(ctx context.Context) ([]watch, error) {
	subscriptions, err := state.LoadAll[string](ctx, m.DB, state.EnginePart, state.SubscriptionRow)
	if err != nil {
		return nil, err
	}
	var all []watch
	for _, subscription := range subscriptions {
		rows, err := state.LoadAll[watch](ctx, m.DB, state.WatchPart(subscription.Value), state.WatchRows)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			all = append(all, r.Value)
		}
	}
	return all, nil
}

// A sighting is the result of one audit.
type sighting struct {
	plan.Result
	findings []plan.Finding
	// err is why the target could not be read.
	err error
}

func (s sighting) has(kind plan.Drift) bool { return plan.HasFinding(s.findings, kind) }

// audit asks the target's planner how it stands against a request, or else
// against the last applied one. There is no second diff.
func (m *Monitor) audit(ctx context.Context, id resource.ID, t *state.Target, wanted *request.Request) sighting {
	r, against := admission.BareRequest(id), "the last applied request, "+t.Applied.Name
	if wanted != nil {
		r, against = m.Lasting(*wanted), "request "+wanted.Name
	} else if t.Applied.Name != "" {
		r = t.Applied
	}
	s := sighting{findings: []plan.Finding{}}
	found := func(kind plan.Drift, format string, args ...any) {
		s.findings = append(s.findings, plan.Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	kind, err := m.Kinds.Of(id)
	if s.err = err; err == nil {
		s.Result, s.err = kind.Plan(ctx, plan.Input{Target: id, Request: r, Deployed: m.Deployed, TargetStatus: t.Status, Audit: true})
	}
	var stray *plan.Finding
	if s.err == nil {
		stray, s.err = m.Admission.StrayNote(ctx, id, s.Result)
	}
	switch refusal, deletes := s.Target.Refusal, wanted != nil && wanted.Action == request.Delete; {
	case s.err != nil:
		found(plan.Unreadable, "%v", s.err)
	case refusal != nil && refusal.Code == plan.TargetNotFound:
		if !deletes {
			found(plan.TargetDeleted, "%s no longer exists", id.Short())
		}
	case refusal != nil:
		found(plan.Unreadable, "%s", refusal.Message)
	case deletes:
		found(plan.ModelDiffers, "%s still exists, and %s deletes it", id.Short(), against)
	default:
		// What azroll applied says nothing once another tool owns the model.
		if changes := s.Target.Changes; len(changes) > 0 && (wanted != nil || !s.Target.Owner.KeepsModel) {
			found(plan.ModelDiffers, "%s differ from %s", plan.Count(len(changes), "field"), against)
			if s.findings[0].Changes = changes; len(changes) == 1 {
				s.findings[0].Message = fmt.Sprintf("%s differs from %s", changes[0].Field, against)
			}
		}
		s.findings = append(s.findings, s.Target.Audit.Findings...)
		if stray != nil {
			s.findings = append(s.findings, *stray)
		}
	}
	return s
}
