package scenario

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/request"
)

// A roleCase is a request that needs some action which few others do.
type roleCase struct {
	name    string
	fleet   cloud.Fleet
	request request.Request
}

const roleFleet = `
alert_rules: [{name: errors}, {name: crashes, log: true}]
resource_groups: [{name: prod, tags: {azroll: manage}}]
images: [{id: $COMPUTE/galleries/g/images/web, versions: [1.0.0, 2.0.0]}]
scale_sets:
  - {name: web, instances: 2, image: {version: 1.0.0}}
  - {name: rolling, instances: 2, image: {version: 1.0.0}, health: extension, mode: rolling}
vms:
  - {name: db, health: extension}
  - {name: off, power: stopped}
`

// roleCluster obeys Azure RBAC. It has each kind of workload whose scale azroll reads.
const roleCluster = `
clusters:
  - name: aks
    entra: true
    subnet: 10.1.0.0/16
    pools: [{name: apps, nodes: 2, zones: [1]}]
    workloads:
      - {name: shop, replicas: 1}
      - {name: store, replicas: 1, disk_zone: "1"}
resources:
  - kind: Pod
    metadata: {name: old-1, namespace: default, ownerReferences: [{kind: ReplicaSet, name: old, controller: true}]}
    spec: {nodeSelector: {kubernetes.azure.com/mode: user}}
scenario:
  events: [{at: 0s, node_image: 202612.15.0}]
`

const newSet = `location: eastus, sku: Standard_D2s_v5, instances: 1, os_type: Linux, admin_username: azureuser,
  admin_ssh_key: [{username: azureuser, public_key: ssh-ed25519 AAAA}], os_disk: {storage_account_type: Premium_LRS},
  source_image_reference: {publisher: Canonical, offer: ubuntu, sku: server-gen2, version: 1.0.0},
  network_interface: [{name: nic, ip_configuration: [{name: ip, subnet_id: $NET/virtualNetworks/vnet/subnets/default,
    public_ip_address: [{name: public, public_ip_prefix_id: $NET/publicIPPrefixes/edge}]}]}]`

func roleCases(t *testing.T) []roleCase {
	machines, cluster, furnished := parseFleet(t, roleFleet), parseFleet(t, roleCluster), setVariant{}.fleet(t)
	var cases []roleCase
	add := func(name string, fleet cloud.Fleet, target, set string, keys ...string) {
		cases = append(cases, roleCase{name: name, fleet: fleet, request: change(t, target, expandIDs(set), keys...)})
	}

	// Each field that names another resource needs a right on it.
	for _, c := range setCases {
		if row := strings.Fields(c.row)[0]; strings.Contains(c.value, "$") && c.prior == "" || row == "sku" {
			add(row, furnished, webID, nest(row, c.value))
		}
	}
	for _, c := range vmChanges {
		if name, _, _ := strings.Cut(c.set, ":"); strings.Contains(c.set, "@") && name != "secret" {
			add("vm "+name, machines, dbID, withIDs(c.set))
		}
	}

	add("secret value", furnished, webID, "custom_data: {key_vault_secret_id: $SECRET/new}")
	add("restart", furnished, webID, nest("network_interface.dns_servers", "[10.0.0.5]"))
	add("remove extension", furnished, webID, "extension: {logs: null}")
	add("surge", machines, webID, toVersion(newVersion), "strategy: {max_surge: 1}")
	insights := path.Dir(path.Dir(path.Dir(webID))) + "/Microsoft.Insights"
	add("alerts", machines, webID, toVersion(newVersion), fmt.Sprintf("strategy: {alerts: [%s/metricAlerts/errors, %[1]s/scheduledQueryRules/crashes]}", insights))
	add("rolling mode", machines, cloud.ScaleSet{Name: "rolling"}.ID(), toVersion(newVersion))
	add("managed image", machines, webID, "source_image_id: $COMPUTE/images/golden")
	add("create", machines, cloud.ScaleSet{Name: "new"}.ID(), newSet, "action: create")
	add("vm size", machines, dbID, "size: Standard_D4s_v5")
	add("stopped vm", machines, cloud.VM{Name: "off"}.ID(), "encryption_at_host_enabled: true")
	add("node image", cluster, appsID, "node_image_version: latest")
	add("rotation", cluster, appsID, withIDs("snapshot_id: @ContainerService/snapshots/golden"), through)
	for _, galleries := range []string{"sharedGalleries", "communityGalleries"} {
		add(galleries, machines, webID, "source_image_id: /"+galleries+"/g/images/web/versions/2.0.0")
	}

	removal := parseRequest(t, "{name: change, target: %q, action: delete}", webID)
	return append(cases, roleCase{name: "delete", fleet: machines, request: removal})
}
