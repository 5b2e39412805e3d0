package vm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

// Places in a VM's document.
const (
	sizePath    = "properties.hardwareProfile.vmSize"
	osProfile   = "properties.osProfile"
	osDisk      = "properties.storageProfile.osDisk"
	linux       = osProfile + ".linuxConfiguration"
	windows     = osProfile + ".windowsConfiguration"
	imageNotice = "properties.scheduledEventsProfile.osImageNotificationProfile"
)

// The fields that the planner knows by name.
const (
	size           = "size"
	patchMode      = "patch_mode"
	userData       = "user_data"
	interfaces     = "network_interface_ids"
	maxBidPrice    = "max_bid_price"
	placementGroup = "proximity_placement_group_id"
)

// Fields is the field table of a VM.
var Fields = slices.Concat(liveRows(), patchRows(), hardwareRows(), sharedRows(), fixedRows())

// liveRows are what a VM takes while it is allocated.
func liveRows() field.Table {
	return field.Table{
		{
			Name: size, Type: field.Name, Path: sizePath, Action: field.Restart,
			Doc: "The VM size, such as Standard_D4s_v5. The VM is deallocated first only if its hardware lacks the size. With an ephemeral OS disk, a resize is a reimage.",
		},
		{
			Name: userData, Type: field.Base64, Path: "properties.userData", Action: field.Update, Clearable: true, Max: 64 << 10,
			Doc: "Data that the VM reads from the instance metadata service.",
		},
		field.Tags("tags", "Tags on the VM."),
		{
			Name: "extensions_time_budget", Type: field.Name, Path: "properties.extensionsTimeBudget", Action: field.Update,
			Clearable: true, Default: `"PT1H30M"`, Pattern: machine.TimeBudget,
			Doc: "How long all extensions may take to start, from 15 to 120 minutes.",
		},
		{
			Name: "allow_extension_operations", Type: field.Bool, Path: osProfile + ".allowExtensionOperations", Action: field.Update, Default: "true",
			Doc: "Whether extensions may run on the VM.",
		},
		{
			Name: "os_image_notification.enabled", Type: field.Bool, Path: imageNotice + ".enable", Whole: imageNotice,
			Action: field.Update, Implied: "true", Clearable: true,
			Doc: "Whether the VM is told before it is reimaged. As in Terraform, giving the block turns it on.",
		},
		{
			Name: "os_image_notification.timeout", Type: field.Name, Path: imageNotice + ".notBeforeTimeout", Whole: imageNotice,
			Action: field.Update, Enum: []string{"PT15M"}, Default: `"PT15M"`, Clearable: true,
			Doc: "How long before.",
		},
	}
}

// patchRows say how Azure patches the guest.
func patchRows() field.Table {
	const settings, platform = linux + ".patchSettings.", linux + ".patchSettings.automaticByPlatformSettings."
	return field.Table{
		{
			Name: patchMode, Type: field.Name, Path: settings + "patchMode", EitherOS: true, Action: field.Update,
			Enum: []string{"ImageDefault", "Manual", "AutomaticByOS", "AutomaticByPlatform"},
			Doc:  "Who installs patches. ImageDefault is for Linux, and Manual and AutomaticByOS for Windows.",
		},
		{
			Name: "patch_assessment_mode", Type: field.Name, Path: settings + "assessmentMode", EitherOS: true, Action: field.Update,
			Enum: []string{"ImageDefault", "AutomaticByPlatform"}, Default: `"ImageDefault"`, Clearable: true,
			Doc: "Who looks for missing patches.",
		},
		{
			Name: "reboot_setting", Type: field.Name, Path: platform + "rebootSetting", EitherOS: true, Action: field.Update,
			Enum: []string{"Always", "IfRequired", "Never"}, Clearable: true,
			Doc: "Whether Azure reboots the VM after it has patched it.",
		},
		{
			Name: "bypass_platform_safety_checks_on_user_schedule_enabled", Type: field.Bool,
			Path: platform + "bypassPlatformSafetyChecksOnUserSchedule", EitherOS: true, Action: field.Update,
			Doc: "Whether patches follow only your own schedule.",
		},
		{
			Name: "hotpatching_enabled", Type: field.Bool, Path: windows + ".patchSettings.enableHotpatching", Only: field.Windows, Action: field.Update,
			Doc: "Whether patches are installed without a reboot.",
		},
	}
}

// sharedRows are those that a VM has in common with a scale set.
func sharedRows() field.Table {
	p := machine.Profile{Path: "properties", Fixed: createOnly}
	rows := slices.Concat(
		p.Identity(), p.BootDiagnostics(), field.Table{p.Certificates(), p.GalleryApplications(), p.LicenseType()},
		p.TerminationNotification(), p.Security(), p.Spot(), p.OSDisk(), p.Placement(), p.Admin(), p.Linux(), p.Windows(),
	)
	for i := range rows {
		adapt(&rows[i])
	}
	return rows
}

// adapt turns a scale set's row into a VM's.
func adapt(row *field.Row) {
	row.OnMachine = ""
	switch {
	case row.Name == "gallery_application":
		row.CreateOnly = ""
		row.Action = field.Update
	case row.Name == "os_disk.disk_size_gb":
		row.Path = diskPath + ".properties.diskSizeGB"
		row.OneWay = true
		deallocating(row)
	case row.Name == "os_disk.disk_encryption_set_id":
		row.Path = diskPath + ".properties.encryption"
		row.Convert = encryptionSet
		row.CreateOnly = ""
		row.Clearable = true
		deallocating(row)
	case row.Action == field.Restart:
		deallocating(row)
	case row.Action == field.Reimage: // These need a new OS disk, which a single VM never gets.
		row.CreateOnly = createOnly
		row.Action = field.None
	case row.Secret:
		*row = field.Row{Name: row.Name, Only: row.Only, Refused: "it is used only on the first boot, and Azure never shows it; change it inside the VM, or " + newVM}
	}
}

// hardwareRows are what a VM takes only while it is deallocated.
func hardwareRows() field.Table {
	rows := field.Table{
		{
			Name: interfaces, Type: field.ID, Shape: field.List, Path: "properties.networkProfile.networkInterfaces", Convert: interfaceIDs,
			Doc: "The network interfaces. The first is the primary one.",
		},
		{
			Name: "disk_controller_type", Type: field.Name, Path: "properties.storageProfile.diskControllerType", Enum: []string{"SCSI", "NVMe"}, Default: `"SCSI"`,
			Doc: "How the disks are attached.",
		},
		{
			Name: "additional_capabilities.ultra_ssd_enabled", Type: field.Bool, Path: "properties.additionalCapabilities.ultraSSDEnabled",
			Doc: "Whether Ultra disks may be attached.",
		},
		{
			Name: "additional_capabilities.hibernation_enabled", Type: field.Bool, Path: "properties.additionalCapabilities.hibernationEnabled",
			Doc: "Whether the VM may hibernate.",
		},
		placement(placementGroup, "proximityPlacementGroup", "The proximity placement group."),
		placement("capacity_reservation_group_id", "capacityReservation.capacityReservationGroup", "The capacity reservation group."),
		placement("dedicated_host_id", "host", "The dedicated host."),
		placement("dedicated_host_group_id", "hostGroup", "The group in which Azure chooses a dedicated host."),
	}
	for i := range rows {
		deallocating(&rows[i])
	}
	return rows
}

// deallocating marks a row as one that a VM takes only while it is deallocated.
func deallocating(row *field.Row) {
	row.Action = field.Restart
	row.Deallocate = true
}

func placement(name, property, doc string) field.Row {
	return field.Row{Name: name, Type: field.ID, Path: "properties." + property + ".id", Clearable: true, Doc: doc}
}

// interfaceIDs lists the primary interface first. An interface that stays keeps
// its other properties, such as whether it is deleted with the VM.
var interfaceIDs = &field.Conversion{
	FromAzure: func(held gjson.Result) json.RawMessage {
		nics := held.Array()
		if i := slices.IndexFunc(nics, func(nic gjson.Result) bool { return nic.Get("properties.primary").Bool() }); i > 0 {
			nics = slices.Concat(nics[i:i+1], nics[:i], nics[i+1:])
		}
		return field.Each(nics, func(nic gjson.Result) json.RawMessage { return field.Quote(nic.Get("id").Str) })
	},
	ToAzure: func(ids, held gjson.Result) json.RawMessage {
		return field.Each(ids.Array(), func(id gjson.Result) json.RawMessage {
			nic := field.Put(nil, "id", field.Quote(id.Str))
			for _, old := range held.Array() {
				if strings.EqualFold(old.Get("id").Str, id.Str) {
					nic = []byte(old.Raw)
				}
			}
			return field.Put(nic, "properties.primary", field.Truth(id.Str == ids.Get("0").Str))
		})
	},
}

// encryptionSet also sets the type of encryption, which must agree with the key.
var encryptionSet = &field.Conversion{
	FromAzure: func(held gjson.Result) json.RawMessage {
		return json.RawMessage(cmp.Or(held.Get("diskEncryptionSetId").Raw, "null"))
	},
	ToAzure: func(id, held gjson.Result) json.RawMessage {
		kind := held.Get("type").Str
		switch {
		case id.Type == gjson.Null:
			kind = "EncryptionAtRestWithPlatformKey"
		case !strings.Contains(kind, "Customer"):
			kind = "EncryptionAtRestWithCustomerKey"
		}
		return field.Put(field.Put(nil, "type", field.Quote(kind)), "diskEncryptionSetId", json.RawMessage(cmp.Or(id.Raw, "null")))
	},
}
