package scaleset

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

const (
	repairsPolicy   = "automaticRepairsPolicy."
	osUpgradePolicy = "upgradePolicy.automaticOSUpgradePolicy."
	rollingPolicy   = "upgradePolicy.rollingUpgradePolicy."
)

// policyRows say how Azure runs the set, and touch no machine.
var policyRows = field.Table{
	switchRow("automatic_instance_repair.enabled", repairsPolicy+"enabled", 0, "Whether Azure repairs unhealthy instances."),
	{
		Name: "automatic_instance_repair.grace_period", Type: field.Name, Path: "properties." + repairsPolicy + "gracePeriod", Clearable: true, Default: `"PT10M"`,
		Pattern: field.Like(`PT([1-8]\dM|90M|1H([12]?\dM|30M)?)`, "from PT10M to PT90M"),
		Doc:     "How long after a change an instance is left alone.",
	},
	{
		Name: "automatic_instance_repair.action", Type: field.Name, Path: "properties." + repairsPolicy + "repairAction", Clearable: true,
		Enum: []string{"Replace", "Restart", "Reimage"}, Default: `"Replace"`,
		Doc: "How an instance is repaired.",
	},
	{
		Name: "automatic_os_upgrade_policy.automatic_os_upgrade_enabled", Aliases: []string{"automatic_os_upgrade_policy.enable_automatic_os_upgrade"},
		Type: field.Bool, Only: field.Uniform, Path: "properties." + osUpgradePolicy + "enableAutomaticOSUpgrade", Clearable: true,
		Doc: "Whether Azure rolls out new versions of the image.",
	},
	{
		Name: "automatic_os_upgrade_policy.automatic_rollback_enabled", Type: field.Bool, Only: field.Uniform, Clearable: true,
		Path: "properties." + osUpgradePolicy + "disableAutomaticRollback", Convert: field.BoolAs("false", "true"), Default: "true",
		Excludes: "automatic_os_upgrade_policy.disable_automatic_rollback",
		Doc:      "Whether Azure undoes such an upgrade when it fails.",
	},
	{
		Name: "automatic_os_upgrade_policy.disable_automatic_rollback", Type: field.Bool, Only: field.Uniform, Clearable: true,
		Path: "properties." + osUpgradePolicy + "disableAutomaticRollback", Excludes: "automatic_os_upgrade_policy.automatic_rollback_enabled",
		Doc: "The opposite of automatic_rollback_enabled, as older providers write it.",
	},
	percentRow("max_batch_instance_percent", "maxBatchInstancePercent", 5, "The share of instances in one of Azure's batches."),
	percentRow("max_unhealthy_instance_percent", "maxUnhealthyInstancePercent", 5, "The share of unhealthy instances at which Azure stops."),
	percentRow("max_unhealthy_upgraded_instance_percent", "maxUnhealthyUpgradedInstancePercent", 0, "The same, among the instances that it has upgraded."),
	{
		Name: "rolling_upgrade_policy.pause_time_between_batches", Type: field.Name, Path: "properties." + rollingPolicy + "pauseTimeBetweenBatches",
		Clearable: true, Default: `"PT0S"`, Pattern: field.Like(`PT(\d+H(\d+M)?(\d+S)?|\d+M(\d+S)?|\d+S)`, "an ISO 8601 duration, such as PT30S"),
		Doc: "How long Azure waits between batches.",
	},
	switchRow("rolling_upgrade_policy.cross_zone_upgrades_enabled", rollingPolicy+"enableCrossZoneUpgrade", 0, "Whether a batch may span zones."),
	switchRow("rolling_upgrade_policy.prioritize_unhealthy_instances_enabled", rollingPolicy+"prioritizeUnhealthyInstances", 0, "Whether unhealthy instances go first."),
	switchRow("rolling_upgrade_policy.maximum_surge_instances_enabled", rollingPolicy+"maxSurge", 0, "Whether Azure replaces instances rather than upgrade them."),
	{
		Name: "scale_in.rule", Type: field.Name, Path: "properties.scaleInPolicy.rules", Convert: field.AsListOfOne(), Clearable: true,
		Enum: []string{"Default", "NewestVM", "OldestVM"}, Default: `"Default"`,
		Doc: "Which instances go first when the set shrinks.",
	},
	switchRow("scale_in.force_deletion_enabled", "scaleInPolicy.forceDeletion", 0, "Whether they are deleted without a clean shutdown."),
	{
		Name: "overprovision", Type: field.Bool, Only: field.Uniform, Path: "properties.overprovision", Clearable: true, Default: "true",
		Doc: "Whether Azure starts extra machines when the set grows, and keeps the first that are ready.",
	},
	switchRow("do_not_run_extensions_on_overprovisioned_machines", "doNotRunExtensionsOnOverprovisionedVMs", field.Uniform, "Whether extensions wait until a machine is known to be kept."),
	{
		Name: "single_placement_group", Type: field.Bool, Path: "properties.singlePlacementGroup", Default: "true", OneWay: true,
		Doc: "Whether the set is held to one placement group of 100 instances. It only goes from true to false.",
	},
	switchRow("resilient_vm_creation_enabled", "resiliencyPolicy.resilientVMCreationPolicy.enabled", 0, "Whether Azure retries a machine's failed creation."),
	switchRow("resilient_vm_deletion_enabled", "resiliencyPolicy.resilientVMDeletionPolicy.enabled", 0, "Whether Azure retries a machine's failed deletion."),
	switchRow("spot_restore.enabled", "spotRestorePolicy.enabled", 0, "Whether Azure tries to bring evicted Spot instances back."),
	{
		Name: "spot_restore.timeout", Type: field.Name, Path: "properties.spotRestorePolicy.restoreTimeout", Clearable: true, Default: `"PT1H"`,
		Pattern: machine.TimeBudget, Doc: "How long it tries.",
	},
	{
		Name: "priority_mix.base_regular_count", Type: field.Int, Only: field.Flexible, Path: "properties.priorityMixPolicy.baseRegularPriorityCount", Max: 1000,
		Doc: "How many instances are regular before any is Spot.",
	},
	{
		Name: "priority_mix.regular_percentage_above_base", Type: field.Int, Only: field.Flexible, Path: "properties.priorityMixPolicy.regularPriorityPercentageAboveBase", Max: 100,
		Doc: "The share of regular instances beyond those.",
	},
	{
		Name: "sku_profile.allocation_strategy", Type: field.Name, Only: field.Flexible, Path: "properties.skuProfile.allocationStrategy", Whole: "properties.skuProfile",
		Enum: []string{"LowestPrice", "CapacityOptimized", "Prioritized"},
		Doc:  "How Azure picks a new instance's size, when sku is Mix.",
	},
	{
		Name: "sku_profile.virtual_machine_size", Type: field.Block, Shape: field.Set, Identity: []string{"name"}, Only: field.Flexible,
		Path: "properties.skuProfile.vmSizes", Whole: "properties.skuProfile", Excludes: "sku_profile.vm_sizes", Max: 5,
		Doc: "The sizes that it picks from.",
		Items: field.Table{
			{Name: "name", Type: field.Name, Path: "name", Doc: "The VM size."},
			{Name: "rank", Type: field.Int, Path: "rank", Clearable: true, Doc: "Its place in the Prioritized strategy, lowest first."},
		},
	},
	{
		Name: "sku_profile.vm_sizes", Type: field.Name, Shape: field.Set, Only: field.Flexible, Convert: field.ListOf("name"),
		Path: "properties.skuProfile.vmSizes", Whole: "properties.skuProfile", Excludes: "sku_profile.virtual_machine_size",
		Doc: "The same sizes, without ranks.",
	},
}

func switchRow(name, path string, only field.Only, doc string) field.Row {
	return field.Row{Name: name, Type: field.Bool, Only: only, Path: "properties." + path, Clearable: true, Doc: doc}
}

func percentRow(name, property string, least int, doc string) field.Row {
	return field.Row{
		Name: "rolling_upgrade_policy." + name, Type: field.Int, Path: "properties." + rollingPolicy + property,
		Min: least, Max: 100, Clearable: true, Default: "20", Doc: doc,
	}
}
