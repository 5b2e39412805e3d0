package scaleset

import (
	"cmp"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/scheduler"
)

// unit describes one instance to the scheduler.
func (o observer) unit(i *Instance) scheduler.Unit {
	direction := o.run.Direction
	forward := direction == scheduler.Forward
	m := o.Members[i.ID]
	u := o.judged(i)
	u.Spare = o.spare(i)
	if u.Spare || m.Retires && forward {
		u.Excused = true
		return u
	}
	u.Todo = o.todo(direction, i)
	rolledByAzure := o.azureRolls() && m.Took
	revived := m.LeftOff && forward
	u.New = m.Appeared == direction || rolledByAzure || revived
	u.Canary = m.Canary && forward

	// A rollback is not expected to heal an instance that the release did not break.
	brokenBefore := m.Broken || o.progress(scheduler.Forward, i).Was == scheduler.WasBroken
	untouched := !m.Took && !u.New
	u.Excused = direction == scheduler.Back && (brokenBefore || untouched)

	cost := field.None
	for _, action := range u.Todo {
		cost = max(cost, action.Cost)
	}
	switch {
	case u.Stopped && o.halted(i): // The run stopped it, so it counts as unavailable.
		u.Stopped = false
		u.Health = scheduler.Unhealthy
	case !u.Busy:
		u.Skip = leftAlone(i, cost)
	}
	if forward {
		u.Skip = cmp.Or(m.Skip, u.Skip)
	}
	u.Verdict = m.Failure
	if m.Failure != "" || o.stalled {
		o.onlyStart(&u, i)
	}
	return u
}

// onlyStart cuts a unit's work down to starting the instance, if the run has left it
// off. That must happen before a failure or a conflict pauses the run.
func (o observer) onlyStart(u *scheduler.Unit, i *Instance) {
	switch {
	case o.leftOff(i):
		u.Todo = []scheduler.Action{start}
	case o.Members[i.ID].Failure != "":
		u.Todo = nil
	case len(u.Todo) > 0 && !o.deallocating(i):
		u.Busy = true // This keeps the scheduler from beginning on it.
	}
}

// judged returns an instance's unit with its power and health filled in.
func (o observer) judged(i *Instance) scheduler.Unit {
	u := scheduler.Unit{ID: i.ID, Zone: i.Zone}
	m := o.Members[i.ID]
	p := o.progress(o.run.Direction, i)
	// A Flexible member never shows as stale, so only its history says whether it has the model.
	staleIsReliable := !o.Flexible || p.Sent > 0 || m.Appeared != ""
	hasModel := !i.stale && staleIsReliable && !o.spare(i)
	givenExtension := o.goal(o.run.Direction).Reports && hasModel
	// An instance that has reported its health must go on doing so, unless the rollout
	// adds or removes the extension.
	keepsExtension := m.Reports && o.Forward.Reports == o.Back.Reports
	i.view.Judge(&u, machine.Standard{
		Reports:  i.reports || givenExtension || keepsExtension,
		Agent:    o.Agent,
		Rebooted: p.Cost >= field.Restart,
		Now:      o.Now,
	})
	return u
}

// workedOn reports whether an operation in a direction has reached an instance. Showing
// as up to date is no proof, since a listing from before the model's write shows that too.
func (o observer) workedOn(direction scheduler.Direction, i *Instance) bool {
	p := o.progress(direction, i)
	return p.Sent > 0 && (len(p.Proven) > 0 || !i.view.ProvisionedAt.Equal(o.Members[i.ID].Provisioned))
}

// updated reports whether an instance is proven to have taken a direction's model.
func (o observer) updated(direction scheduler.Direction, i *Instance) bool {
	p := o.progress(direction, i)
	if p.Proved(VerbUpdate) {
		return true
	}
	if i.stale || o.Flexible {
		return false
	}
	rolledByAzure := o.azureRolls() && o.written(direction)
	// An update that ends in the failure that the instance had before has still applied.
	appliedButFailed := i.view.Provisioning == "failed" && p.Sent > 0
	return rolledByAzure || appliedButFailed
}

// A gap is what separates an instance from a direction's goal.
type gap struct {
	// pending is the action for the changes whose delivery no read will show.
	pending field.Action
	// takesModel is true if the instance is to be updated to the model.
	takesModel bool
	// version is the image version that it should run, or "" for any.
	version    string
	wrongImage bool
}

func (o observer) gap(direction scheduler.Direction, i *Instance) gap {
	m := o.Members[i.ID]
	g := o.goal(direction)
	lacks := gap{pending: actionFor(m.Pending, m.NewPending), takesModel: m.Update, version: g.Version}
	if direction == scheduler.Back {
		lacks.pending = actionFor(m.NewPending, m.EarlierPending)
		if m.Born == scheduler.Back {
			lacks.pending = field.None
		}
		lacks.takesModel = anyReachesMachines(o.Changes)
	}
	if lacks.version == "" && g.Floats {
		lacks.version = m.Version // A rollback, or a reimage for another cause, keeps its first version.
	}
	wrongVersion := lacks.version != "" && lacks.version != i.image.OnDisk()
	lacks.wrongImage = g.Line != "" && (g.Line != i.image.Line() || wrongVersion)
	return lacks
}

// todo returns the least that brings an instance to a direction's goal: an update to
// the model, and then a restart or a reimage only if one is pending or the image is wrong.
func (o observer) todo(direction scheduler.Direction, i *Instance) []scheduler.Action {
	m := o.Members[i.ID]
	nothingToUndo := direction == scheduler.Back && !m.Took
	nothingToDo := direction == scheduler.Forward && m.Needs == field.None && m.Born == ""
	if nothingToUndo || nothingToDo {
		return nil
	}
	lacks := o.gap(direction, i)
	todo := o.withPowerCycle(o.update(direction, i, lacks), i)

	p := o.progress(direction, i)
	rebooted := p.Proved(VerbRestart) || p.Proved(VerbReimage)
	if lacks.pending == field.Restart && !rebooted && !lacks.wrongImage {
		todo = append(todo, scheduler.Action{Verb: VerbRestart, Cost: field.Restart, Unobservable: true})
	}
	reimagePending := lacks.pending >= field.Reimage && !p.Proved(VerbReimage)
	if lacks.wrongImage || reimagePending {
		reimage := scheduler.Action{Verb: VerbReimage, Cost: field.Reimage, Unobservable: reimagePending}
		if o.goal(direction).Floats {
			reimage.Arg = lacks.version
		}
		todo = append(todo, reimage)
	}
	return todo
}

// update returns the action that gives an instance the model. It costs nothing if none is needed.
func (o observer) update(direction scheduler.Direction, i *Instance, lacks gap) scheduler.Action {
	update := scheduler.Action{Verb: VerbUpdate, Cost: o.behind(o.goal(direction), i)}
	switch {
	case lacks.pending > field.None && lacks.takesModel && !o.updated(direction, i):
		// A reimage that came before the update would deliver the old values.
		update.Cost = max(update.Cost, field.Update)
		update.Unobservable = true
	case lacks.takesModel && o.lacksModel(direction, i, lacks.wrongImage),
		!lacks.wrongImage && o.leftFailed(direction, i):
		update.Cost = max(update.Cost, field.Update)
	}
	if update.Cost > field.None && lacks.wrongImage {
		update.Cost = field.Reimage
	}
	return update
}

// lacksModel reports whether an instance shows that it has yet to take a direction's model.
func (o observer) lacksModel(direction scheduler.Direction, i *Instance, wrongImage bool) bool {
	m := o.Members[i.ID]
	if i.stale && m.Current != direction {
		return true
	}
	// A Flexible member never shows as stale, but it does show which image it was given.
	if g := o.goal(direction); o.Flexible && g.Line != "" {
		if g.Line != i.image.Line() || g.Named != i.image.Version {
			return true
		}
	}
	getsModelAnyway := m.Born == direction || o.azureRolls()
	return wrongImage && !o.workedOn(direction, i) && !getsModelAnyway
}

// leftFailed reports whether a rollback has yet to clear a provisioning failure
// that the run caused. Only another operation clears one.
func (o observer) leftFailed(direction scheduler.Direction, i *Instance) bool {
	failedInRun := i.view.Provisioning == "failed" && !o.Members[i.ID].Broken
	return direction == scheduler.Back && failedInRun && o.progress(direction, i).Sent == 0
}

// withPowerCycle returns an update with the deallocation and the start that it needs.
func (o observer) withPowerCycle(update scheduler.Action, i *Instance) []scheduler.Action {
	var todo []scheduler.Action
	halts := update.Cost > field.None && o.Members[i.ID].Deallocate
	if halts && i.view.Power != "deallocated" {
		todo = append(todo, scheduler.Action{Verb: VerbDeallocate, Cost: field.Restart})
	}
	if update.Cost > field.None {
		todo = append(todo, update)
	}
	if halts || o.leftOff(i) {
		todo = append(todo, start)
	}
	return todo
}

// behind is the action for the values that an instance does not show yet.
func (o observer) behind(g goal, i *Instance) field.Action {
	action := field.None
	for _, want := range g.Values {
		if has, visible := Fields.OnMachine(want, []byte(i.doc)); visible && !has {
			action = max(action, field.Update, min(Fields.Must(want.Field).Action, field.Restart))
		}
	}
	creating := i.view.Provisioning == "creating" // Its user data cannot be read yet.
	if g.UserData == "" || creating {
		return action
	}
	// User data that was read while a forward update was in flight may have changed since.
	overtaken := o.run.Direction == scheduler.Back && o.progress(scheduler.Forward, i).Sent > 0 && o.progress(scheduler.Back, i).Sent == 0
	if m := o.Members[i.ID]; m.UserData != g.UserData || m.ReadAfter != o.sent(i) || overtaken {
		action = max(action, field.Update)
	}
	return action
}

// sent counts the operations that the roll has sent an instance, in both directions.
func (o observer) sent(i *Instance) int {
	return o.progress(scheduler.Forward, i).Sent + o.progress(scheduler.Back, i).Sent
}

// Unread returns the instances whose user data must be read back.
func (m *DriverState) Unread(run *scheduler.Run, instances []*Instance) []*Instance {
	o := observer{DriverState: m, run: run}
	want := m.goal(run.Direction).UserData
	var unread []*Instance
	for _, i := range instances {
		if want != "" && !i.view.Busy() && o.mustReadUserData(i, want) {
			unread = append(unread, i)
		}
	}
	return unread
}

// mustReadUserData reports whether an instance's user data is unknown, or may have
// changed to the wanted digest since it was last read.
func (o observer) mustReadUserData(i *Instance, want string) bool {
	known := o.Members[i.ID]
	if known == nil || known.UserData == "" || known.ReadAfter != o.sent(i) {
		return true
	}
	if known.UserData == want {
		return false
	}
	phase := o.progress(o.run.Direction, i).Phase
	rolledByAzure := o.azureRolls() && o.wrote(o.run.Direction) && !i.stale
	return phase == scheduler.Acting || phase == "" && rolledByAzure
}
