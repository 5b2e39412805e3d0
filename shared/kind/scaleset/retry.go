package scaleset

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// inherit takes over what an earlier attempt wrote, so that a retry can still
// be rolled back to where the rollout began.
func (d *Draft) inherit(state *DriverState) error {
	if d.in.Earlier == nil {
		return nil
	}
	earlier, err := scheduler.ReadDriverState[DriverState](d.in.Earlier)
	if err != nil || earlier.Identity != state.Identity {
		return err
	}
	for _, c := range earlier.Changes {
		again := slices.ContainsFunc(d.changes, func(own field.Change) bool { return own.Label() == c.Label() })
		if !again && stateOf(c, d.before, d.recordsSecret) == valueWritten {
			state.Changes = append(slices.Clip(state.Changes), c)
			state.Inherited = append(state.Inherited, c.Label())
			state.Pins = state.Pins || earlier.Pins && isImage(c.Field)
			if c.Field == capacity {
				state.KeepsCount = earlier.KeepsCount
				state.Removes = earlier.Removes
			}
		}
	}
	for id, m := range state.Members {
		was := earlier.Members[id]
		tookImage := d.version != "" && d.version == m.Version
		tookEarlier := was != nil && was.Took
		if tookEarlier && (state.Inherited != nil || tookImage) {
			m.Version = was.Version
			m.Broken = was.Broken
			m.Took = true
			m.EarlierPending = slices.Concat(was.NewPending, was.EarlierPending)
			m.Deallocate = m.Deallocate || was.Deallocate
		}
	}
	return nil
}

// recordsSecret reports whether the target status says that the model holds a change's secret.
func (d *Draft) recordsSecret(c field.Change) bool {
	return len(Fields.Diff([]field.Setting{setting(c)}, d.before, d.status.Secrets)) == 0
}

// findCanaries makes the canaries of the instances that took the release before
// this run, unless one of them is healthy. A run whose state was lost would
// otherwise try a bad release on one more instance.
func (d *Draft) findCanaries(state *DriverState) {
	if !state.Roll || d.Target.Action == field.None {
		return
	}
	if last := d.changedLast(); last != nil && len(state.NewPending) > 0 && state.Members[last.ID].Broken {
		state.Members[last.ID].Canary = true // No read shows whether it has the release, but it probably broke on it.
	}
	var ahead []*member
	for _, i := range d.instances {
		m := state.Members[i.ID]
		outsideRoll := m.Retires || m.Skip != "" || i.view.Stopped()
		if outsideRoll || !d.hasRelease(i, m) {
			continue
		}
		if !d.left.stopped(i) && i.Unit(d.before, time.Time{}).Health == scheduler.Healthy {
			return
		}
		ahead = append(ahead, m)
	}
	for _, m := range ahead {
		m.Canary = true
		m.Took = m.Took || m.Needs > field.None
	}
}

// hasRelease reports whether an instance already runs what the request changes,
// as it does if a rollback had restored the model but not yet reached it.
func (d *Draft) hasRelease(i *Instance, m *member) bool {
	lacks := func(c field.Change) bool { return reachesMachines(c.Field) && d.cost(i, c, m) >= d.actionOf(c) }
	return m.Needs == field.None || m.Needs < d.own() && !slices.ContainsFunc(d.changes, lacks)
}

// changedLast returns the one instance whose last operation is later than all the others', or nil.
func (d *Draft) changedLast() *Instance {
	byTime := slices.SortedFunc(slices.Values(d.instances), func(a, b *Instance) int { return b.view.ProvisionedAt.Compare(a.view.ProvisionedAt) })
	if len(byTime) < 2 || !byTime[0].view.ProvisionedAt.After(byTime[1].view.ProvisionedAt) {
		return nil
	}
	return byTime[0]
}
