package scaleset

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/scheduler"
)

// adopt takes on instances that have appeared since the plan.
func (o observer) adopt() {
	addedBy := o.claim()
	for _, i := range o.Instances {
		if o.Members[i.ID] == nil {
			o.Members[i.ID] = o.newMember(i, addedBy)
			o.Whole = "" // The capacity has changed, even if it changes back before the model is next read.
		}
	}
}

// newMember works out which model a new instance was made from, and so what it needs.
func (o observer) newMember(i *Instance, addedBy string) *member {
	direction := o.run.Direction
	m := &member{
		Version: i.image.OnDisk(), Appeared: direction, AddedBy: addedBy,
		Unproven: addedBy == "" && o.unproven(), Deallocate: o.Deallocate, Missed: o.Withdrawal.active(),
	}
	fromWrittenModel := o.written(direction) && !i.stale
	withdrawn := o.Withdrawal.out() && o.Withdrawal.Proven != nil
	switch {
	case addedBy == stageSurge: // A spare is never rolled.
	case direction == scheduler.Back:
		m.Took = true
		m.Version = o.usualVersion()
		if fromWrittenModel {
			m.Born = direction
		} else {
			m.NewPending = o.NewPending
		}
	case withdrawn && !i.stale && !o.Flexible: // It was made from the previous values.
		o.needsRelease(m)
	case o.written(scheduler.Forward) && !i.stale && !o.Withdrawal.active():
		m.Born = scheduler.Forward
		o.tookRelease(m)
	default: // It may have been made from either model, so the roll treats it as old and a rollback as new.
		o.needsRelease(m)
		if o.wrote(scheduler.Forward) {
			o.tookRelease(m)
		}
	}
	m.Update = m.Update || m.Missed && o.Pins
	return m
}

// needsRelease marks a new instance as one that the roll must change.
func (o observer) needsRelease(m *member) {
	m.Needs = max(o.Needs, field.Update)
	m.Update = o.Needs > field.None
	m.NewPending = o.NewPending
}

// tookRelease marks a new instance as one that a rollback must change.
func (o observer) tookRelease(m *member) {
	m.Took = true
	if o.Forward.Version != "" {
		m.Version = o.usualVersion()
	}
}

// usualVersion is the newest image version that the set began with. A rollback gives it
// to instances that were created during the run.
func (o observer) usualVersion() string {
	var versions []string
	for _, m := range o.Members {
		if m.Version != "" && m.Version != o.Forward.Version {
			versions = append(versions, m.Version)
		}
	}
	return machine.Newest(versions)
}

// remember notes what each instance shows now and may not show later.
func (o observer) remember() {
	direction := o.run.Direction
	released := o.written(scheduler.Forward) || o.azureRolls() && o.wrote(scheduler.Forward)
	modelIsNew := released && !o.wroteBack()
	staleIsReliable := !o.Flexible || o.azureRolls()
	for _, i := range o.Instances {
		m := o.Members[i.ID]
		p := o.progress(direction, i)
		if i.userData != "" {
			m.UserData = i.userData
			m.ReadAfter = o.sent(i)
		}
		if p.Sent == 0 && direction != scheduler.Stop {
			m.Provisioned = i.view.ProvisionedAt
		}
		m.Failure = o.heldFailure(i)
		m.Reports = m.Reports || i.view.Report != ""
		// Someone else may update an instance too, as a repair does.
		showsModel := staleIsReliable && !i.stale && !i.protected
		updatedByOther := modelIsNew && m.Update && showsModel
		m.Took = m.Took || o.progress(scheduler.Forward, i).Sent > 0 || updatedByOther
		settled := !i.stale && !i.view.Busy()
		if settled && (o.workedOn(direction, i) || m.Born == direction) {
			m.Current = direction
			m.UpToDate = false
		}
	}
}
