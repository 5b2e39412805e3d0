package scaleset

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// addedTag is on a set from a scale-out of azroll's until the run ends.
const addedTag = "azroll-added"

// An addition is a scale-out whose instances the run must be able to tell from
// all others, since it may have to delete them again.
type addition struct {
	Direction scheduler.Direction `json:"course"`
	Stage     string              `json:"stage"`
	// From is the capacity to which Count instances are added.
	From  int `json:"from"`
	Count int `json:"count"`
	// Mark is the value of addedTag that the write carries. Without it, a write
	// that was lost and someone else's scale-out would look the same.
	Mark string `json:"mark"`
	// Spares is what the undo note says of it.
	Spares plan.Spares `json:"spares,omitzero"`
	// Landed is true once that tag, or Azure's reply to the write, has been seen.
	Landed bool `json:"landed,omitempty"`
	// Expected counts the instances that have yet to appear.
	Expected int `json:"expected"`
	// Crowded is true if more appeared than were asked for.
	Crowded bool `json:"crowded,omitempty"`
}

// writtenBy reports whether the scale-out is the write of a stage.
func (a addition) writtenBy(run *scheduler.Run, stage string) bool {
	return stage == a.Stage && run.Direction == a.Direction && a.Count > 0
}

func (a addition) landed(model Model) bool {
	return a.Landed || a.Mark != "" && model.Tags().Get(addedTag).Str == a.Mark
}

// Unclaimed reports whether instances have appeared that may be the run's own,
// which only a read of the model after the listing can tell.
func (m *DriverState) Unclaimed(instances []*Instance) bool {
	return m.Adding.Expected > 0 && slices.ContainsFunc(instances, func(i *Instance) bool { return m.Members[i.ID] == nil })
}

// scaleStage adds instances to however many there are when its turn comes.
func (o observer) scaleStage(name string, count int) scheduler.Stage {
	direction := o.run.Direction
	record := o.run.Stage(direction, name)
	sameStage := o.Adding.Direction == direction && o.Adding.Stage == name
	// A run that has started over has no record of the stage, and must add again.
	landed := sameStage && o.Adding.Landed && record != nil
	sending := slices.ContainsFunc(o.run.Ops, func(op *scheduler.Operation) bool { return op.Stage == name })
	begun := record.Over() || landed || sending
	if o.Model != nil && !begun {
		mark := plan.Digest([]string{string(direction), name, o.Model.ETag()})
		o.Adding = addition{Direction: direction, Stage: name, From: o.Model.capacity(), Count: count, Expected: count, Mark: mark}
		o.Adding.Spares = plan.Spares{Count: count, Beside: len(o.Instances), Others: digestOf(o.Instances)}
	}
	if o.Adding.writtenBy(o.run, name) && !o.Adding.Landed {
		o.Adding.Spares.Asked = o.Now // The write may be sent again now.
	}
	return o.modelStage(name)
}

// modelLagsScaleOut reports whether the listing has new instances that the model does not
// account for yet. Reads can lag a scale-out whose reply was lost.
func (o observer) modelLagsScaleOut() bool {
	a := o.Adding
	if !o.Unclaimed(o.Instances) || a.landed(o.Model) || o.Model.capacity() > a.From {
		return false
	}
	return slices.ContainsFunc(o.run.Ops, func(op *scheduler.Operation) bool {
		unanswered := op.Stage == a.Stage && op.Status == scheduler.Intended
		return unanswered && o.run.Polled.Before(op.SendBy().Add(scheduler.ReadsLag))
	})
}

// claim returns the stage that added the instances which have just appeared, if
// they are provably its own.
func (o observer) claim() string {
	a := &o.Adding
	a.Landed = a.landed(o.Model) || !o.onSet(a.Direction, a.Stage).Accepted.IsZero()
	appeared := len(ids(o.Instances, func(i *Instance) bool { return o.Members[i.ID] == nil }))
	if appeared == 0 || !a.Landed || !o.expectsInstances() {
		return ""
	}
	a.Crowded = a.Crowded || appeared > a.Expected
	if a.Crowded {
		return ""
	}
	a.Expected -= appeared
	return a.Stage
}

// expectsInstances reports whether the run's scale-out is still waiting for instances to appear.
func (o observer) expectsInstances() bool {
	a := o.Adding
	return a.Expected > 0 && !o.run.Stage(a.Direction, a.Stage).Over()
}

// unproven reports whether new instances could come from the run's scale-out, although
// nothing proves that they do.
func (o observer) unproven() bool {
	a := o.Adding
	return o.expectsInstances() && o.Model.capacity() > a.From && o.onSet(a.Direction, a.Stage).Sent > 0
}

// strays names the instances that the run may have added, but must leave.
func (o observer) strays() []string {
	left := ids(o.Instances, func(i *Instance) bool { return o.Members[i.ID].Unproven })
	if len(left) == 0 {
		return nil
	}
	return []string{"azroll cannot prove that it added " + plan.Name("instance", left) + ", since someone else changed the set around its scale-out. Delete any that you do not need."}
}

// sparesToGoBack is how many spares a rollback needs beyond those that it has.
func (o observer) sparesToGoBack() int {
	if slices.ContainsFunc(o.Instances, o.spare) || !slices.ContainsFunc(o.Instances, func(i *Instance) bool { return o.Members[i.ID].Took }) {
		return 0
	}
	return o.Surge
}

func (o observer) spare(i *Instance) bool { return o.Members[i.ID].AddedBy == stageSurge }

// recoverStage keeps a cancelled run's spares until the instances that it was changing
// are healthy again, or half of the health timeout has passed.
func (o observer) recoverStage() scheduler.Stage {
	stage := scheduler.Stage{ID: stageRecover, Noun: "instance"}
	if !slices.ContainsFunc(o.Instances, o.spare) {
		return stage
	}
	for _, i := range o.Instances {
		u := scheduler.Unit{ID: i.ID}
		i.view.Judge(&u, machine.Standard{Reports: o.Members[i.ID].Reports, Agent: o.Agent, Rebooted: true, Now: o.Now})
		p := o.progress(scheduler.Forward, i)
		underWay := p.Sent > 0 && p.Ended.IsZero()
		mayRecover := o.Now.Sub(i.view.ProvisionedAt) < time.Duration(o.run.Strategy.HealthTimeout)/2
		if underWay && mayRecover && u.Health != scheduler.Healthy {
			u.Faulted = false
			stage.Units = append(stage.Units, u)
		}
	}
	return stage
}

// unsurgeStage deletes the spares. If a rebalancing is cancelled or rolled back, it also
// deletes the added instances that have not yet replaced others.
func (o observer) unsurgeStage() scheduler.Stage {
	rounds := o.roundNames()
	return o.deleteStage(stageUnsurge, func(_ string, m *member) bool {
		round := slices.IndexFunc(rounds, func(r roundName) bool { return r.add == m.AddedBy })
		abandoned := round >= 0 && o.run.Direction != scheduler.Forward && o.run.Stage(scheduler.Forward, rounds[round].retire) == nil
		return m.AddedBy == stageSurge || abandoned
	})
}

func (o observer) deleteStage(name string, doomed func(id string, m *member) bool) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Pauses: true}
	remove := []scheduler.Action{{Verb: VerbDelete, Cost: field.Replace}}
	for _, i := range o.Instances {
		if doomed(i.ID, o.Members[i.ID]) {
			u := scheduler.Unit{ID: i.ID, Todo: remove, Busy: i.view.Busy(), Why: "an operation is running on it"}
			if i.protected {
				u.Skip = "it is protected"
			}
			stage.Units = append(stage.Units, u)
		}
	}
	for _, id := range o.Leaving {
		if m := o.Members[id]; m != nil && doomed(id, m) {
			stage.Units = append(stage.Units, scheduler.Unit{ID: id, Busy: true, Why: "it is being deleted"})
		}
	}
	return stage
}

// newcomerStage judges the instances that a stage added, or with "" all those
// that the roll never saw.
func (o observer) newcomerStage(name, addedBy string) scheduler.Stage {
	return o.machineStage(name, func(i *Instance) scheduler.Unit {
		u := o.judged(i)
		u.New = o.progress(scheduler.Forward, i).ID == "" && o.Members[i.ID].AddedBy == addedBy
		u.Excused = !u.New
		return u
	})
}
