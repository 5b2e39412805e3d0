package scaleset

import (
	"fmt"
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
// which only a look at the model after the listing can tell.
func (m *DriverState) Unclaimed(instances []*Instance) bool {
	return m.Adding.Expected > 0 && slices.ContainsFunc(instances, func(i *Instance) bool { return m.Members[i.ID] == nil })
}

// scaleStage adds instances to however many there are when its turn comes.
func (s observer) scaleStage(name string, count int) scheduler.Stage {
	direction := s.run.Direction
	// A direction that begins anew has no record of the stage, and adds again.
	landed := s.Adding.Direction == direction && s.Adding.Stage == name && s.Adding.Landed && s.run.Stage(direction, name) != nil
	sending := slices.ContainsFunc(s.run.Ops, func(op *scheduler.Operation) bool { return op.Stage == name })
	if s.Model != nil && !s.run.Stage(direction, name).Over() && !landed && !sending {
		mark := plan.Digest([]string{string(direction), name, s.Model.ETag()})
		s.Adding = addition{Direction: direction, Stage: name, From: s.Model.capacity(), Count: count, Expected: count, Mark: mark}
		s.Adding.Spares = plan.Spares{Count: count, Beside: len(s.Instances), Others: digestOf(s.Instances)}
	}
	if s.Adding.writtenBy(s.run, name) && !s.Adding.Landed {
		s.Adding.Spares.Asked = s.Now // The write may be sent again now.
	}
	return s.modelStage(name)
}

// early reports whether the listing has new instances for which the model, read
// too soon after a scale-out that went unanswered, does not account.
func (s observer) modelLagsScaleOut() bool {
	a := s.Adding
	return s.Unclaimed(s.Instances) && !a.landed(s.Model) && s.Model.capacity() <= a.From &&
		slices.ContainsFunc(s.run.Ops, func(op *scheduler.Operation) bool {
			return op.Stage == a.Stage && op.Status == scheduler.Intended && s.run.Polled.Before(op.SendBy().Add(scheduler.ReadsLag))
		})
}

// claim returns the stage that added the instances which have just appeared, if
// they are provably its own.
func (s observer) claim() string {
	a := &s.Adding
	a.Landed = a.landed(s.Model) || !s.onSet(a.Direction, a.Stage).Accepted.IsZero()
	appeared := len(ids(s.Instances, func(i *Instance) bool { return s.Members[i.ID] == nil }))
	if appeared == 0 || a.Expected == 0 || !a.Landed || s.run.Stage(a.Direction, a.Stage).Over() {
		return ""
	}
	if a.Crowded = a.Crowded || appeared > a.Expected; a.Crowded {
		return ""
	}
	a.Expected -= appeared
	return a.Stage
}

// unproven reports whether instances that nothing proves to be the run's own
// could be, since a scale-out of its own is still owed some.
func (s observer) unproven() bool {
	a := s.Adding
	return a.Expected > 0 && s.Model.capacity() > a.From && s.onSet(a.Direction, a.Stage).Sent > 0 && !s.run.Stage(a.Direction, a.Stage).Over()
}

// strays names the instances that the run may have added, but must leave.
func (s observer) strays() []string {
	left := ids(s.Instances, func(i *Instance) bool { return s.Members[i.ID].Unproven })
	if len(left) == 0 {
		return nil
	}
	return []string{"azroll cannot prove that it added " + plan.Name("instance", left) + ", since someone else changed the set around its scale-out. Delete any that you do not need."}
}

// sparesToGoBack is how many spares a rollback needs beyond those that it has.
func (s observer) sparesToGoBack() int {
	if slices.ContainsFunc(s.Instances, s.spare) || !slices.ContainsFunc(s.Instances, func(i *Instance) bool { return s.Members[i.ID].Took }) {
		return 0
	}
	return s.Surge
}

func (s observer) spare(i *Instance) bool { return s.Members[i.ID].AddedBy == stageSurge }

// recoverStage keeps a cancelled run's spares until the instances that it had
// under way are back, or have had their time.
func (s observer) recoverStage() scheduler.Stage {
	stage := scheduler.Stage{ID: stageRecover, Noun: "instance"}
	if !slices.ContainsFunc(s.Instances, s.spare) {
		return stage
	}
	for _, i := range s.Instances {
		u := scheduler.Unit{ID: i.ID}
		i.view.Judge(&u, machine.Standard{Reports: s.Members[i.ID].Reports, Agent: s.Agent, Rebooted: true, Now: s.Now})
		p := s.progress(scheduler.Forward, i)
		if p.Sent > 0 && p.Ended.IsZero() && u.Health != scheduler.Healthy && s.Now.Sub(i.view.ProvisionedAt) < time.Duration(s.run.Strategy.HealthTimeout)/2 {
			u.Faulted = false
			stage.Units = append(stage.Units, u)
		}
	}
	return stage
}

// unsurgeStage deletes the spares, and on the way out of a rebalancing the
// instances that had not yet taken the place of others.
func (s observer) unsurgeStage() scheduler.Stage {
	rounds := s.roundNames()
	return s.deleteStage(stageUnsurge, func(_ string, m *member) bool {
		round := slices.IndexFunc(rounds, func(r roundName) bool { return r.add == m.AddedBy })
		return m.AddedBy == stageSurge || round >= 0 && s.run.Direction != scheduler.Forward && s.run.Stage(scheduler.Forward, rounds[round].retire) == nil
	})
}

func (s observer) deleteStage(name string, doomed func(id string, m *member) bool) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: "instance", Pauses: true}
	remove := []scheduler.Action{{Verb: VerbDelete, Cost: field.Replace}}
	for _, i := range s.Instances {
		if doomed(i.ID, s.Members[i.ID]) {
			u := scheduler.Unit{ID: i.ID, Todo: remove, Busy: i.view.Busy(), Why: "an operation is running on it"}
			if i.protected {
				u.Skip = "it is protected"
			}
			stage.Units = append(stage.Units, u)
		}
	}
	for _, id := range s.Leaving {
		if m := s.Members[id]; m != nil && doomed(id, m) {
			stage.Units = append(stage.Units, scheduler.Unit{ID: id, Busy: true, Why: "it is being deleted"})
		}
	}
	return stage
}

type roundName struct{ add, check, retire string }

func (m *DriverState) roundNames() []roundName {
	names := make([]roundName, len(m.Rounds))
	for n := range names {
		of := fmt.Sprintf(" (round %d of %d)", n+1, len(names))
		names[n] = roundName{"adding instances in the emptier zones" + of, "checking them" + of, "deleting the instances that they replace" + of}
	}
	return names
}

// rebalanceStages replaces instances a round at a time, adding before it removes.
// It describes only the next round, and reports whether more follows.
func (s observer) rebalanceStages() (stages []scheduler.Stage, more bool) {
	if s.Rounds == nil {
		return nil, false
	}
	if !s.run.Stage(scheduler.Forward, stageUnsurge).Over() {
		return nil, true
	}
	for n, name := range s.roundNames() {
		if s.run.Stage(scheduler.Forward, name.retire).Over() {
			continue
		}
		victims := s.Rounds[n]
		present := ids(s.Instances, func(i *Instance) bool { return slices.Contains(victims, i.ID) })
		// A round's count depends on the capacity that the round before leaves.
		retire := s.deleteStage(name.retire, func(id string, _ *member) bool { return slices.Contains(victims, id) })
		retire.AfterWatch = true
		return []scheduler.Stage{s.scaleStage(name.add, len(present)), s.newcomerStage(name.check, name.add), retire}, true
	}
	spread := scheduler.Stage{ID: "checking the spread", Noun: "scale set"}
	if s.Model != nil {
		if misplaced := surplus(s.Instances, s.Model.zones(), all); len(misplaced) > 0 {
			spread.Units = []scheduler.Unit{{ID: s.run.Target.Name, Skip: "it is still uneven by " + plan.Count(len(misplaced), "instance")}}
		}
	}
	return []scheduler.Stage{spread}, false
}

// newcomerStage judges the instances that a stage added, or with "" all those
// that the roll never saw.
func (s observer) newcomerStage(name, addedBy string) scheduler.Stage {
	return s.machineStage(name, func(i *Instance) scheduler.Unit {
		u := s.judged(i)
		u.New = s.progress(scheduler.Forward, i).ID == "" && s.Members[i.ID].AddedBy == addedBy
		u.Excused = !u.New
		return u
	})
}

// surplus returns the instances to replace for an even spread over the zones:
// those outside them, and the newest movable ones of each zone that has too many.
func surplus(instances []*Instance, zones []string, movable func(*Instance) bool) []*Instance {
	if len(zones) == 0 {
		return nil
	}
	count := map[string]int{}
	for _, i := range instances {
		count[i.Zone]++
	}
	zones = slices.Clone(zones)
	slices.SortStableFunc(zones, func(a, b string) int { return count[b] - count[a] })
	for n, zone := range zones {
		if count[zone] -= len(instances) / len(zones); n < len(instances)%len(zones) {
			count[zone]--
		}
	}
	var extra []*Instance
	for _, i := range slices.Backward(instances) {
		if count[i.Zone] > 0 && movable(i) {
			count[i.Zone]--
			extra = append(extra, i)
		}
	}
	return extra
}
