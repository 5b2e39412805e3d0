package vm

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

	in   plan.Input
	memo DriverState
	// moves is true if the VM's present hardware lacks the new size.
	moves bool
}

// NewDraft compares a request with a VM. now is Azure's time.
func NewDraft(in plan.Input, v VM, tags plan.Tags, now time.Time) (d *Draft, err error) {
	d = &Draft{Target: plan.New(in, Kind), Before: v, in: in}
	d.Target.ReadOwner(in, tags)
	d.memo = DriverState{
		Identity: v.identity(), Rollout: in.Request.Name, Power: v.power(), Size: v.Size(),
		Changes: Fields.Diff(in.Request.Set, v, nil),
		Reports: machine.HasHealthExtension(v.get("resources")) || v.view().Report != "",
	}
	d.memo.Undo = field.Inverse(d.memo.Changes)
	var u scheduler.Unit
	d.memo.judge(&u, v, false, now)
	d.memo.Sick = u.Health != scheduler.Healthy && !u.Stopped
	d.takeOver()
	d.inherit()
	reachesVM := func(s field.Setting) bool { return Fields.Must(s.Field).Action > field.None }
	d.memo.Confirms = len(d.memo.Changes) == 0 && slices.ContainsFunc(in.Request.Set, reachesVM)
	if err := d.keepUndo(); err != nil {
		return nil, err
	}
	d.Target.Changes = plan.Show(Fields, d.memo.Changes)
	for n, c := range d.memo.Changes {
		d.Target.Changes[n].Action = d.actionOf(c)
	}
	if d.After, err = Fields.Apply(d.memo.Changes, v); err != nil {
		return nil, err
	}
	d.admit()
	d.checkFields()
	return d, nil
}

// inherit takes on what an earlier rollout left undone, and Azure does not show.
func (d *Draft) inherit() {
	m, ledger := &d.memo, d.in.TargetStatus
	if ledger.Identity != m.Identity {
		ledger = plan.TargetStatus{}
	}
	failed := d.Before.view().Provisioning == "failed"
	if ledger.Power != "" && ledger.Power != m.Power && m.Power != running && (failed || d.in.Earlier != nil) {
		d.Target.Note("An earlier rollout left %s %s. This one ends with it %s again.", d.name(), m.Power, ledger.Power)
		m.Power, m.Settled, m.Disrupts = ledger.Power, unsettled, true
	}
	if ledger.Resize != nil && Fields.Shows(*ledger.Resize, d.Before) {
		m.Doubt, m.Size = ledger.Resize, gjson.ParseBytes(ledger.Resize.From).Str
		d.Target.Note("Azure shows the size %s, but the resize to it did not succeed; %s last ran as %s.", d.Before.Size(), d.name(), m.Size)
	}
	asked := slices.IndexFunc(d.in.Request.Set, func(s field.Setting) bool { return s.Field == size })
	if asked < 0 || m.Doubt == nil && (!failed || d.Resizes()) {
		return
	}
	// What Azure shows is no proof, so the size is written even if it looks right.
	to := d.in.Request.Set[asked].Value
	if !d.Resizes() {
		m.Changes, m.Unproven = append(m.Changes, field.Change{Field: size, From: to, To: to}), []string{VerbWrite}
	}
	m.Undo = slices.DeleteFunc(m.Undo, resizes)
	if m.Doubt != nil {
		m.Undo = append(m.Undo, field.Change{Field: size, From: to, To: m.Doubt.From})
		return
	}
	m.Size = ""
	d.Target.Note("The last operation on %s failed, so it may not run the size that Azure shows. The size is written again.", d.name())
	d.Target.Irreversible = append(d.Target.Irreversible, "the size that it ran before the failed operation is not known")
}

// keepUndo takes over what an earlier attempt wrote, so that a retry can still be
// rolled back to where the rollout began.
func (d *Draft) keepUndo() error {
	m, t := &d.memo, &d.Target
	if d.in.Earlier == nil {
		if m.Former != nil && len(m.Changes) == 0 {
			t.Irreversible = append(t.Irreversible, "an earlier run changed "+d.name()+", so its previous values are unknown")
		}
		return nil
	}
	earlier, err := scheduler.ReadDriverState[DriverState](d.in.Earlier)
	if err != nil || earlier.Identity != m.Identity {
		return err
	}
	for _, undo := range earlier.Undo {
		again := slices.ContainsFunc(m.Undo, func(own field.Change) bool { return own.Label() == undo.Label() })
		if !again && Fields.Shows(undo.Inverse(), d.Before) {
			m.Undo = append(m.Undo, undo)
			m.Deallocate, m.Disrupts, m.Sick = earlier.Deallocate, m.Disrupts || earlier.Disrupts, earlier.Sick
			m.UndoCost = max(m.UndoCost, d.actionOf(undo))
		}
	}
	return nil
}

// actionOf is what a change needs of the VM. A resize makes an ephemeral OS disk
// anew, since that lives on the host.
func (d *Draft) actionOf(c field.Change) field.Action {
	if resizes(c) && d.Before.ephemeral() {
		return field.Reimage
	}
	return Fields.Must(c.Field).Action
}

// Resizes reports whether the plan writes the size.
func (d *Draft) Resizes() bool { return slices.ContainsFunc(d.memo.Changes, resizes) }

// Refits reports whether the plan changes something that the size must support.
func (d *Draft) Refits() bool {
	return d.Resizes() || slices.ContainsFunc(d.memo.Changes, func(c field.Change) bool { return Fields.Must(c.Field).Deallocate })
}

// Runs returns the size that the VM last provably had, or else the one that it shows.
func (d *Draft) Runs() string {
	if d.memo.Size != "" {
		return d.memo.Size
	}
	return d.Before.Size()
}

// Offer tells the draft which sizes the VM's present hardware has.
func (d *Draft) Offer(sizes []string) {
	d.moves = !slices.ContainsFunc(sizes, func(name string) bool { return strings.EqualFold(name, d.After.Size()) })
}

// Finish decides what happens to the VM.
func (d *Draft) Finish() plan.Result {
	t, m := &d.Target, &d.memo
	action, causes := d.action()
	m.Deallocate = m.Deallocate || len(d.deallocators()) > 0
	m.Disrupts = m.Disrupts || m.Deallocate || d.Resizes()
	d.checkDeallocation()
	t.Add(plan.Machine{ID: d.name(), Zone: strings.Join(d.Before.Zones(), ""), Action: action, Why: plan.List(causes)})
	t.Strategy.MaxFailures = 0 // To tolerate the only machine's failure would be to ignore it.
	t.Imply(field.Restart)
	if m.notes() {
		t.CheckTagRoom(d.After.Tags(), plan.NoteTag)
	}
	if t.Budget(1); t.MaxUnavailable == 0 && len(m.Changes) > 0 {
		t.Refuse(plan.OwnerLimit, "the budget allows no machine to be down, and %s is the only one", d.name())
	}
	d.explain()
	t.Seal(m.Changes, nil)
	result := plan.Result{
		Target: *t, DriverState: scheduler.WriteDriverState(m), Note: m.Former,
		Fixed: []string{"max_failures"}, Secretive: machine.MayHoldSecrets(d.Before.get("resources")),
	}
	if d.Before.busy() {
		result.Busy = "an operation is running on " + d.name()
	} else if m.Power == "" && m.Disrupts {
		result.Busy = "Azure does not show the power state of " + d.name()
	}
	return result
}

// action returns the least that the VM must undergo, and what calls for it.
func (d *Draft) action() (action field.Action, causes []string) {
	for _, c := range d.memo.Changes {
		switch needs := d.actionOf(c); {
		case needs > action:
			action, causes = needs, []string{c.Label()}
		case needs == action:
			causes = append(causes, c.Label())
		}
	}
	switch {
	case d.memo.Settled == unsettled && action < field.Restart:
		return field.Restart, []string{"its power state"}
	case d.memo.Power == deallocated:
		return min(action, field.Update), causes // It is never started.
	}
	return action, causes
}

// deallocators names the changes that the VM takes only while deallocated.
func (d *Draft) deallocators() []string {
	var names []string
	for _, c := range d.memo.Changes {
		if Fields.Must(c.Field).Deallocate || resizes(c) && d.moves {
			names = append(names, c.Label())
		}
	}
	return names
}

// explain says how health is judged, how long it takes and what else follows.
func (d *Draft) explain() {
	t, m := &d.Target, &d.memo
	if t.Action == field.None {
		return
	}
	takes := 15 * time.Second
	switch {
	case t.Action >= field.Restart && m.Deallocate:
		takes = 4 * time.Minute
	case t.Action >= field.Restart:
		takes = 2 * time.Minute
	}
	t.EstimateRoll(0, takes)
	switch {
	case m.Power != running:
		t.Note("%s is %s and ends so, which leaves its health unproven.", d.name(), m.Power)
		return
	case m.Reports:
		t.Health = "the Application Health extension"
	case machine.HasAgent(d.Before.get(osProfile)):
		t.Health = "running, provisioned and guest agent ready"
	default:
		t.Health = "running and provisioned"
	}
	if !m.Reports {
		t.LacksSignal(1)
	}
	if m.Sick {
		t.Note("%s is not healthy now. If it stays so, it keeps the change, and the result is partial.", d.name())
	}
}

// Rights lists the permissions that the plan needs on the VM.
func (d *Draft) Rights() []string {
	const on = "Microsoft.Compute/virtualMachines/"
	var rights []string
	m := &d.memo
	if m.notes() || m.Former != nil || slices.ContainsFunc(m.Changes, func(c field.Change) bool { return writtenBy(c.Field) == VerbWrite }) {
		rights = append(rights, on+"write")
	}
	if m.Deallocate && !d.Before.Deallocated() {
		rights = append(rights, on+"deallocate/action")
	}
	if m.Disrupts && m.Power != deallocated {
		rights = append(rights, on+"start/action")
	}
	if m.Disrupts && m.Power == stopped {
		rights = append(rights, on+"powerOff/action")
	}
	return rights
}

// DiskRights lists the permissions that the plan needs on the OS disk.
func (d *Draft) DiskRights() []string {
	if d.memo.Extras().Disk {
		return []string{"Microsoft.Compute/disks/write"}
	}
	return nil
}

func (d *Draft) name() string { return d.in.Target.Name }
