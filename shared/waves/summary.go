package waves

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// standing says where some of the rollout's runs stand, taken together.
func (r *Rollout) standing(slots []Entry) (scheduler.State, plan.Reason) {
	order := []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Running, scheduler.Waiting, scheduler.Queued}
	ended := !slices.ContainsFunc(slots, func(s Entry) bool { return !s.Over() || r.owesRollback(&s) })
	if ended {
		order = []scheduler.State{scheduler.Failed, scheduler.RolledBack, scheduler.Refused, scheduler.Cancelled, scheduler.Partial}
	}
	switch kept := slices.ContainsFunc(slots, Entry.Kept); {
	case !ended && r.rollingBack():
		order = []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Waiting}
		slots = slices.DeleteFunc(slices.Clone(slots), func(s Entry) bool { return r.owesRollback(&s) })
		if !slices.ContainsFunc(slots, Entry.working) && r.paused() {
			return scheduler.Paused, *plan.Because(plan.ByOperator, "the rollback is paused")
		}
	case ended && kept && r.lastOf(scheduler.Rollback) >= 0 && !r.rollingBack() && len(r.Entries) > 1:
		return scheduler.Cancelled, *plan.Because(plan.ByOperator, "the rollback was cancelled before it had undone every target")
	}
	wave := r.Approvable()
	approval := !ended && slices.ContainsFunc(slots, func(s Entry) bool { return s.Wave == wave })
	for _, state := range order {
		// The run that has had its turn says more than those that wait for theirs.
		at := slices.IndexFunc(slots, func(s Entry) bool { return s.Status.State == state && s.Spec.Turn > 0 && (ended || s.working()) })
		// So does one where the release has failed, more than those that follow it.
		if failed := slices.IndexFunc(slots, func(s Entry) bool { return s.Status.State == state && s.Status.Failures > 0 }); failed >= 0 && !slots[failed].Status.Well() {
			at = failed
		}
		if at < 0 {
			at = slices.IndexFunc(slots, func(s Entry) bool { return s.Status.State == state })
		}
		switch {
		case approval && (state == scheduler.Waiting || at < 0 && state == scheduler.Queued):
			return scheduler.Waiting, *plan.Because(plan.NeedsApproval, "%s waits for an approval of the plan %s", r.WaveName(wave), r.Digest(wave))
		case at < 0:
		case r.Refusal != nil && ended:
			return scheduler.Refused, *r.Refusal
		case ended && state != scheduler.Cancelled && state != scheduler.Partial && len(slots) > 1:
			return stopped(state, r.Placed(slots[at]), slots)
		case state == scheduler.Queued && len(r.Entries) > 1 && slices.ContainsFunc(slots, func(s Entry) bool { return s.Spec.Turn > 0 }) && slots[at].Status.Reason.Code != plan.TargetLocked:
			return scheduler.Running, plan.Reason{Code: plan.Working, Message: "starting the next target"}
		default:
			return state, r.Placed(slots[at])
		}
	}
	switch {
	case !ended && r.rollingBack():
		return scheduler.RollingBack, plan.Reason{Code: plan.ByOperator, Message: "undoing the waves in reverse"}
	case !ended:
		return scheduler.Queued, plan.Reason{Code: plan.Starting, Message: "about to start"}
	case len(slots) == 1:
		return scheduler.Succeeded, slots[0].Status.Reason
	case !slices.ContainsFunc(slots, func(s Entry) bool { return s.Status.Wrote }):
		return scheduler.Succeeded, *plan.Because(plan.NothingToDo, "all %d targets are already as requested", len(slots))
	}
	done := plan.Because(plan.Done, "all %d targets are as requested", len(slots))
	var unchecked []string
	for _, s := range slots {
		if s.Status.NoSignal && !s.Status.Since.IsZero() {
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
func stopped(state scheduler.State, reason plan.Reason, slots []Entry) (scheduler.State, plan.Reason) {
	var keepers []string
	for _, s := range slots {
		if s.Kept() && s.Status.State != scheduler.Refused && s.Status.State != scheduler.Failed {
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

// Placed returns a run's reason with its place in the rollout.
func (r *Rollout) Placed(s Entry) plan.Reason {
	reason := s.Status.Reason
	if len(r.Request.Waves) > 0 {
		reason.Message = fmt.Sprintf("%s, %s: %s", r.WaveName(s.Wave), s.Target.Short(), reason.Message)
	}
	return reason
}

func (r *Rollout) WaveName(wave int) string {
	if len(r.Request.Waves) == 0 {
		return "the rollout"
	}
	return "wave " + r.Request.Waves[wave].Name
}

// Summarize returns the rollout's line in the list, as its slots have it.
func (r *Rollout) Summarize() service.Summary {
	s := r.Summary
	s.State, s.Reason = r.standing(r.Entries)
	s.NeedsPerson = s.State == scheduler.Paused || s.Code == plan.NeedsApproval && !s.State.Ended()
	return s
}

func (r *Rollout) Waves() []service.Wave {
	var waves []service.Wave
	for n, w := range r.Request.Waves {
		wave := service.Wave{Name: w.Name, MaxParallel: w.MaxParallel, Bake: w.Bake}
		slots := slices.DeleteFunc(slices.Clone(r.Entries), func(s Entry) bool { return s.Wave != n })
		wave.State, wave.Reason = r.standing(slots)
		for _, s := range slots {
			if wave.NeedsApproval = wave.NeedsApproval || s.Status.Approval; s.Status.Bake.After(wave.BakeUntil) {
				wave.BakeUntil = s.Status.Bake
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
