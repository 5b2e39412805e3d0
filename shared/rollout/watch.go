package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// bakeLook is how often a baking run looks at its machines.
const bakeLook = time.Minute

// A Bake is the watch that a run keeps after its roll.
type Bake struct {
	For   time.Duration `json:"for,omitempty"`
	Until time.Time     `json:"until,omitzero"`
	// Passed is true once a whole bake is behind the target, which a retry that
	// has nothing to write need not repeat.
	Passed bool `json:"passed,omitempty"`
	// Ailing holds since when each machine has not been healthy.
	Ailing map[string]time.Time `json:"ailing,omitempty"`
	// Spared lists those that were not healthy when the bake began.
	Spared []string `json:"spared,omitempty"`
}

// Baking reports whether the run has finished its roll and is watching the result.
func (r *Run) Baking() bool { return !r.Bake.Until.IsZero() && r.Course == Forward && !r.State.Ended() }

// CutBake ends the bake at the next step.
func (r *Run) CutBake(now time.Time) {
	if r.Bake.For = 0; r.Baking() {
		r.log(now, EventNote, "the bake is cut short, since the rollout has stopped")
		r.lookAgain(now)
	}
}

// bake watches the machines, and reports whether the run must go on doing so.
func (r *Run) bake(w Work, now time.Time) bool {
	b := &r.Bake
	if r.Course != Forward || b.For == 0 || r.Writes == 0 && (!r.Follows || b.Passed) {
		return false
	}
	first := b.Until.IsZero()
	if first {
		b.Until, b.Passed = now.Add(b.For), false
		r.log(now, EventNote, "baking for %s", words(b.For))
	}
	ailing, why := map[string]time.Time{}, map[string]string{}
	for _, u := range w.Serving {
		switch since, known := b.Ailing[u.ID]; {
		case u.Stopped || u.Health == Healthy || slices.Contains(b.Spared, u.ID) || slices.Contains(r.Skip, u.ID):
		case first:
			b.Spared = append(b.Spared, u.ID)
		case known:
			ailing[u.ID], why[u.ID] = since, u.Why
		default:
			ailing[u.ID] = now
		}
	}
	b.Ailing = ailing
	timeout := time.Duration(r.Strategy.HealthTimeout)
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(ailing)), func(id string) bool { return now.Sub(ailing[id]) <= timeout })
	if len(failed) > r.Strategy.MaxFailures && r.Hold == nil {
		failure := plan.Because(plan.Unhealthy, "during the bake, %s stayed unhealthy for %s: %s", plan.Name("machine", failed), words(timeout), why[failed[0]])
		r.log(now, EventFailure, "%s", failure.Message)
		if b.Ailing = nil; r.answer(failure, false, now) {
			return true
		}
	}
	switch {
	case r.Hold != nil:
		r.carryOn(now, r.Hold, time.Time{})
	case now.Before(b.Until) || len(ailing) > len(failed):
		due := now.Add(bakeLook)
		if b.Until.After(now) && b.Until.Before(due) {
			due = b.Until
		}
		r.moved(now)
		r.carryOn(now, plan.Because(plan.Baking, "baking until %s", moment(b.Until)), later(due, r.Pace.soonest(now)))
	default:
		b.Passed = true
		return false
	}
	return true
}

// heed acts on a firing alert, and reports whether that has turned the run.
func (r *Run) heed(w Work, now time.Time) bool {
	if w.Alarm == nil || r.Course != Forward || r.Writes == 0 && !r.Baking() || r.Hold != nil {
		return false
	}
	r.log(now, EventFailure, "%s", w.Alarm.Message)
	return r.answer(w.Alarm, false, now)
}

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
	case r.Course != Forward:
		return nil
	case w.Unapproved != nil:
		return &closure{w.Unapproved, time.Time{}}
	case w.Renote != nil:
		return &closure{plan.Because(plan.Working, NoteStage), now}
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

// answer responds to a failure, and reports whether that has ended or turned the run.
func (r *Run) answer(failure *plan.Reason, pauses bool, now time.Time) bool {
	switch {
	case r.Course == Forward && r.Writes == 0 && failure.Code == plan.ActionFailed:
		r.end(now, Refused, failure)
		return true
	case r.Course == Back:
		r.Hold = plan.Because(plan.RollbackFailed, "the rollback failed: %s", failure.Message)
	case r.Course == Stop, r.Strategy.OnFailure == request.Pause, pauses, failure.Code == plan.DrainBlocked:
		r.Hold = failure
	case len(r.Plan.Irreversible) > 0:
		r.Hold = plan.Because(failure.Code, "%s; it cannot be rolled back: %s", failure.Message, r.Plan.Irreversible[0])
	default:
		r.turn(Back, failure, now)
		return true
	}
	return false
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
