package waves

import (
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// lastOf returns the index of the latest order with one of the verbs, or -1.
func (r *Rollout) lastOf(verbs ...scheduler.Verb) int {
	for i, o := range slices.Backward(r.Orders) {
		if slices.Contains(verbs, o.Verb) {
			return i
		}
	}
	return -1
}

// latest reports whether an order with the verb has come, and none with the others since.
func (r *Rollout) latest(verb scheduler.Verb, others ...scheduler.Verb) bool {
	i := r.lastOf(append(others, verb)...)
	return i >= 0 && r.Orders[i].Verb == verb
}

func (r *Rollout) rollingBack() bool { return r.latest(scheduler.Rollback, scheduler.Cancel) }

func (r *Rollout) paused() bool {
	return r.latest(scheduler.Pause, scheduler.Resume, scheduler.Rollback, scheduler.Cancel)
}

// Advance updates each entry's spec from the statuses and the orders: which runs get
// their turn, which must stop, and which roll back next.
func (r *Rollout) Advance() {
	for i := range r.Entries {
		if e := &r.Entries[i]; !e.Status.State.Ended() && !r.awaitsRollback(e) {
			e.Spec.Orders = len(r.Orders)
		}
	}
	runPaused := func(e Entry) bool { return e.Status.State == scheduler.Paused && !r.awaitsRollback(&e) }
	halted := r.paused() || slices.ContainsFunc(r.Entries, runPaused)
	planned := !slices.ContainsFunc(r.Entries, Entry.unplanned)
	broken := slices.ContainsFunc(r.Entries, Entry.broke)
	if planned && !broken {
		r.checkExpected()
	}
	switch {
	case r.rollingBack():
		if !halted {
			r.goBack()
		}
	case r.Refusal != nil || broken:
		for i := range r.Entries {
			if e := &r.Entries[i]; !e.Status.State.Ended() {
				e.Spec.Stop = true
			}
		}
	case planned && !halted && r.lastOf(scheduler.Cancel) < 0:
		r.goForward()
	}
	r.shareReleaseHealth()
}

// checkExpected refuses a rollout that has not begun if its plans are not those
// that the submitter reviewed.
func (r *Rollout) checkExpected() {
	if r.Expect == "" || r.Matched || slices.ContainsFunc(r.Entries, Entry.hadTurn) {
		return
	}
	digest := r.Digest(-1)
	r.Matched = digest == r.Expect
	if !r.Matched {
		r.Refusal = plan.Because(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", digest, r.Expect)
	}
}

// goForward gives turns in the current wave, unless something holds the wave back.
func (r *Rollout) goForward() {
	wave := r.currentWave()
	if wave < 0 {
		return
	}
	held := r.holdUnproven(wave)
	if held || r.awaitsApproval(wave) || r.pausing(wave) {
		return
	}
	r.release(wave, r.inWave(wave), (*Entry).Waiting, func(e *Entry) { e.Spec.Turn++ })
}

// pausing reports whether a run of the wave has yet to see that it must pause.
func (r *Rollout) pausing(wave int) bool {
	return slices.ContainsFunc(r.inWave(wave), func(e *Entry) bool { return e.Spec.Unproven != e.Status.Seen.Unproven })
}

// awaitsRollback reports whether a run has changes to undo, and waits for its
// turn to get that order. A run that is still working gets it at once.
func (r *Rollout) awaitsRollback(e *Entry) bool {
	if !r.rollingBack() {
		return false
	}
	told := e.Spec.Orders > r.lastOf(scheduler.Rollback)
	return e.Kept() && !e.working() && !told
}

// goBack undoes the waves in reverse.
func (r *Rollout) goBack() {
	for wave := len(r.Request.AsWaves()) - 1; wave >= 0; wave-- {
		entries := r.inWave(wave)
		if slices.ContainsFunc(entries, func(e *Entry) bool { return !e.Over() || r.awaitsRollback(e) }) {
			slices.Reverse(entries)
			r.release(wave, entries, r.awaitsRollback, func(e *Entry) { e.Spec.Orders = len(r.Orders) })
			return
		}
	}
}

// release calls start for the entries that are due, as far as the wave's max_parallel allows.
func (r *Rollout) release(wave int, entries []*Entry, due func(*Entry) bool, start func(*Entry)) {
	room := r.Request.AsWaves()[wave].MaxParallel
	for _, e := range entries {
		if e.working() {
			room--
		}
	}
	for _, e := range entries {
		if room > 0 && due(e) {
			start(e)
			room--
		}
	}
}

// currentWave returns the first wave that has an unfinished run, or -1.
func (r *Rollout) currentWave() int {
	if i := slices.IndexFunc(r.Entries, func(e Entry) bool { return !e.Over() }); i >= 0 {
		return r.Entries[i].Wave
	}
	return -1
}

// awaitsApproval reports whether a wave has a run left whose present plan needs
// an approval that it does not have.
func (r *Rollout) awaitsApproval(wave int) bool {
	return slices.ContainsFunc(r.inWave(wave), (*Entry).unapproved)
}

// Approvable returns the wave that waits for an approval now, or -1.
func (r *Rollout) Approvable() int {
	if at := slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Status.Revised && e.unapproved() }); at >= 0 {
		return r.Entries[at].Wave
	}
	wave := r.currentWave()
	if wave < 0 || !r.awaitsApproval(wave) {
		return -1
	}
	calledOff := r.Refusal != nil || r.lastOf(scheduler.Rollback, scheduler.Cancel) >= 0
	if calledOff || slices.ContainsFunc(r.Entries, Entry.broke) || slices.ContainsFunc(r.Entries, Entry.unplanned) {
		return -1
	}
	return wave
}

// Digest identifies the plans of one wave, or with -1 of all.
func (r *Rollout) Digest(wave int) string {
	var digests []string
	for _, e := range r.Entries {
		if wave < 0 || e.Wave == wave {
			digests = append(digests, e.Status.Digest)
		}
	}
	return plan.Combine(digests)
}
