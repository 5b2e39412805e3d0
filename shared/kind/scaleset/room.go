package scaleset

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// retirees returns the instances that rebalancing replaces.
func (d *Draft) retirees() []*Instance {
	t := &d.Target
	if !d.in.Request.RebalanceZones {
		return nil
	}
	if len(d.after.zones()) == 0 {
		t.Refuse(plan.InvalidRequest, "rebalance_zones needs zones, and %s has none; add set.zones", d.name())
	}
	if !d.in.Request.Roll {
		t.Refuse(plan.InvalidRequest, "rebalance_zones replaces instances, so roll_instances_when_required cannot be false")
	}
	retirees := surplus(d.instances, d.after.zones(), func(i *Instance) bool { return leftAlone(i, field.Replace) == "" })
	for _, i := range retirees {
		if i.get("properties.storageProfile.dataDisks.0").Exists() {
			t.Refuse(plan.WouldLoseConfig, "rebalance_zones would delete instance %s with its data disks; move the data to a new set instead", i.ID)
		}
	}
	return retirees
}

// makeRoom plans the instances that the run adds: spares, and each round's replacements.
func (d *Draft) makeRoom(state *DriverState, retirees []*Instance, running int) {
	t := &d.Target
	surge := t.Strategy.MaxSurge.Of(running)
	if slices.ContainsFunc(t.Machines, func(m plan.Machine) bool { return isRolled(m) && !state.Members[m.ID].Retires }) {
		state.Surge = surge
	}
	if kept := len(d.left.spares); kept > 0 && state.Surge > 0 {
		// The spares that an earlier run left serve in the place of new ones.
		state.Surge = 0
		t.MaxUnavailable += kept
	}
	left := ids(retirees, all)
	for batch := max(1, t.Strategy.Canary); len(left) > 0; batch = max(1, t.MaxUnavailable, surge) {
		n := min(batch, len(left))
		state.Rounds = append(state.Rounds, left[:n])
		left = left[n:]
		d.added = max(d.added, n)
	}
	if state.Surge > 0 {
		t.MaxUnavailable += state.Surge
		d.spares = state.Surge
		t.Note("The set has %s for the length of the roll, made from the model as it is now.", plan.Count(state.Surge, "spare instance"))
	}
	if state.Rounds != nil {
		t.Irreversible = append(t.Irreversible, "an instance that has been replaced cannot be brought back")
		t.Note("Rebalancing adds instances, waits until they are healthy, and then deletes as many, in %s.", plan.Count(len(state.Rounds), "round"))
	}
	if d.Adds() {
		d.checkAdding(state)
	}
}

// checkAdding refuses to add instances where azroll may not, or could not tell them from others.
func (d *Draft) checkAdding(state *DriverState) {
	t := &d.Target
	switch {
	case d.Target.Owner.KeepsModel:
		t.Refuse(plan.OwnerLimit, "%s needs to change the capacity, and another tool owns the model of %s", d.adder(), d.name())
	case d.growth() != 0:
		t.Refuse(plan.InvalidRequest, "%s cannot go with a change of instances; make that in a request of its own", d.adder())
	case d.after.get("properties.overprovision").Bool(), state.Surge > 0 && d.before.get("properties.overprovision").Bool():
		t.Refuse(plan.Unsupported, "%s is refused while the set has overprovision on, which would hide which instances are azroll's; set overprovision: false first", d.adder())
	}
}

// Adds reports whether the run adds instances that it must tell from all others.
func (d *Draft) Adds() bool { return d.spares+d.added > 0 }

// adder names the setting of the request that adds instances, for a message.
func (d *Draft) adder() string {
	if d.spares > 0 {
		return "max_surge"
	}
	return "rebalance_zones"
}

// Autoscaled refuses a plan that adds instances to a set that a setting scales.
func (d *Draft) Autoscaled(setting string) {
	d.Target.Refuse(plan.Unsupported, "%s is refused while the autoscale setting %s scales the set, which would hide which instances are azroll's; disable it for the roll", d.adder(), setting)
}

// A Demand is what a plan asks of Azure beyond what the set has now.
type Demand struct {
	// From and To are the sizes before and after, and Count the instances.
	From, To string
	Count    int
	// Spares are extra instances of the old size, and Added the most of the new.
	Spares, Added int
	Spot          bool
	Zones         []string
	// Refit is true if the size must be checked against the profile, and Rezone
	// if only against the zones.
	Refit, Rezone bool
	Profile       gjson.Result
	// Subnets has an entry for each address that an instance takes.
	Subnets []string
}

// Demand returns what preflight must check. It follows [Draft.Place].
func (d *Draft) Demand() Demand {
	demand := Demand{
		From: d.before.get("sku.name").Str, To: d.after.get("sku.name").Str, Count: min(d.before.capacity(), d.after.capacity()),
		Spares: d.spares, Added: max(d.added, d.growth()), Zones: d.after.zones(), Profile: d.after.get(profile),
		Spot: cmp.Or(d.after.get(profile+".priority").Str, "Regular") != "Regular",
		Refit: slices.ContainsFunc(d.changes, func(c field.Change) bool {
			return Fields.Of(c).Action >= field.Restart && !isSecret(c.Field) || c.Field == "data_disk"
		}),
		Rezone: d.changed(is("zones")),
	}
	if d.state.ShrinkLast {
		demand.Count = d.before.capacity()
	}
	for _, subnet := range demand.Profile.Get("networkProfile.networkInterfaceConfigurations." + ipConfigurations + `subnet.id|@flatten:{"deep":true}`).Array() {
		demand.Subnets = append(demand.Subnets, subnet.Str)
	}
	return demand
}

// isRolled reports whether the plan acts on an instance.
func isRolled(m plan.Machine) bool { return !m.Skipped && m.Action > field.None }

// growth is how many instances the request adds, or if negative removes.
func (d *Draft) growth() int { return d.after.capacity() - d.before.capacity() }

// Rights lists the permissions that the plan needs on the set.
func (d *Draft) Rights() []string {
	const prefix = "Microsoft.Compute/virtualMachineScaleSets/"
	var rights []string
	need := func(needed bool, actions ...string) {
		for _, action := range actions {
			if needed && !slices.Contains(rights, prefix+action) {
				rights = append(rights, prefix+action)
			}
		}
	}
	takes := func(action field.Action) bool {
		return slices.ContainsFunc(d.Target.Machines, func(m plan.Machine) bool { return !m.Skipped && m.Action >= action && !d.state.Members[m.ID].Retires })
	}
	extensions := extensionsIn(d.changes)
	need(d.changed(func(name string) bool { return Fields.Must(name).Child == "" }) || d.Adds() || d.state.notes(), "write")
	need(extensions != nil, "extensions/write", "extensions/delete")
	need(takes(field.Update), "manualUpgrade/action")
	need(actionFor(d.state.NewPending) == field.Restart, "restart/action")
	need(takes(field.Reimage), "reimage/action")
	need(takes(field.Restart) && d.state.Deallocate, "deallocate/action", "start/action")
	need(d.left.off != nil, "start/action")
	need(d.Adds() || d.left.spares != nil, "delete/action")
	return rights
}
