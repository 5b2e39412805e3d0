package waves

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// stateOf returns the state of some of the rollout's runs, taken together: the most
// pressing state that any of them is in, with that run's reason.
func (r *Rollout) stateOf(entries []Entry) (scheduler.State, plan.Reason) {
	if slices.ContainsFunc(entries, func(e Entry) bool { return !e.Over() || r.awaitsRollback(&e) }) {
		return r.activeState(entries)
	}
	return r.endedState(entries)
}

// activeState is [Rollout.stateOf] while some of the runs have work left.
func (r *Rollout) activeState(entries []Entry) (scheduler.State, plan.Reason) {
	order := []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Running, scheduler.Waiting, scheduler.Queued}
	if r.rollingBack() {
		order = []scheduler.State{scheduler.Paused, scheduler.RollingBack, scheduler.Waiting}
		entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return r.awaitsRollback(&e) })
		if !slices.ContainsFunc(entries, Entry.working) && r.paused() {
			return scheduler.Paused, *plan.Because(plan.ByOperator, "the rollback is paused")
		}
	}
	wave := r.Approvable()
	needsApproval := slices.ContainsFunc(entries, func(e Entry) bool { return e.Wave == wave })
	underWay := len(r.Entries) > 1 && slices.ContainsFunc(entries, Entry.hadTurn)
	for _, state := range order {
		at := representative(entries, state, func(e Entry) bool { return e.hadTurn() && e.working() })
		switch {
		case state == scheduler.Waiting && needsApproval:
			return scheduler.Waiting, *plan.Because(plan.NeedsApproval, "%s waits for an approval of the plan %s", r.WaveName(wave), r.Digest(wave))
		case at < 0:
		case state == scheduler.Queued && underWay && entries[at].Status.Reason.Code != plan.TargetLocked:
			return scheduler.Running, plan.Reason{Code: plan.Working, Message: "starting the next target"}
		default:
			return state, r.ReasonOf(entries[at])
		}
	}
	if r.rollingBack() {
		return scheduler.RollingBack, plan.Reason{Code: plan.ByOperator, Message: "undoing the waves in reverse"}
	}
	return scheduler.Queued, plan.Reason{Code: plan.Starting, Message: "about to start"}
}

// endedState is [Rollout.stateOf] once all of the runs are over.
func (r *Rollout) endedState(entries []Entry) (scheduler.State, plan.Reason) {
	rollbackCancelled := r.lastOf(scheduler.Rollback) >= 0 && !r.rollingBack()
	if rollbackCancelled && len(r.Entries) > 1 && slices.ContainsFunc(entries, Entry.Kept) {
		return scheduler.Cancelled, *plan.Because(plan.ByOperator, "the rollback was cancelled before it had undone every target")
	}
	for _, state := range []scheduler.State{scheduler.Failed, scheduler.RolledBack, scheduler.Refused, scheduler.Cancelled, scheduler.Partial} {
		at := representative(entries, state, Entry.hadTurn)
		switch {
		case at < 0:
		case r.Refusal != nil:
			return scheduler.Refused, *r.Refusal
		case state != scheduler.Cancelled && state != scheduler.Partial && len(entries) > 1:
			return stopped(state, r.ReasonOf(entries[at]), entries)
		default:
			return state, r.ReasonOf(entries[at])
		}
	}
	return scheduler.Succeeded, successReason(entries)
}

// representative returns the index of the run whose reason best explains a state, or
// -1 if none is in it. That is one where the release itself has failed, or else a
// preferred one, or else the first.
func representative(entries []Entry, state scheduler.State, preferred func(Entry) bool) int {
	first := func(matches func(Entry) bool) int {
		return slices.IndexFunc(entries, func(e Entry) bool { return e.Status.State == state && matches(e) })
	}
	if at := first(func(e Entry) bool { return e.Status.Failures > 0 && !e.Status.OnTrack() }); at >= 0 {
		return at
	}
	if at := first(preferred); at >= 0 {
		return at
	}
	return first(func(Entry) bool { return true })
}

// successReason sums up runs that have all succeeded.
func successReason(entries []Entry) plan.Reason {
	switch {
	case len(entries) == 1:
		return entries[0].Status.Reason
	case !slices.ContainsFunc(entries, func(e Entry) bool { return e.Status.Wrote }):
		return *plan.Because(plan.NothingToDo, "all %d targets are already as requested", len(entries))
	}
	done := plan.Because(plan.Done, "all %d targets are as requested", len(entries))
	var unchecked []string
	for _, e := range entries {
		if e.Status.NoSignal && !e.Status.Since.IsZero() {
			unchecked = append(unchecked, e.Target.Short())
		}
	}
	if unchecked != nil {
		done.Message += "; nothing checked the application on " + plan.List(unchecked)
	}
	return *done
}

// stopped completes the result of a rollout that did not succeed with the targets
// that keep its release.
func stopped(state scheduler.State, reason plan.Reason, entries []Entry) (scheduler.State, plan.Reason) {
	var keepers []string
	for _, e := range entries {
		if e.Kept() && e.Status.State != scheduler.Refused && e.Status.State != scheduler.Failed {
			keepers = append(keepers, e.Target.Short())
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

// ReasonOf returns a run's reason with its place in the rollout.
func (r *Rollout) ReasonOf(e Entry) plan.Reason {
	reason := e.Status.Reason
	if len(r.Request.Waves) > 0 {
		reason.Message = fmt.Sprintf("%s, %s: %s", r.WaveName(e.Wave), e.Target.Short(), reason.Message)
	}
	return reason
}

// WaveName names a wave for a message. A request without waves has one, "the rollout".
func (r *Rollout) WaveName(wave int) string {
	if len(r.Request.Waves) == 0 {
		return "the rollout"
	}
	return "wave " + r.Request.Waves[wave].Name
}

// Summarize returns the rollout's line in the list, as its entries have it.
func (r *Rollout) Summarize() service.Summary {
	s := r.Summary
	s.State, s.Reason = r.stateOf(r.Entries)
	s.NeedsPerson = s.State == scheduler.Paused || s.Code == plan.NeedsApproval && !s.State.Ended()
	return s
}

// Waves returns the status of each wave that the request names.
func (r *Rollout) Waves() []service.Wave {
	var waves []service.Wave
	for n, w := range r.Request.Waves {
		wave := service.Wave{Name: w.Name, MaxParallel: w.MaxParallel, Bake: w.Bake}
		entries := slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.Wave != n })
		wave.State, wave.Reason = r.stateOf(entries)
		for _, e := range entries {
			wave.NeedsApproval = wave.NeedsApproval || e.Status.Approval
			if e.Status.Bake.After(wave.BakeUntil) {
				wave.BakeUntil = e.Status.Bake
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
