package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/kind/nodepool/kube"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// The pods to evict. Each belongs to the app that its name begins with.
var evictees = []struct{ name, phase, ready string }{
	{"free-1", "Running", "True"}, {"free-2", "Running", "True"},
	{"web-1", "Running", "True"}, {"web-2", "Running", "True"}, {"web-sick", "Running", "False"},
	{"short-1", "Running", "True"}, {"short-sick", "Running", "False"},
	{"short-pending", "Pending", "False"}, {"short-done", "Succeeded", "False"},
	{"lenient-sick", "Running", "False"}, {"twice-1", "Running", "True"},
	{"api-1", "Running", "True"}, {"api-2", "Running", "True"},
}

// The evictions to try, in order, and what Kubernetes answers.
var evictions = []struct {
	why, pod, options string
	status            int
	cause             string
}{
	{"no such pod", "nobody", "{}", http.StatusNotFound, ""},
	{"another pod of that name", "free-1", `{"preconditions":{"uid":"earlier"}}`, http.StatusConflict, ""},
	{"no budget", "free-1", "{}", http.StatusCreated, ""},
	{"not Ready, under a budget that is met", "web-sick", "{}", http.StatusCreated, ""},
	{"the one disruption allowed", "web-1", "{}", http.StatusCreated, ""},
	{"one too many", "web-2", "{}", http.StatusTooManyRequests, "DisruptionBudget"},
	{"terminating already", "web-1", "{}", http.StatusCreated, ""},
	{"Ready, under a budget that is short", "short-1", "{}", http.StatusTooManyRequests, "DisruptionBudget"},
	{"not Ready, under a budget that is short", "short-sick", "{}", http.StatusTooManyRequests, "DisruptionBudget"},
	{"Pending", "short-pending", "{}", http.StatusCreated, ""},
	{"finished", "short-done", "{}", http.StatusCreated, ""},
	{"not Ready, and always allowed", "lenient-sick", "{}", http.StatusCreated, ""},
	{"two budgets", "twice-1", "{}", http.StatusInternalServerError, ""},
}

// The simulator is loaded from a snapshot of the real cluster, and both must
// then answer alike: to plain calls, and to azroll's client.
func TestRealAndSimulatedKubernetesAgree(t *testing.T) {
	t.Parallel()
	k, now := newCluster(t), clock.NewVirtual(time.Now()).Now
	prod := cloud.Cluster{Name: "prod", Pools: []cloud.AgentPool{{Name: "apps", Mode: "System", Nodes: 1}}}
	relayed := prod
	relayed.Kubeconfig = k.kubeconfig()
	front := serveAKS(t, cloud.Fleet{Clusters: []cloud.Cluster{relayed}}, now)
	k.join(front.nodes())
	node := nameOf(front.nodes()[0])
	k.populate(node)

	id, err := resource.Parse(prod.PoolID("apps"))
	check(t, err)
	genuine, err := kube.New(front.client).Open(t.Context(), id)
	check(t, err)
	snapshot, err := genuine.Snapshot(t.Context())
	check(t, err)
	pool := front.Pools("prod")[0].Document
	replica := serveAKS(t, cloud.Fleet{Resources: slices.Insert(snapshot, 0, pool)}, now)
	simulated, err := kube.New(replica.client).Open(t.Context(), id)
	check(t, err)

	for name, side := range map[string]struct {
		call   func(method, path, body string) (int, []byte, error)
		client *kube.Client
	}{"real": {k.Call, genuine}, "simulated": {replica.Call, simulated}} {
		t.Run(name, func(t *testing.T) {
			for _, e := range evictions {
				status, reply, err := side.call(http.MethodPost, shopPods+"/"+e.pod+"/eviction",
					fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q},"deleteOptions":%s}`, e.pod, e.options))
				if err != nil || status != e.status || gjson.GetBytes(reply, "details.causes.0.reason").Str != e.cause {
					t.Errorf("%s: got %d %s %v, want %d %s", e.why, status, reply, err, e.status, e.cause)
				}
			}
			testRights(t, side.client)
			testCordons(t, side.client, node)
			testEvictions(t, side.client)
		})
	}
	testReplicas(t, k, genuine)
}

func (k cluster) populate(node string) {
	for _, p := range evictees {
		app, _, _ := strings.Cut(p.name, "-")
		k.must(http.MethodPost, shopPods, fmt.Sprintf(
			"metadata: {name: %s, labels: {app: %s}}\nspec: {nodeName: %s, containers: [{name: app, image: app}]}", p.name, app, node))
		k.setPod(p.name, p.phase, p.ready)
	}
	k.guard("web", "web", "minAvailable: 1")
	k.guard("api", "api", "minAvailable: 1")
	k.guard("short", "short", "minAvailable: 2")
	k.guard("lenient", "lenient", "minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow")
	k.guard("first", "twice", "minAvailable: 0")
	k.guard("second", "twice", "minAvailable: 0")
	await(k.t, "the budgets to be counted", func() bool {
		var healthy int64
		for _, b := range k.list(shopBudgets) {
			if b.Get("status.expectedPods").Int() == 0 {
				return false
			}
			healthy += b.Get("status.currentHealthy").Int()
		}
		return healthy == 7
	})
}

func send(t *testing.T, client *kube.Client, verb, arg string, units ...string) drain.Cluster {
	t.Helper()
	receipt, err := client.Send(t.Context(), &scheduler.Operation{Action: scheduler.Action{Verb: verb, Arg: arg}, Units: units})
	if err != nil || receipt != (scheduler.Receipt{Status: scheduler.Completed}) {
		t.Fatalf("%s %s: %+v, %v", verb, arg, receipt, err)
	}
	after, err := client.Read(t.Context())
	check(t, err)
	return after
}

func testRights(t *testing.T, client *kube.Client) {
	var target plan.Target
	if err := client.CheckRights(t.Context(), &target); err != nil || target.Checks[0].Outcome != plan.Passed {
		t.Errorf("the rights are %+v, %v", target.Checks, err)
	}
}

func testReplicas(t *testing.T, k cluster, client *kube.Client) {
	k.deploy("deployments", "grown", "replicas: 2")
	grown := drain.Workload{Kind: "Deployment", Namespace: "shop", Name: "grown"}
	gone := drain.Workload{Kind: "StatefulSet", Namespace: "shop", Name: "gone"}
	got, err := client.Read(t.Context(), grown, gone)
	if want := (map[drain.Workload]int{grown: 2, gone: 0}); err != nil || !maps.Equal(got.Replicas, want) {
		t.Errorf("the workloads want %v, %v", got.Replicas, err)
	}
}

func testCordons(t *testing.T, client *kube.Client, node string) {
	for _, step := range []struct{ verb, by, want string }{
		{drain.VerbCordon, `first "owner"`, `first "owner"`},
		{drain.VerbCordon, "second", `first "owner"`},
		{drain.VerbUncordon, "second", `first "owner"`},
		{drain.VerbUncordon, `first "owner"`, ""},
	} {
		if got := send(t, client, step.verb, step.by, node, "vanished").Nodes[0]; got.CordonedBy != step.want || got.Cordoned != (step.want != "") {
			t.Errorf("after the %s by %s the node is %+v", step.verb, step.by, got)
		}
	}
}

func testEvictions(t *testing.T, client *kube.Client) {
	before, err := client.Read(t.Context())
	check(t, err)
	var asked []string
	for _, p := range before.Pods {
		if slices.Contains([]string{"api-1", "api-2", "free-2", "twice-1"}, p.Name) {
			asked = append(asked, fmt.Sprintf(`{"namespace":"shop","name":%q,"uid":%q,"budget":%q}`, p.Name, p.UID, p.Labels["app"]))
		}
	}
	var left []string
	for _, p := range send(t, client, drain.VerbEvict, "["+strings.Join(asked, ",")+"]").Pods {
		if !p.Terminating {
			left = append(left, p.Name)
		}
	}
	if want := []string{"api-2", "short-1", "short-sick", "twice-1", "web-2"}; !slices.Equal(left, want) {
		t.Errorf("the pods left are %v, want %v", left, want)
	}
}
