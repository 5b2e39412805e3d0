package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

// admit refuses the sets that azroll cannot roll safely.
func (d *Draft) admit() {
	t := &d.Target
	m := d.before
	switch pool := m.AKSPool(); {
	case pool != "":
		t.Bar(plan.Unsupported, "%s belongs to AKS, which would undo the change; target the pool %s instead (…/managedClusters/CLUSTER/agentPools/%[2]s)", d.name(), pool)
	case m.get(profile + ".storageProfile.osDisk.vhdContainers.0").Exists(), m.get(profile + ".storageProfile.osDisk.image").Exists():
		t.Bar(plan.Unsupported, "%s has unmanaged disks, which Azure has retired; move it to a set with managed disks", d.name())
	case !m.get(profile).Exists():
		t.Bar(plan.Unsupported, "%s has no VM profile, so there is no model to roll; target its VMs one by one", d.name())
	case m.state() == "deleting":
		t.Bar(plan.TargetNotFound, "%s is being deleted", d.name())
	}
	if d.Target.Owner.KeepsModel && d.mark == "" {
		t.Refuse(plan.OwnerLimit, "another tool owns the model of %s, and Azure does not show a change of custom data, so the set needs the tag %s: a fingerprint of it, or none", d.name(), markTag)
	}
}

// AKSPool returns the AKS pool that the set backs, if any.
func (m Model) AKSPool() string { return machine.AKSPool(m.Tags()) }

// checkChanges refuses changes that this set cannot take.
func (d *Draft) checkChanges() {
	t := &d.Target
	for _, s := range d.in.Request.Set {
		if row := Fields.Must(s.Field); !row.Only.Allows(d.before.windows(), d.before.Flexible()) {
			t.Refuse(plan.InvalidRequest, "%s is only for %s sets, and %s is not one", s.Label(), row.Only, d.name())
		}
	}
	for _, c := range d.changes {
		if loss := destroys(c); loss != "" {
			t.Destroy(c.Label(), loss)
		}
		row := Fields.Of(c)
		switch isNew := row.Child != "" && !d.before.extension(c.Key).Exists(); {
		case row.CreateOnly != "" && !isNew:
			t.Refuse(plan.Unsupported, "%s cannot be changed: %s", c.Label(), row.CreateOnly)
		case row.Deallocate && d.before.ephemeral():
			t.Refuse(plan.Unsupported, "%s needs each instance deallocated, which an ephemeral OS disk does not allow; create a new set", c.Label())
		case row.Deallocate && d.before.mode() != manual:
			t.Refuse(plan.Unsupported, "%s needs each instance deallocated, which Azure's own %s upgrade does not do; it takes a set in Manual mode", c.Label(), d.before.mode())
		}
	}
	if err := CheckFields(d.changes, d.after); err != nil {
		t.Refuse(plan.InvalidRequest, "%v", err)
	}
	if image := d.after.image(); image.ID == "" && d.sets(isImage) && slices.Contains([]string{image.Publisher, image.Offer, image.SKU, image.Version}, "") {
		t.Refuse(plan.InvalidRequest, "%s does not use a marketplace image yet, so source_image_reference needs all of publisher, offer, sku and version", d.name())
	}
	for _, zone := range d.before.zones() {
		if !slices.Contains(d.after.zones(), zone) {
			t.Refuse(plan.Unsupported, "zones leaves out zone %s, but Azure can only add zones to a set; list %s too, or create a new scale set", zone, plan.List(d.before.zones()))
		}
	}
}

// destroys names the data that a change loses for good, or returns "".
func destroys(c field.Change) string {
	if row := Fields.Must(c.Field); row.Destroys != nil {
		return row.Destroys(c.From, c.To)
	}
	return ""
}

// checkMode refuses a write that would make Azure disrupt more than the budget allows.
func (d *Draft) checkMode(running int) {
	t := &d.Target
	mode := d.before.mode()
	touchesNoInstance := t.Action == field.None && !d.changed(reachesMachines)
	if mode == manual || len(d.changes) == 0 || touchesNoInstance {
		return
	}
	policy := d.after.get("properties.upgradePolicy.rollingUpgradePolicy")
	crossesZones := policy.Get("enableCrossZoneUpgrade").Bool() && len(d.before.zones()) > 1
	switch {
	case !d.in.Request.Roll:
		t.Refuse(plan.InvalidRequest, "in %s mode Azure rolls every write, so roll_instances_when_required cannot be false", mode)
	case t.Strategy.MaxSurge.N > 0:
		t.Refuse(plan.Unsupported, "in %s mode Azure does the rolling, so strategy.max_surge does not apply; leave it out", mode)
	case mode == automatic && t.MaxUnavailable < running:
		t.Refuse(plan.TooDisruptive, "%s is in Automatic mode, where this write could restart every instance at once; set strategy.max_unavailable: 100%% to allow that", d.name())
	case mode == rolling && crossesZones && !t.Strategy.CrossZone:
		t.Refuse(plan.TooDisruptive, "the set's rolling_upgrade_policy lets Azure take down several zones at once; switch that off, or set strategy.cross_zone: true")
	case mode == rolling:
		for _, limit := range []struct{ name, path string }{
			{"max_batch_instance_percent", "maxBatchInstancePercent"}, {"max_unhealthy_instance_percent", "maxUnhealthyInstancePercent"},
		} {
			percent := 20
			if stated := policy.Get(limit.path); stated.Exists() {
				percent = int(stated.Int())
			}
			if n := max(1, running*percent/100); n > t.MaxUnavailable {
				t.Refuse(plan.TooDisruptive, "Azure rolls by the set's rolling_upgrade_policy, whose %s of %d allows %d instances down, but the budget is %d; lower that, or set strategy.max_unavailable: %[2]d%%", limit.name, percent, n, t.MaxUnavailable)
			}
		}
	}
	if mode == rolling && policy.Get("maxSurge").Bool() {
		d.replaceAll()
	}
	t.Strategy.Canary = 0
	d.fixed = []string{"canary"}
	t.Note("The set is in %s mode, so Azure rolls it, with no canary. azroll verifies every instance afterwards.", d.before.get("properties.upgradePolicy.mode").Str)
}
