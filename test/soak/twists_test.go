package soak

import (
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// A twist is a further kind of work or trouble, laid over what a seed has drawn.
// Each has dice of its own, so a new twist leaves the regressions as they are.
type twist struct {
	name  string
	apply func(*trial, dice)
}

var twists = []twist{
	{"large", (*trial).enlarge},
	{"rename", (*trial).rename},
	{"hang", (*trial).hang},
	{"evict", (*trial).evict},
	{"scale_in", (*trial).scaleIn},
	{"cluster_trouble", (*trial).troubleCluster},
	{"stale_reads", func(t *trial, d dice) { t.staleness = d.upTo(maxStaleness) }},
	{"slow_clocks", func(t *trial, _ dice) { t.slowClocks = true }},
	{"events", (*trial).subscribe},
	{"crowd", (*trial).gather},
	{"rival", (*trial).compete},
	{"amend", (*trial).amend},
	{"state_lost", (*trial).loseState},
	{"newer", (*trial).overtake},
	{"late", (*trial).failLate},
	{"death", (*trial).killOne},
	{"flap", (*trial).flap},
	{"outage", (*trial).blackOut},
	{"follow", (*trial).follow},
}

// twistsOf names the twists that a seed gets.
func twistsOf(seed uint64) []string {
	var names []string
	for _, t := range twists {
		if diceOf(seed, "has "+t.name).oneIn(8) || t.name == *always {
			names = append(names, t.name)
		}
	}
	return names
}

func diceOf(seed uint64, purpose string) dice {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, purpose) // A hash takes all that it is given.
	return dice{rand.New(rand.NewPCG(seed, hash.Sum64()))}
}

func (t *trial) twist(seed uint64, names []string) {
	for _, twist := range twists {
		if slices.Contains(names, twist.name) {
			twist.apply(t, diceOf(seed, twist.name))
		}
	}
	t.twists = names
	slices.SortStableFunc(t.moves, func(a, b move) int { return int(a.at - b.at) })
}

func (t *trial) enlarge(d dice) {
	for i := range t.fleet.ScaleSets {
		set := &t.fleet.ScaleSets[i]
		if target := t.targetNamed(set.Name); target != nil {
			set.Instances += 4 + d.IntN(6)
			target.machines, target.unavailable = set.Instances, target.unavailable+d.IntN(4)
		}
	}
}

func (t *trial) rename(dice) { t.renames = len(t.targets) == 1 }

// hang holds one operation up, now and then for longer than azroll waits for any.
func (t *trial) hang(d dice) {
	length := 2*time.Minute + d.upTo(10*time.Minute)
	if d.oneIn(8) {
		length += 90 * time.Minute
	}
	t.fleet.Scenario.Faults = append(t.fleet.Scenario.Faults, cloud.Fault{
		Effect: cloud.OperationHangs, HangFor: length, Method: pick(d, "POST", "POST", "PATCH", "PUT", "DELETE"),
		Count: 1, From: d.upTo(t.period/2) - time.Second, Until: t.period,
	})
	t.failing, t.hangsUntil = true, t.period+length
}

// evict takes a Spot instance away, under either eviction policy.
func (t *trial) evict(d dice) {
	if target := pick(d, t.targets...); target.isSet() {
		victim := []string{strconv.Itoa(d.IntN(target.machines))}
		t.befall(d, target, pick(d, cloud.Event{Stop: victim}, cloud.Event{Delete: victim}))
	}
}

func (t *trial) scaleIn(d dice) {
	if target := pick(d, t.targets...); target.isSet() {
		t.befall(d, target, cloud.Event{ScaleIn: 1})
	}
}

func (t *trial) troubleCluster(d dice) {
	if target := t.targetNamed(pool); target != nil {
		length := d.upTo(4 * time.Minute)
		t.befall(d, target, pick(d, cloud.Event{ClusterOperation: length}, cloud.Event{Unreachable: length}))
	}
}

func (t *trial) befall(d dice, target *target, e cloud.Event) {
	t.moves = append(t.moves, move{at: d.upTo(t.period / 2), target: target, event: e})
}

// subscribe deploys the engine, with unreliable events and a drift sweep.
func (t *trial) subscribe(d dice) {
	t.deployed = true
	t.fleet.ResourceGroups = []cloud.ResourceGroup{{Tags: map[string]string{"azroll": "manage"}}}
	t.fleet.Scenario.Grid = cloud.Grid{Reorder: d.upTo(3 * time.Minute), Duplicates: 0.3, Loss: pick(d, 0, 0.3)}
	t.moves = append(t.moves, move{at: d.upTo(t.period), sweep: true})
}

// gather now and then makes the last wave twenty VMs, whose runs report together.
func (t *trial) gather(d dice) {
	if !d.oneIn(8) {
		return
	}
	t.targets, t.renames = t.targets[:1], false
	t.moves = slices.DeleteFunc(t.moves, func(m move) bool { return m.verb == "" && m.target != nil && m.target != t.targets[0] })
	t.parallel = pick(d, 1, 4, 20)
	for n := range 20 {
		vm := cloud.VM{Name: "crowd" + strconv.Itoa(n), Health: "extension", UserData: userData.old}
		t.fleet.VMs = append(t.fleet.VMs, vm)
		t.targets = append(t.targets, &target{name: vm.Name, id: vm.ID(), change: userData, want: userData.good, machines: 1, unavailable: 1})
	}
}

// compete submits the same change under a second name. Only the platform then
// goes wrong, so that both rollouts must succeed at the cost of one.
func (t *trial) compete(d dice) {
	t.targets = t.targets[:1]
	t.targets[0].want = t.targets[0].good
	t.moves = []move{{at: d.upTo(2 * time.Minute), rival: true}}
	t.fleet.Scenario.Faults = slices.DeleteFunc(t.fleet.Scenario.Faults, func(f cloud.Fault) bool { return f.Effect != "" })
	t.failing, t.renames, t.rival = false, false, true
}
