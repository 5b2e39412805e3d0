package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/waves"
)

// Prune forgets rollouts that ended before the cutoff, a bounded number at a
// time. What a target's row holds, such as its last applied request and the
// reimages that are pending, belongs to no rollout and stays.
func (db DB) Prune(ctx context.Context, cutoff time.Time) error {
	const most = 200
	summaries, err := LoadAll[service.Summary](ctx, db, RolloutsPartition, SummaryRow)
	errs := []error{err}
	for _, s := range summaries {
		if s.Value.State.Ended() && s.Value.Ended.Before(cutoff) && len(errs) <= most {
			errs = append(errs, IgnoreConflict(db.prune(ctx, s, cutoff)))
		}
	}
	return errors.Join(errs...)
}

// prune marks the record first, so that no order revives half a rollout, and
// removes it last, so that a crash leaves something to finish from.
func (db DB) prune(ctx context.Context, summary *Row[service.Summary], cutoff time.Time) error {
	name := summary.Value.Name
	rec, err := Load[waves.Rollout](ctx, db, RolloutsPartition, RolloutRow+name)
	if err != nil || !rec.Value.Summary.State.Ended() || !rec.Value.Summary.Ended.Before(cutoff) {
		return err
	}
	if !rec.Value.Pruned {
		rec.Value.Pruned = true
		if err := db.Save(ctx, RolloutsPartition, rec.Put()); err != nil {
			return err
		}
		return db.prune(ctx, summary, cutoff)
	}
	for _, id := range slices.Concat(rec.Value.Targets(), rec.Value.Former) {
		if err := errors.Join(db.removeAll(ctx, TargetPartition(id), eventRows(name, id)), db.removeAll(ctx, TargetPartition(id), runRow(name, id))); err != nil {
			return err
		}
	}
	if err := db.removeAll(ctx, RolloutsPartition, eventRows(name, resource.ID{})); err != nil {
		return err
	}
	return db.Save(ctx, RolloutsPartition, append(rec.Remove(), summary.Remove()...)...)
}

func (db DB) removeAll(ctx context.Context, partition, prefix string) error {
	const perCommit = 20 // A record can take several of a transaction's 100 operations.
	records, err := db.List(ctx, partition, prefix)
	for batch := range slices.Chunk(records, perCommit) {
		writes := make([]store.Write, len(batch))
		for i, r := range batch {
			writes[i] = store.Write{Row: r.Row, If: r.Version, Delete: true}
		}
		if err := db.Save(ctx, partition, writes...); err != nil {
			return err
		}
	}
	return err
}
