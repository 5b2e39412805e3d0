package drain_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

var job = drain.Job{Pool: "old", To: "new", Owner: "me"}

type option func(*drain.Pod)

func unready(p *drain.Pod)       { p.Ready = false }
func pending(p *drain.Pod)       { p.Ready, p.Pending, p.Trouble = false, true, "no room" }
func bare(p *drain.Pod)          { p.Workload = drain.Workload{} }
func emptyDir(p *drain.Pod)      { p.EmptyDir = true }
func finished(p *drain.Pod)      { p.Ready, p.Finished = false, true }
func mirror(p *drain.Pod)        { p.Mirror = true }
func ignoresCordon(p *drain.Pod) { p.Tolerations = []drain.Toleration{{Operator: "Exists"}} }

func kind(name string) option { return func(p *drain.Pod) { p.Workload.Kind = name } }

func disk(zones ...string) option {
	return func(p *drain.Pod) { p.Disks = []drain.Disk{{Claim: "data", Zones: zones}} }
}

// pod returns a Ready pod of the Deployment that its name begins with.
func pod(name, node string, options ...option) drain.Pod {
	app, _, _ := strings.Cut(name, "-")
	p := drain.Pod{
		Namespace: "shop", Name: name, UID: name + "@" + node, Node: node, Ready: true,
		Labels: map[string]string{"app": app}, Workload: drain.Workload{Kind: "Deployment", Namespace: "shop", Name: app},
	}
	for _, o := range options {
		o(&p)
	}
	return p
}

func in(key string, values ...string) drain.Selector {
	return drain.Selector{{Key: key, Operator: "In", Values: values}}
}

func budget(allowed int) drain.Budget {
	return drain.Budget{Namespace: "shop", Name: "web", Selector: in("app", "web"), MaxUnavailable: "1", Expected: 4, Healthy: 3, Allowed: allowed}
}

// A world is a cordoned pool of the nodes a and b, and a new one of the node n.
type world struct {
	drain.Cluster
	t     *testing.T
	run   scheduler.Run
	state []byte
	units map[string]scheduler.Unit
}

func newWorld(t *testing.T, pods ...drain.Pod) *world {
	w := &world{t: t, run: scheduler.New(resource.ID{}, request.DefaultStrategy(), time.Time{}), state: []byte("{}")}
	w.Pods, w.Nodes = pods, []drain.Node{
		{Name: "a", Pool: "old", Zone: "1", Ready: true, Cordoned: true},
		{Name: "b", Pool: "old", Zone: "3", Ready: true, Cordoned: true},
		{Name: "n", Pool: "new", Zone: "1", Ready: true},
	}
	w.poll()
	return w
}

// poll takes the state through JSON, as the store does.
func (w *world) poll() (state drain.DriverState) {
	err := json.Unmarshal(w.state, &state)
	w.units = map[string]scheduler.Unit{}
	for _, u := range state.Drain(&w.run, "drain", w.Cluster, job).Units {
		w.units[u.ID] = u
	}
	var errMarshal error
	if w.state, errMarshal = json.Marshal(state); cmp.Or(err, errMarshal) != nil {
		w.t.Fatal(err, errMarshal)
	}
	return state
}

// start does what the scheduler would on admitting nodes, in that order.
func (w *world) start(nodes ...string) {
	var units []*scheduler.Progress
	if s := w.run.Current(); s != nil {
		units = s.Units
	}
	for _, node := range nodes {
		units = append(units, &scheduler.Progress{ID: node, Phase: scheduler.Acting, Started: time.Unix(int64(len(units)), 0)})
	}
	w.run.Stages = []*scheduler.StageProgress{{Direction: scheduler.Forward, ID: "drain", Units: units}}
}

func (w *world) pod(name string) *drain.Pod {
	return &w.Pods[slices.IndexFunc(w.Pods, func(p drain.Pod) bool { return p.Name == name })]
}

func (w *world) replace(name string, with ...drain.Pod) {
	w.Pods = append(slices.DeleteFunc(w.Pods, func(p drain.Pod) bool { return p.Name == name }), with...)
}

// expect polls, and checks why a node is not through. It is through if why is empty.
func (w *world) expect(node, why string) {
	w.t.Helper()
	w.poll()
	u := w.units[node]
	through := len(u.Todo) == 0 && u.Health == scheduler.Healthy
	if through != (why == "") || !strings.Contains(u.Why, why) {
		w.t.Fatalf("node %s is %+v, want %q", node, u, why)
	}
}

func (w *world) evicts(node string, want ...string) {
	w.t.Helper()
	w.poll()
	todo := w.units[node].Todo
	evictions, err := drain.Evictions(todo[len(todo)-1])
	var got []string
	for _, e := range evictions {
		got = append(got, e.Name)
	}
	if err != nil || !slices.Equal(got, want) {
		w.t.Fatalf("node %s evicts %v (%v), want %v", node, got, err, want)
	}
}

func TestANodeWaitsForItsPodsToGoAndComeBack(t *testing.T) {
	w := newWorld(t, pod("web-1", "a"), pod("web-2", "b"))
	w.start("a")
	w.pod("web-1").Terminating = true
	w.expect("a", "pod shop/web-1 is still terminating")
	w.replace("web-1", pod("web-3", "", pending))
	w.expect("a", "pod shop/web-3 is Pending (no room)")
	w.replace("web-3", pod("web-3", "n", unready))
	w.expect("a", "pod shop/web-3 is not Ready")
	w.pod("web-3").Ready = true
	w.expect("a", "")
	w.pod("web-3").Ready = false
	w.expect("a", "pod shop/web-3 is not Ready")
}

func TestNodesDoNotWaitForEachOthersPods(t *testing.T) {
	w := newWorld(t, pod("web-1", "a"), pod("web-2", "b"), pod("web-3", "b"))
	w.start("a", "b")
	w.replace("web-1", pod("web-4", "n", unready))
	w.poll()
	w.replace("web-2", pod("web-5", "n", unready))
	w.pod("web-3").Ready = false
	w.pod("web-4").Ready = true
	w.expect("a", "")
	w.replace("web-3", pod("web-6", "n", unready))
	w.expect("a", "")
	w.pod("web-5").Ready = true
	w.expect("b", "web-6")
	w.pod("web-6").Ready = true
	w.expect("b", "")
}

func TestWhatIsNotWaitedFor(t *testing.T) {
	for name, c := range map[string]struct{ before, after []drain.Pod }{
		"a pod that was never Ready": {[]drain.Pod{pod("web-1", "a", unready)}, []drain.Pod{pod("web-2", "n", unready)}},
		"a Job":                      {[]drain.Pod{pod("sum-1", "a", kind("Job"))}, nil},
		"a bare pod":                 {[]drain.Pod{pod("debug", "a", bare)}, nil},
		"a replica that was broken already": {
			[]drain.Pod{pod("web-1", "a"), pod("web-2", "n", unready)}, []drain.Pod{pod("web-2", "n", unready), pod("web-3", "n")},
		},
		"a pod that comes back in spite of the cordon": {[]drain.Pod{pod("op-1", "a", ignoresCordon)}, []drain.Pod{pod("op-2", "a", ignoresCordon)}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.before...)
			w.run.Strategy.Force = true
			w.start("a")
			w.evicts("a", c.before[0].Name)
			w.Pods = c.after
			w.expect("a", "")
		})
	}
}

func TestAScaleDownIsToldFromAPodThatCannotBeCreated(t *testing.T) {
	web := pod("web-1", "").Workload
	for name, c := range map[string]struct {
		replicas map[drain.Workload]int
		why      string
	}{
		"scaled down":      {map[drain.Workload]int{web: 1}, ""},
		"over quota":       {map[drain.Workload]int{web: 2}, "Deployment shop/web has not replaced its pod"},
		"no way of asking": {nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pod("web-1", "a"), pod("web-2", "b"))
			w.start("a")
			w.replace("web-1")
			w.expect("a", "has not replaced")
			w.Replicas = c.replicas
			w.expect("a", c.why)
			if state := w.poll(); !slices.Equal(state.Doubts(), []drain.Workload{web}) {
				t.Errorf("doubts = %v", state.Doubts())
			}
		})
	}
}

func TestAStatefulSetsPodComesBackUnderItsName(t *testing.T) {
	w := newWorld(t, pod("db-0", "a", kind("StatefulSet")))
	w.start("a")
	w.replace("db-0", pod("db-0", "n", kind("StatefulSet"), unready))
	w.expect("a", "pod shop/db-0 is not Ready")
	w.pod("db-0").Ready = true
	w.expect("a", "")
}

func TestADeadNodeIsNotWaitedFor(t *testing.T) {
	w := newWorld(t, pod("db-0", "a", kind("StatefulSet")))
	w.Nodes[0].Ready = false
	if w.poll(); w.units["a"].Health != scheduler.Unhealthy {
		t.Errorf("got %+v", w.units["a"])
	}
	w.start("a")
	w.pod("db-0").Terminating = true
	w.expect("a", "")
}

func TestWhichPodsAreEvicted(t *testing.T) {
	w := newWorld(t, pod("log-1", "a", kind("DaemonSet")), pod("proxy", "a", bare, mirror), pod("done", "a", bare, emptyDir, finished), pod("web-1", "a"))
	w.start("a")
	w.evicts("a", "done", "web-1")
	w.Pods = append(w.Pods, pod("debug", "a", bare), pod("cache-1", "a", emptyDir))
	w.evicts("a", "done", "web-1")
	w.expect("a", "pod shop/debug has no controller")
	w.run.Strategy.Force = true
	w.expect("a", "pod shop/cache-1 keeps data in an emptyDir")
	w.run.Strategy.DeleteEmptyDirData = true
	w.evicts("a", "done", "web-1", "debug", "cache-1")
}

func TestABudgetServesTheNodeThatBeganFirst(t *testing.T) {
	w := newWorld(t, pod("web-1", "a"), pod("api-1", "a"), pod("web-2", "b"), pod("web-3", "b"))
	w.start("b", "a")
	for allowed, want := range [][2][]string{
		{{"web-2"}, {"api-1"}}, {{"web-2"}, {"api-1"}}, {{"web-2", "web-3"}, {"api-1"}}, {{"web-2", "web-3"}, {"web-1", "api-1"}},
	} {
		w.Budgets = []drain.Budget{budget(allowed)}
		w.evicts("b", want[0]...)
		w.evicts("a", want[1]...)
	}
	w.Budgets = []drain.Budget{budget(0)}
	w.expect("b", "pod shop/web-2 is held by the PodDisruptionBudget shop/web, with 3 of 4 pods healthy")
}

func TestANodeIsHeldBackUntilItsDisksHaveSomewhereToGo(t *testing.T) {
	w := newWorld(t, pod("db-0", "a", disk("1")), pod("db-1", "b", disk("3")))
	w.Nodes = append(w.Nodes, drain.Node{Name: "m", Pool: "new", Zone: "3"})
	if w.expect("b", "the disk of pod shop/db-1 is in zone 3"); w.units["a"].Busy || !w.units["b"].Busy {
		t.Errorf("got %+v", w.units)
	}
	w.Nodes[3].Ready = true
	if w.poll(); w.units["b"].Busy {
		t.Errorf("got %+v", w.units["b"])
	}
}

func TestCordons(t *testing.T) {
	w := newWorld(t, pod("web-1", "late"))
	w.Nodes[0].CordonedBy = "me"
	w.Nodes = append(w.Nodes, drain.Node{Name: "late", Pool: "old", Ready: true},
		drain.Node{Name: "ours", Pool: "other", Cordoned: true, CordonedBy: "me"},
		drain.Node{Name: "theirs", Pool: "old", Cordoned: true, CordonedBy: "them"})
	for want, stage := range map[string]scheduler.Stage{
		"cordon late":              drain.Cordon("", w.Cluster, job),
		"uncordon a":               drain.Uncordon("", w.Cluster, "old", "me"),
		"uncordon a uncordon ours": drain.Uncordon("", w.Cluster, "", "me"),
		"cordon late drain late":   new(drain.DriverState).Drain(&w.run, "", w.Cluster, job),
	} {
		var got []string
		for _, u := range stage.Units {
			for _, a := range u.Todo {
				got = append(got, a.Verb, u.ID)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
