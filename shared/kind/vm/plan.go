package vm

import (
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Draft is a plan in the making, to which the driver adds its checks.
type Draft struct {
	Target plan.Target
	// Before and After are the VM as it is and as it will be.
	Before, After VM

	in    plan.Input
	state DriverState
	// needsNewHost is true if the VM's present hardware lacks the new size.
	needsNewHost bool
}

// NewDraft compares a request with a VM. now is Azure's time.
func NewDraft(in plan.Input, v VM, tags plan.Tags, now time.Time) (*Draft, error) {
	d := &Draft{Target: plan.New(in, Kind), Before: v, in: in}
	d.Target.ReadOwner(in, tags)
	d.state = DriverState{
		Identity: v.identity(), Rollout: in.Request.Name, Power: v.power(), Size: v.Size(),
		Changes: Fields.Diff(in.Request.Set, v, nil),
		Reports: machine.HasHealthExtension(v.get("resources")) || v.view().Report != "",
	}
	d.state.Undo = field.Inverse(d.state.Changes)
	var u scheduler.Unit
	d.state.judge(&u, v, false, now)
	d.state.WasUnhealthy = u.Health != scheduler.Healthy && !u.Stopped
	d.takeOver()
	d.inherit()
	reachesVM := func(s field.Setting) bool { return Fields.Must(s.Field).Action > field.None }
	d.state.Confirms = len(d.state.Changes) == 0 && slices.ContainsFunc(in.Request.Set, reachesVM)
	if err := d.keepUndo(); err != nil {
		return nil, err
	}
	d.Target.Changes = plan.Show(Fields, d.state.Changes)
	for n, c := range d.state.Changes {
		d.Target.Changes[n].Action = d.actionOf(c)
	}
	after, err := Fields.Apply(d.state.Changes, v)
	if err != nil {
		return nil, err
	}
	d.After = after
	d.admit()
	d.checkFields()
	return d, nil
}

// actionOf is what a change needs of the VM. A resize recreates an ephemeral
// OS disk, because that disk lives on the host.
func (d *Draft) actionOf(c field.Change) field.Action {
	if resizes(c) && d.Before.ephemeral() {
		return field.Reimage
	}
	return Fields.Must(c.Field).Action
}

// Resizes reports whether the plan writes the size.
func (d *Draft) Resizes() bool { return d.state.changesSize() }

// Refits reports whether the plan changes something that the size must support.
func (d *Draft) Refits() bool {
	return d.Resizes() || slices.ContainsFunc(d.state.Changes, func(c field.Change) bool { return Fields.Must(c.Field).Deallocate })
}

// Runs returns the size that the VM last provably had, or else the one that it shows.
func (d *Draft) Runs() string {
	if d.state.Size != "" {
		return d.state.Size
	}
	return d.Before.Size()
}

// Offer tells the draft which sizes the VM's present hardware has.
func (d *Draft) Offer(sizes []string) {
	d.needsNewHost = !slices.ContainsFunc(sizes, func(name string) bool { return strings.EqualFold(name, d.After.Size()) })
}

// Finish decides what happens to the VM.
func (d *Draft) Finish() plan.Result {
	t := &d.Target
	ds := &d.state
	action, causes := d.action()
	ds.Deallocate = ds.Deallocate || len(d.deallocators()) > 0
	ds.Disrupts = ds.Disrupts || ds.Deallocate || d.Resizes()
	d.checkDeallocation()
	t.Add(plan.Machine{ID: d.name(), Zone: strings.Join(d.Before.Zones(), ""), Action: action, Why: plan.List(causes)})
	t.Strategy.MaxFailures = 0 // There is only one machine, so its failure is the run's.
	t.Imply(field.Restart)
	if ds.needsNote() {
		t.CheckTagRoom(d.After.Tags(), plan.NoteTag)
	}
	t.Budget(1)
	if t.MaxUnavailable == 0 && len(ds.Changes) > 0 {
		t.Refuse(plan.OwnerLimit, "the budget allows no machine to be down, and %s is the only one", d.name())
	}
	d.explain()
	t.Seal(ds.Changes, nil)
	result := plan.Result{
		Target: *t, DriverState: scheduler.WriteDriverState(ds), Note: ds.Former,
		Fixed: []string{"max_failures"}, Secretive: machine.MayHoldSecrets(d.Before.get("resources")),
	}
	if d.Before.busy() {
		result.Busy = "an operation is running on " + d.name()
	} else if ds.Power == "" && ds.Disrupts {
		result.Busy = "Azure does not show the power state of " + d.name()
	}
	return result
}

// action returns the least disruptive action that applies every change, and the
// fields that need it.
func (d *Draft) action() (action field.Action, causes []string) {
	for _, c := range d.state.Changes {
		switch needs := d.actionOf(c); {
		case needs > action:
			action = needs
			causes = []string{c.Label()}
		case needs == action:
			causes = append(causes, c.Label())
		}
	}
	switch {
	case d.state.Settled == unsettled && action < field.Restart:
		return field.Restart, []string{"its power state"}
	case d.state.Power == deallocated:
		return min(action, field.Update), causes // It stays deallocated, so nothing restarts.
	}
	return action, causes
}

// deallocators names the changes that the VM takes only while deallocated.
func (d *Draft) deallocators() []string {
	var names []string
	for _, c := range d.state.Changes {
		if Fields.Must(c.Field).Deallocate || resizes(c) && d.needsNewHost {
			names = append(names, c.Label())
		}
	}
	return names
}

// explain says how health is judged, how long it takes and what else follows.
func (d *Draft) explain() {
	t := &d.Target
	ds := &d.state
	if t.Action == field.None {
		return
	}
	takes := 15 * time.Second
	switch {
	case t.Action >= field.Restart && ds.Deallocate:
		takes = 4 * time.Minute
	case t.Action >= field.Restart:
		takes = 2 * time.Minute
	}
	t.EstimateRoll(0, takes)
	switch {
	case ds.Power != running:
		t.Note("%s is %s and ends so, which leaves its health unproven.", d.name(), ds.Power)
		return
	case ds.Reports:
		t.Health = "the Application Health extension"
	case machine.HasAgent(d.Before.get(osProfile)):
		t.Health = "running, provisioned and guest agent ready"
	default:
		t.Health = "running and provisioned"
	}
	if !ds.Reports {
		t.LacksSignal(1)
	}
	if ds.WasUnhealthy {
		t.Note("%s is not healthy now. If it stays so, it keeps the change, and the result is partial.", d.name())
	}
}

// Rights lists the permissions that the plan needs on the VM.
func (d *Draft) Rights() []string {
	const on = "Microsoft.Compute/virtualMachines/"
	var rights []string
	ds := &d.state
	writesVM := slices.ContainsFunc(ds.Changes, func(c field.Change) bool { return writtenBy(c.Field) == VerbWrite })
	if writesVM || ds.needsNote() || ds.Former != nil {
		rights = append(rights, on+"write")
	}
	if ds.Deallocate && !d.Before.Deallocated() {
		rights = append(rights, on+"deallocate/action")
	}
	if ds.Disrupts && ds.Power != deallocated {
		rights = append(rights, on+"start/action")
	}
	if ds.Disrupts && ds.Power == stopped {
		rights = append(rights, on+"powerOff/action")
	}
	return rights
}

// DiskRights lists the permissions that the plan needs on the OS disk.
func (d *Draft) DiskRights() []string {
	if d.state.Extras().Disk {
		return []string{"Microsoft.Compute/disks/write"}
	}
	return nil
}

func (d *Draft) name() string { return d.in.Target.Name }
