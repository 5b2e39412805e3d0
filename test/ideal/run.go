package ideal

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

type state int

const (
	untouched state = iota
	active
	done
)

// run is one attempt at a job, with one policy.
type run struct {
	job                Job
	policy             Policy
	unavailable, surge int
	window             int             // unavailable, and the healthy spares
	original           map[string]bool // the machines that are not spares
	changesImage       bool

	timeline
	set      cloud.Direct
	machines []cloud.Progress
	states   map[string]state
	counts   [done + 1]int // of active and done machines
	zone     string        // where the last machine started
}

func (r *run) writeModel() error {
	if len(r.job.Patch) > 0 {
		if err := r.await(r.set.Patch(r.job.Patch)); err != nil {
			return fmt.Errorf("writing the model: %w", err)
		}
	}
	for _, e := range r.job.Extensions {
		if err := r.await(r.set.WriteExtension(e.Name, e.Properties)); err != nil {
			return fmt.Errorf("writing extension %s: %w", e.Name, err)
		}
	}
	return nil
}

// await takes the outcome of sending an operation, and waits until none is under way.
func (r *run) await(err error) error {
	for err == nil && r.set.Operations() > 0 {
		err = r.sleep(time.Time{})
	}
	return err
}

func (r *run) rollMachines() error {
	for {
		r.look()
		deadline := r.retire()
		left := r.left()
		if len(left) == 0 && r.counts[active] == 0 {
			return nil
		}
		if r.due(left, !deadline.IsZero()) {
			r.admit(left)
		}
		if err := r.submit(); err != nil {
			return err
		}
		if err := r.sleep(deadline); err != nil {
			return err
		}
	}
}

// owed is the least action that a machine still needs, if any.
func (r *run) owed(m *cloud.Progress) cloud.Action {
	switch {
	case m.Exempt:
		return ""
	case !m.OnModel:
		return cloud.Upgrade
	case (r.changesImage && !m.OnImage) || (r.job.Reimage && m.Wipes == 0):
		return cloud.Reimage
	}
	return ""
}

// retire counts the machines that have been healthy for long enough, and says when the next
// one will have been.
func (r *run) retire() (deadline time.Time) {
	r.counts[active] = 0
	for i := range r.machines {
		m := &r.machines[i]
		if r.states[m.ID] != active {
			continue
		}
		proven := m.UpSince.Add(r.job.MinHealthy)
		proving := !m.Busy && r.owed(m) == "" && !m.UpSince.IsZero()
		if m.Exempt || (proving && !proven.After(r.now)) {
			r.states[m.ID] = done
			r.counts[done]++
			continue
		}
		r.counts[active]++
		if proving && (deadline.IsZero() || proven.Before(deadline)) {
			deadline = proven
		}
	}
	return deadline
}

// left lists the machines that have yet to start.
func (r *run) left() []*cloud.Progress {
	var left []*cloud.Progress
	for i := range r.machines {
		if m := &r.machines[i]; r.owed(m) != "" && r.states[m.ID] == untouched {
			left = append(left, m)
		}
	}
	return left
}

func (r *run) inZone(m *cloud.Progress) bool { return r.job.CrossZone || m.Zone == r.zone }

// due says whether the policy starts more machines now. Proving ones are healthy and not yet done.
func (r *run) due(left []*cloud.Progress, proving bool) bool {
	switch {
	case r.policy == Sliding:
		return true
	case r.set.Operations() > 0:
		return false
	case r.policy == Serial || r.counts[active] == 0:
		return true
	case r.policy == Batch:
		return false
	}
	room := r.window - r.counts[active]
	for _, m := range left {
		if r.inZone(m) {
			room--
		}
	}
	return room >= 0 || (r.policy == Gather && !proving)
}

// admit fills the window. Broken machines go first and need no spare budget.
func (r *run) admit(left []*cloud.Progress) {
	room := r.window - r.counts[active]
	if r.counts[done] < r.job.Canary {
		room = min(room, r.job.Canary-r.counts[done]-r.counts[active])
	}
	if room <= 0 || len(left) == 0 {
		return
	}
	spare := r.window - r.counts[active]
	for _, m := range r.machines {
		if m.UpSince.IsZero() && !m.Exempt && r.states[m.ID] != active {
			spare--
		}
	}
	if r.counts[active] == 0 && !slices.ContainsFunc(left, r.inZone) {
		r.zone = left[0].Zone
	}
	start := func(m *cloud.Progress) {
		r.states[m.ID] = active
		r.counts[active]++
		room--
	}
	for _, m := range left {
		if room > 0 && m.UpSince.IsZero() {
			start(m)
		}
	}
	for _, m := range left {
		if room > 0 && spare > 0 && !m.UpSince.IsZero() && r.inZone(m) {
			start(m)
			spare--
		}
	}
}

// submit sends each idle machine in the window its next action, one operation for each kind.
func (r *run) submit() error {
	for _, action := range []cloud.Action{cloud.Upgrade, cloud.Reimage} {
		if r.policy != Sliding && r.set.Operations() > 0 {
			break
		}
		var ids []string
		for i := range r.machines {
			if m := &r.machines[i]; !m.Busy && r.owed(m) == action && r.states[m.ID] == active {
				ids = append(ids, m.ID)
			}
		}
		if len(ids) == 0 {
			continue
		}
		if err := r.set.Act(action, ids); err != nil {
			return err
		}
	}
	return nil
}
