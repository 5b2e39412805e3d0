package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// explain adds the consequences that the diff does not show.
func (d *Draft) explain(state *DriverState) {
	t := &d.Target
	d.explainHealth(state)
	d.explainRollback(state)
	firstMark := d.mark != "" && d.status.Mark == "" && !d.sameCustomData()
	keepsOSDisks := t.Action > field.None && t.Action < field.Reimage
	if d.bare() && firstMark && keepsOSDisks {
		t.Note("azroll has not seen the tag %s before. If the custom data changed too, this rollout does not deliver it.", markTag)
	}
	if d.version != "" {
		t.Note("The latest image is %s. Every instance ends on that version, even if a newer one appears.", d.version)
	}
	broken := ids(d.instances, func(i *Instance) bool {
		m := state.Members[i.ID]
		return m.Broken && m.Needs > field.None
	})
	if len(broken) > 0 && state.Roll {
		t.Note("Unhealthy already: %s. One that stays so is named in the result, and is not held against the release.", plan.Name("instance", broken))
	}
	if t.Action == field.Reimage {
		t.Note("A reimage wipes the OS disk and keeps the data disks.")
	}
	resizes := slices.ContainsFunc(slices.Concat(d.changes, d.inherited), func(c field.Change) bool { return c.Field == size })
	if resizes && d.before.ephemeral() && t.Action > field.None {
		t.Lose("all that is on each ephemeral OS disk, which a resize makes anew")
	} else if resizes && !state.Deallocate && t.Action > field.None {
		t.Note("A resize may move an instance to another host, which empties its temporary disk.")
	}
	if state.Deallocate {
		t.Note("Each instance is deallocated for the change, which empties its temporary disk.")
	}
	if d.changed(is("zones")) && !d.in.Request.RebalanceZones {
		t.Note("Adding a zone moves no instance; rebalance_zones: true would.")
	}
	if state.GrowLast {
		t.Note("The set grows by %s once the roll has succeeded.", plan.Count(d.growth(), "instance"))
	}
	if lagging := ids(d.instances, func(i *Instance) bool { return !d.upToDate(i) }); len(lagging) > 0 && !d.reaches() {
		t.Note("This request does not touch %s, which lag their model.", plan.Name("instance", lagging))
	} else if unexplained := ids(d.instances, d.lagsInvisibly); len(unexplained) > 0 && !d.bare() && !d.changed(is(customData)) {
		t.Note("Azure shows no reason why %s lag their model. If someone changed custom data, this rollout does not deliver it.", plan.Name("instance", unexplained))
	}
}

// explainHealth says what shows that an instance works.
func (d *Draft) explainHealth(state *DriverState) {
	t := &d.Target
	var changed, silent int
	for n, i := range d.instances {
		if isRolled(t.Machines[n]) && !i.view.Stopped() {
			changed++
		}
		if !i.view.Stopped() && !i.reports && i.view.Report == "" {
			silent++
		}
	}
	// A member of a Flexible set may have an extension that the model lacks.
	allReport := silent == 0 && len(d.instances) > 0
	ownReports := allReport && !d.before.reports() && state.Flexible
	if d.after.reports() || ownReports {
		t.Health = "each instance's Application Health extension"
		return
	}
	t.Health = "running, provisioned and agent ready; without the Application Health extension, a broken application goes unseen"
	if d.after.get(profile + ".networkProfile.healthProbe.id").Exists() {
		t.Health = "running, provisioned and agent ready; Azure does not show the load balancer's probe there, so a broken application goes unseen"
	}
	t.LacksSignal(changed)
}

// explainRollback says what a rollback could not undo.
func (d *Draft) explainRollback(state *DriverState) {
	t := &d.Target
	restores := d.version != "" || anyReachesMachines(state.Changes)
	for _, c := range d.changes {
		row := Fields.Of(c)
		_, referenced := field.VaultRef(c.From)
		switch added := row.Child != "" && !d.before.extension(c.Key).Exists(); {
		case row.Secret && !referenced && !added:
			t.Irreversible = append(t.Irreversible, "Azure never returns "+c.Label()+", so without an earlier Key Vault reference its previous value is unknown")
		case destroys(c) != "":
			t.Irreversible = append(t.Irreversible, "it destroys "+destroys(c))
		case c.Field == "data_disk" && destroys(c.Inverse()) != "":
			t.Irreversible = append(t.Irreversible, "going back would destroy "+destroys(c.Inverse()))
		case row.OneWay && len(d.changes) == 1:
			t.Irreversible = append(t.Irreversible, "Azure cannot take back a change of "+c.Label())
		case row.OneWay:
			t.Note("A rollback leaves %s changed, since Azure cannot take that back.", c.Label())
		}
	}
	for _, name := range extensionsIn(d.changes) {
		kind := d.before.extension(name)
		referenced := slices.ContainsFunc(d.changes, func(c field.Change) bool { return c.Key == name && isSecret(c.Field) })
		if !d.after.extension(name).Exists() && !referenced && !machine.HasHealthExtension(kind) {
			t.Irreversible = append(t.Irreversible, "Azure never returns the protected_settings of extension "+name+", so it cannot be put back as it was")
		}
	}
	finishes := t.Action > field.None || state.Former != nil && len(state.Changes) == 0
	switch {
	case d.in.Request.Action == request.Restore && finishes:
		t.Irreversible = append(t.Irreversible, "what a restore puts back is not suspended again")
	case finishes && !restores && state.Rounds == nil:
		t.Irreversible = append(t.Irreversible, "the model was written before this rollout, so its previous values are unknown")
	case len(t.Inherited) > 0 && len(state.Changes) == len(d.changes):
		t.Note("A rollback restores the changed fields; instances keep what they inherit.")
	}
}
