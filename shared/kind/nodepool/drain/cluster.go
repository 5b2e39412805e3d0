// Package drain describes how to empty a pool's nodes without dropping pods, as
// stages for the scheduler, and says beforehand what could never drain. It works
// on one read of a cluster, and does no I/O.
package drain

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
)

// A Cluster is one read of Kubernetes.
type Cluster struct {
	Nodes   []Node
	Pods    []Pod
	Budgets []Budget
	// Replicas holds how many pods a workload asks for, for those of
	// [DriverState.Doubts] that Kubernetes answered for.
	Replicas map[Workload]int
}

// A Node is a Kubernetes node.
type Node struct {
	Name, Pool string
	// Zone is the availability zone as Azure names it, such as "2", or empty.
	Zone            string
	Ready, Cordoned bool
	// CordonedBy is the owner of a cordon of azroll's, and empty for anyone else's.
	CordonedBy string
	Labels     map[string]string
	Taints     []Taint
}

// A Pod is what a drain needs to know of a pod.
type Pod struct {
	Namespace, Name, UID string
	// Node is empty until the pod is scheduled.
	Node   string
	Labels map[string]string
	// Workload is zero for a bare pod, which nothing would recreate.
	Workload Workload

	Ready, Pending, Finished, Terminating bool
	// Trouble is the reason that Kubernetes gives for the pod not being Ready, if any.
	Trouble string

	Mirror, EmptyDir bool
	Disks            []Disk
	// Selector and one of the terms of Affinity, if it has any, must match the pod's node.
	Selector    Selector
	Affinity    []Selector
	Tolerations []Toleration
}

// A Workload is what controls a pod. For a Deployment's pods it is the
// Deployment, since they may come back under another ReplicaSet.
type Workload struct{ Kind, Namespace, Name string }

// A Disk is a bound volume that only some zones can reach.
type Disk struct {
	Claim string
	// Zones holds "" if nodes outside the zones can reach it.
	Zones []string
}

func (d Disk) place() string {
	zones := slices.DeleteFunc(slices.Clone(d.Zones), func(zone string) bool { return zone == "" })
	if len(zones) == 0 {
		return "the region outside its zones"
	}
	return plan.Name("zone", zones)
}

// A Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// Selector is nil for a budget that selects no pod. An empty one selects all.
	Selector Selector
	// MinAvailable and MaxUnavailable are each a count, a percentage or empty.
	MinAvailable, MaxUnavailable string
	// Expected, Healthy and Allowed are the budget's status.
	Expected, Healthy, Allowed int
}

// A Job is the emptying of one pool.
type Job struct {
	Pool string
	// To is the pool that takes the pods, or empty if Pool is only deleted.
	To string
	// Owner marks the cordons, so that no one else's are undone.
	Owner string
}

// Pool returns a pool's nodes, in order of name.
func (c Cluster) Pool(name string) []Node {
	var nodes []Node
	for _, n := range c.Nodes {
		if strings.EqualFold(n.Pool, name) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// others returns the nodes outside a pool that pods could move to now.
func (c Cluster) others(pool string) []Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool {
		return strings.EqualFold(n.Pool, pool) || !n.Ready || n.Cordoned
	})
}

// podsByNode returns, by node, the pods that a drain is concerned with.
func (c Cluster) podsByNode() map[string][]*Pod {
	on := make(map[string][]*Pod, len(c.Nodes))
	for i := range c.Pods {
		if p := &c.Pods[i]; p.moves() {
			on[p.Node] = append(on[p.Node], p)
		}
	}
	return on
}

// BudgetsOn names the budgets that guard a pod on a pool's nodes.
func (c Cluster) BudgetsOn(pool string) []string {
	var names []string
	on := c.podsByNode()
	budgets := c.budgetIndex()
	for _, n := range c.Pool(pool) {
		for _, p := range slices.DeleteFunc(on[n.Name], (*Pod).leaving) {
			for _, b := range budgets.of(p) {
				names = append(names, b.String())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *Budget) selects(p *Pod) bool {
	return b.Namespace == p.Namespace && b.Selector != nil && b.Selector.matches(p.Labels)
}

func (b *Budget) String() string { return b.Namespace + "/" + b.Name }

// moves is false for the pods that belong to their node and go with it.
func (p *Pod) moves() bool { return !p.Mirror && (p.Finished || p.Workload.Kind != "DaemonSet") }

// leaving reports whether the pod is on its way out, or has nothing left to lose.
func (p *Pod) leaving() bool { return p.Terminating || p.Finished }

func (p *Pod) bare() bool { return p.Workload == Workload{} }

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// MarshalText implements [encoding.TextMarshaler].
func (w Workload) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Workload) UnmarshalText(text []byte) error {
	kind, path, _ := strings.Cut(string(text), " ")
	w.Kind = kind
	w.Namespace, w.Name, _ = strings.Cut(path, "/")
	return nil
}
