package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/waves"
)

// RolloutRef refers to a rollout's record, whether or not it exists.
func (db DB) RolloutRef(name string) Ref[waves.Rollout] {
	return At[waves.Rollout](db, RolloutsPartition, RolloutRow+name)
}

// ExistingRollout refers to a rollout's record in the manner of [DB.Rollout].
func (db DB) ExistingRollout(name string) Ref[waves.Rollout] {
	return func(ctx context.Context) (*Row[waves.Rollout], error) { return db.Rollout(ctx, name) }
}

// Rollout reads a rollout's record. One that is missing or being pruned is [service.ErrNotFound].
func (db DB) Rollout(ctx context.Context, name string) (*Row[waves.Rollout], error) {
	if request.CheckName(name) == nil {
		rec, err := db.RolloutRef(name)(ctx)
		if err != nil || rec.Exists() && !rec.Value.Pruned {
			return rec, err
		}
	}
	return nil, fmt.Errorf("%w: %q", service.ErrNotFound, name)
}

// CopySpec returns the write that refreshes a large rollout's copy of its spec, which
// lists no targets. It belongs in each commit that may change the spec.
func CopySpec(r *waves.Rollout) []store.Write {
	if !r.Large() || r.Summary.State.Ended() {
		return nil
	}
	t := r.RolloutSpec
	t.Request.Waves = slices.Clone(t.Request.Waves)
	for i := range t.Request.Waves {
		t.Request.Waves[i].Targets = nil
	}
	return []store.Write{Write(SpecRow+r.Summary.Name, t, store.Any)}
}

// Brief reads what a run needs of its rollout: from the copy of the spec if the
// rollout is large, and otherwise from its record.
func (db DB) Brief(ctx context.Context, r *Run) (waves.Brief, error) {
	if r.Seat.Of > 0 {
		if t, err := Load[waves.RolloutSpec](ctx, db, RolloutsPartition, SpecRow+r.Name); err != nil {
			return waves.Brief{}, err
		} else if t.Exists() {
			return waves.Brief{RolloutSpec: t.Value, Entry: waves.Entry{Target: r.Target, Wave: r.Seat.Wave}}, nil
		}
	}
	rec, err := db.Rollout(ctx, r.Name)
	if err != nil {
		return waves.Brief{}, err
	}
	return rec.Value.Brief(r.Target), nil
}
