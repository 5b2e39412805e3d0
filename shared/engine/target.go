package engine

import (
	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// remember takes in a run that has ended.
func (e *Engine) remember(t *state.Target, r *state.Run, b waves.Brief) {
	t.ID, t.Ended = r.Target, t.Ended+1
	if r.Writes > 0 || r.TargetStatus.Identity != "" {
		t.Status = r.TargetStatus
	}
	asked := b.Request.For(b.Entry.Wave, r.Target)
	if asked.Action == request.Restore {
		return // It says nothing of any release.
	}
	t.Last, t.Outcome = r.Name, r.State
	t.Release, t.HashVersion = r.Model, plan.HashVersion
	admission.RecordClaim(t, r, b)
	switch r.State {
	case scheduler.Succeeded, scheduler.Partial:
		if t.Stuck = ""; b.Origin == "" {
			t.Failed = nil
		}
		switch {
		case asked.Action == request.Delete || asked.RenameTo != "":
			t.Applied, t.Previous = request.Request{}, t.Applied
		case len(asked.Set) > 0 && b.Origin == "" && t.Applied.Name != r.Name:
			t.Applied, t.Previous = e.drift.Lasting(asked), t.Applied
		}
	case scheduler.RolledBack:
		if t.Applied.Name == r.Name {
			t.Applied, t.Previous = t.Previous, request.Request{}
		}
		if t.Failed, t.Stuck = append(t.Failed, r.Pins...), ""; b.Origin == waves.Repaired && len(r.Pins) == 0 {
			t.Stuck = r.Name
		}
	case scheduler.Failed, scheduler.Cancelled:
		if r.Writes > 0 || b.Origin != "" {
			t.Stuck = r.Name
		}
	}
}
