package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

func (e *Engine) loadRecord(ctx context.Context, name string) (*row[record], error) {
	if request.CheckName(name) == nil {
		if rec, err := load[record](ctx, e.store, rollouts, rolloutRow+name); err != nil || rec.exists() && !rec.value.Pruned {
			return rec, err
		}
	}
	return nil, fmt.Errorf("%w: %q", service.ErrNotFound, name)
}

// List implements [service.Service].
func (e *Engine) List(ctx context.Context) ([]service.Summary, error) {
	rows, err := loadAll[service.Summary](ctx, e.store, rollouts, summaryRow)
	if err != nil {
		return nil, err
	}
	list := make([]service.Summary, len(rows))
	for i, r := range rows {
		list[i] = r.value
	}
	slices.SortStableFunc(list, func(a, b service.Summary) int { return b.Submitted.Compare(a.Submitted) })
	return list, nil
}

// History implements [service.Service].
func (e *Engine) History(ctx context.Context, name string) ([]scheduler.Event, error) {
	rec, err := e.loadRecord(ctx, name)
	if err != nil {
		return nil, err
	}
	var history []scheduler.Event
	for _, id := range append([]resource.ID{{}}, rec.value.targets()...) {
		partition := rollouts
		if id.Type != "" {
			partition = targetPart(id)
		}
		rows, err := loadAll[[]scheduler.Event](ctx, e.store, partition, eventRows(name, id))
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			history = append(history, r.value...)
		}
	}
	slices.SortStableFunc(history, func(a, b scheduler.Event) int { return a.Time.Compare(b.Time) })
	return history, nil
}

// Status implements [service.Service].
func (e *Engine) Status(ctx context.Context, name string) (service.Rollout, error) {
	stored, err := e.loadRecord(ctx, name)
	if err != nil {
		return service.Rollout{}, err
	}
	rec := &stored.value
	view := service.Rollout{Summary: rec.Summary, Targets: []service.Target{}, Now: e.clock.Now()}
	resting := true
	var telling *run
	for n := range rec.Slots {
		s := &rec.Slots[n]
		stored, err := e.loadRun(ctx, name, s.Target)
		if err != nil {
			return service.Rollout{}, err
		}
		r := &stored.value
		if r.Attempt != rec.Attempt {
			*r = e.newRun(rec, s, r)
		}
		t := viewRun(r, view.Now)
		t.Wave = rec.Request.AsWaves()[s.Wave].Name
		// A run's end is reported only once its rollout has caught up with it.
		if current := r.report(); !current.news(s.Report) || !r.State.Ended() && s.Report.State != "" && !s.behind() {
			s.Report = current
		} else {
			resting = false
		}
		view.Targets, resting = append(view.Targets, t), resting && r.Resting() && !s.behind()
		if telling == nil || urgency(r) > urgency(telling) {
			telling = r
		}
	}
	if !rec.Summary.State.Ended() && !rec.summary().State.Ended() {
		view.Summary = rec.summary()
	}
	view.AtRest = view.State.Ended() || resting && rec.Summary.NeedsPerson
	view.Waves = rec.viewWaves()
	if wave := rec.approvable(); wave >= 0 {
		view.Gate = &service.Gate{Wave: rec.Request.AsWaves()[wave].Name, Digest: rec.digest(wave)}
		view.Next = []service.Suggestion{
			{Command: "azroll approve " + name, Effect: "review the plan of " + rec.waveName(wave) + " and release it"},
			{Command: "azroll cancel " + name, Effect: "end it where it stands"},
		}
	}
	if telling != nil && (view.Gate == nil || view.State == scheduler.Paused) && telling.State.Ended() == view.State.Ended() {
		view.Next = suggest(telling, rec.Deployed, view.Now)
	}
	if view.Next == nil && view.State.Ended() && view.State != scheduler.Succeeded && slices.ContainsFunc(rec.Slots, slot.kept) && len(rec.Slots) > 1 {
		view.Next = []service.Suggestion{{Command: "azroll rollback " + name, Effect: "also undo the targets that kept the change"}}
	}
	return view, nil
}

func (r *record) viewWaves() []service.Wave {
	var waves []service.Wave
	for n, w := range r.Request.Waves {
		wave := service.Wave{Name: w.Name, MaxParallel: w.MaxParallel, Bake: w.Bake}
		slots := slices.DeleteFunc(slices.Clone(r.Slots), func(s slot) bool { return s.Wave != n })
		wave.State, wave.Reason = r.standing(slots)
		for _, s := range slots {
			if wave.NeedsApproval = wave.NeedsApproval || s.Report.Approval; s.Report.Bake.After(wave.BakeUntil) {
				wave.BakeUntil = s.Report.Bake
			}
		}
		for _, a := range r.Approvals {
			if a.Wave == n && !r.awaitsApproval(n) {
				wave.Approved = &a.Approval
			}
		}
		waves = append(waves, wave)
	}
	return waves
}

func viewRun(r *run, now time.Time) service.Target {
	t := service.Target{
		ID: r.Target, State: r.State, Reason: r.Reason, Plan: r.shownPlan(), Capacity: r.Samples, Machines: []service.Machine{},
		TimeLeft: request.Duration(r.TimeLeft(now)),
	}
	if r.State.Ended() {
		t.Notes = r.Notes
	} else if stage := r.Current(); stage != nil {
		t.Stage = stage.Name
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
