package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store/memory"
)

// kubelets finish terminating pods at once, and make the others Ready slowly
// enough that a budget has to refuse evictions.
type kubelets struct {
	cluster
	placed map[string]time.Time
}

func (k kubelets) work(now time.Time) {
	const startUp = 20 * time.Second
	for _, pod := range k.list(shopPods) {
		uid := pod.Get("metadata.uid").Str
		switch {
		case !pod.Get("spec.nodeName").Exists():
		case isTerminating(pod):
			k.must(http.MethodDelete, shopPods+"/"+nameOf(pod)+"?gracePeriodSeconds=0", "")
		case k.placed[uid].IsZero():
			k.placed[uid] = now
		case !isReady(pod) && now.Sub(k.placed[uid]) >= startUp:
			k.setPod(nameOf(pod), "Running", "True")
		}
	}
}

// A census follows one app's pods through every change.
type census struct {
	app     string
	serving map[string]bool
	// fewest is the least that served, once all had. evicted holds the UIDs of evicted pods.
	all, fewest int
	evicted     map[string]bool
}

func (c *census) see(deleted bool, pod gjson.Result) {
	if pod.Get("metadata.labels.app").Str != c.app {
		return
	}
	uid := pod.Get("metadata.uid").Str
	if pod.Get(`status.conditions.#(type=="DisruptionTarget").reason`).Str == "EvictionByEvictionAPI" {
		c.evicted[uid] = true
	}
	if delete(c.serving, uid); isReady(pod) && !isTerminating(pod) && !deleted {
		c.serving[uid] = true
	}
	if n := len(c.serving); n > c.all {
		c.all, c.fewest = n, n
	}
	c.fewest = min(c.fewest, len(c.serving))
}

func TestRotationKeepsARealBudget(t *testing.T) {
	t.Parallel()
	const replicas, floor, newSize = 6, 5, "Standard_D8s_v5"
	k := kubelets{newCluster(t), map[string]time.Time{}}
	prod := cloud.Cluster{Name: "prod", Kubeconfig: k.kubeconfig(), Pools: []cloud.AgentPool{{Name: "apps", Nodes: 3, Mode: "System"}}}
	// The clock moves only between turns, so a slow machine runs no deadline down.
	clk := clock.NewVirtual(time.Now())
	azure := serveAKS(t, cloud.Fleet{Clusters: []cloud.Cluster{prod}}, clk.Now)
	turn := func() {
		clk.AdvanceTo(clk.Now().Add(4 * time.Second))
		for _, node := range k.join(azure.nodes()) {
			for _, pod := range k.list(shopPods + "?labelSelector=app!=logs&fieldSelector=spec.nodeName=" + node) {
				t.Errorf("node %s was deleted under pod %s", node, nameOf(pod))
			}
		}
		k.work(clk.Now())
	}

	web := &census{app: "web", serving: map[string]bool{}, evicted: map[string]bool{}}
	stop := k.watch(web.see)
	turn()
	k.deploy("deployments", "web", fmt.Sprint("replicas: ", replicas))
	k.deploy("statefulsets", "db", "replicas: 1")
	k.deploy("daemonsets", "logs", "")
	k.guard("web", "web", fmt.Sprint("minAvailable: ", floor))
	healthy := func() bool {
		return k.must(http.MethodGet, shopBudgets+"/web", "").Get("status.currentHealthy").Int() == replicas &&
			isReady(k.must(http.MethodGet, shopPods+"/db-0", ""))
	}
	await(t, "the pods to be Ready", func() bool { turn(); return healthy() })

	// Every node may drain at once, so only the PodDisruptionBudget protects the pods.
	rotation := parseRequest(t, `
name: resize
target: %s
temporary_name_for_rotation: appstmp
set: {vm_size: %s}
strategy: {max_unavailable: 100%%, canary: 0}
`, prod.PoolID("apps"), newSize)
	wakeUps := queue.NewMemory()
	e := engine.New(engine.Config{Store: memory.New(), Queue: wakeUps, Clock: clk, Kinds: kinds.All.Connect(azure.client)})
	view, err := e.Submit(t.Context(), service.Submission{Request: rotation, By: "test"})
	check(t, err)
	await(t, "the rotation to end", func() bool {
		for m, due := wakeUps.Pop(clk.Now()); due; m, due = wakeUps.Pop(clk.Now()) {
			check(t, e.Receive(t.Context(), m))
		}
		turn()
		view, err = e.Status(t.Context(), rotation.Name)
		check(t, err)
		return view.AtRest
	})
	if view.State != scheduler.Succeeded {
		t.Fatalf("the rollout is %s: %s", view.State, view.Message)
	}
	await(t, "the budget to count every pod", healthy)
	stop()

	if web.all != replicas || web.fewest != floor || len(web.evicted) != 2*replicas {
		t.Errorf("of %d Ready pods at least %d served, with %d evictions; want %d, %d and %d",
			web.all, web.fewest, len(web.evicted), replicas, floor, 2*replicas)
	}
	pools := azure.Pools("prod")
	if len(pools) != 1 || pools[0].Name != "apps" || gjson.GetBytes(pools[0].Document, "properties.vmSize").Str != newSize {
		t.Errorf("the pools are %+v", pools)
	}
	nodes := k.list("/api/v1/nodes")
	if len(nodes) != 3 || slices.ContainsFunc(nodes, func(n gjson.Result) bool { return n.Get("spec.unschedulable").Bool() }) {
		t.Errorf("the nodes are %v", nodes)
	}
}
