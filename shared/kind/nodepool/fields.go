package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
)

// Fields is the field table of an AKS pool. A row's action is none for a change
// in place, reimage where AKS rolls the nodes, and replace for a new pool.
var Fields = slices.Concat(
	inPlaceRows,
	needing(field.Reimage, rolledRows),
	needing(field.Replace, slices.Concat(newPoolRows, kubeletRows, linuxRows, sysctlRows)),
	refusedRows,
)

func needing(action field.Action, rows field.Table) field.Table {
	for i := range rows {
		rows[i].Action = action
	}
	return rows
}

var surgePattern = field.Like(`\d{1,4}|(100|\d?\d)%`, "a count, such as 3, or a percentage up to 100%, such as 33%")

var inPlaceRows = field.Table{
	{
		Name: "node_count", Type: field.Int, Path: "properties.count", Max: 1000,
		Doc: "The number of nodes. While the autoscaler is on, it owns the count. To lower it is the action replace.",
	},
	{
		Name: "auto_scaling_enabled", Type: field.Bool, Path: "properties.enableAutoScaling", Clearable: true,
		Doc: "Whether the cluster autoscaler sizes the pool.",
	},
	{
		Name: "min_count", Type: field.Int, Path: "properties.minCount", Max: 1000, Clearable: true,
		Doc: "The fewest nodes that the autoscaler keeps.",
	},
	{
		Name: "max_count", Type: field.Int, Path: "properties.maxCount", Max: 1000, Clearable: true,
		Doc: "The most nodes that the autoscaler runs.",
	},
	{
		Name: "mode", Type: field.Name, Path: "properties.mode", Enum: []string{"System", "User"}, Default: `"User"`,
		Doc: "Whether the pool is for the cluster's own pods or for users'.",
	},
	{
		Name: "node_labels", Type: field.Map, Path: "properties.nodeLabels", Clearable: true,
		Keys: field.Keys{Pattern: labelKeyPattern}, Pattern: labelValuePattern, Reserved: reservedByAKS,
		Doc: "Kubernetes labels on every node.",
	},
	{
		Name: "node_taints", Type: field.Text, Shape: field.Set, Path: "properties.nodeTaints", Clearable: true,
		Pattern: taintPattern, Reserved: reservedByAKS, Excludes: "only_critical_addons_enabled",
		Doc: "Kubernetes taints on every node, each as key=value:Effect. The list replaces the pool's.",
	},
	{
		Name: "only_critical_addons_enabled", Type: field.Bool, Path: "properties.nodeTaints",
		Convert: hasTaint("CriticalAddonsOnly=true:NoSchedule"), Excludes: "node_taints",
		Doc: "Whether the pool's taints include CriticalAddonsOnly=true:NoSchedule.",
	},
	field.Tags("properties.tags", "Azure tags on the pool's scale set."),
	{
		Name: "scale_down_mode", Type: field.Name, Path: "properties.scaleDownMode", Clearable: true,
		Enum: []string{"Delete", "Deallocate"}, Default: `"Delete"`,
		Doc: "What becomes of a node when the pool shrinks.",
	},
	{
		Name: "workload_runtime", Type: field.Name, Path: "properties.workloadRuntime", Clearable: true,
		Enum: []string{"OCIContainer", "KataVmIsolation", "WasmWasi"}, Default: `"OCIContainer"`,
		Doc: "The kind of workload that the nodes run.",
	},
	{
		Name: "upgrade_settings.max_surge", Type: field.Name, Path: "properties.upgradeSettings.maxSurge", Clearable: true,
		Pattern: surgePattern, Default: `"10%"`,
		Doc: "Spare nodes that AKS adds while it upgrades the pool.",
	},
	{
		Name: "upgrade_settings.max_unavailable", Type: field.Name, Path: "properties.upgradeSettings.maxUnavailable", Clearable: true,
		Pattern: surgePattern, Default: `"0"`,
		Doc: "Nodes that AKS may take down at once while it upgrades the pool, with a max_surge of 0.",
	},
	{
		Name: "upgrade_settings.drain_timeout_in_minutes", Type: field.Int, Path: "properties.upgradeSettings.drainTimeoutInMinutes", Clearable: true,
		Min: 5, Max: 1440, Default: "30",
		Doc: "How long AKS waits for one node to drain.",
	},
	{
		Name: "upgrade_settings.node_soak_duration_in_minutes", Type: field.Int, Path: "properties.upgradeSettings.nodeSoakDurationInMinutes", Clearable: true,
		Max: 30, Default: "0",
		Doc: "How long AKS waits between draining a node and reimaging it.",
	},
	{
		Name: "upgrade_settings.undrainable_node_behavior", Type: field.Name, Path: "properties.upgradeSettings.undrainableNodeBehavior", Clearable: true,
		Enum: []string{"Cordon", "Schedule"}, Default: `"Schedule"`,
		Doc: "What AKS does with a node that it cannot drain.",
	},
	{
		Name: "node_network_profile.allowed_host_ports", Type: field.Block, Shape: field.Set, Path: "properties.networkProfile.allowedHostPorts", Clearable: true,
		Items: field.Table{
			{Name: "port_start", Type: field.Int, Path: "portStart", Min: 1, Max: 65535, Clearable: true, Doc: "The first port."},
			{Name: "port_end", Type: field.Int, Path: "portEnd", Min: 1, Max: 65535, Clearable: true, Doc: "The last port."},
			{Name: "protocol", Type: field.Name, Path: "protocol", Enum: []string{"TCP", "UDP"}, Clearable: true, Doc: "The protocol."},
		},
		Doc: "Ranges of ports that are open on every node.",
	},
	{
		Name: "node_network_profile.application_security_group_ids", Type: field.ID, Shape: field.Set,
		Path: "properties.networkProfile.applicationSecurityGroups", Clearable: true,
		Doc: "The application security groups that the nodes belong to.",
	},
}

var rolledRows = field.Table{
	{
		Name: "orchestrator_version", Type: field.Name, Path: "properties.orchestratorVersion",
		Pattern: field.Like(`\d+\.\d+(\.\d+)?`, "a Kubernetes version, such as 1.33 or 1.33.2"),
		Doc:     "The nodes' Kubernetes version, at most the control plane's.",
	},
	{
		Name: "node_image_version", Type: field.Name, Path: "properties.nodeImageVersion", Enum: []string{"latest"},
		Doc: "latest, the only node image that AKS upgrades to.",
	},
	{
		Name: "fips_enabled", Type: field.Bool, Path: "properties.enableFIPS", Clearable: true,
		Doc: "Whether the nodes run a FIPS-enabled system.",
	},
	{
		Name: "os_sku", Type: field.Name, Path: "properties.osSKU",
		Enum: []string{"AzureLinux", "AzureLinux3", "Ubuntu", "Ubuntu2204", "Ubuntu2404", "Windows2019", "Windows2022"},
		Doc:  "The nodes' operating system.",
	},
	idRow("capacity_reservation_group_id", "capacityReservationGroupID", "The capacity reservation group that the nodes use."),
}

var newPoolRows = field.Table{
	{
		Name: "vm_size", Type: field.Name, Path: "properties.vmSize",
		Doc: "The VM size, such as Standard_D4s_v5.",
	},
	field.Zones("properties.availabilityZones", field.Replace),
	{
		Name: "max_pods", Type: field.Int, Path: "properties.maxPods", Min: 10, Max: 250,
		Doc: "The most pods on one node.",
	},
	{
		Name: "os_disk_size_gb", Type: field.Int, Path: "properties.osDiskSizeGB", Min: 1, Max: 2048,
		Doc: "The size of each node's OS disk.",
	},
	{
		Name: "os_disk_type", Type: field.Name, Path: "properties.osDiskType", Enum: []string{"Managed", "Ephemeral"},
		Doc: "Where each node's OS disk is kept.",
	},
	{
		Name: "kubelet_disk_type", Type: field.Name, Path: "properties.kubeletDiskType", Clearable: true,
		Enum: []string{"OS", "Temporary"}, Default: `"OS"`,
		Doc: "The disk that holds images and emptyDir volumes.",
	},
	{
		Name: "os_type", Type: field.Name, Path: "properties.osType", Enum: []string{"Linux", "Windows"}, Default: `"Linux"`,
		Doc: "The family of the nodes' operating system.",
	},
	{
		Name: "priority", Type: field.Name, Path: "properties.scaleSetPriority", Clearable: true,
		Enum: []string{"Regular", "Spot"}, Default: `"Regular"`,
		Doc: "Whether the nodes are Spot machines.",
	},
	{
		Name: "eviction_policy", Type: field.Name, Path: "properties.scaleSetEvictionPolicy", Clearable: true,
		Enum: []string{"Delete", "Deallocate"}, Default: `"Delete"`,
		Doc: "What becomes of an evicted Spot node.",
	},
	{
		Name: "spot_max_price", Type: field.Number, Path: "properties.spotMaxPrice", Clearable: true, Default: "-1",
		Pattern: field.SpotPrice,
		Doc:     "The most to pay for a Spot node, in US dollars an hour; -1 is the regular price.",
	},
	{
		Name: "host_encryption_enabled", Type: field.Bool, Path: "properties.enableEncryptionAtHost", Clearable: true,
		Doc: "Whether disks and caches are encrypted on the host.",
	},
	{
		Name: "ultra_ssd_enabled", Type: field.Bool, Path: "properties.enableUltraSSD", Clearable: true,
		Doc: "Whether the nodes can attach Ultra disks.",
	},
	{
		Name: "node_public_ip_enabled", Type: field.Bool, Path: "properties.enableNodePublicIP", Clearable: true,
		Doc: "Whether each node has a public address.",
	},
	idRow("node_public_ip_prefix_id", "nodePublicIPPrefixID", "The prefix that the nodes' public addresses come from."),
	{
		Name: "node_network_profile.node_public_ip_tags", Type: field.Map, Path: "properties.networkProfile.nodePublicIPTags", Clearable: true,
		Convert: field.MapAsList("ipTagType", "tag"),
		Doc:     "IP tags on the nodes' public addresses, by type.",
	},
	idRow("vnet_subnet_id", "vnetSubnetID", "The nodes' subnet."),
	idRow("pod_subnet_id", "podSubnetID", "The pods' subnet, if it is not the nodes'."),
	idRow("snapshot_id", "creationData.sourceResourceId", "The pool snapshot that the nodes are made from."),
	idRow("host_group_id", "hostGroupID", "The dedicated host group that the nodes run in."),
	idRow("proximity_placement_group_id", "proximityPlacementGroupID", "The proximity placement group that the nodes run in."),
	{
		Name: "gpu_instance", Type: field.Name, Path: "properties.gpuInstanceProfile", Clearable: true,
		Enum: []string{"MIG1g", "MIG2g", "MIG3g", "MIG4g", "MIG7g"},
		Doc:  "How each GPU is partitioned.",
	},
	{
		Name: "gpu_driver", Type: field.Name, Path: "properties.gpuProfile.driver", Clearable: true, Enum: []string{"Install", "None"},
		Doc: "Whether AKS installs the GPU driver.",
	},
	{
		Name: "windows_profile.outbound_nat_enabled", Type: field.Bool, Path: "properties.windowsProfile.disableOutboundNat", Clearable: true,
		Convert: field.BoolAs("false", "true"), Default: "true",
		Doc: "Whether Windows nodes translate their pods' outbound traffic.",
	},
}

var refusedRows = field.Table{
	{Name: "name", Refused: "a pool's name comes from target; to replace the pool by one of another name, give rename_to at the top level"},
	{Name: "kubernetes_cluster_id", Refused: "a pool cannot move to another cluster; create one there with action: create, then remove this one with action: delete"},
	{Name: "temporary_name_for_rotation", Refused: "is not a setting of the pool; move it out of set, to the top level"},
	{Name: "type", Refused: "cannot be changed, and azroll rolls only pools of the type VirtualMachineScaleSets; remove the key"},
	{Name: "zone", Refused: "is for a single VM; a pool takes a list, such as zones: [1, 2, 3]"},
	{Name: "timeouts", Refused: "is Terraform's own; use drain_timeout and health_timeout under strategy"},
}

func idRow(name, path, doc string) field.Row {
	return field.Row{Name: name, Type: field.ID, Path: "properties." + path, Clearable: true, Doc: doc}
}
