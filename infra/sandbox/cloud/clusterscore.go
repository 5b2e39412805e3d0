package cloud

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/azroll/azroll/infra/sandbox/cloud/kubernetes"
)

// ClusterScore is the part of a score that only clusters have.
type ClusterScore struct {
	kubernetes.Score
	// FewestSystemPools counts those that are not being deleted and have a Ready node without a cordon.
	FewestSystemPools      int `json:"fewest_system_pools"`
	DeletesIgnoringBudgets int `json:"deletes_ignoring_budgets"`
	// PoolsCreated includes those that failed. PoolsDeleted counts those that are gone.
	PoolsCreated int `json:"pools_created"`
	PoolsDeleted int `json:"pools_deleted"`
	// AutoscalerAdded and AutoscalerRemoved count nodes.
	AutoscalerAdded   int `json:"autoscaler_added"`
	AutoscalerRemoved int `json:"autoscaler_removed"`
	// KubernetesCalls are those of Calls that went to the API server.
	KubernetesCalls int `json:"kubernetes_calls"`
}

func (s *ClusterScore) counters() []*int {
	return []*int{
		&s.FewestReadyNodes, &s.Evictions, &s.EvictionsRefused, &s.PodsKilled, &s.PodsLost, &s.EmptyDirsLost, &s.BudgetViolations, &s.NodesCordoned, &s.MaxDraining,
		&s.FewestSystemPools, &s.DeletesIgnoringBudgets, &s.PoolsCreated, &s.PoolsDeleted, &s.AutoscalerAdded, &s.AutoscalerRemoved, &s.KubernetesCalls,
	}
}

func (s *ClusterScore) add(other ClusterScore) {
	sums := s.counters()
	for i, n := range other.counters() {
		*sums[i] += *n
	}
}

func (k *cluster) fullScore() Score {
	score := k.score
	score.Score = k.kube.Score()
	return score
}

// clusterChanged follows every change to a pool, a node or a pod.
func (c *Cloud) clusterChanged(k *cluster) {
	if k.settled {
		k.score.FewestSystemPools = min(k.score.FewestSystemPools, k.readySystemPools())
		c.wake(k)
	}
}

func (k *cluster) readySystemPools() (n int) {
	for _, p := range k.pools {
		if isSystem(p.spec) && !p.doomed && slices.ContainsFunc(p.nodes, func(a *agent) bool {
			state := k.kube.Node(a.name)
			return state.Ready && !state.Cordoned
		}) {
			n++
		}
	}
	return n
}

// Pool is the truth about an agent pool.
type Pool struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// State is its provisioningState.
	State string `json:"state"`
	Size  string `json:"size"`
	// Nodes are those that have registered with Kubernetes. Ready and Cordoned count them.
	Nodes    []Node            `json:"nodes"`
	Ready    int               `json:"ready"`
	Cordoned int               `json:"cordoned"`
	Tags     map[string]string `json:"tags,omitempty"`
	// DeleteBegun stays true after a delete has failed.
	DeleteBegun bool `json:"delete_begun,omitempty"`
	// Document is what a GET returns.
	Document json.RawMessage `json:"document"`
}

// Node is the truth about a node.
type Node struct {
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Ready    bool   `json:"ready"`
	Cordoned bool   `json:"cordoned"`
	// Pods counts those that a drain has to move.
	Pods    int    `json:"pods"`
	Version string `json:"version"`
	// Labels and Taints are those that AKS gives it.
	Labels map[string]string `json:"labels"`
	Taints []string          `json:"taints,omitempty"`
}

// Workload is the truth about a workload.
type Workload = kubernetes.WorkloadState

// Clusters lists the IDs of the fleet's clusters, sorted.
func (c *Cloud) Clusters() []string {
	defer c.enter()()
	var ids []string
	for _, k := range inOrder(c.clusters) {
		ids = append(ids, k.id)
	}
	return ids
}

// Pools returns all of a cluster's pools, by name. The cluster is given by its own ID or name,
// or by the ID of a pool, even one that is gone.
func (c *Cloud) Pools(ref string) []Pool {
	defer c.enter()()
	k, _, err := c.locate(ref)
	if err != nil {
		return nil
	}
	var pools []Pool
	for _, p := range inOrder(k.pools) {
		pools = append(pools, c.truth(p))
	}
	return pools
}

func (c *Cloud) truth(p *pool) Pool {
	truth := Pool{
		ID: p.cluster.id + "/agentPools/" + p.name, Name: p.name, State: p.state, Size: text(p.spec, "vmSize"),
		Tags: map[string]string{}, DeleteBegun: p.doomed, Document: encode(p.document()),
	}
	for key, value := range child(p.spec, "tags") {
		truth.Tags[key] = fmt.Sprint(value)
	}
	for _, a := range p.nodes {
		if !a.joined {
			continue
		}
		state, m := p.cluster.kube.Node(a.name), c.machineOf(p, a)
		truth.Nodes = append(truth.Nodes, Node{a.name, a.zone, state.Ready, state.Cordoned, state.Movable, m.Version, m.Labels, m.Taints})
		truth.Ready += step(false, state.Ready)
		truth.Cordoned += step(false, state.Cordoned)
	}
	return truth
}

// Workloads returns those of a cluster, given as for Pools, in the fleet's order.
func (c *Cloud) Workloads(ref string) []Workload {
	defer c.enter()()
	k, _, err := c.locate(ref)
	if err != nil {
		return nil
	}
	return k.kube.Workloads()
}
