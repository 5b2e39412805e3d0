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
func (s survey) adopt() {
	course := s.run.Direction
	written, addedBy := s.written(course), s.claim()
	for _, i := range s.Instances {
		if s.Members[i.ID] != nil {
			continue
		}
		m := &member{Version: i.image.OnDisk(), Appeared: course, AddedBy: addedBy, Unproven: addedBy == "" && s.unproven(), Deallocate: s.Deallocate}
		switch {
		case addedBy == stageSurge:
		case course == scheduler.Back && (!written || i.stale):
			m.Took, m.Gains, m.Version = true, s.Gains, s.usualVersion()
		case course == scheduler.Back:
			m.Born, m.Took, m.Version = course, true, s.usualVersion()
		case s.Withdrawal.out() && s.Withdrawal.Proven != nil && !i.stale && !s.Flexible:
			m.Needs, m.Update, m.Gains = max(s.Needs, field.Update), s.Needs > field.None, s.Gains
		case s.written(scheduler.Forward) && !i.stale && !s.Withdrawal.active():
			m.Born, m.Took = scheduler.Forward, true
			if s.Forward.Version != "" {
				m.Version = s.usualVersion()
			}
		default: // It may have been made from either model, so it is taken for old.
			m.Needs, m.Update, m.Gains = max(s.Needs, field.Update), s.Needs > field.None, s.Gains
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
func (s survey) usualVersion() string {
	var versions []string
	for _, m := range s.Members {
		if m.Version != "" && m.Version != s.Forward.Version {
			versions = append(versions, m.Version)
		}
	}
	return machine.Newest(versions)
}

// remember notes what each instance shows now and may not show later.
func (s survey) remember() {
	course := s.run.Direction
	modelIsNew := (s.written(scheduler.Forward) || s.azureRolls() && s.wrote(scheduler.Forward)) && !s.wroteBack()
	for _, i := range s.Instances {
		m, p := s.Members[i.ID], s.progress(course, i)
		if i.userData != "" {
			m.UserData, m.ReadAfter = i.userData, s.sent(i)
		}
		if p.Sent == 0 && course != scheduler.Stop {
			m.Provisioned = i.view.ProvisionedAt
		}
		m.Failure = s.heldFailure(i)
		m.Reports = m.Reports || i.view.Report != ""
		// Someone else may update an instance too, as a repair does.
		m.Took = m.Took || s.progress(scheduler.Forward, i).Sent > 0 || modelIsNew && m.Update && !i.stale && !i.protected && (!s.Flexible || s.azureRolls())
		if !i.stale && !i.view.Busy() && (s.workedOn(course, i) || m.Born == course) {
			m.Current, m.Level = course, false
		}
	}
}

// ledger returns what later rollouts must know: the secrets in the model, and
// which instances owe a reimage or only seem out of date.
func (s survey) ledger() plan.TargetStatus {
	l := plan.TargetStatus{Identity: s.Identity, Mark: s.Mark, Secrets: s.secrets()}
	wrote, back := s.wrote(scheduler.Forward), s.wroteBack()
	debts := map[string][]string{}
	for _, i := range s.Instances {
		m := s.Members[i.ID]
		unpaid := s.unpaid(scheduler.Forward, i, m.Owes)
		switch {
		case back && m.Took && m.Born != scheduler.Back:
			unpaid = append(unpaid, s.unpaid(scheduler.Back, i, slices.Concat(m.Gains, m.Gained))...)
		case wrote && !back:
			unpaid = append(unpaid, s.unpaid(scheduler.Forward, i, m.Gains)...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(unpaid))) {
			debts[name] = append(debts[name], i.ID)
		}
		unaffected := m.Needs == field.None || !wrote || back && !m.Took
		if i.stale && !s.UndetectedChange && (m.Current != "" && (m.Current == scheduler.Back) == back || m.Level && unaffected) {
			l.UpToDate = append(l.UpToDate, i.ID)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(debts)) {
		l.Pending = append(l.Pending, plan.PendingAction{Field: name, Machines: debts[name]})
	}
	return l
}

// unpaid returns the debts that a course's operations have not proved paid.
func (s survey) unpaid(course scheduler.Direction, i *Instance, debts []string) []string {
	return slices.DeleteFunc(slices.Clone(debts), func(name string) bool {
		switch p := s.progress(course, i); owed([]string{name}) {
		case field.Reimage:
			return p.Proved(VerbReimage)
		case field.Restart:
			return p.Proved(VerbRestart) || p.Proved(VerbReimage)
		}
		return s.updated(course, i)
	})
}

// secrets returns the sealed secrets that the model is known to hold. After a
// write that is not proven, it could hold either value.
func (s survey) secrets() []field.Setting {
	known := slices.Clone(s.Secrets)
	for _, course := range []scheduler.Direction{scheduler.Forward, scheduler.Back} {
		for _, c := range s.heading(course) {
			write := s.onSet(course, stageOf(c))
			sent, proven := write.Sent > 0, write.Proved(VerbWrite)
			if w := s.Withdrawal; course == scheduler.Back && !sent && w.active() {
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
