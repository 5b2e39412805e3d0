package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A change moves a field from an old value to a good or a bad one.
type change struct {
	// set is the request's entry, with %s for the value.
	set            string
	old, good, bad string
	// wipes is how many it takes for one machine.
	wipes int
	// of is the value that a machine really runs.
	of func(cloud.Machine) string
}

var reimage = change{
	set: "source_image_reference: {version: %s}", old: "1.0.0", good: "2.0.0", bad: "6.6.6", wipes: 1,
	of: func(m cloud.Machine) string { return m.ImageVersion },
}

func resize(field string) change {
	return change{
		set: field + ": %s", old: cloud.DefaultSize, good: "Standard_D4s_v5", bad: "Standard_D8s_v5",
		of: func(m cloud.Machine) string { return m.Size },
	}
}

// A job is one rollout, on a target of the same name.
type job struct {
	name, id string
	change
	badRelease bool
	machines   int
	// unavailable and surge are the budget.
	unavailable, surge int
	// options and strategy are further entries of the request, each with its comma.
	options, strategy string
	// inspect checks what is particular to the kind of target.
	inspect func(job, *testing.T, *cloud.Cloud)
}

// makeJobs takes the kinds of job in turn, and makes every fifth a bad release.
func makeJobs(count int) (cloud.Fleet, []job) {
	f := &jobFleet{
		ResourceGroups: []cloud.ResourceGroup{{Tags: managed}},
		Scenario: cloud.Scenario{
			Boot:     cloud.Boot{Min: 5 * time.Second, Max: 15 * time.Second},
			Releases: []cloud.Release{{ImageVersion: reimage.bad, NeverHealthy: true}, {Size: resize("").bad, NeverHealthy: true}},
		},
	}
	jobs := make([]job, count)
	for i := range jobs {
		name := func(kind string) string { return fmt.Sprint(kind, "-", i) }
		switch i % 6 {
		case 0:
			jobs[i] = f.addSet(cloud.ScaleSet{Name: name("resize")}, resize("sku"), 2, 0)
		case 1:
			jobs[i] = f.addSet(cloud.ScaleSet{Name: name("flexible"), Flexible: true}, reimage, 2, 0)
		case 2:
			jobs[i] = f.addVM(name("vm"))
		case 3:
			jobs[i] = f.addPool(name("pool"))
		case 4:
			jobs[i] = f.addSet(cloud.ScaleSet{Name: name("image")}, reimage, 2, 0)
		case 5:
			jobs[i] = f.addSet(cloud.ScaleSet{Name: name("surge")}, reimage, 1, 1)
		}
		jobs[i].badRelease = i%5 == 4
	}
	return cloud.Fleet(*f), jobs
}

// A jobFleet gains a target for each job.
type jobFleet cloud.Fleet

// addSet gives each zone more instances than the budget, so that both rules bind.
func (f *jobFleet) addSet(set cloud.ScaleSet, c change, unavailable, surge int) job {
	set.Instances, set.Zones, set.Image.Version, set.DataDisks, set.Repairs = 12, []string{"1", "2", "3"}, reimage.old, 1, true
	f.ScaleSets = append(f.ScaleSets, set)
	return job{
		name: set.Name, id: set.ID(), change: c, machines: set.Instances, unavailable: unavailable, surge: surge,
		strategy: fmt.Sprintf("max_unavailable: %d, max_surge: %d,", unavailable, surge), inspect: job.inspectSet,
	}
}

// addVM makes one that must be deallocated, resized and started again.
func (f *jobFleet) addVM(name string) job {
	c := resize("size")
	vm := cloud.VM{Name: name, Health: "extension", DataDisks: 1, ClusterLacks: []string{c.good, c.bad}}
	f.VMs = append(f.VMs, vm)
	return job{name: name, id: vm.ID(), change: c, machines: 1, unavailable: 1, inspect: job.inspectMachines}
}

func (f *jobFleet) addPool(name string) job {
	const nodes = 2
	k := cloud.Cluster{
		Name: name,
		Pools: []cloud.AgentPool{
			{Name: "system", Nodes: 1, Mode: "System", Taints: []string{"CriticalAddonsOnly=true:NoSchedule"}},
			{Name: "apps", Nodes: nodes, Autoscale: &cloud.Autoscale{Min: nodes, Max: 5}},
		},
		Workloads: []cloud.Application{{Name: "shop", Pool: "apps", Replicas: 3, Budget: &cloud.Budget{MaxUnavailable: "1"}}},
	}
	f.Clusters = append(f.Clusters, k)
	return job{
		name: name, id: k.ID() + "/agentPools/apps", change: resize("vm_size"), machines: nodes,
		options: "temporary_name_for_rotation: appstmp,", strategy: "drain_timeout: 2h,", inspect: job.inspectPool,
	}
}

func (j job) request() string {
	// Only a bad release waits out its time-out. The others are long, since the
	// sandbox's clock runs on while a busy machine holds the app up.
	value, timeout := j.good, "1h"
	if j.badRelease {
		value, timeout = j.bad, "4m"
	}
	return fmt.Sprintf("{name: %s, target: %q, %s set: {%s}, strategy: {%s min_healthy_time: 10s, health_timeout: %s}}",
		j.name, j.id, j.options, fmt.Sprintf(j.set, value), j.strategy, timeout)
}

// outcome is how the rollout must end, and the value that it must leave.
func (j job) outcome() (scheduler.State, string) {
	if j.badRelease {
		return scheduler.RolledBack, j.old
	}
	return scheduler.Succeeded, j.good
}

// judge holds the app's report and the simulator's truth to the same outcome.
func (j job) judge(t *testing.T, simulated *cloud.Cloud, view service.Rollout) {
	if want, _ := j.outcome(); view.State != want {
		t.Errorf("it is %s (%s), want %s", view.State, view.Message, want)
	}
	t.Logf("%s after %s of simulated time and %d writes", view.State, view.Ended.Sub(view.Submitted).Round(time.Second), simulated.Score(j.id).Writes)
	j.inspect(j, t, simulated)
}

func (j job) inspectMachines(t *testing.T, simulated *cloud.Cloud) {
	score := simulated.Score(j.id)
	if score.MaxDown > j.unavailable+j.surge || score.FewestHealthy < j.machines-j.unavailable || score.MaxZonesDown > 1 {
		t.Errorf("the budget or a zone was overrun: %+v", score)
	}
	// A good release reaches each machine once. A bad one reaches only the canary, there and back.
	wipes, harmed := j.wipes*j.machines, 0
	if j.badRelease {
		wipes, harmed = j.wipes*2, 1
	}
	if score.Wipes != wipes || score.Harmed != harmed || score.DataDisksWiped > 0 || score.Created != j.surge || score.Deleted != j.surge {
		t.Errorf("want %d wipes, %d harmed, no data lost and %d spares: %+v", wipes, harmed, j.surge, score)
	}
	_, value := j.outcome()
	machines := simulated.Machines(j.id)
	if len(machines) != j.machines {
		t.Errorf("it has %d machines, want %d", len(machines), j.machines)
	}
	for _, m := range machines {
		if j.of(m) != value || !m.Healthy || m.Power != cloud.Running || !j.badRelease && m.Reboots > 1 {
			t.Errorf("%s runs %s, want %s; it is %s, healthy %t, after %d reboots", m.ID, j.of(m), value, m.Power, m.Healthy, m.Reboots)
		}
	}
}

func (j job) inspectSet(t *testing.T, simulated *cloud.Cloud) {
	j.inspectMachines(t, simulated)
	read, answer := httptest.NewRequest(http.MethodGet, j.id+"?api-version=2025-04-01", nil), httptest.NewRecorder()
	read.Header.Set("Authorization", "Bearer owner")
	simulated.ServeHTTP(answer, read)
	model := gjson.Parse(answer.Body.String())
	_, value := j.outcome()
	next := cloud.Machine{Size: model.Get("sku.name").Str, ImageVersion: model.Get("properties.virtualMachineProfile.storageProfile.imageReference.version").Str}
	if j.of(next) != value || !model.Get("properties.automaticRepairsPolicy.enabled").Bool() {
		t.Errorf("want a model with %s and with repairs on again: %s", value, model)
	}
}

func (j job) inspectPool(t *testing.T, simulated *cloud.Cloud) {
	score := simulated.Score(j.id).ClusterScore
	if score.PodsKilled+score.BudgetViolations+score.DeletesIgnoringBudgets > 0 || score.FewestSystemPools < 1 || score.PoolsCreated > 2 {
		t.Errorf("the cluster was harmed: %+v", score)
	}
	for _, w := range simulated.Workloads(j.id) {
		if w.FewestReady < w.Replicas-1 || w.Ready != w.Replicas {
			t.Errorf("workload = %+v", w)
		}
	}
	pools := slices.DeleteFunc(simulated.Pools(j.id), func(p cloud.Pool) bool { return p.Name == "system" })
	if len(pools) != 1 || pools[0].ID != j.id {
		t.Fatalf("want only the pool itself, not %+v", pools)
	}
	_, size := j.outcome()
	if p := pools[0]; p.Size != size || p.Ready != j.machines || p.Cordoned > 0 || !gjson.GetBytes(p.Document, "properties.enableAutoScaling").Bool() {
		t.Errorf("want %d Ready nodes of %s with autoscaling on again; %d are Ready and %d cordoned in %s", j.machines, size, p.Ready, p.Cordoned, p.Document)
	}
}
