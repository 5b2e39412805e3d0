package state

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// Summaries lists every rollout, the newest first.
func (db DB) Summaries(ctx context.Context) ([]service.Summary, error) {
	rows, err := LoadAll[service.Summary](ctx, db, RolloutsPartition, SummaryRow)
	if err != nil {
		return nil, err
	}
	list := make([]service.Summary, len(rows))
	for i, r := range rows {
		list[i] = r.Value
	}
	slices.SortStableFunc(list, func(a, b service.Summary) int { return b.Submitted.Compare(a.Submitted) })
	return list, nil
}

// History returns the events of a rollout and of all its runs, the oldest first.
func (db DB) History(ctx context.Context, name string) ([]scheduler.Event, error) {
	rec, err := db.Rollout(ctx, name)
	if err != nil {
		return nil, err
	}
	var history []scheduler.Event
	// The zero ID stands for the rollout itself.
	for _, id := range append([]resource.ID{{}}, rec.Value.Targets()...) {
		partition := RolloutsPartition
		if id.Type != "" {
			partition = TargetPartition(id)
		}
		rows, err := LoadAll[[]scheduler.Event](ctx, db, partition, eventRows(name, id))
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			history = append(history, r.Value...)
		}
	}
	slices.SortStableFunc(history, func(a, b scheduler.Event) int { return a.Time.Compare(b.Time) })
	return history, nil
}
