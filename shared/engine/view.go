package engine

import (
	"context"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// List implements [service.Service].
func (e *Engine) List(ctx context.Context) ([]service.Summary, error) {
	rows, err := state.LoadAll[service.Summary](ctx, e.db, state.RolloutsPart, state.SummaryRow)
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

// History implements [service.Service].
func (e *Engine) History(ctx context.Context, name string) ([]scheduler.Event, error) {
	rec, err := e.db.Rollout(ctx, name)
	if err != nil {
		return nil, err
	}
	var history []scheduler.Event
	for _, id := range append([]resource.ID{{}}, rec.Value.Targets()...) {
		partition := state.RolloutsPart
		if id.Type != "" {
			partition = state.TargetPart(id)
		}
		rows, err := state.LoadAll[[]scheduler.Event](ctx, e.db, partition, state.EventRows(name, id))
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

// Status implements [service.Service].
func (e *Engine) Status(ctx context.Context, name string) (service.Rollout, error) {
	stored, err := e.db.Rollout(ctx, name)
	if err != nil {
		return service.Rollout{}, err
	}
	rec := &stored.Value
	view := service.Rollout{Summary: rec.Summary, Targets: []service.Target{}, Now: e.clock.Now()}
	resting := true
	var telling *state.Run
	for n := range rec.Entries {
		s := &rec.Entries[n]
		stored, err := e.db.Run(ctx, name, s.Target)
		if err != nil {
			return service.Rollout{}, err
		}
		r := &stored.Value
		if r.Attempt != rec.Attempt {
			*r = e.newRun(rec, s, r)
		}
		t := viewRun(r, view.Now)
		t.Wave = rec.Request.AsWaves()[s.Wave].Name
		// A run's end is reported only once its rollout has caught up with it.
		if current := r.Status(); !current.Differs(s.Status) || !r.State.Ended() && s.Status.State != "" && !s.Behind() {
			s.Status = current
		} else {
			resting = false
		}
		view.Targets, resting = append(view.Targets, t), resting && r.Resting() && !s.Behind()
		if telling == nil || urgency(r) > urgency(telling) {
			telling = r
		}
	}
	if !rec.Summary.State.Ended() && !rec.Summarize().State.Ended() {
		view.Summary = rec.Summarize()
	}
	view.AtRest = view.State.Ended() || resting && rec.Summary.NeedsPerson
	view.Waves = rec.Waves()
	if wave := rec.Approvable(); wave >= 0 {
		view.Gate = &service.Gate{Wave: rec.Request.AsWaves()[wave].Name, Digest: rec.Digest(wave)}
		view.Next = []service.Suggestion{
			{Command: "azroll approve " + name, Effect: "review the plan of " + rec.WaveName(wave) + " and release it"},
			{Command: "azroll cancel " + name, Effect: "end it where it stands"},
		}
	}
	if telling != nil && (view.Gate == nil || view.State == scheduler.Paused) && telling.State.Ended() == view.State.Ended() {
		view.Next = suggest(telling, rec.Deployed, view.Now)
	}
	if view.Next == nil && view.State.Ended() && view.State != scheduler.Succeeded && slices.ContainsFunc(rec.Entries, waves.Entry.Kept) && len(rec.Entries) > 1 {
		view.Next = []service.Suggestion{{Command: "azroll rollback " + name, Effect: "also undo the targets that kept the change"}}
	}
	return view, nil
}

func viewRun(r *state.Run, now time.Time) service.Target {
	t := service.Target{
		ID: r.Target, State: r.State, Reason: r.Reason, Plan: r.ShownPlan(), Capacity: r.Samples, Machines: []service.Machine{},
		TimeLeft: request.Duration(r.TimeLeft(now)),
	}
	if r.State.Ended() {
		t.Notes = r.Notes
	} else if stage := r.Current(); stage != nil {
		t.Stage = stage.String()
	}
	if stage := r.Machines(); stage != nil {
		for _, p := range stage.Units {
			if p.Added && stage.Over() {
				continue // It has gone, or is about to.
			}
			t.Machines = append(t.Machines, service.Machine{
				ID: p.ID, Zone: p.Zone, Phase: p.Phase, Down: p.Down, Detail: p.Detail, Started: p.Started, Ended: p.Ended,
			})
		}
	} else if t.Plan != nil && t.Plan.Refusal == nil {
		for _, m := range t.Plan.Machines {
			t.Machines = append(t.Machines, plannedMachine(m))
		}
	}
	for _, m := range t.Machines {
		switch m.Phase {
		case scheduler.Unchanged:
		case scheduler.Done, scheduler.Skipped, scheduler.Broken:
			t.Finished++
			t.Total++
		default:
			t.Total++
		}
	}
	return t
}

func plannedMachine(m plan.Machine) service.Machine {
	shown := service.Machine{ID: m.ID, Zone: m.Zone, Phase: scheduler.Pending}
	switch {
	case m.Skipped:
		shown.Phase, shown.Detail = scheduler.Skipped, m.Why
	case m.Action == field.None:
		shown.Phase = scheduler.Unchanged
	}
	return shown
}
