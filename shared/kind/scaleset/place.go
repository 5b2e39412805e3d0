package scaleset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// place decides what one instance needs, and adds it to the plan.
func (d *Draft) place(i *Instance, state *DriverState) *member {
	var u scheduler.Unit
	i.view.Judge(&u, machine.Standard{Reports: i.reports, Agent: state.Agent})
	m := &member{
		Version: i.image.OnDisk(), UpToDate: d.upToDate(i), Broken: u.Health == scheduler.Unhealthy,
		UserData: i.userData, Pending: d.pending(i), Deallocate: state.Deallocate,
	}
	if m.UserData == "" && d.changed(is(userData)) {
		m.UserData = "unread"
		if m.UpToDate {
			m.UserData = userDataDigest(Fields.Must(userData).Read(d.before))
		}
	}
	var why []string
	if d.reaches() {
		why = d.findNeeds(i, m, state)
	}
	line := plan.Machine{ID: i.ID, Zone: i.Zone, Action: m.Needs, Why: strings.Join(why, ", ")}
	skip := cmp.Or(m.Skip, leftAlone(i, m.Needs))
	if skip == "" && m.Needs > field.None && !d.in.Request.Roll {
		skip = "roll_instances_when_required is false"
	}
	if skip != "" {
		line.Skipped = true
		line.Why = skip
	} else if m.Update {
		d.checkUpdate(i)
	}
	d.Target.Add(line)
	return m
}

// findNeeds records in a member what its instance needs, and returns the reasons.
func (d *Draft) findNeeds(i *Instance, m *member, state *DriverState) (why []string) {
	need := func(name string, action field.Action, update bool) {
		m.Needs = max(m.Needs, action)
		m.Update = m.Update || update
		name, _, _ = strings.Cut(name, ".")
		if action > field.None && !slices.Contains(why, name) {
			why = append(why, name)
		}
	}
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
	catchesUp := d.bare() || d.in.Audit
	if !catchesUp || !d.lagsInvisibly(i) {
		return why
	}
	// The invisible change may be to custom data, which only a reimage delivers.
	switch stated := d.Target.Strategy.MaxDisruption; {
	case d.sameCustomData() || d.changed(isImage) && !d.in.Audit:
		need("the model", field.Update, true)
	case stated != nil && *stated >= field.Reimage && !d.in.Audit:
		m.Pending = append(m.Pending, customData)
		need("a change that Azure does not show", field.Reimage, true)
	default:
		m.Skip = "it lags its model for no visible reason, which may be custom data; state max_disruption: reimage to deliver it"
	}
	return why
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
		lacks = append(lacks, shown)
		if !slices.ContainsFunc(d.inherited, func(other field.Change) bool { return other.Label() == c.Label() }) {
			d.inherited = append(d.inherited, c)
		}
	}
	for _, c := range lacks {
		if !slices.Contains(d.Target.Inherited, c) {
			d.Target.Inherited = append(d.Target.Inherited, c)
		}
		unexpected := !d.bare() && c.Action > d.own() && d.Target.Strategy.MaxDisruption == nil
		if unexpected && d.in.Request.Roll && leftAlone(i, c.Action) == "" {
			d.Target.Refuse(plan.TooDisruptive, "instance %s already lags its model in %s, and would inherit the action %s, where this request needs only %s; set strategy.max_disruption: %[3]s to allow it", i.ID, c.Field, c.Action, d.own())
		}
	}
	return lacks
}

// sameSubject reports whether two changes concern one field, or one extension.
func sameSubject(a, b field.Change) bool {
	bothExtensions := Fields.Must(a.Field).Child != "" && Fields.Must(b.Field).Child != ""
	return strings.EqualFold(a.Key, b.Key) && (a.Field == b.Field || bothExtensions)
}

// lagsInvisibly reports whether an instance lags its model for no visible reason.
func (d *Draft) lagsInvisibly(i *Instance) bool {
	return !d.upToDate(i) && len(d.pending(i)) == 0 && len(d.lag(i)) == 0
}
