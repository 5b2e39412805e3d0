package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
)

// Drift implements [service.Service].
func (e *Engine) Drift(ctx context.Context, requests []request.Request) ([]service.Drift, error) {
	report := []service.Drift{}
	var wanted []*request.Request
	for _, r := range requests {
		sealed, _, err := e.seal(ctx, r)
		if err != nil {
			return nil, err
		}
		slots, err := e.pick(ctx, sealed)
		if err != nil {
			return nil, err
		}
		for _, s := range slots {
			report, wanted = append(report, service.Drift{Target: s.Target}), append(wanted, new(sealed.For(s.Wave, s.Target)))
		}
	}
	if len(requests) == 0 {
		watches, err := e.watches(ctx)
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
		if e.deployed {
			return report, nil // Events and sweeps keep it current, and there may be thousands.
		}
	}
	group, ctx := errgroup.WithContext(azure.Sharing(ctx))
	group.SetLimit(azure.Parallel / 4)
	for n := range report {
		group.Go(func() error {
			t, err := e.loadTarget(ctx, report[n].Target)
			if err != nil {
				return err
			}
			seen := e.audit(ctx, report[n].Target, &t.value, wanted[n])
			if r := wanted[n]; r != nil && r.RenameTo != "" && seen.has(plan.TargetDeleted) {
				report[n].Target.Name = r.RenameTo // The rename has happened.
				seen = e.audit(ctx, report[n].Target, &target{}, r)
			}
			report[n].Findings, report[n].Checked = seen.findings, e.clock.Now()
			return ctx.Err()
		})
	}
	return report, group.Wait()
}

func (e *Engine) watches(ctx context.Context) ([]watch, error) {
	subscriptions, err := loadAll[string](ctx, e.store, enginePart, subscriptionRow)
	if err != nil {
		return nil, err
	}
	var all []watch
	for _, subscription := range subscriptions {
		rows, err := loadAll[watch](ctx, e.store, watchPart(subscription.value), watchRows)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			all = append(all, r.value)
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

func (s sighting) has(kind plan.Drift) bool { return hasFinding(s.findings, kind) }

func hasFinding(findings []plan.Finding, kind plan.Drift) bool {
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Kind == kind })
}

// audit asks the target's planner how it stands against a request, or else
// against the last applied one. There is no second diff.
func (e *Engine) audit(ctx context.Context, id resource.ID, t *target, wanted *request.Request) sighting {
	r, against := bareRequest(id), "the last applied request, "+t.Applied.Name
	if wanted != nil {
		r, against = e.standing(*wanted), "request "+wanted.Name
	} else if t.Applied.Name != "" {
		r = t.Applied
	}
	s := sighting{findings: []plan.Finding{}}
	found := func(kind plan.Drift, format string, args ...any) {
		s.findings = append(s.findings, plan.Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	kind, err := e.kind(id)
	if s.err = err; err == nil {
		s.Result, s.err = kind.Plan(ctx, plan.Input{Target: id, Request: r, Deployed: e.deployed, TargetStatus: t.Status, Audit: true})
	}
	var stray *plan.Finding
	if s.err == nil {
		stray, s.err = e.strayNote(ctx, id, s.Result)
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

// bareRequest brings a target's machines to its model, whatever that is.
func bareRequest(id resource.ID) request.Request {
	return request.Request{Target: id, Action: request.Update, Roll: true, Strategy: request.DefaultStrategy()}
}

// standing returns the part of a request that should go on being true.
func (e *Engine) standing(r request.Request) request.Request {
	if r.Action == request.Create {
		r.Set = slices.DeleteFunc(slices.Clone(r.Set), func(s field.Setting) bool {
			row := e.tables[r.Target.Type].Must(s.Field)
			return row.CreateOnly != "" && row.Child == ""
		})
	}
	if r.RenameTo != "" {
		r.Target.Name, r.RenameTo = r.RenameTo, ""
	}
	r.Action, r.Roll, r.RebalanceZones = request.Update, true, false
	return r
}
