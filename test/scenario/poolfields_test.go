package scenario

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/scheduler"
)

// elaborateFleet has a pool with many settings to lose, one of them unknown to azroll.
const elaborateFleet = `
subnets:
  - {name: other, prefix: 10.8.0.0/16}
clusters:
  - name: aks
    subnet: 10.1.0.0/16
    pod_subnet: 10.2.0.0/16
    pools:
      - name: apps
        nodes: 2
        size: Standard_D4ds_v5
        zones: [1, 2]
        max_pods: 50
        autoscale: {min: 2, max: 5}
        tags: {team: shop}
        labels: {tier: web}
        taints: ["dedicated=shop:NoSchedule"]
        properties:
          osDiskSizeGB: 100
          osSKU: AzureLinux
          scaleDownMode: Deallocate
          upgradeSettings: {maxSurge: 33%, drainTimeoutInMinutes: 45, nodeSoakDurationInMinutes: 1}
          kubeletConfig: {cpuManagerPolicy: static, podMaxPids: 1000}
          linuxOSConfig: {swapFileSizeMB: 1500, sysctls: {vmMaxMapCount: 262144}}
          securityProfile: {enableVTPM: true, enableSecureBoot: true}
          networkProfile: {allowedHostPorts: [{portStart: 80, portEnd: 80, protocol: TCP}]}
          inventedNextYear: {keep: [me]}
    workloads:
      - {name: shop, replicas: 3, budget: {max_unavailable: 1}}
`

// TestEachFieldChangesAlone changes each field for which Terraform rotates a
// pool, and compares the whole pool with what it was.
func TestEachFieldChangesAlone(t *testing.T) {
	t.Parallel()
	fleet := parseFleet(t, elaborateFleet)
	subnet := fleet.Subnets[0].ID()
	snapshot := cloud.ResourceGroup{}.ID() + "/providers/Microsoft.ContainerService/snapshots/golden"
	for _, c := range []struct {
		set, path, value string
		// creates is 2 for a rotation, and 0 where AKS can roll the pool in place.
		creates int
	}{
		{"fips_enabled: true", "enableFIPS", "true", 0},
		{"host_encryption_enabled: true", "enableEncryptionAtHost", "true", 2},
		{"kubelet_config: {pod_max_pid: 2000}", "kubeletConfig.podMaxPids", "2000", 2},
		{"linux_os_config: {sysctl_config: {net_core_somaxconn: 8192}}", "linuxOSConfig.sysctls.netCoreSomaxconn", "8192", 2},
		{"max_pods: 60", "maxPods", "60", 2},
		{"node_public_ip_enabled: true", "enableNodePublicIP", "true", 2},
		{"os_disk_size_gb: 64", "osDiskSizeGB", "64", 2},
		{"os_disk_type: Ephemeral", "osDiskType", `"Ephemeral"`, 2},
		{"pod_subnet_id: " + subnet, "podSubnetID", `"` + subnet + `"`, 2},
		{"snapshot_id: " + snapshot, "creationData.sourceResourceId", `"` + snapshot + `"`, 2},
		{"ultra_ssd_enabled: true", "enableUltraSSD", "true", 2},
		{"vm_size: Standard_D8ds_v5", "vmSize", `"Standard_D8ds_v5"`, 2},
		{"vnet_subnet_id: " + subnet, "vnetSubnetID", `"` + subnet + `"`, 2},
		{"zones: [3]", "availabilityZones", `["3"]`, 2},
	} {
		name, _, _ := strings.Cut(c.set, ":")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fleet, 1)
			want, err := sjson.SetRawBytes(onlyPool(t, w), c.path, []byte(c.value))
			must(t, err)
			r := change(t, appsID, c.set, through)
			result, err := w.Apply(t.Context(), r)
			must(t, err)
			if result.Rollout.State != scheduler.Succeeded || result.Score.PoolsCreated != c.creates {
				t.Fatalf("want success after %d creates, got %d%s", c.creates, result.Score.PoolsCreated, histories(t.Context(), w))
			}
			must(t, unharmed(w))
			if diff := cmp.Diff(settings(t, want), settings(t, onlyPool(t, w))); diff != "" {
				t.Errorf("the pool differs (-want +got):\n%s", diff)
			}
			if again, err := w.Service.Plan(t.Context(), r); err != nil || !again.Empty() || again.Refusal() != nil {
				t.Errorf("want nothing left to do, got %+v and %v", again, err)
			}
		})
	}
}

// onlyPool returns the properties of apps, which must be the only User pool.
func onlyPool(t *testing.T, w *rehearsal.World) json.RawMessage {
	t.Helper()
	pools := poolsOf(w, appsID)
	must(t, expectRows(pools, every, strings.Fields("name=apps ready=2 cordoned=0 where name!=system")))
	return pools[0].Properties
}

// settings leaves out what AKS chooses by itself.
func settings(t *testing.T, properties []byte) map[string]any {
	t.Helper()
	var all map[string]any
	must(t, json.Unmarshal(properties, &all))
	delete(all, "eTag")
	delete(all, "nodeImageVersion")
	return all
}
