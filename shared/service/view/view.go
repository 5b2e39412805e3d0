// Package view turns stored records into what a caller of the service sees: a
// rollout's status, and the commands that would move it on. It does no I/O.
package view

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// Rollout shows a rollout, given the run of each of its entries. It copies the
// runs' newer statuses into rec, which is therefore not to be saved afterwards.
func Rollout(rec *waves.Rollout, runs []*state.Run, now time.Time) service.Rollout {
	view := service.Rollout{Summary: rec.Summary, Targets: []service.Target{}, Now: now}
	resting := true
	var mostUrgent *state.Run
	for n, r := range runs {
		entry := &rec.Entries[n]
		t := viewRun(r, now)
		t.Wave = rec.Request.AsWaves()[entry.Wave].Name
		view.Targets = append(view.Targets, t)
		// A run's end is shown only once its rollout has caught up with it.
		current := r.Status()
		onlyProgressed := !r.State.Ended() && !entry.Behind()
		if !current.Differs(entry.Status) || onlyProgressed {
			entry.Status = current
		} else {
			resting = false
		}
		resting = resting && r.Resting() && !entry.Behind()
		if mostUrgent == nil || urgency(r) > urgency(mostUrgent) {
			mostUrgent = r
		}
	}
	if !rec.Summary.State.Ended() && !rec.Summarize().State.Ended() {
		view.Summary = rec.Summarize()
	}
	view.AtRest = view.State.Ended() || resting && rec.Summary.NeedsPerson
	view.Waves = rec.Waves()
	addNextSteps(&view, rec, mostUrgent)
	return view
}

// addNextSteps adds the approval that the rollout waits for, and the commands to suggest.
func addNextSteps(view *service.Rollout, rec *waves.Rollout, mostUrgent *state.Run) {
	name := rec.Summary.Name
	if wave := rec.Approvable(); wave >= 0 {
		view.Gate = &service.Gate{Wave: rec.Request.AsWaves()[wave].Name, Digest: rec.Digest(wave)}
		view.Next = []service.Suggestion{
			{Command: "azroll approve " + name, Effect: "review the plan of " + rec.WaveName(wave) + " and release it"},
			{Command: "azroll cancel " + name, Effect: "end it where it stands"},
		}
	}
	approvalIsNext := view.Gate != nil && view.State != scheduler.Paused
	if mostUrgent != nil && !approvalIsNext && mostUrgent.State.Ended() == view.State.Ended() {
		view.Next = suggest(mostUrgent, rec.Deployed, view.Now)
	}
	endedShort := view.State.Ended() && view.State != scheduler.Succeeded
	someKept := len(rec.Entries) > 1 && slices.ContainsFunc(rec.Entries, waves.Entry.Kept)
	if view.Next == nil && endedShort && someKept {
		view.Next = []service.Suggestion{{Command: "azroll rollback " + name, Effect: "also undo the targets that kept the change"}}
	}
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
				continue // A surge machine has been removed by now, or is about to be.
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
		shown.Phase = scheduler.Skipped
		shown.Detail = m.Why
	case m.Action == field.None:
		shown.Phase = scheduler.Unchanged
	}
	return shown
}
