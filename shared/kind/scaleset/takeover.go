package scaleset

import (
	"slices"
	"strconv"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

const running = "running"

// sparesMadeWithin is the longest time from deciding on a scale-out to the creation of its
// instances. A later one may be someone else's, in the place of a spare that has been deleted.
const sparesMadeWithin = 2 * time.Minute

// leftovers are what an earlier run has left on a set, going by its undo note.
type leftovers struct {
	note *plan.Note
	// suspended are the settings that are still off.
	suspended []suspension
	// spares are provably that run's, and the unproven ones may be.
	spares, unproven []*Instance
	// off are the instances that it left deallocated.
	off []*Instance
}

// findNote reads the set's undo note, and plans from the model that the set will
// have once that is undone.
func (d *Draft) findNote() {
	note := d.before.Note()
	switch {
	case note == nil:
		return
	case d.Target.Owner.KeepsModel && d.in.Request.Action == request.Restore:
		d.Target.Refuse(plan.OwnerLimit, "another tool owns the model of %s now, so azroll does not write it; put back there what the tag %s names, and remove the tag", d.name(), plan.NoteTag)
	case d.Target.Owner.KeepsModel && !d.in.Audit:
		return
	}
	d.left.note = note
	for _, s := range suspensions {
		if slices.Contains(note.Suspended, s.key) && !d.before.get(s.path).Bool() {
			d.left.suspended = append(d.left.suspended, s)
			d.before = field.Put(d.before, s.path, field.Truth(true))
		}
	}
}

// without returns the model with fewer instances.
func (m Model) without(instances int) Model {
	return field.Put(m, "sku.capacity", []byte(strconv.Itoa(m.capacity()-instances)))
}

// sort finds the instances that the note speaks of. It returns all but the
// spares, as they will be once those that are off have been started.
func (l *leftovers) sort(instances []*Instance) []*Instance {
	note := l.note
	if note == nil {
		return instances
	}
	l.findSpares(instances)
	instances = slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return slices.Contains(l.spares, i) })
	for _, i := range instances {
		notesPower := note.Power == running && !note.Since.IsZero()
		deallocatedSince := i.view.Power == "deallocated" && !i.view.ProvisionedAt.Before(note.Since)
		if notesPower && deallocatedSince {
			l.off = append(l.off, i)
			i.view.Power = running
		}
	}
	return instances
}

// findSpares finds the instances that the note proves to be spares. It takes no more of
// them than the set still has beyond its former count.
func (l *leftovers) findSpares(instances []*Instance) {
	noted := l.note.Spares
	extra := len(instances) - max(noted.Beside, 0)
	if noted.Count <= 0 || extra <= 0 {
		return
	}
	// Where Azure does not say when instances were made, their IDs rise as a rule.
	byAge := slices.SortedStableFunc(slices.Values(instances), func(a, b *Instance) int { return a.created().Compare(b.created()) })
	older := byAge[:len(byAge)-extra]
	newer := byAge[len(byAge)-extra:]
	late := func(i *Instance) bool { return i.created().Sub(noted.Asked) > sparesMadeWithin }
	switch {
	case noted.IDs != nil:
		named := slices.DeleteFunc(byAge, func(i *Instance) bool { return !slices.Contains(noted.IDs, i.ID) })
		l.spares = append(l.spares, named[max(0, len(named)-extra):]...)
	case extra <= noted.Count && digestOf(older) == noted.Others && !slices.ContainsFunc(newer, late):
		l.spares = newer
	default:
		l.unproven = newer
	}
}

// digestOf identifies some instances, in any order.
func digestOf(instances []*Instance) string {
	return plan.Digest(slices.Sorted(slices.Values(ids(instances, all))))
}

func all(*Instance) bool { return true }

func (l *leftovers) stopped(i *Instance) bool { return slices.Contains(l.off, i) }

// takeOver makes this run responsible for undoing what an earlier run left behind.
func (d *Draft) takeOver(state *DriverState) {
	l := &d.left
	t := &d.Target
	if l.note == nil {
		return
	}
	state.Former = l.note
	for _, s := range l.suspended {
		state.Suspended = append(state.Suspended, s.path)
		t.Restore(s.name)
	}
	for _, i := range l.spares {
		state.Members[i.ID] = &member{AddedBy: stageSurge, Version: i.image.OnDisk()}
	}
	if l.spares != nil {
		t.Restore("the count, by deleting the spare " + plan.Name("instance", ids(l.spares, all)))
	}
	for _, i := range l.unproven {
		state.Members[i.ID].Unproven = true
	}
	for _, i := range l.off {
		state.Members[i.ID].LeftOff = true
	}
	if l.off != nil {
		state.Undo.Since = l.note.Since
		t.Restore("the power of " + plan.Name("instance", ids(l.off, all)))
	}
	unhealthy := ids(d.instances, func(i *Instance) bool { return state.Members[i.ID].Broken })
	if d.in.Request.Action == request.Restore && unhealthy != nil {
		t.Note("Unhealthy now: %s. The model keeps what %s wrote, so a repair or a scale-out boots that. If it is a bad release, apply the previous values next.",
			plan.Name("instance", unhealthy), l.note.Author())
	}
	if t.Restores == nil {
		t.Restore("the tags, by removing the undo note")
	}
}

// suspend plans what is switched off for the length of the roll, and its note.
func (d *Draft) suspend(state *DriverState) {
	t := &d.Target
	for _, s := range suspensions {
		switch {
		case t.Action == field.None || !d.before.get(s.path).Bool():
		case t.Owner.KeepsModel:
			t.Note("The set has %s, which stay on, since another tool owns its model.", s.name)
		case !slices.Contains(state.Suspended, s.path):
			state.Suspended = append(state.Suspended, s.path)
			if d.after.get(s.path).Bool() {
				t.Note("The set's %s are off during the roll, and on again however it ends.", s.name)
			}
		}
	}
	deallocates := func(m plan.Machine) bool {
		return isRolled(m) && state.Members[m.ID].Deallocate
	}
	if !t.Owner.KeepsModel && slices.ContainsFunc(t.Machines, deallocates) {
		state.Undo.Power = running
	}
	switch {
	case d.Adds():
		t.CheckTagRoom(d.after.Tags(), plan.NoteTag, addedTag)
	case state.notes() && state.Former == nil:
		t.CheckTagRoom(d.after.Tags(), plan.NoteTag)
	}
}
