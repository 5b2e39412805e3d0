package vm

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

const (
	newVM      = "build a new VM with it and move the work there"
	createOnly = "Azure fixes it when a VM is created, so " + newVM

	image = "properties.storageProfile.imageReference"
)

// fixedRows cannot change. Where Azure shows the value, a request may state the present one.
func fixedRows() field.Table {
	zone := fixed("zone", field.Name, "zones.0", "The availability zone.")
	zone.Pattern = field.Like(`[1-9]\d?`, "one zone's number; a VM cannot be in all zones or zone-redundant, so name one, such as 1")
	imageID := fixed("source_image_id", field.ID, image, "The managed or gallery image.")
	imageID.Convert = machine.ImageID
	return field.Table{
		zone,
		fixed("computer_name", field.Text, osProfile+".computerName", "The host name."),
		imageID,
		fixed("source_image_reference.publisher", field.Name, image+".publisher", "The marketplace image's publisher."),
		fixed("source_image_reference.offer", field.Name, image+".offer", "The marketplace image's offer."),
		fixed("source_image_reference.sku", field.Name, image+".sku", "The marketplace image's SKU."),
		fixed("source_image_reference.version", field.Name, image+".version", "The marketplace image's version."),
		fixed("os_managed_disk_id", field.ID, osDisk+".managedDisk.id", "The OS disk."),
		fixed("os_disk.name", field.Name, osDisk+".name", "The OS disk's name."),
		fixed("availability_set_id", field.ID, "properties.availabilitySet.id", "The availability set."),
		fixed("platform_fault_domain", field.Int, "properties.platformFaultDomain", "The fault domain within a Flexible set."),
		{
			Name: "virtual_machine_scale_set_id", Type: field.ID, Path: "properties.virtualMachineScaleSet.id", Doc: "The Flexible set that the VM belongs to.",
			CreateOnly: "attaching or detaching a VM also changes the set's capacity, which this rollout does not hold; use az vm update, or build a new VM in the set",
		},
		{Name: "name", Refused: "the target's ID names the VM, and Azure cannot rename one; build a new VM under the other name"},
		{Name: "resource_group_name", Refused: "the target's ID names the resource group; move the VM with az resource move, or build a new VM there"},
		{Name: "custom_data", Refused: "a VM runs it only on its first boot; use user_data, or " + newVM},
		{Name: "vm_agent_platform_updates_enabled", Refused: "Azure decides it, and it can only be read; leave it out"},
		{Name: "timeouts", Refused: "is Terraform's own; use health_timeout under strategy"},
	}
}

func fixed(name string, kind field.Type, path, doc string) field.Row {
	return field.Row{Name: name, Type: kind, Path: path, Doc: doc, CreateOnly: createOnly}
}
