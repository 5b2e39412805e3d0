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
	s := observer{DriverState: m, run: run}
	intruder := model.Note().Intrudes(run.Target.Name, m.authors()...)
	if intruder != nil && run.Direction == scheduler.Forward && !m.ExternallyManaged {
		return intruder
	}
	addsLater := m.GrowLast || m.Rounds != nil
	if run.Direction == scheduler.Stop || s.rollOver() && !addsLater {
		return nil // No instance will be given the model any more.
	}
	s.refreshGuard(model)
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
		if isObservable(c) && !Fields.Of(c).OneWay && s.overwritten(c, model) {
			return changedByOther(run, ", in "+c.Label())
		}
	}
	return nil
}

// refreshGuard takes a new digest of the model where the stored one cannot be compared with it.
func (s observer) refreshGuard(model Model) {
	// Azure fills in defaults as it takes a write, so later reads are compared with
	// the model that the run's own write left.
	if etag := model.ETag(); etag != "" && etag == s.onSet(s.run.Direction, stageWrite).Token {
		s.Guard = model.guard(s.Changes)
	}
	if s.HashVersion != plan.HashVersion && !s.Breached {
		s.Guard = model.guard(s.Changes)
		s.HashVersion = plan.HashVersion
	}
}

// overwritten reports whether someone else has written a field that the run changes.
func (s observer) overwritten(c field.Change, model Model) bool {
	forward := s.run.Direction == scheduler.Forward
	if s.run.Direction == scheduler.Back {
		c = c.Inverse()
	}
	state := stateOf(c, model, nil)
	if state == valueWritten {
		return false
	}
	withdrawn := forward && s.Withdrawal.active()
	if s.written(s.run.Direction) && !withdrawn {
		return true
	}
	// A pin's old value is the version that worked, where the model began with latest.
	pinned := forward && s.Pins && isImage(c.Field)
	stillLatest := pinned && model.image().Floats()
	return state == valueForeign && !stillLatest
}

// rollOver reports whether the instances have been rolled in the run's direction.
func (s observer) rollOver() bool { return s.run.Stage(s.run.Direction, stageRoll).Over() }

func changedByOther(run *scheduler.Run, how string) *plan.Reason {
	return plan.Because(plan.ModelChanged, "someone else changed the model of %s%s; azroll will neither roll that change nor overwrite it", run.Target.Name, how)
}

// Suspect reports whether an instance that had the run's model is out of date
// again, which only a look at the model can explain.
func (m *DriverState) Suspect(run *scheduler.Run, instances []*Instance) bool {
	return slices.ContainsFunc(instances, func(i *Instance) bool {
		known := m.Members[i.ID]
		return known != nil && known.Current == run.Direction && !known.UpToDate && i.stale
	})
}

// unsure reports whether a model that is read late could still explain why
// instances are out of date again.
func (s observer) unsure() bool {
	return !s.UndetectedChange && s.run.Direction != scheduler.Stop && s.Now.Sub(s.Suspected) < scheduler.ReadsLag
}

// conflict also catches a change that the model's document does not show, such
// as to custom data, by the instances that it puts out of date.
func (s observer) conflict() *plan.Reason {
	if s.Model != nil {
		if altered := s.Altered(s.run, s.Model); altered != nil {
			return altered
		}
		s.Explained = max(0, s.Explained-1)
		if whole := s.Model.whole(); whole != s.Whole {
			s.Whole, s.Explained = whole, 2
		}
	}
	if s.Adding.Crowded && s.run.Direction == scheduler.Forward {
		return plan.Because(plan.ModelChanged, "someone else added instances to %s at the same moment, so azroll cannot tell which are its own", s.run.Target.Name)
	}
	if !s.Suspect(s.run, s.Instances) || s.Explained > 0 {
		s.Suspected = time.Time{}
	} else if s.Suspected.IsZero() {
		s.Suspected = s.Now
	}
	if s.Suspect(s.run, s.Instances) && !s.unsure() {
		s.UndetectedChange = s.UndetectedChange || s.Explained == 0
		for _, i := range s.Instances {
			if m := s.Members[i.ID]; m.Current == s.run.Direction && i.stale {
				m.UpToDate = true
			}
		}
	}
	if s.UndetectedChange && s.run.Direction != scheduler.Stop && !s.run.Stage(s.run.Direction, stageRoll).Over() {
		return changedByOther(s.run, " in a way that Azure does not show, such as its custom data")
	}
	return nil
}
