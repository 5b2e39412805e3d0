package engine

import (
	"context"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A target is what azroll remembers of one between rollouts.
type target struct {
	ID     resource.ID       `json:"id"`
	Status plan.TargetStatus `json:"ledger,omitzero"`
	// Applied is the last request that set fields and succeeded, as it should go
	// on being true. Previous takes its place if it is rolled back.
	Applied  request.Request `json:"applied,omitzero"`
	Previous request.Request `json:"previous,omitzero"`
	// Claims are in the order in which their rollouts last wrote.
	Claims []claim `json:"claims,omitempty"`

	// Ended counts the runs that have ended here. The last of them was Last,
	// which rolled Release and ended as Outcome.
	Ended   int             `json:"ended,omitempty"`
	Last    string          `json:"last,omitempty"`
	Release string          `json:"release,omitempty"`
	Outcome scheduler.State `json:"outcome,omitempty"`
	// HashVersion is that of Release.
	HashVersion int `json:"hash_version,omitempty"`
	// Failed holds the versions that were rolled back, and Stuck the rollout that
	// left the target for a person to decide on. No repair goes past either.
	Failed []plan.Pin `json:"failed,omitempty"`
	Stuck  string     `json:"stuck,omitempty"`
}

func (e *Engine) loadTarget(ctx context.Context, id resource.ID) (*row[target], error) {
	return load[target](ctx, e.store, targetPart(id), targetRow(id))
}

// remember takes in a run that has ended.
func (e *Engine) remember(t *target, r *run, b brief) {
	t.ID, t.Ended = r.Target, t.Ended+1
	if r.Writes > 0 || r.TargetStatus.Identity != "" {
		t.Status = r.TargetStatus
	}
	asked := b.Request.For(b.slot.Wave, r.Target)
	if asked.Action == request.Restore {
		return // It says nothing of any release.
	}
	t.Last, t.Outcome = r.Name, r.State
	t.Release, t.HashVersion = r.Model, plan.HashVersion
	t.claim(r, b)
	switch r.State {
	case scheduler.Succeeded, scheduler.Partial:
		if t.Stuck = ""; b.Origin == "" {
			t.Failed = nil
		}
		switch {
		case asked.Action == request.Delete || asked.RenameTo != "":
			t.Applied, t.Previous = request.Request{}, t.Applied
		case len(asked.Set) > 0 && b.Origin == "" && t.Applied.Name != r.Name:
			t.Applied, t.Previous = e.standing(asked), t.Applied
		}
	case scheduler.RolledBack:
		if t.Applied.Name == r.Name {
			t.Applied, t.Previous = t.Previous, request.Request{}
		}
		if t.Failed, t.Stuck = append(t.Failed, r.Pins...), ""; b.Origin == repaired && len(r.Pins) == 0 {
			t.Stuck = r.Name
		}
	case scheduler.Failed, scheduler.Cancelled:
		if r.Writes > 0 || b.Origin != "" {
			t.Stuck = r.Name
		}
	}
}

// inherit makes a request the last applied one of the pool that a rename built.
func (e *Engine) inherit(ctx context.Context, applied request.Request) error {
	id := applied.Target
	err := untilSaved(func() error {
		t, err := e.loadTarget(ctx, id)
		if err != nil {
			return err
		}
		t.value.ID, t.value.Applied = id, applied
		return e.commit(ctx, targetPart(id), t.put())
	})
	if err != nil {
		return err
	}
	return e.changeWatch(ctx, id, func(w *watch) bool {
		w.Applied, w.Again = true, true
		return true
	})
}

// rewatch brings a target's watch up to date with a run that has ended on it.
func (e *Engine) rewatch(ctx context.Context, s slot, rec *record) error {
	state := s.Report.State
	if state == scheduler.Refused || !s.Report.Released {
		return nil
	}
	asked, done := rec.Request.For(s.Wave, s.Target), state == scheduler.Succeeded || state == scheduler.Partial
	if done && asked.RenameTo != "" {
		if err := e.inherit(ctx, e.standing(asked)); err != nil {
			return err
		}
	}
	if done && (asked.Action == request.Delete || asked.RenameTo != "") || state == scheduler.RolledBack && asked.Action == request.Create {
		return e.forget(ctx, s.Target)
	}
	return e.changeWatch(ctx, s.Target, func(w *watch) bool {
		w.Applied, w.Again = true, true
		if done && rec.Origin == "" {
			w.Repairs = nil // A person has settled the dispute with the other writer.
		}
		if state == scheduler.Succeeded && asked.Action != request.Restore {
			w.Drift.Findings, w.Drift.Checked, w.Drift.ChangedBy, w.Drift.Repair = nil, e.clock.Now(), "", ""
		}
		return true
	})
}
