package scaleset

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A roundName holds the IDs of the stages of one round of rebalancing.
type roundName struct{ add, check, retire string }

// roundNames returns the stages of each round of rebalancing.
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
func (o observer) rebalanceStages() (stages []scheduler.Stage, more bool) {
	if o.Rounds == nil {
		return nil, false
	}
	if !o.run.Stage(scheduler.Forward, stageUnsurge).Over() {
		return nil, true
	}
	for n, name := range o.roundNames() {
		if o.run.Stage(scheduler.Forward, name.retire).Over() {
			continue
		}
		victims := o.Rounds[n]
		present := ids(o.Instances, func(i *Instance) bool { return slices.Contains(victims, i.ID) })
		// A round's count depends on the capacity that the round before leaves.
		retire := o.deleteStage(name.retire, func(id string, _ *member) bool { return slices.Contains(victims, id) })
		retire.AfterWatch = true
		return []scheduler.Stage{o.scaleStage(name.add, len(present)), o.newcomerStage(name.check, name.add), retire}, true
	}
	spread := scheduler.Stage{ID: "checking the spread", Noun: "scale set"}
	if o.Model != nil {
		if misplaced := surplus(o.Instances, o.Model.zones(), all); len(misplaced) > 0 {
			spread.Units = []scheduler.Unit{{ID: o.run.Target.Name, Skip: "it is still uneven by " + plan.Count(len(misplaced), "instance")}}
		}
	}
	return []scheduler.Stage{spread}, false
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
		count[zone] -= len(instances) / len(zones)
		if n < len(instances)%len(zones) {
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
