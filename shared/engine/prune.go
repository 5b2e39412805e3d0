package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
)

// UsualKeep is how long an ended rollout is kept, unless [Config] says otherwise.
const UsualKeep = 90 * 24 * time.Hour

// Prune forgets rollouts that ended longer ago than keep, a bounded number at a
// time. What a target's row holds, such as its last applied request and the
// reimages that it owes, is not theirs and stays.
func (e *Engine) Prune(ctx context.Context, keep time.Duration) error {
	const most = 200
	summaries, err := loadAll[service.Summary](ctx, e.store, rollouts, summaryRow)
	errs, cutoff := []error{err}, e.clock.Now().Add(-keep)
	for _, s := range summaries {
		if s.value.State.Ended() && s.value.Ended.Before(cutoff) && len(errs) <= most {
			errs = append(errs, ignoreConflict(e.prune(ctx, s, cutoff)))
		}
	}
	return errors.Join(errs...)
}

// prune marks the record first, so that no order revives half a rollout, and
// removes it last, so that a crash leaves something to finish from.
func (e *Engine) prune(ctx context.Context, summary *row[service.Summary], cutoff time.Time) error {
	name := summary.value.Name
	rec, err := load[record](ctx, e.store, rollouts, rolloutRow+name)
	if err != nil || !rec.value.Summary.State.Ended() || !rec.value.Summary.Ended.Before(cutoff) {
		return err
	}
	if !rec.value.Pruned {
		rec.value.Pruned = true
		if err := e.commit(ctx, rollouts, rec.put()); err != nil {
			return err
		}
		return e.prune(ctx, summary, cutoff)
	}
	for _, id := range slices.Concat(rec.value.targets(), rec.value.Former) {
		if err := errors.Join(e.removeAll(ctx, targetPart(id), eventRows(name, id)), e.removeAll(ctx, targetPart(id), runRow(name, id))); err != nil {
			return err
		}
	}
	if err := e.removeAll(ctx, rollouts, eventRows(name, resource.ID{})); err != nil {
		return err
	}
	return e.commit(ctx, rollouts, append(rec.remove(), summary.remove()...)...)
}

func (e *Engine) removeAll(ctx context.Context, partition, prefix string) error {
	const perCommit = 20 // A record can take several of a transaction's 100 operations.
	records, err := e.store.List(ctx, partition, prefix)
	for batch := range slices.Chunk(records, perCommit) {
		writes := make([]store.Write, len(batch))
		for i, r := range batch {
			writes[i] = store.Write{Row: r.Row, If: r.Version, Delete: true}
		}
		if err := e.commit(ctx, partition, writes...); err != nil {
			return err
		}
	}
	return err
}
