package ideal_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/test/ideal"
)

func rotate(t *testing.T, renameTo, scenario string) (ideal.Result, error) {
	t.Helper()
	var workloads []string
	for i := range 30 {
		workloads = append(workloads, fmt.Sprintf("{name: app%d, replicas: 10, budget: {max_unavailable: 20%%}}", i))
	}
	fleet, err := cloud.ParseFleet(fmt.Appendf(nil,
		"clusters: [{name: prod, pools: [{name: apps, nodes: 30, zones: [1, 2, 3], autoscale: {min: 3, max: 40}}], workloads: [%s]}]\nscenario: {%s}",
		strings.Join(workloads, ","), scenario))
	if err != nil {
		t.Fatal(err)
	}
	return ideal.Rotate(fleet, 1, time.Unix(1800000000, 0), ideal.Rotation{
		Target: "apps", Patch: []byte(`{"properties": {"vmSize": "Standard_D4s_v5"}}`), RenameTo: renameTo, Canary: 1, MinHealthy: 30 * time.Second,
	})
}

func TestRotateMovesEachPodOncePerPool(t *testing.T) {
	for renameTo, moves := range map[string]int{"next": 1, "": 2} {
		result, err := rotate(t, renameTo, "")
		if err != nil {
			t.Fatal(err)
		}
		s := result.Score
		t.Logf("%d moves: %s", moves, result.Elapsed)
		if s.Evictions != 300*moves || s.PoolsDeleted != moves || s.PodsKilled != 0 || s.FewestReadyNodes != 31 || s.MaxDraining < 2 || s.MaxDraining > 6 || s.AutoscalerRemoved != 0 {
			t.Errorf("%d moves: score is %+v", moves, s.ClusterScore)
		}
	}
}

func TestRotateFailsOnBadNodes(t *testing.T) {
	for _, effect := range []string{"never_healthy", "pods_never_ready", "allocation_fails"} {
		if _, err := rotate(t, "next", "releases: [{size: Standard_D4s_v5, "+effect+": true}]"); err == nil {
			t.Errorf("%s: the rotation finished", effect)
		}
	}
}
