package engine

import (
	"context"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/waves"
)

// outcomeWrite returns the write that records, in its target's row, a run that has ended.
func (e *Engine) outcomeWrite(ctx context.Context, r *state.Run) (store.Write, error) {
	t, err := e.db.Target(ctx, r.Target)
	if err != nil {
		return store.Write{}, err
	}
	b, err := e.db.Brief(ctx, r)
	if err != nil {
		return store.Write{}, err
	}
	e.recordOutcome(&t.Value, r, b)
	return t.Put(), nil
}

// recordOutcome keeps what later rollouts and drift checks need to know of an ended run.
func (e *Engine) recordOutcome(t *state.Target, r *state.Run, b waves.Brief) {
	t.ID = r.Target
	t.Ended++
	if r.Writes > 0 || r.TargetStatus.Identity != "" {
		t.Status = r.TargetStatus
	}
	asked := b.Request.For(b.Entry.Wave, r.Target)
	if asked.Action == request.Restore {
		return // A restore rolls no release, so the last one stands.
	}
	t.Last = r.Name
	t.Outcome = r.State
	t.Release = r.Model
	t.HashVersion = plan.HashVersion
	admission.RecordClaim(t, r, b)
	byPerson := b.Origin == ""
	switch r.State {
	case scheduler.Succeeded, scheduler.Partial:
		t.Stuck = ""
		if byPerson {
			t.Failed = nil
		}
		switch {
		case asked.Action == request.Delete || asked.RenameTo != "":
			t.Previous = t.Applied
			t.Applied = request.Request{}
		case len(asked.Set) > 0 && byPerson && t.Applied.Name != r.Name:
			t.Previous = t.Applied
			t.Applied = e.drift.DesiredState(asked)
		}
	case scheduler.RolledBack:
		if t.Applied.Name == r.Name {
			t.Applied = t.Previous
			t.Previous = request.Request{}
		}
		t.Failed = append(t.Failed, r.Pins...)
		t.Stuck = ""
		if b.Origin == waves.Repaired && len(r.Pins) == 0 {
			t.Stuck = r.Name
		}
	case scheduler.Failed, scheduler.Cancelled:
		if r.Writes > 0 || !byPerson {
			t.Stuck = r.Name
		}
	}
}
