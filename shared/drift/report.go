package drift

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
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
		entries, err := m.Admission.Pick(ctx, sealed)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			report = append(report, service.Drift{Target: entry.Target})
			wanted = append(wanted, new(sealed.For(entry.Wave, entry.Target)))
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
				report = append(report, w.Drift)
				wanted = append(wanted, nil)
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
			report[n].Findings = seen.findings
			report[n].Checked = m.Clock.Now()
			return ctx.Err()
		})
	}
	return report, group.Wait()
}

func (m *Monitor) watches(ctx context.Context) ([]watch, error) {
	subscriptions, err := state.LoadAll[string](ctx, m.DB, state.EnginePartition, state.SubscriptionRow)
	if err != nil {
		return nil, err
	}
	var all []watch
	for _, subscription := range subscriptions {
		rows, err := state.LoadAll[watch](ctx, m.DB, state.WatchPartition(subscription.Value), state.WatchRows)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			all = append(all, r.Value)
		}
	}
	return all, nil
}
