package scaleset

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// dataDisks counts the data disks that are deleted with an instance.
func (i *Instance) dataDisks() int {
	n := 0
	for _, disk := range i.get("properties.storageProfile.dataDisks").Array() {
		if !strings.EqualFold(disk.Get("deleteOption").Str, "Detach") {
			n++
		}
	}
	return n
}

// disksAtRisk is the most data disks that go if Azure deletes n instances of its choice.
func (d *Draft) disksAtRisk(n int) int {
	var each []int
	for _, i := range d.instances {
		each = append(each, i.dataDisks())
	}
	slices.Sort(each)
	total := 0
	for _, disks := range each[max(0, len(each)-n):] {
		total += disks
	}
	return total
}

// checkCount accounts for the instances that a lower count deletes, now or in the
// rollback of a higher one.
func (d *Draft) checkCount(state *DriverState) {
	t := &d.Target
	n := d.growth()
	disks := d.disksAtRisk(max(n, -n))
	hasDataDisks := disks > 0 || d.after.get(profile+".storageProfile.dataDisks.0").Exists()
	switch {
	case n < 0:
		t.Remove(-n, "instance")
		state.Removes = -n
		if disks > 0 {
			t.Destroy("the lower count", plan.Count(disks, "data disk")+" of those instances")
			state.ShrinkLast = t.Rolled() > field.None
		}
		if state.ShrinkLast {
			t.Note("The set shrinks once the roll has succeeded, so a bad release costs no data.")
		}
	case n > 0 && !t.Owner.Allows(field.Replace):
		d.keepCount(state, "the owner's tag azroll-max-disruption allows no instance to be deleted")
	case n > 0 && hasDataDisks && !t.MayDestroy():
		d.keepCount(state, "Azure would delete instances of its choice with their data disks, which takes max_disruption: replace")
	}
}

// keepCount leaves a higher count out of the rollback.
func (d *Draft) keepCount(state *DriverState, why string) {
	state.KeepsCount = true
	if t := &d.Target; len(state.Changes) == 1 {
		t.Irreversible = append(t.Irreversible, "going back would lower the count, and "+why)
	} else {
		t.Note("A rollback leaves the count as it is, since %s.", why)
	}
}

// replaceAll accounts for a rolling upgrade that surges, in which Azure deletes
// each instance that it would have changed.
func (d *Draft) replaceAll() {
	t := &d.Target
	var replaced, disks int
	for n, i := range d.instances {
		if m := &t.Machines[n]; isRolled(*m) {
			m.Action = field.Replace
			t.Action = field.Replace
			replaced++
			disks += i.dataDisks()
		}
	}
	loss := plan.Count(replaced, "instance")
	if disks > 0 {
		loss += " and " + plan.Count(disks, "data disk")
	}
	t.Destroy("the set's rolling_upgrade_policy surges, so Azure would replace every instance, which", loss)
}

// checkUpdate accounts for what taking the model strips from an instance.
func (d *Draft) checkUpdate(i *Instance) {
	if d.before.Flexible() {
		return
	}
	// A request without fields accepts the model as it is, so a part that the model lacks
	// is taken to have been dropped on purpose, unless the instance was changed by itself.
	dropped := d.bare() && i.stale && i.get("properties.modelDefinitionApplied").Str != "VirtualMachine"
	for _, p := range parts {
		known := slices.Concat(p.list(d.before.get(p.path)), p.list(d.after.get(p.path)))
		for _, item := range p.list(i.get(p.onMachine)) {
			name := p.noun + " " + item[strings.LastIndex(item, "/")+1:]
			switch {
			case slices.Contains(known, item):
			case !dropped:
				d.Target.Refuse(plan.WouldLoseConfig, "instance %s has %s, which the model lacks, so an update would remove it; add it to the model first", i.ID, name)
			case p.holdsData:
				d.Target.Destroy("an update to the model", name+" of each instance that still has it")
			}
		}
	}
}

// A part is something that an instance can be given by itself, and so can lose.
type part struct {
	noun            string
	path, onMachine string
	// items are the queries for the identity of each.
	items     []string
	holdsData bool
}

const ipConfigurations = "#.properties.ipConfigurations.#.properties."

var parts = []part{
	{
		noun:      "the backend pool",
		path:      profile + ".networkProfile.networkInterfaceConfigurations",
		onMachine: "properties.networkProfileConfiguration.networkInterfaceConfigurations",
		items:     []string{ipConfigurations + "loadBalancerBackendAddressPools.#.id", ipConfigurations + "applicationGatewayBackendAddressPools.#.id"},
	},
	{
		noun: "the data disk at LUN", items: []string{"#.lun"}, holdsData: true,
		path: profile + ".storageProfile.dataDisks", onMachine: "properties.storageProfile.dataDisks",
	},
}

func (p part) list(doc gjson.Result) []string {
	var items []string
	for _, query := range p.items {
		for _, item := range doc.Get(query + `|@flatten:{"deep":true}`).Array() {
			items = append(items, strings.ToLower(item.String()))
		}
	}
	return items
}
