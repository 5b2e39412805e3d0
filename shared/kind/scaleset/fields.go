package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

const (
	profile        = "properties.virtualMachineProfile"
	modelImage     = profile + ".storageProfile.imageReference"
	machineImage   = "properties.storageProfile.imageReference"
	imageReference = "source_image_reference"
	imageID        = "source_image_id"
	imageVersion   = imageReference + ".version"
	userData       = "user_data"
	customData     = "custom_data"
	capacity       = "instances"
	size           = "sku"
)

const needsNewSet = "it is fixed when a scale set is made; make another with action: create, move the traffic, then remove this one with action: delete"

var vmProfile = machine.Profile{Path: profile, Fixed: needsNewSet}

// Fields is the field table of a scale set. Where Azure does not document what
// a change needs, a row has the more disruptive of the likely actions.
var Fields = slices.Concat(
	everydayRows,
	field.Table{osTypeRow}, // before the rows whose path depends on it
	vmProfile.OSDisk(),
	field.Table{vmProfile.DataDisks()},
	networkRows,
	extensionRows,
	osRows,
	vmProfile.Identity(),
	vmProfile.BootDiagnostics(),
	vmProfile.Security(),
	vmProfile.Spot(),
	vmProfile.TerminationNotification(),
	field.Table{vmProfile.LicenseType(), vmProfile.GalleryApplications()},
	policyRows,
	vmProfile.Placement(),
	fixedRows,
	refusedRows,
)

var everydayRows = field.Table{
	{
		Name: size, Aliases: []string{"sku_name"}, Type: field.Name, Path: "sku.name", Action: field.Restart,
		OnMachine: "[sku.name,properties.hardwareProfile.vmSize].0", // A Flexible set's members have no sku.
		Doc:       "The VM size, such as Standard_D4s_v5. With an ephemeral OS disk, a resize is a reimage.",
	},
	{
		Name: capacity, Type: field.Int, Path: "sku.capacity", Max: 1000,
		Doc: "The number of instances. To lower it is the action replace.",
	},
	imageRow("publisher", "The marketplace image's publisher."),
	imageRow("offer", "The marketplace image's offer."),
	imageRow("sku", "The marketplace image's SKU."),
	imageRow("version", "The marketplace image's version, or latest, which is resolved once for the rollout."),
	{
		Name: imageID, Type: field.ID, Path: modelImage, OnMachine: machineImage, Convert: machine.ImageID, Image: true,
		Action: field.Reimage, Excludes: imageReference,
		Doc: "A managed image, a gallery image version, or a gallery image, which stands for its latest version. A shared or community gallery's ID starts with /sharedGalleries or /communityGalleries.",
	},
	{
		Name: userData, Aliases: []string{"user_data_base64"}, Type: field.Base64, Path: profile + ".userData", OnMachine: "properties.userData",
		Action: field.Update, Clearable: true, Max: 64 << 10,
		Doc: "Data that machines read from the instance metadata service.",
	},
	{
		Name: customData, Aliases: []string{"os_profile.custom_data"}, Type: field.Base64, Path: profile + ".osProfile.customData",
		Action: field.Reimage, Secret: true, Max: 65535,
		Doc: "Data that a machine runs on its first boot, such as cloud-init.",
	},
	field.Tags("tags", "Tags on the scale set."),
	zonesRow(),
}

func imageRow(name, doc string) field.Row {
	return field.Row{
		Name: imageReference + "." + name, Type: field.Name, Doc: doc, Image: true,
		Path: modelImage + "." + name, Whole: modelImage, OnMachine: machineImage + "." + name,
		Action: field.Reimage, Excludes: imageID,
	}
}

func zonesRow() field.Row {
	row := field.Zones("zones", field.None)
	row.OneWay = true
	row.Doc = "The availability zones, in any order; an empty list leaves them alone. Zones can be added but not removed, and instances move only with rebalance_zones."
	return row
}

var osTypeRow = vmProfile.CreateOnly(field.Row{
	Name: "os_type", Type: field.Name, Path: "storageProfile.osDisk.osType", Enum: []string{"Linux", "Windows"},
	Doc: "The family of the operating system, which in Terraform is the choice of resource.",
})

var fixedRows = field.Table{
	{
		Name: "orchestration_mode", Type: field.Name, Path: "properties.orchestrationMode", CreateOnly: needsNewSet,
		Enum: []string{"Uniform", "Flexible"}, Default: `"Uniform"`,
		Doc: "Flexible is Terraform's orchestrated scale set.",
	},
	{
		Name: "upgrade_mode", Type: field.Name, Path: "properties.upgradePolicy.mode",
		Enum: []string{"Manual", "Rolling", "Automatic"}, Default: `"Manual"`,
		CreateOnly: "it decides who rolls the instances, so a rollout cannot change it; use az vmss update --set upgradePolicy.mode=MODE",
		Doc:        "Who brings instances to a new model.",
	},
	{
		Name: "platform_fault_domain_count", Type: field.Int, Path: "properties.platformFaultDomainCount", Min: 1, Max: 5, CreateOnly: needsNewSet,
		Doc: "The number of fault domains that instances are spread over.",
	},
	{
		Name: "zone_balance", Type: field.Bool, Path: "properties.zoneBalance", CreateOnly: needsNewSet,
		Doc: "Whether scaling fails rather than leave the zones uneven.",
	},
	{
		Name: "proximity_placement_group_id", Type: field.ID, Path: "properties.proximityPlacementGroup.id", CreateOnly: needsNewSet,
		Doc: "The proximity placement group that instances run in.",
	},
	{
		Name: "host_group_id", Type: field.ID, Path: "properties.hostGroup.id", Only: field.Uniform, CreateOnly: needsNewSet,
		Doc: "The dedicated host group that instances run in.",
	},
	vmProfile.CreateOnly(field.Row{
		Name: "capacity_reservation_group_id", Type: field.ID, Path: "capacityReservation.capacityReservationGroup.id",
		Doc: "The capacity reservation group that instances use.",
	}),
	{
		Name: "additional_capabilities.ultra_ssd_enabled", Type: field.Bool, Path: "properties.additionalCapabilities.ultraSSDEnabled", CreateOnly: needsNewSet,
		Doc: "Whether instances can attach Ultra disks.",
	},
}

var refusedRows = field.Table{
	{Name: "name", Refused: "a scale set's name comes from target, and cannot change; make one of another name with action: create"},
	{Name: "resource_group_name", Refused: "a scale set's resource group comes from target; to move the set, use az resource move"},
	{Name: "zone", Refused: "is for a single VM; a scale set takes a list, such as zones: [1, 2, 3]"},
	{Name: "timeouts", Refused: "is Terraform's own; use health_timeout under strategy"},
}
