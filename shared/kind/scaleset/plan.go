package scaleset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	known := d.status.Secrets
	// The last secret that azroll wrote says nothing once someone else may have
	// written one, which is how an instance comes to lag for no visible reason.
	doubtsSecrets := d.sets(isSecret) && !d.in.Audit && slices.ContainsFunc(d.instances, d.lagsInvisibly)
	if doubtsSecrets {
		known = nil
	}
	if doubtsSecrets || d.left.spares != nil {
		d.before = d.before.without(len(d.left.spares))
		if err := d.diff(known); err != nil {
			return err
		}
	}
	state, retirees, running := d.newDriverState(), d.retirees(), 0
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
	if d.state = state; d.in.Audit {
		d.audit()
	}
	return nil
}

// Finish completes the plan. pins are those of the request's secrets.
func (d *Draft) Finish(pins []plan.Pin) plan.Result {
	t := &d.Target
	if d.state == nil {
		return plan.Result{Target: *t}
	}
	const write, scaleOut, scaleIn = 10 * time.Second, 3 * time.Minute, 45 * time.Second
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
	if d.bare() { // What is reviewed is then the model itself.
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
	return d.sets(isSecret) || len(d.status.Secrets) > 0 || d.mark != "" && d.mark != "none" ||
		machine.MayHoldSecrets(d.before.get(extensions)) || machine.MayHoldSecrets(d.after.get(extensions))
}

func (d *Draft) newDriverState() *DriverState {
	m := &DriverState{
		Rollout: d.in.Request.Name, HashVersion: plan.HashVersion,
		Identity: d.before.identity(), Changes: d.changes, Secrets: d.status.Secrets, Whole: d.before.whole(),
		Flexible: d.before.Flexible(), Mode: d.before.mode(), Mark: cmp.Or(d.mark, d.status.Mark), ExternallyManaged: d.Target.Owner.KeepsModel,
		Roll:    d.in.Request.Roll && (d.reaches() || d.growth() > 0 || d.in.Request.RebalanceZones),
		Agent:   machine.HasAgent(d.after.get(profile + ".osProfile")),
		Members: map[string]*member{},
	}
	var sample []byte
	if len(d.instances) > 0 {
		sample = []byte(d.instances[0].doc)
	}
	for _, c := range d.changes {
		row := Fields.Of(c)
		m.Needs, m.Deallocate = max(m.Needs, d.actionOf(c)), m.Deallocate || row.Deallocate
		hasNew, visible := Fields.OnMachine(setting(c), sample)
		hasOld, _ := Fields.OnMachine(setting(c.Inverse()), sample)
		name := pendingName(c)
		if slices.ContainsFunc(d.changes, rebootsByItself) {
			name = strings.TrimSuffix(name, byRestart)
		}
		unseen := (!visible || hasNew && hasOld) && c.Field != userData || actionFor([]string{name}) > field.Update
		if unseen && row.Action > field.None && !isImage(c.Field) && !slices.Contains(m.NewPending, name) {
			m.NewPending = append(m.NewPending, name)
		}
	}
	// Only the exact version shows which image a disk was made from.
	before, after := d.before.image(), d.after.image()
	version := cmp.Or(d.version, after.Version)
	if before.Line() != after.Line() && (version == "" || slices.ContainsFunc(d.instances, func(i *Instance) bool { return i.image.OnDisk() == version })) {
		m.NewPending = append(m.NewPending, pendingImage)
	}
	return m
}

// place decides what one instance needs, and adds it to the plan.
func (d *Draft) place(i *Instance, state *DriverState) *member {
	var u scheduler.Unit
	i.view.Judge(&u, machine.Standard{Reports: i.reports, Agent: state.Agent})
	m := &member{Version: i.image.OnDisk(), UpToDate: d.upToDate(i), Broken: u.Health == scheduler.Unhealthy, UserData: i.userData, Pending: d.pending(i), Deallocate: state.Deallocate}
	if m.UserData == "" && d.changed(is(userData)) {
		m.UserData = "unread"
		if m.UpToDate {
			m.UserData = userDataDigest(Fields.Must(userData).Read(d.before))
		}
	}
	var why []string
	need := func(name string, action field.Action, update bool) {
		m.Needs, m.Update = max(m.Needs, action), m.Update || update
		name, _, _ = strings.Cut(name, ".")
		if action > field.None && !slices.Contains(why, name) {
			why = append(why, name)
		}
	}
	if d.reaches() {
		m.NewPending = state.NewPending
		for _, c := range d.changes {
			if reachesMachines(c.Field) {
				need(c.Field, d.cost(i, c, m), true)
			}
		}
		for _, c := range d.inherits(i, m) {
			need(c.Field, c.Action, i.stale || state.Flexible || c.Action < field.Reimage)
		}
		if d.version != "" && d.version != i.image.OnDisk() {
			need("the latest image", field.Reimage, !m.UpToDate)
		}
		if (d.bare() || d.in.Audit) && d.lagsInvisibly(i) {
			if stated := d.Target.Strategy.MaxDisruption; d.sameCustomData() || d.changed(isImage) && !d.in.Audit {
				need("the model", field.Update, true)
			} else if stated != nil && *stated >= field.Reimage && !d.in.Audit {
				m.Pending = append(m.Pending, customData)
				need("a change that Azure does not show", field.Reimage, true)
			} else {
				m.Skip = "it lags its model for no visible reason, which may be custom data; state max_disruption: reimage to deliver it"
			}
		}
	}
	line := plan.Machine{ID: i.ID, Zone: i.Zone, Action: m.Needs, Why: strings.Join(why, ", ")}
	if skip := cmp.Or(m.Skip, leftAlone(i, m.Needs)); skip != "" {
		line.Skipped, line.Why = true, skip
	} else if m.Needs > field.None && !d.in.Request.Roll {
		line.Skipped, line.Why = true, "roll_instances_when_required is false"
	} else if m.Update {
		d.checkUpdate(i)
	}
	d.Target.Add(line)
	return m
}

// cost is the action that one change to the model needs on one instance.
func (d *Draft) cost(i *Instance, c field.Change, m *member) field.Action {
	after := d.after.image()
	has, _ := Fields.OnMachine(setting(c), []byte(i.doc))
	if isImage(c.Field) {
		has = !slices.Contains(m.NewPending, pendingImage) && after.Line() == i.image.Line() && cmp.Or(d.version, after.Version) == m.Version
	}
	if has && c.Field != userData && !slices.Contains(m.NewPending, pendingName(c)) {
		return field.Update
	}
	return d.actionOf(c)
}

// inherits returns what an instance would take beyond the request's changes,
// and refuses the plan if that is more than the request let anyone expect.
func (d *Draft) inherits(i *Instance, m *member) []plan.Change {
	var lacks []plan.Change
	for _, name := range m.Pending {
		if !d.changed(is(name)) {
			lacks = append(lacks, plan.Change{Field: name, To: "(written earlier, not yet delivered)", Action: actionFor([]string{name})})
		}
	}
	for _, c := range d.lag(i) {
		row := Fields.Of(c)
		if isImage(c.Field) && d.changed(isImage) || slices.ContainsFunc(d.changes, func(own field.Change) bool { return sameSubject(own, c) }) {
			continue
		}
		shown := showLag(c)
		shown.Action = d.actionOf(c)
		if !isImage(c.Field) && actionFor([]string{pendingName(c)}) > field.Update && !slices.Contains(m.Pending, pendingName(c)) {
			m.Pending = append(m.Pending, pendingName(c))
		}
		m.Deallocate = m.Deallocate || row.Deallocate
		if lacks = append(lacks, shown); !slices.ContainsFunc(d.inherited, func(other field.Change) bool { return other.Label() == c.Label() }) {
			d.inherited = append(d.inherited, c)
		}
	}
	for _, c := range lacks {
		if !slices.Contains(d.Target.Inherited, c) {
			d.Target.Inherited = append(d.Target.Inherited, c)
		}
		if !d.bare() && c.Action > d.own() && d.in.Request.Roll && d.Target.Strategy.MaxDisruption == nil && leftAlone(i, c.Action) == "" {
			d.Target.Refuse(plan.TooDisruptive, "instance %s already lags its model in %s, and would inherit the action %s, where this request needs only %s; set strategy.max_disruption: %[3]s to allow it", i.ID, c.Field, c.Action, d.own())
		}
	}
	return lacks
}

// sameSubject reports whether two changes concern one field, or one extension.
func sameSubject(a, b field.Change) bool {
	return strings.EqualFold(a.Key, b.Key) && (a.Field == b.Field || Fields.Must(a.Field).Child != "" && Fields.Must(b.Field).Child != "")
}

func (d *Draft) pending(i *Instance) []string {
	var fields []string
	if d.markChanged() {
		fields = append(fields, customData)
	}
	for _, pending := range d.status.Pending {
		if slices.Contains(pending.Machines, i.ID) && !slices.Contains(fields, pending.Field) {
			fields = append(fields, pending.Field)
		}
	}
	return fields
}

// lagsInvisibly reports whether an instance lags its model for no visible reason.
func (d *Draft) lagsInvisibly(i *Instance) bool {
	return !d.upToDate(i) && len(d.pending(i)) == 0 && len(d.lag(i)) == 0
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
	original, _ := Fields.Apply(back, d.after) // The same paths have just been written.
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
