package scenario

import (
	"fmt"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// estate is a fleet in which half the targets are Uniform sets of two instances,
// which follow 20 images. 5% are Flexible sets, 40% VMs and 5% pools.
func estate(targets int) cloud.Fleet {
	groups := targets / 100
	var fleet cloud.Fleet
	group := func(i int) string { return fmt.Sprint("g", i%groups) }
	for i := range groups {
		fleet.ResourceGroups = append(fleet.ResourceGroups, cloud.ResourceGroup{Name: group(i), Tags: map[string]string{"azroll": "manage"}})
		cluster := cloud.Cluster{Name: fmt.Sprint("k", i), ResourceGroup: group(i), Pools: []cloud.AgentPool{{Name: "system", Mode: "System", Nodes: 1}}}
		for p := range 4 {
			cluster.Pools = append(cluster.Pools, cloud.AgentPool{Name: fmt.Sprint("p", p), Nodes: 1})
		}
		fleet.Clusters = append(fleet.Clusters, cluster)
	}
	for i := range 20 {
		fleet.Images = append(fleet.Images, cloud.Image{Publisher: "Contoso", Offer: "app", SKU: fmt.Sprint("line", i), Versions: []cloud.ImageVersion{{Name: "1.0.0"}}})
	}
	for i := range 55 * groups {
		set := cloud.ScaleSet{Name: fmt.Sprint("s", i), ResourceGroup: group(i), Instances: 2, Flexible: i >= 50*groups}
		if !set.Flexible {
			set.Image = cloud.ImageRef{Publisher: "Contoso", Offer: "app", SKU: fmt.Sprint("line", i%20), Version: "latest"}
		}
		fleet.ScaleSets = append(fleet.ScaleSets, set)
	}
	for i := range 40 * groups {
		fleet.VMs = append(fleet.VMs, cloud.VM{Name: fmt.Sprint("v", i), ResourceGroup: group(i)})
	}
	return fleet
}

// BenchmarkDriftSweep counts the calls of a sweep of 10,000 targets that an earlier one has checked.
func BenchmarkDriftSweep(b *testing.B) {
	const targets = 10_000
	w := newSweptWorld(b, estate(targets))
	if checked := len(w.sweep(3 * time.Hour)); checked != targets {
		b.Fatalf("the first sweep checked %d targets", checked)
	}
	first := w.Counts()
	for b.Loop() {
		w.sweep(time.Minute)
	}
	last, n := w.Counts(), float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(last.AzureCalls-first.AzureCalls)/n, "calls")
	b.ReportMetric(float64(last.Executions-first.Executions)/n, "executions")
	b.ReportMetric(float64(first.AzureCalls)/targets, "first-calls/target")
	b.ReportMetric(float64(w.Cloud.Total().Throttled), "throttled")
}
