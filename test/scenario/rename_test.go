package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/scheduler"
)

// poolFleet has nodes in three zones, and ten pods for each in workloads of 30.
func poolFleet(nodes int) cloud.Fleet {
	cluster := aks
	cluster.Pools = []cloud.AgentPool{{Name: "apps", Nodes: nodes, Size: oldSize, Zones: []string{"1", "2", "3"}}}
	for i := range nodes / 3 {
		cluster.Workloads = append(cluster.Workloads, cloud.Application{
			Name: fmt.Sprint("app", i), Replicas: 30, ReadyAfter: 30 * time.Second, Budget: &cloud.Budget{MaxUnavailable: "20%"},
		})
	}
	return cloud.Fleet{Clusters: []cloud.Cluster{cluster}}
}

// timeRotation rotates 30 nodes, and fails unless each pod moves as seldom as it can, within its budget.
func timeRotation(t testing.TB, r smallRotation) time.Duration {
	w, req := newWorld(t, poolFleet(30), 1), change(t, appsID, resize, r.consent, "strategy: {min_watch_time: 0}")
	result, err := w.Apply(t.Context(), req)
	must(t, err)
	if result.Rollout.State != scheduler.Succeeded {
		t.Fatalf("the rollout ended %s: %s", result.Rollout.State, result.Rollout.Message)
	}
	each := 2
	if req.RenameTo != "" {
		each = 1
	}
	workloads := w.Cloud.Workloads(appsID)
	must(t, alwaysTrue(w))
	must(t, expect(scoreOf(w, appsID), strings.Fields("max_draining<=6 fewest_ready_nodes=31 throttled=0")))
	must(t, expectRows(workloads, every, strings.Fields(fmt.Sprintf("ready=30 fewest_ready>=24 moves=%d max_moves=%d", 30*each, each))))
	return result.Elapsed
}

func TestRenamingTakesHalfTheTime(t *testing.T) {
	t.Parallel()
	long, short := timeRotation(t, fourSteps), timeRotation(t, renaming)
	if ratio := long.Seconds() / short.Seconds(); ratio < 1.8 || ratio > 2.2 {
		t.Errorf("a rotation takes %s of simulated time and a rename %s, want about twice as long", long, short)
	}
}
