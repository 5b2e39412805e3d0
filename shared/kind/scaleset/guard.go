package scaleset

import (
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// Altered says how the model differs from the one that the run may roll, or nil.
// It also brings the run's Guard and Breached up to date.
func (m *DriverState) Altered(run *scheduler.Run, model Model) *plan.Reason {
	o := observer{DriverState: m, run: run}
	intruder := model.Note().Intrudes(run.Target.Name, m.authors()...)
	if intruder != nil && run.Direction == scheduler.Forward && !m.ExternallyManaged {
		return intruder
	}
	addsLater := m.GrowLast || m.Rounds != nil
	if run.Direction == scheduler.Stop || o.rollOver() && !addsLater {
		return nil // No instance will be given the model any more.
	}
	o.refreshGuard(model)
	m.Breached = model.guard(m.Changes) != m.Guard
	if m.Breached {
		return changedByOther(run, "")
	}
	for name, value := range model.Tags().Map() {
		if m.ExternallyManaged && strings.EqualFold(name, markTag) && strings.TrimSpace(value.Str) != m.Mark {
			return changedByOther(run, ", in its custom data")
		}
	}
	for _, c := range m.Changes {
		if isObservable(c) && !Fields.Of(c).OneWay && o.overwritten(c, model) {
			return changedByOther(run, ", in "+c.Label())
		}
	}
	return nil
}

// refreshGuard takes a new digest of the model where the stored one cannot be compared with it.
func (o observer) refreshGuard(model Model) {
	// Azure fills in defaults as it takes a write, so later reads are compared with
	// the model that the run's own write left.
	if etag := model.ETag(); etag != "" && etag == o.onSet(o.run.Direction, stageWrite).Token {
		o.Guard = model.guard(o.Changes)
	}
	if o.HashVersion != plan.HashVersion && !o.Breached {
		o.Guard = model.guard(o.Changes)
		o.HashVersion = plan.HashVersion
	}
}

// overwritten reports whether someone else has written a field that the run changes.
func (o observer) overwritten(c field.Change, model Model) bool {
	forward := o.run.Direction == scheduler.Forward
	if o.run.Direction == scheduler.Back {
		c = c.Inverse()
	}
	state := stateOf(c, model, nil)
	if state == valueWritten {
		return false
	}
	withdrawn := forward && o.Withdrawal.active()
	if o.written(o.run.Direction) && !withdrawn {
		return true
	}
	// A pin's old value is the version that worked, where the model began with latest.
	pinned := forward && o.Pins && isImage(c.Field)
	stillLatest := pinned && model.image().Floats()
	return state == valueForeign && !stillLatest
}

// rollOver reports whether the instances have been rolled in the run's direction.
func (o observer) rollOver() bool { return o.run.Stage(o.run.Direction, stageRoll).Over() }

func changedByOther(run *scheduler.Run, how string) *plan.Reason {
	return plan.Because(plan.ModelChanged, "someone else changed the model of %s%s; azroll will neither roll that change nor overwrite it", run.Target.Name, how)
}

// Suspect reports whether an instance that had the run's model is out of date
// again, which only a read of the model can explain.
func (m *DriverState) Suspect(run *scheduler.Run, instances []*Instance) bool {
	return slices.ContainsFunc(instances, func(i *Instance) bool {
		known := m.Members[i.ID]
		hadModel := known != nil && known.Current == run.Direction
		return hadModel && i.stale && !known.UpToDate
	})
}

// unsure reports whether to wait before blaming someone else for instances that are out of
// date again. Reads of the model can lag, so a later one may still explain them.
func (o observer) unsure() bool {
	return !o.UndetectedChange && o.run.Direction != scheduler.Stop && o.Now.Sub(o.Suspected) < scheduler.ReadsLag
}

// conflict says how someone else has changed the set, or nil. It also catches a change that
// the model does not show, such as to custom data, by the instances that it puts out of date.
func (o observer) conflict() *plan.Reason {
	if o.Model != nil {
		if altered := o.Altered(o.run, o.Model); altered != nil {
			return altered
		}
		o.Explained = max(0, o.Explained-1)
		if whole := o.Model.whole(); whole != o.Whole {
			o.Whole = whole
			o.Explained = 2
		}
	}
	if o.Adding.Crowded && o.run.Direction == scheduler.Forward {
		return plan.Because(plan.ModelChanged, "someone else added instances to %s at the same moment, so azroll cannot tell which are its own", o.run.Target.Name)
	}
	o.detectHiddenChange()
	if o.UndetectedChange && o.run.Direction != scheduler.Stop && !o.rollOver() {
		return changedByOther(o.run, " in a way that Azure does not show, such as its custom data")
	}
	return nil
}

// detectHiddenChange sets UndetectedChange once instances have been out of date again
// for longer than reads can lag, and no visible change to the model accounts for it.
func (o observer) detectHiddenChange() {
	if !o.Suspect(o.run, o.Instances) || o.Explained > 0 {
		o.Suspected = time.Time{}
	} else if o.Suspected.IsZero() {
		o.Suspected = o.Now
	}
	if o.Suspect(o.run, o.Instances) && !o.unsure() {
		o.UndetectedChange = o.UndetectedChange || o.Explained == 0
		for _, i := range o.Instances {
			if m := o.Members[i.ID]; m.Current == o.run.Direction && i.stale {
				m.UpToDate = true
			}
		}
	}
}
