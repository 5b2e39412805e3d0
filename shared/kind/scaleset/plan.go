package scaleset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// usualTime is how long an instance takes to come back healthy from each
// action, going by recorded operations and half a minute to start.
var usualTime = map[field.Action]time.Duration{
	field.Update: 20 * time.Second, field.Restart: 85 * time.Second, field.Reimage: 95 * time.Second,
}

// Place works out the least action for each instance.
func (d *Draft) Place() error {
	t := &d.Target
	if err := d.rediff(); err != nil {
		return err
	}
	state := d.newDriverState()
	retirees := d.retirees()
	running := 0
	for _, i := range d.instances {
		if slices.Contains(retirees, i) {
			state.Members[i.ID] = &member{Retires: true}
			t.Add(plan.Machine{ID: i.ID, Zone: i.Zone, Action: field.Replace, Why: "rebalance_zones"})
		} else {
			state.Members[i.ID] = d.place(i, state)
		}
		if !i.view.Stopped() {
			running++
		}
	}
	if err := d.inherit(state); err != nil {
		return err
	}
	d.findCanaries(state)
	d.pin(state)
	d.setGoals(state)
	t.Imply(field.Reimage)
	if d.in.Request.RebalanceZones {
		t.Imply(field.Replace)
	}
	t.Budget(running)
	d.checkMode(running)
	d.takeOver(state)
	d.makeRoom(state, retirees, running)
	d.suspend(state)
	d.explain(state)
	d.checkCount(state)
	d.state = state
	if d.in.Audit {
		d.audit()
	}
	return nil
}

// rediff compares the request with the model again, if the instances show that the
// first comparison counted an earlier run's spares or trusted secrets that are in doubt.
func (d *Draft) rediff() error {
	known := d.status.Secrets
	// An instance that lags for no visible reason suggests that someone else has written
	// a secret, and then the last one that azroll wrote says nothing.
	doubtsSecrets := d.sets(isSecret) && !d.in.Audit && slices.ContainsFunc(d.instances, d.lagsInvisibly)
	if doubtsSecrets {
		known = nil
	}
	if !doubtsSecrets && d.left.spares == nil {
		return nil
	}
	d.before = d.before.without(len(d.left.spares))
	return d.diff(known)
}

// Finish completes the plan. pins are those of the request's secrets.
func (d *Draft) Finish(pins []plan.Pin) plan.Result {
	t := &d.Target
	if d.state == nil {
		return plan.Result{Target: *t}
	}
	const (
		write    = 10 * time.Second
		scaleOut = 3 * time.Minute
		scaleIn  = 45 * time.Second
	)
	overhead := time.Duration(min(len(d.changes), 1)) * write
	if d.growth() > 0 {
		overhead += scaleOut
	}
	if d.state.Surge > 0 {
		overhead += scaleOut + scaleIn
	}
	if t.Removes > 0 {
		overhead += scaleIn
	}
	perInstance := usualTime[t.Rolled()]
	if t.Rolled() == field.Replace {
		perInstance = scaleOut + scaleIn
	}
	t.EstimateRoll(overhead, perInstance)
	if d.version != "" {
		pins = append(pins, plan.Pin{Image: d.after.image().Line(), Version: d.version})
	}
	if d.bare() { // With no changes to review, the plan's digest covers the model itself.
		t.Seal(d.changes, pins, d.release())
	} else {
		t.Seal(d.changes, pins)
	}
	return plan.Result{
		Target: *t, Pins: pins, DriverState: scheduler.WriteDriverState(d.state), Release: d.release(), Busy: d.busy(),
		Note: d.left.note, Fixed: d.fixed, Secretive: d.secretive(),
	}
}

// secretive reports whether the instances are given secrets, as far as anything shows.
func (d *Draft) secretive() bool {
	inFields := d.sets(isSecret) || len(d.status.Secrets) > 0
	inCustomData := d.mark != "" && d.mark != "none"
	inExtensions := machine.MayHoldSecrets(d.before.get(extensions)) || machine.MayHoldSecrets(d.after.get(extensions))
	return inFields || inCustomData || inExtensions
}

func (d *Draft) newDriverState() *DriverState {
	concernsInstances := d.reaches() || d.growth() > 0 || d.in.Request.RebalanceZones
	m := &DriverState{
		Rollout:           d.in.Request.Name,
		HashVersion:       plan.HashVersion,
		Identity:          d.before.identity(),
		Changes:           d.changes,
		Secrets:           d.status.Secrets,
		Whole:             d.before.whole(),
		Flexible:          d.before.Flexible(),
		Mode:              d.before.mode(),
		Mark:              cmp.Or(d.mark, d.status.Mark),
		ExternallyManaged: d.Target.Owner.KeepsModel,
		Roll:              d.in.Request.Roll && concernsInstances,
		Agent:             machine.HasAgent(d.after.get(profile + ".osProfile")),
		NewPending:        d.newPending(),
		Members:           map[string]*member{},
	}
	for _, c := range d.changes {
		m.Needs = max(m.Needs, d.actionOf(c))
		m.Deallocate = m.Deallocate || Fields.Of(c).Deallocate
	}
	return m
}

// leftAlone says why an instance may not be given an action, or "".
func leftAlone(i *Instance, action field.Action) string {
	switch {
	case action == field.None:
		return ""
	case i.protected:
		return "it is protected"
	case i.view.Stopped() && action >= field.Restart:
		return fmt.Sprintf("it is %s, and a %s could start it", i.view.Power, action)
	}
	return ""
}

// setGoals sets what instances must show going forward, and after a rollback.
func (d *Draft) setGoals(state *DriverState) {
	var latest []field.Change
	if d.version != "" {
		latest = []field.Change{{Field: imageVersion}}
	}
	back := state.changesFor(scheduler.Back)
	original, _ := Fields.Apply(back, d.after) // This cannot fail, since diff has written the same paths.
	state.Forward = newGoal(d.after, slices.Concat(state.Changes, d.inherited, latest))
	state.Back = newGoal(original, slices.Concat(back, latest))
	state.Forward.Version = cmp.Or(d.version, state.Forward.Version)
	state.Guard = d.before.guard(state.Changes)
	state.GrowLast = d.growth() > 0 && d.Target.Action > field.None
}

// busy says who else is visibly changing the set. Scaling does not count.
func (d *Draft) busy() string {
	if updating := ids(d.instances, func(i *Instance) bool { return i.view.Provisioning == "updating" }); len(updating) > 0 {
		return "someone else is changing " + plan.Name("instance", updating)
	}
	awaitsSpares := d.left.note != nil && d.left.note.Spares.Count > 0 && len(d.instances) < d.before.capacity()
	if awaitsSpares || d.unlisted {
		return "Azure does not list all the instances of " + d.name() + " yet"
	}
	if d.before.busy() && !slices.ContainsFunc(d.instances, func(i *Instance) bool { return i.view.Busy() }) {
		return "someone else is changing " + d.name()
	}
	return ""
}
