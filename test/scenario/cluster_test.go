package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
)

var (
	aks    = cloud.Cluster{Name: "aks"}
	appsID = aks.PoolID("apps")
)

const (
	oldSize = "Standard_D2s_v5"
	newSize = "Standard_D4s_v5"
	resize  = "vm_size: " + newSize
	through = "temporary_name_for_rotation: tmp"
)

// appsFleet is a cluster whose one User pool has two nodes and autoscales, with
// a workload under a budget.
func appsFleet() cloud.Fleet {
	cluster := aks
	cluster.Pools = []cloud.AgentPool{{Name: "apps", Nodes: 2, Size: oldSize, Autoscale: &cloud.Autoscale{Min: 2, Max: 4}}}
	cluster.Workloads = []cloud.Application{
		{Name: "shop", Replicas: 3, ReadyAfter: 5 * time.Second, Budget: &cloud.Budget{MaxUnavailable: "1"}},
	}
	return cloud.Fleet{Clusters: []cloud.Cluster{cluster}}
}

// A pool is an agent pool, as scripts see it.
type pool struct {
	Name       string          `json:"name"`
	State      string          `json:"state"`
	Size       string          `json:"size"`
	Nodes      int             `json:"nodes"`
	Ready      int             `json:"ready"`
	Cordoned   int             `json:"cordoned"`
	Properties json.RawMessage `json:"properties"`
}

func poolsOf(w *rehearsal.World, cluster string) []pool {
	var pools []pool
	for _, p := range w.Cloud.Pools(cluster) {
		properties := json.RawMessage(gjson.GetBytes(p.Document, "properties").Raw)
		pools = append(pools, pool{p.Name, p.State, p.Size, len(p.Nodes), p.Ready, p.Cordoned, properties})
	}
	return pools
}

type node struct {
	Pool string `json:"pool"`
	cloud.Node
}

func nodesOf(w *rehearsal.World, cluster string) []node {
	var nodes []node
	for _, p := range w.Cloud.Pools(cluster) {
		for _, n := range p.Nodes {
			nodes = append(nodes, node{p.Name, n})
		}
	}
	return nodes
}

type clusterScore struct {
	cloud.ClusterScore
	Throttled int `json:"throttled"`
}

func scoreOf(w *rehearsal.World, cluster string) clusterScore {
	score := w.Cloud.Score(cluster)
	return clusterScore{score.ClusterScore, score.Throttled}
}

// unharmed checks that an [appsFleet] never had fewer Ready nodes than it began
// with, the System node included, and that its workload kept to its budget.
func unharmed(w *rehearsal.World) error {
	return errors.Join(
		alwaysTrue(w),
		expect(scoreOf(w, appsID), strings.Fields("fewest_ready_nodes=3 throttled=0")),
		expectRows(w.Cloud.Workloads(appsID), every, strings.Fields("ready=3 fewest_ready>=2")),
	)
}

// endsWith checks that an [appsFleet] is unharmed and has the one right pool.
func endsWith(t testing.TB, w *rehearsal.World, state, name, size string) error {
	return checkChange(t, w, "state="+state,
		unharmed(w),
		expectRows(poolsOf(w, appsID), every, strings.Fields(fmt.Sprintf(`name=%s size=%s state=Succeeded nodes=2 ready=2 cordoned=0
			properties.enableAutoScaling=true properties.minCount=2 properties.maxCount=4 properties.tags= where name!=system`, name, size))),
	)
}
