package engine

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// standing says where some of the rollout's runs stand, taken together.
func (r *record) standing(slots []slot) (scheduler.State, plan.Reason) {
	order := []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Running, scheduler.Waiting, scheduler.Queued}
	ended := !slices.ContainsFunc(slots, func(s slot) bool { return !s.over() || r.owesRollback(&s) })
	if ended {
		order = []scheduler.State{scheduler.Failed, scheduler.RolledBack, scheduler.Refused, scheduler.Cancelled, scheduler.Partial}
	}
	switch kept := slices.ContainsFunc(slots, slot.kept); {
	case !ended && r.rollingBack():
		order = []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Waiting}
		slots = slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return r.owesRollback(&s) })
		if !slices.ContainsFunc(slots, slot.working) && r.paused() {
			return scheduler.Paused, *plan.Because(plan.ByOperator, "the rollback is paused")
		}
	case ended && kept && r.lastOf(scheduler.Rollback) >= 0 && !r.rollingBack() && len(r.Slots) > 1:
		return scheduler.Cancelled, *plan.Because(plan.ByOperator, "the rollback was cancelled before it had undone every target")
	}
	wave := r.approvable()
	approval := !ended && slices.ContainsFunc(slots, func(s slot) bool { return s.Wave == wave })
	for _, state := range order {
		// The run that has had its turn says more than those that wait for theirs.
		at := slices.IndexFunc(slots, func(s slot) bool { return s.Report.State == state && s.Want.Turn > 0 && (ended || s.working()) })
		// So does one where the release has failed, more than those that follow it.
		if failed := slices.IndexFunc(slots, func(s slot) bool { return s.Report.State == state && s.Report.Failures > 0 }); failed >= 0 && !slots[failed].Report.well() {
			at = failed
		}
		if at < 0 {
			at = slices.IndexFunc(slots, func(s slot) bool { return s.Report.State == state })
		}
		switch {
		case approval && (state == scheduler.Waiting || at < 0 && state == scheduler.Queued):
			return scheduler.Waiting, *plan.Because(plan.NeedsApproval, "%s waits for an approval of the plan %s", r.waveName(wave), r.digest(wave))
		case at < 0:
		case r.Refusal != nil && ended:
			return scheduler.Refused, *r.Refusal
		case ended && state != scheduler.Cancelled && state != scheduler.Partial && len(slots) > 1:
			return stopped(state, r.placed(slots[at]), slots)
		case state == scheduler.Queued && len(r.Slots) > 1 && slices.ContainsFunc(slots, func(s slot) bool { return s.Want.Turn > 0 }) && slots[at].Report.Reason.Code != plan.TargetLocked:
			return scheduler.Running, plan.Reason{Code: plan.Working, Message: "starting the next target"}
		default:
			return state, r.placed(slots[at])
		}
	}
	switch {
	case !ended && r.rollingBack():
		return scheduler.RollingBack, plan.Reason{Code: plan.ByOperator, Message: "undoing the waves in reverse"}
	case !ended:
		return scheduler.Queued, plan.Reason{Code: plan.Starting, Message: "about to start"}
	case len(slots) == 1:
		return scheduler.Succeeded, slots[0].Report.Reason
	case !slices.ContainsFunc(slots, func(s slot) bool { return s.Report.Wrote }):
		return scheduler.Succeeded, *plan.Because(plan.NothingToDo, "all %d targets are already as requested", len(slots))
	}
	done := plan.Because(plan.Done, "all %d targets are as requested", len(slots))
	var unchecked []string
	for _, s := range slots {
		if s.Report.NoSignal && !s.Report.Since.IsZero() {
			unchecked = append(unchecked, s.Target.Short())
		}
	}
	if unchecked != nil {
		done.Message += "; nothing checked the application on " + plan.List(unchecked)
	}
	return scheduler.Succeeded, *done
}

// stopped completes the result of a rollout that did not succeed with the targets
// that keep its release.
func stopped(state scheduler.State, reason plan.Reason, slots []slot) (scheduler.State, plan.Reason) {
	var keepers []string
	for _, s := range slots {
		if s.kept() && s.Report.State != scheduler.Refused && s.Report.State != scheduler.Failed {
			keepers = append(keepers, s.Target.Short())
		}
	}
	if keepers == nil {
		return state, reason
	}
	reason.Message += "; the release stays on " + plan.Name("target", keepers)
	if state == scheduler.Failed {
		return state, reason
	}
	return scheduler.Stopped, reason
}

// placed returns a run's reason with its place in the rollout.
func (r *record) placed(s slot) plan.Reason {
	reason := s.Report.Reason
	if len(r.Request.Waves) > 0 {
		reason.Message = fmt.Sprintf("%s, %s: %s", r.waveName(s.Wave), s.Target.Short(), reason.Message)
	}
	return reason
}

func (r *record) waveName(wave int) string {
	if len(r.Request.Waves) == 0 {
		return "the rollout"
	}
	return "wave " + r.Request.Waves[wave].Name
}

// summary returns the rollout's line in the list, as its slots have it.
func (r *record) summary() service.Summary {
	s := r.Summary
	s.State, s.Reason = r.standing(r.Slots)
	s.NeedsPerson = s.State == scheduler.Paused || s.Code == plan.NeedsApproval && !s.State.Ended()
	return s
}
