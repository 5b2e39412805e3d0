package admission

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/waves"
)

// A PickError is a failure to list a selector's targets, which may be retried after Wait.
type PickError struct {
	error
	Wait time.Duration
}

// Pick resolves a request's targets. One that several waves select goes in the first.
func (a *Admitter) Pick(ctx context.Context, r request.Request) ([]waves.Entry, error) {
	var entries []waves.Entry
	var picker inventory.Picker
	taken := map[string]bool{}
	for _, wave := range r.AsWaves() {
		for _, id := range wave.Targets {
			if _, err := a.kinds.Of(id); err != nil {
				return nil, err
			}
			taken[id.Key()] = true
		}
	}
	for n, wave := range r.AsWaves() {
		ids := slices.Clone(wave.Targets)
		if s := wave.Select; s != nil {
			matched, wait, err := picker.Pick(ctx, a.kinds.ByType[s.Types[0]].Azure(), *s)
			if err != nil {
				return nil, PickError{err, wait}
			}
			for _, id := range matched {
				if !taken[id.Key()] {
					ids = append(ids, id)
					taken[id.Key()] = true
				}
			}
			if len(ids) == 0 {
				return nil, plan.Because(plan.TargetNotFound, "the selector of wave %s matches nothing that another wave does not have", wave.Name)
			}
			slices.SortFunc(ids, func(x, y resource.ID) int { return cmp.Compare(x.Key(), y.Key()) })
		}
		for _, id := range ids {
			entries = append(entries, waves.Entry{Target: id, Wave: n})
		}
	}
	if len(entries) > request.MostTargets {
		return nil, plan.Because(plan.InvalidRequest, "the waves have %d targets, over the limit of %d", len(entries), request.MostTargets)
	}
	return entries, nil
}
