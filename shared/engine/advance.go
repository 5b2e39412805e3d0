package engine

import (
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// lastOf returns the index of the latest order with one of the verbs, or -1.
func (r *record) lastOf(verbs ...scheduler.Verb) int {
	for i, o := range slices.Backward(r.Orders) {
		if slices.Contains(verbs, o.Verb) {
			return i
		}
	}
	return -1
}

func (r *record) latest(verb scheduler.Verb, others ...scheduler.Verb) bool {
	i := r.lastOf(append(others, verb)...)
	return i >= 0 && r.Orders[i].Verb == verb
}

func (r *record) rollingBack() bool { return r.latest(scheduler.Rollback, scheduler.Cancel) }

func (r *record) paused() bool {
	return r.latest(scheduler.Pause, scheduler.Resume, scheduler.Rollback, scheduler.Cancel)
}

// advance decides which runs go on, from what they have reported.
func (r *record) advance() {
	for i := range r.Slots {
		if s := &r.Slots[i]; !s.Report.State.Ended() && !r.owesRollback(s) {
			s.Want.Orders = len(r.Orders)
		}
	}
	halted := r.paused() ||
		slices.ContainsFunc(r.Slots, func(s slot) bool { return s.Report.State == scheduler.Paused && !r.owesRollback(&s) })
	planned := !slices.ContainsFunc(r.Slots, func(s slot) bool { return s.waiting() && s.Report.Digest == "" })
	begun := slices.ContainsFunc(r.Slots, func(s slot) bool { return s.Want.Turn > 0 })
	if planned && !begun && r.Expect != "" && !r.Matched && !slices.ContainsFunc(r.Slots, slot.broke) {
		digest := r.digest(-1)
		if r.Matched = digest == r.Expect; !r.Matched {
			r.Refusal = plan.Because(plan.PlanChanged, "the plan's digest is now %s, not %s; review the new plan", digest, r.Expect)
		}
	}
	switch {
	case r.rollingBack():
		if !halted {
			r.goBack()
		}
	case r.Refusal != nil || slices.ContainsFunc(r.Slots, slot.broke):
		for i := range r.Slots {
			if s := &r.Slots[i]; !s.Report.State.Ended() {
				s.Want.Stop = true
			}
		}
	case planned && !halted && r.lastOf(scheduler.Cancel) < 0:
		if wave := r.wave(); wave >= 0 && !r.holdUnproven(wave) && !r.awaitsApproval(wave) && !r.pausing(wave) {
			r.release(wave, r.inWave(wave), (*slot).waiting, func(s *slot) { s.Want.Turn++ })
		}
	}
	r.shareFates()
}

// pausing reports whether a run of the wave has yet to hear that it must pause.
func (r *record) pausing(wave int) bool {
	return slices.ContainsFunc(r.inWave(wave), func(s *slot) bool { return s.Want.Unproven != s.Report.Has.Unproven })
}

// owesRollback reports whether a run has something to undo, and waits its turn
// to be told so. One that is at work is told at once.
func (r *record) owesRollback(s *slot) bool {
	return r.rollingBack() && !s.working() && s.kept() && s.Want.Orders <= r.lastOf(scheduler.Rollback)
}

// goBack undoes the waves in reverse.
func (r *record) goBack() {
	for wave := len(r.Request.AsWaves()) - 1; wave >= 0; wave-- {
		slots := r.inWave(wave)
		if slices.ContainsFunc(slots, func(s *slot) bool { return !s.over() || r.owesRollback(s) }) {
			slices.Reverse(slots)
			r.release(wave, slots, r.owesRollback, func(s *slot) { s.Want.Orders = len(r.Orders) })
			return
		}
	}
}

// release lets due runs go, as far as the wave's max_parallel allows.
func (r *record) release(wave int, slots []*slot, due func(*slot) bool, let func(*slot)) {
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
func (r *record) wave() int {
	if i := slices.IndexFunc(r.Slots, func(s slot) bool { return !s.over() }); i >= 0 {
		return r.Slots[i].Wave
	}
	return -1
}

// awaitsApproval reports whether a wave has a run left whose present plan needs
// an approval that it does not have.
func (r *record) awaitsApproval(wave int) bool {
	return slices.ContainsFunc(r.inWave(wave), (*slot).unapproved)
}

// approvable returns the wave that waits for an approval now, or -1.
func (r *record) approvable() int {
	if at := slices.IndexFunc(r.Slots, func(s slot) bool { return s.Report.Revised && s.unapproved() }); at >= 0 {
		return r.Slots[at].Wave
	}
	wave := r.wave()
	if wave < 0 || r.Refusal != nil || r.lastOf(scheduler.Rollback, scheduler.Cancel) >= 0 || !r.awaitsApproval(wave) ||
		slices.ContainsFunc(r.Slots, func(s slot) bool { return s.broke() || s.waiting() && s.Report.Digest == "" }) {
		return -1
	}
	return wave
}

// digest identifies the plans of one wave, or with -1 of all.
func (r *record) digest(wave int) string {
	var digests []string
	for _, s := range r.Slots {
		if wave < 0 || s.Wave == wave {
			digests = append(digests, s.Report.Digest)
		}
	}
	return plan.Combine(digests)
}
