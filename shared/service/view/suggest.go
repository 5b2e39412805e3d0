package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
)

// urgency ranks runs, so that the suggestions are for the one that most needs a person.
func urgency(r *state.Run) int {
	switch {
	case r.State == scheduler.Paused:
		return 3
	case !r.State.Ended() && r.Released:
		return 2
	case r.State != scheduler.Succeeded && r.Released:
		return 1
	}
	return 0
}

// suggest lists the commands that would move a run on.
func suggest(r *state.Run, deployed bool, now time.Time) []service.Suggestion {
	var next []service.Suggestion
	add := func(verb scheduler.Verb, flags, effect string) {
		if r.Check(scheduler.Order{Verb: verb}) == nil {
			next = append(next, service.Suggestion{Command: fmt.Sprintf("azroll %s %s%s", verb, r.Name, flags), Effect: effect})
		}
	}
	failed := ""
	if stage := r.Current(); stage != nil && stage.Machines {
		if i := slices.IndexFunc(stage.Units, func(p *scheduler.Progress) bool { return p.Phase == scheduler.Broken }); i >= 0 {
			failed = stage.Units[i].ID
		}
	}
	switch {
	case r.State == scheduler.Paused && r.Reason.Code == plan.UndoNote:
		next = append(next, service.Suggestion{Command: admission.RestoreCommand(r.Target), Effect: "put back what the note names, if its rollout is over"})
		add(scheduler.Resume, "", "go on after that, or wait again")
		add(scheduler.Cancel, "", "end it where it stands")
	case r.State == scheduler.Paused:
		add(scheduler.Resume, "", "go on")
		if failed != "" && r.Reason.Code != plan.BudgetExhausted { // A skipped machine is still down.
			add(scheduler.Resume, " --skip "+failed, "go on without that machine")
		}
		if r.Reason.Code == plan.BudgetExhausted {
			add(scheduler.Resume, " --strategy max_unavailable=N", "go on with a wider budget")
		}
		if r.Reason.Code != plan.ModelChanged && r.Direction == scheduler.Forward {
			add(scheduler.Rollback, "", "return to the previous values")
		}
		add(scheduler.Cancel, "", "end it where it stands")
	case r.State == scheduler.Partial, r.State == scheduler.Cancelled, r.State == scheduler.Failed:
		file := ""
		if r.HasSecrets {
			file = " FILE"
		}
		add(scheduler.Retry, file, "plan again and do what is left")
		add(scheduler.Rollback, "", "return to the previous values")
	case r.Reason.Code == plan.TargetLocked:
		next = append(next, service.Suggestion{Command: "azroll status " + r.Behind, Effect: "see what the rollout ahead needs"})
		add(scheduler.Cancel, "", "leave the queue")
	case r.Reason.Code == plan.OutsideWindow && r.Due.After(now):
		if r.Strategy.Window != nil {
			add(scheduler.Resume, " --strategy window=none", "do without the request's window")
		}
		add(scheduler.Cancel, "", "end it where it stands")
	case !deployed && !r.Resting() && now.Sub(r.Due) > 2*control.OverdueAfter:
		add(scheduler.Resume, "", "go on; no azroll process is running it")
	}
	return next
}
