package vm

import (
	"path"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

// admit refuses the VMs, and the strategies, that azroll cannot serve.
func (d *Draft) admit() {
	t := &d.Target
	v := d.Before
	switch pool := machine.AKSPool(v.Tags()); {
	case pool != "":
		t.Refuse(plan.Unsupported, "%s is an AKS node, and AKS would undo the change; target the pool %s instead (…/managedClusters/CLUSTER/agentPools/%[2]s)", d.name(), pool)
	case v.get(osDisk + ".vhd").IsObject():
		t.Refuse(plan.Unsupported, "%s has unmanaged disks, which Azure has retired; convert it to managed disks", d.name())
	case v.view().Provisioning == "deleting":
		t.Refuse(plan.TargetNotFound, "%s is being deleted", d.name())
	case t.Strategy.MaxSurge.N > 0:
		t.Refuse(plan.InvalidRequest, "a single VM has no spares; leave out strategy.max_surge")
	case !d.in.Request.Roll:
		t.Refuse(plan.InvalidRequest, "a VM has no model apart from itself; leave out roll_instances_when_required")
	}
	if set := v.get("properties.virtualMachineScaleSet.id").Str; set != "" && len(d.state.Changes) > 0 {
		t.Note("%s belongs to the Flexible set %s, whose model and budget this rollout does not heed.", d.name(), path.Base(set))
	}
}

// checkFields refuses the values that this VM cannot take.
func (d *Draft) checkFields() {
	t := &d.Target
	v := d.Before
	for _, s := range d.in.Request.Set {
		switch row := Fields.Must(s.Field); {
		case !row.Only.Allows(v.windows(), false):
			t.Refuse(plan.InvalidRequest, "%s is only for %s, which %s does not run", s.Label(), row.Only, d.name())
		case writtenBy(s.Field) == VerbWriteDisk && v.ephemeral():
			t.Refuse(plan.Unsupported, "%s cannot change on the ephemeral OS disk of %s; %s", s.Label(), d.name(), newVM)
		}
	}
	for _, c := range d.state.Changes {
		row := Fields.Of(c)
		to := gjson.ParseBytes(c.To)
		switch {
		case row.CreateOnly != "":
			t.Refuse(plan.Unsupported, "%s cannot be changed: %s", c.Label(), row.CreateOnly)
		case c.Field == maxBidPrice && !v.Spot():
			t.Refuse(plan.InvalidRequest, "%s is only for Spot VMs, and %s is a regular one", maxBidPrice, d.name())
		case c.Field == interfaces && len(to.Array()) == 0:
			t.Refuse(plan.InvalidRequest, "%s must name at least one network interface", interfaces)
		case c.Field == patchMode && to.Str != "AutomaticByPlatform" && (to.Str == "ImageDefault") == v.windows():
			t.Refuse(plan.InvalidRequest, "%s cannot be %s on %s; ImageDefault is for Linux, and Manual and AutomaticByOS for Windows", patchMode, to.Str, d.name())
		case row.Destroys != nil && row.Destroys(c.From, c.To) != "":
			t.Destroy(c.Label(), row.Destroys(c.From, c.To))
			t.Irreversible = append(t.Irreversible, c.Label()+" destroys "+row.Destroys(c.From, c.To))
		case row.OneWay:
			t.Irreversible = append(t.Irreversible, "Azure cannot take back a change of "+c.Label())
		}
	}
	if err := Fields.Check(d.state.Changes); err != nil {
		t.Refuse(plan.InvalidRequest, "%v", err)
	}
	if d.state.FailedResize != nil && len(d.state.Changes) > 0 && !d.Resizes() {
		t.Refuse(plan.WrongState, "any write would retry the failed resize of %s to %s; set size too, to that or back to %s", d.name(), v.Size(), d.state.Size)
	}
	d.checkPlacements()
}

// checkPlacements refuses a change that leaves the VM with two exclusive placements.
func (d *Draft) checkPlacements() {
	for _, pair := range exclusive {
		touched := slices.ContainsFunc(d.state.Changes, func(c field.Change) bool { return slices.Contains(pair[:], c.Field) })
		if touched && d.willHave(pair[0]) && d.willHave(pair[1]) {
			d.Target.Refuse(plan.InvalidRequest, "a VM cannot have both %s and %s", pair[0], pair[1])
		}
	}
}

// willHave reports whether a field has a value once the changes are made.
func (d *Draft) willHave(name string) bool { return !field.IsNull(Fields.Must(name).Read(d.After)) }

// exclusive lists the placements that Azure does not combine.
var exclusive = [][2]string{
	{"dedicated_host_id", "dedicated_host_group_id"},
	{"capacity_reservation_group_id", placementGroup},
	{"capacity_reservation_group_id", "availability_set_id"},
	{"virtual_machine_scale_set_id", "availability_set_id"},
}

// checkDeallocation refuses a deallocation that cannot work, and otherwise
// warns of what the deallocation or resize loses.
func (d *Draft) checkDeallocation() {
	t := &d.Target
	v := d.Before
	causes := d.deallocators()
	if len(causes) == 0 || v.Deallocated() {
		if d.Resizes() && v.ephemeral() {
			t.Lose("all that is on the ephemeral OS disk, which a resize makes anew")
		}
		if d.Resizes() && !v.Deallocated() {
			t.Note("A resize may lose what is on the temporary disk.")
		}
		return
	}
	why := plan.List(causes)
	if d.needsNewHost {
		why += " (its present hardware lacks " + d.After.Size() + ")"
	}
	set := v.get("properties.availabilitySet.id").Str
	switch {
	case v.ephemeral():
		t.Refuse(plan.Unsupported, "%s must be deallocated for %s, which its ephemeral OS disk does not allow; %s", d.name(), why, newVM)
	case set != "" && (d.needsNewHost || slices.Contains(causes, placementGroup)):
		t.Refuse(plan.Unsupported, "every VM in the availability set %s must be deallocated at once for %s; deallocate them all and apply this again", path.Base(set), why)
	}
	t.Note("%s is deallocated for %s. That releases its dynamic IP addresses and erases its temporary disk, and starting it needs free capacity.", d.name(), why)
	if d.state.Power == stopped {
		t.Note("To be stopped but allocated again, %s must boot briefly.", d.name())
	}
}
