package drift

import (
	"context"
	"fmt"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
)

// An auditResult is what one direct read of a target has found.
type auditResult struct {
	plan.Result
	findings []plan.Finding
	// err is why the target could not be read.
	err error
}

func (s auditResult) has(kind plan.Drift) bool { return plan.HasFinding(s.findings, kind) }

// audit asks the target's planner how it stands against a request, or else
// against the last applied one. Drift thus means exactly what a plan would change.
func (m *Monitor) audit(ctx context.Context, id resource.ID, t *state.Target, wanted *request.Request) auditResult {
	r := admission.BareRequest(id)
	against := "the last applied request, " + t.Applied.Name
	if wanted != nil {
		r = m.DesiredState(*wanted)
		against = "request " + wanted.Name
	} else if t.Applied.Name != "" {
		r = t.Applied
	}
	s := auditResult{findings: []plan.Finding{}}
	found := func(kind plan.Drift, format string, args ...any) {
		s.findings = append(s.findings, plan.Finding{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	kind, err := m.Kinds.Of(id)
	s.err = err
	if err == nil {
		s.Result, s.err = kind.Plan(ctx, plan.Input{Target: id, Request: r, Deployed: m.Deployed, TargetStatus: t.Status, Audit: true})
	}
	var stray *plan.Finding
	if s.err == nil {
		stray, s.err = m.Admission.StrayNote(ctx, id, s.Result)
	}
	refusal := s.Target.Refusal
	deletes := wanted != nil && wanted.Action == request.Delete
	switch {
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
		// The last applied request no longer counts once another tool owns the model.
		if changes := s.Target.Changes; len(changes) > 0 && (wanted != nil || !s.Target.Owner.KeepsModel) {
			found(plan.ModelDiffers, "%s differ from %s", plan.Count(len(changes), "field"), against)
			s.findings[0].Changes = changes
			if len(changes) == 1 {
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
