package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/scheduler"
)

// dice make a seed's choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(1+d.IntN(int(most/time.Second))) * time.Second
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// A change is one field's move from an old value to a good or a bad new one.
type change struct {
	// set is the request's entry, with %s for the value.
	set            string
	old, good, bad string
	// newer is the value of a rollout that comes later.
	newer string
	// late is one that fails after a while, in a trial that has such a release.
	late           string
	wipes, reboots bool
	// unseen is true if no read shows the value, so that a reimage may be repeated.
	unseen bool
	// of is the value that a machine really runs.
	of func(cloud.Machine) string
}

// The values of user data and custom data are base64 in requests.
var encoded = strings.NewReplacer("new", "bmV3", "bad", "YmFk", "fix", "Zml4", "rot", "cm90", "ail", "YWls")

var (
	image = change{
		set: "source_image_reference: {version: %s}", old: "1.0.0", good: "2.0.0", bad: "6.6.6", newer: "3.0.0", late: "7.7.7", wipes: true, reboots: true,
		of: func(m cloud.Machine) string { return m.ImageVersion },
	}
	customData = change{
		set: "custom_data: %s", old: "old", good: "new", bad: "bad", newer: "fix", late: "rot", wipes: true, reboots: true, unseen: true,
		of: func(m cloud.Machine) string { return m.CustomData },
	}
	userData = change{
		set: "user_data: %s", old: "old", good: "new", bad: "new", newer: "fix", late: "ail",
		of: func(m cloud.Machine) string { return m.UserData },
	}
)

func resize(field string) change {
	return change{
		set: field + ": %s", old: "Standard_D2s_v5", good: "Standard_D4s_v5", bad: "Standard_D8s_v5", newer: "Standard_E2s_v5", late: "Standard_E4s_v5", reboots: true,
		of: func(m cloud.Machine) string { return m.Size },
	}
}

// The fleet's names. The pool called other is never a target.
const (
	uniform  = "web"
	flexible = "flex"
	single   = "db"
	pool     = "apps"
	newPool  = "appstmp"
	cluster  = "aks"
)

// A target is a resource, what is asked of it, and what others do to it.
type target struct {
	name, id string
	change
	want               string
	machines           int
	unavailable, surge int
	// suspends is true if it has automatic repairs or an autoscaler.
	suspends bool

	// diesLate is true if its release fails within min_watch_time.
	diesLate bool

	broken, added, removed int
	// harmed holds the machines that an outsider has broken, if only for a while.
	harmed []string
	healed bool
	// evicted holds the machines that Azure deallocated, by number.
	evicted             []string
	rewritten, retagged bool
	// inherits is true if their change came before any write, and so may be in the plan.
	inherits bool
	// unclaimed is true if the owner's limits keep a restore from its undo note.
	unclaimed    bool
	restoreNotes []string
	// atLoss holds its machines as they were when the state was lost.
	atLoss []cloud.Machine
}

func (t *target) isSet() bool      { return t.name == uniform || t.name == flexible }
func (t *target) badRelease() bool { return t.want != t.good }

// lost counts the machines that others have taken out of service.
func (t *target) lost() int { return len(t.harmed) + t.removed + len(t.evicted) }

// A move is what an operator, the drift timer or an outsider does at some time.
type move struct {
	at    time.Duration
	verb  scheduler.Verb
	rival bool
	sweep bool
	// amendment goes with resume.
	amendment string
	target    *target
	event     cloud.Event
}

// A trial is all that a seed decides beforehand.
type trial struct {
	fleet    cloud.Fleet
	switches []string
	targets  []*target
	// strategy is what all targets have in common.
	strategy string
	// period is how long the faults last.
	period time.Duration
	moves  []move
	// failing is true if Azure's operations may fail.
	failing bool

	twists []string
	// parallel is the last wave's max_parallel, if it has several targets.
	parallel int
	// hangsUntil is when a hung operation has surely ended.
	hangsUntil time.Duration
	// staleness is how old an answer to a read may be.
	staleness                            time.Duration
	renames, slowClocks, deployed, rival bool
	// limits are the owner's, in a trial with amendments.
	limits *limits
	// lossAt is the number of the call at which the state is lost, or 0.
	lossAt int
	// overtaken is true if a newer rollout follows, and follows if the set's owner writes its model.
	overtaken, follows bool
}

func (t *trial) targetNamed(name string) *target {
	if i := slices.IndexFunc(t.targets, func(t *target) bool { return t.name == name }); i >= 0 {
		return t.targets[i]
	}
	return nil
}

func draw(d dice) *trial {
	t := &trial{period: 2*time.Minute + d.upTo(15*time.Minute)}
	t.fleet.Scenario = cloud.Scenario{
		Boot: cloud.Boot{Min: 5 * time.Second, Max: 15 * time.Second},
		Releases: []cloud.Release{
			{ImageVersion: image.bad, NeverHealthy: true},
			{CustomData: customData.bad, NeverHealthy: true},
			{Size: resize("").bad, NeverHealthy: true},
		},
	}
	for _, variant := range cloud.Switches() {
		if d.oneIn(8) {
			variant.Apply(&t.fleet.Scenario)
			t.switches = append(t.switches, variant.Name)
		}
	}
	all := []*target{t.drawSet(d, uniform), t.drawSet(d, flexible), t.drawVM(d), t.drawPool(d)}
	t.targets = []*target{pick(d, all[0], all[0], all[0], all[1], all[1], all[2], all[3])}
	if second := pick(d, all...); second != t.targets[0] && d.oneIn(4) {
		t.targets = append(t.targets, second)
	}
	t.strategy = "min_healthy_time: 10s, health_timeout: 3m" + pick(d, "", "", "", ", on_failure: pause")
	for _, target := range t.targets {
		target.want = pick(d, target.good, target.good, target.good, target.bad)
	}
	t.drawAzureFaults(d)
	t.drawMoves(d)
	return t
}

func (t *trial) drawSet(d dice, name string) *target {
	set := cloud.ScaleSet{
		Name: name, Flexible: name == flexible, Instances: 2 + d.IntN(4), DataDisks: d.IntN(2), Repairs: d.oneIn(3),
		Zones: pick(d, nil, []string{"1", "2"}, []string{"1", "2", "3"}),
		Image: cloud.ImageRef{Version: image.old}, UserData: userData.old, CustomData: customData.old,
	}
	if d.oneIn(6) {
		set.Stopped = []string{"0"}
	}
	if name == uniform && set.Instances > 2 && d.oneIn(6) {
		set.Protected = []string{"2"}
	}
	t.fleet.ScaleSets = append(t.fleet.ScaleSets, set)
	drawn := &target{
		name: name, id: set.ID(), change: pick(d, image, image, resize("sku"), userData, customData),
		machines: set.Instances, unavailable: 1 + d.IntN(2), suspends: set.Repairs,
	}
	if d.oneIn(4) {
		drawn.surge, drawn.unavailable = 1+d.IntN(2), d.IntN(2)
	}
	return drawn
}

func (t *trial) drawVM(d dice) *target {
	vm := cloud.VM{Name: single, Health: "extension", UserData: userData.old, Power: pick(d, cloud.Running, cloud.Running, cloud.Running, cloud.Deallocated)}
	if d.oneIn(2) {
		vm.ClusterLacks = []string{resize("").good, resize("").bad}
	}
	t.fleet.VMs = append(t.fleet.VMs, vm)
	return &target{name: single, id: vm.ID(), change: pick(d, resize("size"), resize("size"), userData), machines: 1, unavailable: 1}
}

func (t *trial) drawPool(d dice) *target {
	drawn := &target{name: pool, change: resize("vm_size"), machines: 1 + d.IntN(3), unavailable: 1, suspends: d.oneIn(3)}
	autoscale := ""
	if drawn.suspends {
		autoscale = fmt.Sprintf(", autoscale: {min: %d, max: 5}", drawn.machines)
	}
	fleet, err := cloud.ParseFleet(fmt.Appendf(nil, `clusters: [{name: %s,
  pools: [{name: %s, nodes: %d%s}, {name: other, nodes: 1, taints: ["team=other:NoSchedule"]}],
  workloads: [{name: shop, replicas: 3, budget: {max_unavailable: 1}}]}]`, cluster, pool, drawn.machines, autoscale))
	if err != nil {
		panic(err)
	}
	t.fleet.Clusters = fleet.Clusters
	drawn.id = fleet.Clusters[0].ID() + "/agentPools/" + pool
	return drawn
}

// request is the text of the change, as a rollout of that name.
func (t *trial) request(name string) string {
	var parts []string
	rotation := ""
	for _, target := range t.targets {
		strategy := t.strategy
		if target.isSet() {
			strategy += fmt.Sprintf(", max_unavailable: %d, max_surge: %d", target.unavailable, target.surge)
		}
		if target.name == pool && t.renames {
			rotation = "rename_to: " + newPool + ", "
		} else if target.name == pool {
			rotation = "temporary_name_for_rotation: " + newPool + ", "
		}
		parts = append(parts, fmt.Sprintf("set: {"+target.set+"}, strategy: {%s}", encoded.Replace(target.want), strategy))
	}
	body := fmt.Sprintf("target: %q, %s", t.targets[0].id, parts[0])
	if len(parts) > 1 {
		var rest []string
		for _, target := range t.targets[1:] {
			rest = append(rest, strconv.Quote(target.id))
		}
		body = fmt.Sprintf("waves: [{name: one, targets: [%q], %s, bake: 30s}, {name: two, targets: [%s], %s, max_parallel: %d}]",
			t.targets[0].id, parts[0], strings.Join(rest, ", "), parts[1], max(1, t.parallel))
	}
	return fmt.Sprintf("{name: %s, %s%s}", name, rotation, body)
}

func (t *trial) drawAzureFaults(d dice) {
	for range d.IntN(4) {
		from := d.upTo(t.period - time.Second)
		f := cloud.Fault{From: from, Until: min(t.period, from+d.upTo(2*time.Minute))}
		switch d.IntN(5) {
		case 0, 1:
			f.Status, f.RetryAfter = http.StatusTooManyRequests, d.upTo(time.Minute)
		case 2, 3:
			f.Status, f.Method = pick(d, http.StatusInternalServerError, http.StatusServiceUnavailable), pick(d, "", "GET", "POST", "PATCH", "PUT")
		default:
			f.Effect, f.Method, f.Count = cloud.OperationFails, pick(d, "POST", "POST", "PATCH", "PUT"), 1
			f.Until, t.failing = t.period, true
		}
		t.fleet.Scenario.Faults = append(t.fleet.Scenario.Faults, f)
	}
}

func (t *trial) drawMoves(d dice) {
	at := time.Duration(0)
	for range d.IntN(4) {
		at += d.upTo(t.period / 4)
		m := move{at: at, target: pick(d, t.targets...)}
		switch n := d.IntN(8); {
		case n < 4 || !m.target.isSet():
			m.verb = pick(d, scheduler.Pause, scheduler.Pause, scheduler.Resume, scheduler.Cancel, scheduler.Rollback)
		case n == 4:
			m.event.ScaleOut = 1
		case n == 5:
			m.event.Break = []string{strconv.Itoa(d.IntN(m.target.machines))}
		case n == 6:
			m.event.Patch = cloud.JSON(theirTags)
		default:
			m.event.Patch = cloud.JSON(theirChange)
		}
		t.moves = append(t.moves, m)
	}
}

// theirChange is another writer's change to a model, which azroll must neither
// overwrite nor roll.
const theirChange = `{"properties": {"virtualMachineProfile": {"licenseType": "RHEL_BYOS"}}}`

// theirTags replace all of a set's tags, azroll's own among them.
const theirTags = `{"tags": {"owner": "someone"}}`
