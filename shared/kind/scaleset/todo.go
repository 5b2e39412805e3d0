package scaleset

import (
	"cmp"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/scheduler"
)

// unit describes one instance to the scheduler.
func (s observer) unit(i *Instance) scheduler.Unit {
	direction, m := s.run.Direction, s.Members[i.ID]
	u := s.judged(i)
	if u.Spare = s.spare(i); u.Spare || m.Retires && direction == scheduler.Forward {
		u.Excused = true
		return u
	}
	u.Todo = s.todo(direction, i)
	u.New = m.Appeared == direction || s.azureRolls() && m.Took || m.LeftOff && direction == scheduler.Forward
	u.Canary = m.Canary && direction == scheduler.Forward
	// A rollback cannot be asked to heal what the release did not break.
	brokenBefore := m.Broken || s.progress(scheduler.Forward, i).Was == scheduler.WasBroken
	u.Excused = direction == scheduler.Back && (brokenBefore || !m.Took && !u.New)
	cost := field.None
	for _, action := range u.Todo {
		cost = max(cost, action.Cost)
	}
	switch {
	case u.Stopped && s.halted(i):
		u.Stopped, u.Health = false, scheduler.Unhealthy
	case !u.Busy:
		u.Skip = leftAlone(i, cost)
	}
	if direction == scheduler.Forward {
		u.Skip = cmp.Or(m.Skip, u.Skip)
	}
	switch u.Verdict = m.Failure; {
	case m.Failure != "" && !s.leftOff(i):
		u.Todo = nil
	case m.Failure != "":
		u.Todo = []scheduler.Action{start}
	case !s.stalled:
	case s.leftOff(i):
		u.Todo = []scheduler.Action{start}
	case len(u.Todo) > 0 && !s.deallocating(i):
		u.Busy = true
	}
	return u
}

func (s observer) judged(i *Instance) scheduler.Unit {
	u := scheduler.Unit{ID: i.ID, Zone: i.Zone}
	p := s.progress(s.run.Direction, i)
	hasModel := !i.stale && (!s.Flexible || p.Sent > 0 || s.Members[i.ID].Appeared != "") && !s.spare(i)
	// Silence is a bad sign, unless the rollout takes the extension away.
	reports := i.reports || s.goal(s.run.Direction).Reports && hasModel || s.Members[i.ID].Reports && s.Forward.Reports == s.Back.Reports
	served := s.workedOn(s.run.Direction, i) && p.Was == scheduler.WasServing
	i.view.Judge(&u, machine.Standard{Reports: reports, Agent: s.Agent, Rebooted: p.Cost >= field.Restart, Served: served, Now: s.Now})
	return u
}

// workedOn reports whether an operation of the direction has reached an instance. A
// listing from before the model's write would also call it up to date.
func (s observer) workedOn(direction scheduler.Direction, i *Instance) bool {
	p := s.progress(direction, i)
	return p.Sent > 0 && (len(p.Proven) > 0 || !i.view.ProvisionedAt.Equal(s.Members[i.ID].Provisioned))
}

// updated reports whether an instance is proven to have taken a direction's model.
func (s observer) updated(direction scheduler.Direction, i *Instance) bool {
	p := s.progress(direction, i)
	// An update that ends in the failure that the instance had before has still applied.
	return p.Proved(VerbUpdate) || !i.stale && !s.Flexible && (s.azureRolls() && s.written(direction) || i.view.Provisioning == "failed" && p.Sent > 0)
}

// todo returns the least that brings an instance to a direction's goal: take the
// model, and then a reimage only if the disk is still wrong or one is owed.
func (s observer) todo(direction scheduler.Direction, i *Instance) []scheduler.Action {
	m, p, g := s.Members[i.ID], s.progress(direction, i), s.goal(direction)
	pending, takesModel := actionFor(m.Pending, m.NewPending), m.Update
	if direction == scheduler.Back {
		if pending = actionFor(m.NewPending, m.EarlierPending); m.Born == scheduler.Back {
			pending = field.None
		}
		takesModel = slices.ContainsFunc(s.Changes, func(c field.Change) bool { return reachesMachines(c.Field) })
	}
	if direction == scheduler.Back && !m.Took || direction == scheduler.Forward && m.Needs == field.None && m.Born == "" {
		return nil
	}
	version := g.Version
	if version == "" && g.Floats {
		version = m.Version // Going back, or reimaging for another cause: stay as it was.
	}
	wrongImage := g.Line != "" && (g.Line != i.image.Line() || version != "" && version != i.image.OnDisk())
	reimages := pending >= field.Reimage && !p.Proved(VerbReimage)
	stale := i.stale && m.Current != direction || s.Flexible && g.Line != "" && (g.Line != i.image.Line() || g.Named != i.image.Version)

	update := scheduler.Action{Verb: VerbUpdate, Cost: s.behind(g, i)}
	switch {
	case pending > field.None && takesModel && !s.updated(direction, i):
		// A reimage that came before the update would deliver the old values.
		update.Cost, update.Unobservable = max(update.Cost, field.Update), true
	case takesModel && (stale || wrongImage && !s.workedOn(direction, i) && m.Born != direction && !s.azureRolls()),
		// Only another operation clears the failure that this run left.
		direction == scheduler.Back && i.view.Provisioning == "failed" && !m.Broken && !wrongImage && p.Sent == 0:
		update.Cost = max(update.Cost, field.Update)
	}
	if update.Cost > field.None && wrongImage {
		update.Cost = field.Reimage
	}
	todo := s.taking(update, i)
	if pending == field.Restart && !p.Proved(VerbRestart) && !p.Proved(VerbReimage) && !wrongImage {
		todo = append(todo, scheduler.Action{Verb: VerbRestart, Cost: field.Restart, Unobservable: true})
	}
	if wrongImage || reimages {
		reimage := scheduler.Action{Verb: VerbReimage, Cost: field.Reimage, Unobservable: reimages}
		if g.Floats {
			reimage.Arg = version
		}
		todo = append(todo, reimage)
	}
	return todo
}

// taking returns an update with the deallocation and the start that it needs.
func (s observer) taking(update scheduler.Action, i *Instance) []scheduler.Action {
	var todo []scheduler.Action
	halts := update.Cost > field.None && s.Members[i.ID].Deallocate
	if halts && i.view.Power != "deallocated" {
		todo = append(todo, scheduler.Action{Verb: VerbDeallocate, Cost: field.Restart})
	}
	if update.Cost > field.None {
		todo = append(todo, update)
	}
	if halts || s.leftOff(i) {
		todo = append(todo, start)
	}
	return todo
}

// behind is the action for the values that an instance does not show yet.
func (s observer) behind(g goal, i *Instance) field.Action {
	action := field.None
	for _, want := range g.Values {
		if has, visible := Fields.OnMachine(want, []byte(i.doc)); visible && !has {
			action = max(action, field.Update, min(Fields.Must(want.Field).Action, field.Restart))
		}
	}
	creating := i.view.Provisioning == "creating" // It cannot be read yet.
	// What was read while an update was on its way may since have been overtaken.
	overtaken := s.run.Direction == scheduler.Back && s.progress(scheduler.Forward, i).Sent > 0 && s.progress(scheduler.Back, i).Sent == 0
	if m := s.Members[i.ID]; g.UserData != "" && !creating && (m.UserData != g.UserData || m.ReadAfter != s.sent(i) || overtaken) {
		action = max(action, field.Update)
	}
	return action
}

func (s observer) sent(i *Instance) int {
	return s.progress(scheduler.Forward, i).Sent + s.progress(scheduler.Back, i).Sent
}

// Unread returns the instances whose user data must be read back.
func (m *DriverState) Unread(run *scheduler.Run, instances []*Instance) []*Instance {
	s, want := observer{DriverState: m, run: run}, m.goal(run.Direction).UserData
	var unread []*Instance
	for _, i := range instances {
		known, phase := m.Members[i.ID], s.progress(run.Direction, i).Phase
		switch {
		case want == "" || i.view.Busy():
		case known == nil || known.UserData == "" || known.ReadAfter != s.sent(i),
			known.UserData != want && (phase == scheduler.Acting || phase == "" && m.azureRolls() && s.wrote(run.Direction) && !i.stale):
			unread = append(unread, i)
		}
	}
	return unread
}
