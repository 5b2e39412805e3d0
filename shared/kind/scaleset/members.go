package scaleset

import (
	"maps"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// adopt takes on instances that have appeared since the plan.
func (s observer) adopt() {
	direction := s.run.Direction
	written, addedBy := s.written(direction), s.claim()
	for _, i := range s.Instances {
		if s.Members[i.ID] != nil {
			continue
		}
		m := &member{Version: i.image.OnDisk(), Appeared: direction, AddedBy: addedBy, Unproven: addedBy == "" && s.unproven(), Deallocate: s.Deallocate}
		switch {
		case addedBy == stageSurge:
		case direction == scheduler.Back && (!written || i.stale):
			m.Took, m.NewPending, m.Version = true, s.NewPending, s.usualVersion()
		case direction == scheduler.Back:
			m.Born, m.Took, m.Version = direction, true, s.usualVersion()
		case s.Withdrawal.out() && s.Withdrawal.Proven != nil && !i.stale && !s.Flexible:
			m.Needs, m.Update, m.NewPending = max(s.Needs, field.Update), s.Needs > field.None, s.NewPending
		case s.written(scheduler.Forward) && !i.stale && !s.Withdrawal.active():
			m.Born, m.Took = scheduler.Forward, true
			if s.Forward.Version != "" {
				m.Version = s.usualVersion()
			}
		default: // It may have been made from either model, so it is taken for old.
			m.Needs, m.Update, m.NewPending = max(s.Needs, field.Update), s.Needs > field.None, s.NewPending
			// A rollback must take it for new, whichever fields the write changed.
			if m.Took = s.wrote(scheduler.Forward); m.Took && s.Forward.Version != "" {
				m.Version = s.usualVersion()
			}
		}
		m.Missed = s.Withdrawal.active()
		m.Update = m.Update || m.Missed && s.Pins
		s.Members[i.ID] = m
		s.Whole = "" // The capacity has changed, even if it changes back before the model is next read.
	}
}

// usualVersion is the newest image version that the set began with, for an
// instance that has no past of its own to return to.
func (s observer) usualVersion() string {
	var versions []string
	for _, m := range s.Members {
		if m.Version != "" && m.Version != s.Forward.Version {
			versions = append(versions, m.Version)
		}
	}
	return machine.Newest(versions)
}

// remember notes what each instance shows now and may not show later.
func (s observer) remember() {
	direction := s.run.Direction
	modelIsNew := (s.written(scheduler.Forward) || s.azureRolls() && s.wrote(scheduler.Forward)) && !s.wroteBack()
	for _, i := range s.Instances {
		m, p := s.Members[i.ID], s.progress(direction, i)
		if i.userData != "" {
			m.UserData, m.ReadAfter = i.userData, s.sent(i)
		}
		if p.Sent == 0 && direction != scheduler.Stop {
			m.Provisioned = i.view.ProvisionedAt
		}
		m.Failure = s.heldFailure(i)
		m.Reports = m.Reports || i.view.Report != ""
		// Someone else may update an instance too, as a repair does.
		m.Took = m.Took || s.progress(scheduler.Forward, i).Sent > 0 || modelIsNew && m.Update && !i.stale && !i.protected && (!s.Flexible || s.azureRolls())
		if !i.stale && !i.view.Busy() && (s.workedOn(direction, i) || m.Born == direction) {
			m.Current, m.UpToDate = direction, false
		}
	}
}

// targetStatus returns what later rollouts must know: the secrets in the model, and
// which instances owe a reimage or only seem out of date.
func (s observer) targetStatus() plan.TargetStatus {
	l := plan.TargetStatus{Identity: s.Identity, Mark: s.Mark, Secrets: s.secrets()}
	wrote, back := s.wrote(scheduler.Forward), s.wroteBack()
	pending := map[string][]string{}
	for _, i := range s.Instances {
		m := s.Members[i.ID]
		stillPending := s.stillPending(scheduler.Forward, i, m.Pending)
		switch {
		case back && m.Took && m.Born != scheduler.Back:
			stillPending = append(stillPending, s.stillPending(scheduler.Back, i, slices.Concat(m.NewPending, m.EarlierPending))...)
		case wrote && !back:
			stillPending = append(stillPending, s.stillPending(scheduler.Forward, i, m.NewPending)...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(stillPending))) {
			pending[name] = append(pending[name], i.ID)
		}
		unaffected := m.Needs == field.None || !wrote || back && !m.Took
		if i.stale && !s.UndetectedChange && (m.Current != "" && (m.Current == scheduler.Back) == back || m.UpToDate && unaffected) {
			l.UpToDate = append(l.UpToDate, i.ID)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		l.Pending = append(l.Pending, plan.PendingAction{Field: name, Machines: pending[name]})
	}
	return l
}

// unpaid returns the debts that a direction's operations have not proved paid.
func (s observer) stillPending(direction scheduler.Direction, i *Instance, pending []string) []string {
	return slices.DeleteFunc(slices.Clone(pending), func(name string) bool {
		switch p := s.progress(direction, i); actionFor([]string{name}) {
		case field.Reimage:
			return p.Proved(VerbReimage)
		case field.Restart:
			return p.Proved(VerbRestart) || p.Proved(VerbReimage)
		}
		return s.updated(direction, i)
	})
}

// secrets returns the sealed secrets that the model is known to hold. After a
// write that is not proven, it could hold either value.
func (s observer) secrets() []field.Setting {
	known := slices.Clone(s.Secrets)
	for _, direction := range []scheduler.Direction{scheduler.Forward, scheduler.Back} {
		for _, c := range s.changesFor(direction) {
			write := s.onSet(direction, stageOf(c))
			sent, proven := write.Sent > 0, write.Proved(VerbWrite)
			if w := s.Withdrawal; direction == scheduler.Back && !sent && w.active() {
				sent, proven = true, w.out() && slices.Contains(w.Proven, stageOf(c))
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
