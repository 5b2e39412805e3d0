package scenario

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// wholeFleet is 40 sets, 10 VMs and 12 pools, each named for its wave.
func wholeFleet() cloud.Fleet {
	fleet := cloud.Fleet{Scenario: cloud.Scenario{
		Boot:     cloud.Boot{Min: 5 * time.Second, Max: 10 * time.Second},
		Releases: []cloud.Release{{ImageVersion: badVersion, NeverHealthy: true}},
	}}
	tags := func(wave string) map[string]string { return map[string]string{"azroll": "manage", "wave": wave} }
	for n := range 40 {
		wave := "sets"
		if n < 4 {
			wave = "staging"
		}
		fleet.ScaleSets = append(fleet.ScaleSets, cloud.ScaleSet{
			Name: fmt.Sprint(wave, n), Instances: 2, Image: cloud.ImageRef{Version: oldVersion}, Tags: tags(wave),
		})
	}
	for n := range 10 {
		fleet.VMs = append(fleet.VMs, cloud.VM{Name: fmt.Sprint("vms", n), Health: "extension", Tags: tags("vms")})
	}
	for n := range 6 {
		cluster := cloud.Cluster{Name: fmt.Sprint("aks", n), Workloads: appsFleet().Clusters[0].Workloads}
		for _, letter := range "ab" {
			cluster.Pools = append(cluster.Pools, cloud.AgentPool{Name: fmt.Sprintf("pools%d%c", n, letter), Nodes: 1, Size: oldSize, Tags: tags("pools")})
		}
		fleet.Clusters = append(fleet.Clusters, cluster)
	}
	return fleet
}

// monthly takes the image version, and then the subscription.
const monthly = `
name: monthly
temporary_name_for_rotation: auto
strategy: {min_healthy_time: 5s, health_timeout: 5m}
waves:
  - name: staging
    select: {subscriptions: [%[2]s], type: scale_set, tags: {wave: staging}}
    set: {source_image_reference: {version: %[1]s}}
    max_parallel: 2
    bake: 30m
  - name: sets
    select: {subscriptions: [%[2]s], type: scale_set, tags: {wave: sets}}
    set: {source_image_reference: {version: %[1]s}}
    max_parallel: 8
    approval: true
  - name: vms
    select: {subscriptions: [%[2]s], type: vm, tags: {wave: vms}}
    set: {size: Standard_D4s_v5}
    max_parallel: 3
    strategy:
      window: {days: Mon, hours: 22:00-06:00, time_zone: Europe/Berlin}
  - name: pools
    select: {subscriptions: [%[2]s], type: node_pool, tags: {wave: pools}}
    set: {vm_size: Standard_D4s_v5}
    max_parallel: 4
`

// submitMonthly starts a controller that is killed at every 499th of its effects.
func submitMonthly(t *testing.T, version string) *rehearsal.World {
	t.Helper()
	w := newController(t, wholeFleet())
	r := parseRequest(t, monthly, version, cloud.DefaultSubscription)
	_, err := w.Service.Submit(t.Context(), service.Submission{Request: r, By: "submitter"})
	must(t, err)
	seen := 0
	w.Hook = func(c rehearsal.Call, do func() error) error {
		err := do()
		if isEffect(c) {
			if seen++; seen%499 == 0 {
				return rehearsal.ErrCrash
			}
		}
		return err
	}
	return w
}

// runInStrides runs to rest. It seldom looks, since each look reads every target.
func runInStrides(t *testing.T, w *rehearsal.World, name string) service.Rollout {
	t.Helper()
	for range 100 {
		must(t, w.RunFor(t.Context(), 30*time.Minute))
		view, err := w.Observer.Status(t.Context(), name)
		if must(t, err); view.AtRest {
			return view
		}
	}
	t.Fatalf("%s does not come to rest%.4000s", name, histories(t.Context(), w))
	return service.Rollout{}
}

// steerSurely gives an order again if the engine died on it, as an operator would.
func steerSurely(t *testing.T, w *rehearsal.World, name string, order service.Steering) {
	t.Helper()
	_, err := w.Service.Steer(t.Context(), name, order)
	if !w.Crashed() {
		must(t, err)
		return
	}
	must(t, w.Restart())
	_, _ = w.Service.Steer(t.Context(), name, order) // It is refused if the first got through.
}

func TestWholeFleet(t *testing.T) {
	t.Parallel()
	w := submitMonthly(t, newVersion)
	view := runInStrides(t, w, "monthly")
	must(t, expect(view, []string{"reason_code=needs_approval", "gate.wave=sets", "targets.#=62"}))
	must(t, expectRows(membersOf(w, view, callsOf(w)), every, strings.Fields("writes=0 where wave!=staging")))

	must(t, w.Restart())
	steerSurely(t, w, "monthly", service.Steering{Verb: scheduler.Approve, By: "approver", Digest: view.Gate.Digest})
	view = runInStrides(t, w, "monthly")
	calls := callsOf(w)
	members := membersOf(w, view, calls)
	must(t, errors.Join(
		expect(view.Summary, []string{"state=succeeded"}),
		expect(w.Counts(), []string{"crashes>=5"}),
		expect(w.Cloud.Total(), []string{"throttled=0"}),
		alwaysTrue(w),
		onlyDrift(t.Context(), w, nil),
		inOrder(calls, []string{"staging.*", "sets.*", "vms.*", "pools.*"}),
		expectRows(members, every, strings.Fields("state=succeeded writes>0")),
		expectRows(members, every, strings.Fields("at_once<=2 versions=2.0.0 where wave=staging")),
		expectRows(members, every, strings.Fields("at_once<=8 versions=2.0.0 where wave=sets")),
		expectRows(members, every, strings.Fields("at_once<=3 where wave=vms")),
		// The window opens twelve hours after the start.
		expectRows(calls, none, strings.Fields("method!=GET path~/vms[0-9] at<43200")),
	))
	t.Logf("%+v", w.Counts())
}

func TestBadReleaseStaysInStaging(t *testing.T) {
	t.Parallel()
	w := submitMonthly(t, badVersion)
	view := runInStrides(t, w, "monthly")
	members := membersOf(w, view, callsOf(w))
	must(t, errors.Join(
		expect(view.Summary, []string{"state=rolled_back", "reason~staging"}),
		alwaysTrue(w),
		expectRows(members, every, strings.Fields("writes=0 reason_code=not_started where wave!=staging")),
		expectRows(members, every, strings.Fields("versions=1.0.0 where wave=staging")),
	))
}

// sendThreeWaves asks for four small sets to be rolled, with a bake and an approval.
func sendThreeWaves(t *testing.T) *rehearsal.World {
	t.Helper()
	fleet := cloud.Fleet{Scenario: cloud.Scenario{Boot: cloud.Boot{Min: 5 * time.Second, Max: 10 * time.Second}}}
	var ids []any
	for _, name := range []string{"a", "b1", "b2", "c"} {
		set := cloud.ScaleSet{Name: name, Instances: 1, Image: cloud.ImageRef{Version: oldVersion}}
		fleet.ScaleSets, ids = append(fleet.ScaleSets, set), append(ids, set.ID())
	}
	w := newWorld(t, fleet, 1)
	body := fmt.Appendf(nil, `{name: change, set: {source_image_reference: {version: 2.0.0}}, strategy: {min_healthy_time: 5s}, waves: [
		{name: a, targets: [%q], bake: 2m}, {name: b, targets: [%q, %q], max_parallel: 2}, {name: c, targets: [%q], approval: true}]}`, ids...)
	must(t, w.Send(t.Context(), queue.Message{ID: "request", Body: body}))
	return w
}

// threeWaves rolls them, and then back.
func threeWaves(t *testing.T, prepare func(*rehearsal.World)) (*rehearsal.World, error) {
	w := sendThreeWaves(t)
	prepare(w)
	before := 0
	for _, leg := range []struct {
		verb                    scheduler.Verb
		rollout, targets, order string
	}{
		{"", "reason_code=needs_approval gate.wave=c", "writes=0 where name=c", "a b."},
		{scheduler.Approve, "state=succeeded", "state=succeeded versions=2.0.0", "c"},
		{scheduler.Rollback, "state=rolled_back", "state=rolled_back versions=1.0.0", "c b. a"},
	} {
		if leg.verb != "" {
			order := service.Steering{Verb: leg.verb}
			view, err := w.Observer.Status(t.Context(), "change")
			if must(t, err); view.Gate != nil {
				order.Digest = view.Gate.Digest
			}
			steerSurely(t, w, "change", order)
		}
		view := runInStrides(t, w, "change")
		calls := callsOf(w)[before:]
		before += len(calls)
		if err := errors.Join(
			expect(view, strings.Fields(leg.rollout)),
			expectRows(membersOf(w, view, calls), every, strings.Fields(leg.targets)),
			inOrder(calls, strings.Fields(leg.order)),
		); err != nil {
			return w, fmt.Errorf("%w%.6000s", err, histories(t.Context(), w))
		}
	}
	return w, errors.Join(alwaysTrue(w), expect(w.Cloud.Total(), []string{"wipes=8"}))
}

func TestWavesCrashAtEveryCall(t *testing.T) {
	t.Parallel()
	calls := effects(t, threeWaves)
	// What is new in waves lies between a commit of the rollout and those of its runs.
	handover := func(i int) bool { return calls[i].Name == "rollouts" || i > 0 && calls[i-1].Name == "rollouts" }
	for _, i := range sample(t, len(calls), playsPerSweep, handover) {
		w, err := threeWaves(t, func(w *rehearsal.World) { w.Hook = rehearsal.CrashAt(rehearsal.After, i+1, isEffect) })
		if err = errors.Join(err, expect(w.Counts(), []string{"crashes=1"})); err != nil {
			t.Fatalf("crash after call %d of %d, %s %s: %v", i+1, len(calls), calls[i].Kind, calls[i].Name, err)
		}
	}
}
