package scaleset

import (
	"maps"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// targetStatus returns what later rollouts must know: the secrets in the model, the
// instances with a pending action, and those that only seem out of date.
func (o observer) targetStatus() plan.TargetStatus {
	status := plan.TargetStatus{Identity: o.Identity, Mark: o.Mark, Secrets: o.secrets()}
	wrote := o.wrote(scheduler.Forward)
	back := o.wroteBack()
	pendingOn := map[string][]string{}
	for _, i := range o.Instances {
		m := o.Members[i.ID]
		names := o.stillPending(scheduler.Forward, i, m.Pending)
		switch {
		case back && m.Took && m.Born != scheduler.Back:
			names = append(names, o.stillPending(scheduler.Back, i, slices.Concat(m.NewPending, m.EarlierPending))...)
		case wrote && !back:
			names = append(names, o.stillPending(scheduler.Forward, i, m.NewPending)...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			pendingOn[name] = append(pendingOn[name], i.ID)
		}
		if i.stale && !o.UndetectedChange && m.matchesModel(wrote, back) {
			status.UpToDate = append(status.UpToDate, i.ID)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pendingOn)) {
		status.Pending = append(status.Pending, plan.PendingAction{Field: name, Machines: pendingOn[name]})
	}
	return status
}

// matchesModel reports whether an instance has all that the model now gives it, whatever
// Azure says. wrote and back say whether the run has written its changes, and undone them.
func (m *member) matchesModel(wrote, back bool) bool {
	tookThisModel := m.Current != "" && (m.Current == scheduler.Back) == back
	missedRelease := back && !m.Took
	unaffected := m.Needs == field.None || !wrote || missedRelease
	return tookThisModel || m.UpToDate && unaffected
}

// stillPending returns the pending changes that no operation in a direction is proven
// to have delivered.
func (o observer) stillPending(direction scheduler.Direction, i *Instance, pending []string) []string {
	return slices.DeleteFunc(slices.Clone(pending), func(name string) bool {
		p := o.progress(direction, i)
		switch actionFor([]string{name}) {
		case field.Reimage:
			return p.Proved(VerbReimage)
		case field.Restart:
			return p.Proved(VerbRestart) || p.Proved(VerbReimage)
		}
		return o.updated(direction, i)
	})
}

// secrets returns the sealed secrets that the model is known to hold. After a
// write that is not proven, it could hold either value.
func (o observer) secrets() []field.Setting {
	known := slices.Clone(o.Secrets)
	for _, direction := range []scheduler.Direction{scheduler.Forward, scheduler.Back} {
		for _, c := range o.changesFor(direction) {
			write := o.onSet(direction, stageOf(c))
			sent := write.Sent > 0
			proven := write.Proved(VerbWrite)
			if w := o.Withdrawal; direction == scheduler.Back && !sent && w.active() {
				sent = true
				proven = w.out() && slices.Contains(w.Proven, stageOf(c))
			}
			if isSecret(c.Field) && sent {
				known = slices.DeleteFunc(known, func(old field.Setting) bool { return old.Field == c.Field && old.Key == c.Key })
				if proven && !field.IsNull(c.To) {
					known = append(known, setting(c))
				}
			}
		}
	}
	return known
}
