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

func (r *Rollout) latest(verb scheduler.Verb, others ...scheduler.Verb) bool {
	i := r.lastOf(append(others, verb)...)
	return i >= 0 && r.Orders[i].Verb == verb
}

func (r *Rollout) rollingBack() bool { return r.latest(scheduler.Rollback, scheduler.Cancel) }

func (r *Rollout) paused() bool {
	return r.latest(scheduler.Pause, scheduler.Resume, scheduler.Rollback, scheduler.Cancel)
}

// Advance decides which runs go on, from what they have reported.
func (r *Rollout) Advance() {
	for i := range r.Entries {
		if s := &r.Entries[i]; !s.Status.State.Ended() && !r.owesRollback(s) {
			s.Spec.Orders = len(r.Orders)
		}
	}
	halted := r.paused() ||
		slices.ContainsFunc(r.Entries, func(s Entry) bool { return s.Status.State == scheduler.Paused && !r.owesRollback(&s) })
	planned := !slices.ContainsFunc(r.Entries, func(s Entry) bool { return s.Waiting() && s.Status.Digest == "" })
	begun := slices.ContainsFunc(r.Entries, func(s Entry) bool { return s.Spec.Turn > 0 })
	if planned && !begun && r.Expect != "" && !r.Matched && !slices.ContainsFunc(r.Entries, Entry.broke) {
		digest := r.Digest(-1)
		if r.Matched = digest == r.Expect; !r.Matched {
			r.Refusal = plan.Because(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", digest, r.Expect)
		}
	}
	switch {
	case r.rollingBack():
		if !halted {
			r.goBack()
		}
	case r.Refusal != nil || slices.ContainsFunc(r.Entries, Entry.broke):
		for i := range r.Entries {
			if s := &r.Entries[i]; !s.Status.State.Ended() {
				s.Spec.Stop = true
			}
		}
	case planned && !halted && r.lastOf(scheduler.Cancel) < 0:
		if wave := r.wave(); wave >= 0 && !r.holdUnproven(wave) && !r.awaitsApproval(wave) && !r.pausing(wave) {
			r.release(wave, r.inWave(wave), (*Entry).Waiting, func(s *Entry) { s.Spec.Turn++ })
		}
	}
	r.shareFates()
}

// pausing reports whether a run of the wave has yet to hear that it must pause.
func (r *Rollout) pausing(wave int) bool {
	return slices.ContainsFunc(r.inWave(wave), func(s *Entry) bool { return s.Spec.Unproven != s.Status.Seen.Unproven })
}

// owesRollback reports whether a run has something to undo, and waits its turn
// to be told so. One that is at work is told at once.
func (r *Rollout) owesRollback(s *Entry) bool {
	return r.rollingBack() && !s.working() && s.Kept() && s.Spec.Orders <= r.lastOf(scheduler.Rollback)
}

// goBack undoes the waves in reverse.
func (r *Rollout) goBack() {
	for wave := len(r.Request.AsWaves()) - 1; wave >= 0; wave-- {
		slots := r.inWave(wave)
		if slices.ContainsFunc(slots, func(s *Entry) bool { return !s.Over() || r.owesRollback(s) }) {
			slices.Reverse(slots)
			r.release(wave, slots, r.owesRollback, func(s *Entry) { s.Spec.Orders = len(r.Orders) })
			return
		}
	}
}

// release lets due runs go, as far as the wave's max_parallel allows.
func (r *Rollout) release(wave int, slots []*Entry, due func(*Entry) bool, let func(*Entry)) {
	room := r.Request.AsWaves()[wave].MaxParallel
	for _, s := range slots {
		if s.working() {
			room--
		}
	}
	for _, s := range slots {
		if room > 0 && due(s) {
			let(s)
			room--
		}
	}
}

// wave returns the first wave that is not through, or -1.
func (r *Rollout) wave() int {
	if i := slices.IndexFunc(r.Entries, func(s Entry) bool { return !s.Over() }); i >= 0 {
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
	if at := slices.IndexFunc(r.Entries, func(s Entry) bool { return s.Status.Revised && s.unapproved() }); at >= 0 {
		return r.Entries[at].Wave
	}
	wave := r.wave()
	if wave < 0 || r.Refusal != nil || r.lastOf(scheduler.Rollback, scheduler.Cancel) >= 0 || !r.awaitsApproval(wave) ||
		slices.ContainsFunc(r.Entries, func(s Entry) bool { return s.broke() || s.Waiting() && s.Status.Digest == "" }) {
		return -1
	}
	return wave
}

// Digest identifies the plans of one wave, or with -1 of all.
func (r *Rollout) Digest(wave int) string {
	var digests []string
	for _, s := range r.Entries {
		if wave < 0 || s.Wave == wave {
			digests = append(digests, s.Status.Digest)
		}
	}
	return plan.Combine(digests)
}
