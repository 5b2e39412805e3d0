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
		t.Value.ID = id
		t.Value.Applied = applied
		return t.Save(), nil
	})
	if err != nil {
		return err
	}
	return m.changeWatch(ctx, id, func(w *watch) bool {
		w.Applied = true
		w.Again = true
		return true
	})
}

// RunEnded brings a target's watch up to date with a run that has ended on it.
func (m *Monitor) RunEnded(ctx context.Context, entry waves.Entry, rec *waves.Rollout) error {
	state := entry.Status.State
	if state == scheduler.Refused || !entry.Status.Released {
		return nil
	}
	asked := rec.Request.For(entry.Wave, entry.Target)
	done := state == scheduler.Succeeded || state == scheduler.Partial
	if done && asked.RenameTo != "" {
		if err := m.inherit(ctx, m.DesiredState(asked)); err != nil {
			return err
		}
	}
	removed := done && (asked.Action == request.Delete || asked.RenameTo != "")
	createUndone := state == scheduler.RolledBack && asked.Action == request.Create
	if removed || createUndone {
		return m.forget(ctx, entry.Target)
	}
	return m.changeWatch(ctx, entry.Target, func(w *watch) bool {
		w.Applied = true
		w.Again = true
		if done && rec.Origin == "" {
			w.Repairs = nil // A person's rollout resets the limit on repairs.
		}
		if state == scheduler.Succeeded && asked.Action != request.Restore {
			w.Drift.Findings = nil
			w.Drift.Checked = m.Clock.Now()
			w.Drift.ChangedBy = ""
			w.Drift.Repair = ""
		}
		return true
	})
}

// DesiredState returns the part of a request that should go on being true.
func (m *Monitor) DesiredState(r request.Request) request.Request {
	if r.Action == request.Create {
		r.Set = slices.DeleteFunc(slices.Clone(r.Set), func(s field.Setting) bool {
			row := m.Kinds.Tables[r.Target.Type].Must(s.Field)
			return row.CreateOnly != "" && row.Child == ""
		})
	}
	if r.RenameTo != "" {
		r.Target.Name = r.RenameTo
		r.RenameTo = ""
	}
	r.Action = request.Update
	r.Roll = true
	r.RebalanceZones = false
	return r
}
