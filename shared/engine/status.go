package engine

import (
	"context"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/view"
	"github.com/azroll/azroll/shared/state"
)

// List implements [service.Service].
func (e *Engine) List(ctx context.Context) ([]service.Summary, error) { return e.db.Summaries(ctx) }

// History implements [service.Service].
func (e *Engine) History(ctx context.Context, name string) ([]scheduler.Event, error) {
	return e.db.History(ctx, name)
}

// Status implements [service.Service].
func (e *Engine) Status(ctx context.Context, name string) (service.Rollout, error) {
	stored, err := e.db.Rollout(ctx, name)
	if err != nil {
		return service.Rollout{}, err
	}
	rec := &stored.Value
	now := e.clock.Now()
	runs := make([]*state.Run, len(rec.Entries))
	for n, entry := range rec.Entries {
		run, err := e.db.Run(ctx, name, entry.Target)
		if err != nil {
			return service.Rollout{}, err
		}
		if run.Value.Attempt != rec.Attempt { // Show it as it will be once it is started.
			run.Value = e.newRun(rec, &entry, &run.Value)
		}
		runs[n] = &run.Value
	}
	return view.Rollout(rec, runs, now), nil
}
