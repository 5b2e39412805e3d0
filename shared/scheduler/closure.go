package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A closure is a reason to start nothing, and when to look again, which is zero
// if only a person can lift it.
type closure struct {
	reason *plan.Reason
	until  time.Time
}

// closed says why no disruption may start now. A rollback never waits.
func (r *Run) closed(w Work, now time.Time) *closure {
	const alertLook = 30 * time.Second
	switch {
	case r.Direction != Forward:
		return nil
	case w.Unapproved != nil:
		return &closure{w.Unapproved, time.Time{}}
	case r.doubt() != nil:
		return &closure{r.doubt(), now.Add(watchLook)}
	case w.Withdrawn && !r.Watch.Withdraw:
		return &closure{plan.Because(plan.Working, "putting the release back into the model"), now.Add(watchLook)}
	case w.Renote != nil:
		return &closure{plan.Because(plan.Working, "putting back the undo note"), now}
	case w.Unheard != nil:
		return &closure{w.Unheard, now.Add(alertLook)}
	case w.Alarm != nil:
		return &closure{plan.Because(w.Alarm.Code, "%s, so nothing starts", w.Alarm.Message), now.Add(alertLook)}
	}
	switch opens := r.Plan.Opens(r.Strategy, now); {
	case opens.IsZero():
		return &closure{plan.Because(plan.OutsideWindow, "the request's window and the owner's are not open together in the next two weeks"), now.Add(24 * time.Hour)}
	case opens.After(now):
		return &closure{WindowOpens(opens), opens}
	}
	return nil
}

// WindowOpens is the reason of a run that waits for a window.
func WindowOpens(at time.Time) *plan.Reason {
	return plan.Because(plan.OutsideWindow, "waiting for the window, which opens at %s", moment(at))
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
