package drift

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// inherit makes a request the last applied one of the pool that a rename built.
func (m *Monitor) inherit(ctx context.Context, applied request.Request) error {
	id := applied.Target
	err := state.Update(ctx, m.DB.TargetRef(id), func(t *state.Row[state.Target]) (*state.Change, error) {
		t.Value.ID, t.Value.Applied = id, applied
		return t.Save(), nil
	})
	if err != nil {
		return err
	}
	return m.changeWatch(ctx, id, func(w *watch) bool {
		w.Applied, w.Again = true, true
		return true
	})
}

// RunEnded brings a target's watch up to date with a run that has ended on it.
func (m *Monitor) RunEnded(ctx context.Context, s waves.Entry, rec *waves.Rollout) error {
	state := s.Status.State
	if state == scheduler.Refused || !s.Status.Released {
		return nil
	}
	asked, done := rec.Request.For(s.Wave, s.Target), state == scheduler.Succeeded || state == scheduler.Partial
	if done && asked.RenameTo != "" {
		if err := m.inherit(ctx, m.Lasting(asked)); err != nil {
			return err
		}
	}
	if done && (asked.Action == request.Delete || asked.RenameTo != "") || state == scheduler.RolledBack && asked.Action == request.Create {
		return m.forget(ctx, s.Target)
	}
	return m.changeWatch(ctx, s.Target, func(w *watch) bool {
		w.Applied, w.Again = true, true
		if done && rec.Origin == "" {
			w.Repairs = nil // A person has settled the dispute with the other writer.
		}
		if state == scheduler.Succeeded && asked.Action != request.Restore {
			w.Drift.Findings, w.Drift.Checked, w.Drift.ChangedBy, w.Drift.Repair = nil, m.Clock.Now(), "", ""
		}
		return true
	})
}

// Lasting returns the part of a request that should go on being true.
func (m *Monitor) Lasting(r request.Request) request.Request {
	if r.Action == request.Create {
		r.Set = slices.DeleteFunc(slices.Clone(r.Set), func(s field.Setting) bool {
			row := m.Kinds.Tables[r.Target.Type].Must(s.Field)
			return row.CreateOnly != "" && row.Child == ""
		})
	}
	if r.RenameTo != "" {
		r.Target.Name, r.RenameTo = r.RenameTo, ""
	}
	r.Action, r.Roll, r.RebalanceZones = request.Update, true, false
	return r
}
