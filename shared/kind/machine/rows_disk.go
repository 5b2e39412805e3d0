package machine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

var (
	cachings  = []string{"None", "ReadOnly", "ReadWrite"}
	diskTypes = []string{"Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS"}
)

// OSDisk returns the rows of the OS disk.
func (p Profile) OSDisk() field.Table {
	const disk = "storageProfile.osDisk."
	return field.Table{
		p.Shown(field.Row{
			Name: "os_disk.caching", Type: field.Name, Path: disk + "caching", Enum: cachings, Action: field.Restart,
			Doc: "How the host caches the disk.",
		}),
		p.Shown(field.Row{
			Name: "os_disk.disk_size_gb", Type: field.Int, Path: disk + "diskSizeGB", Min: 1, Max: 4095, Grows: true, Action: field.Reimage,
			Doc: "The disk's size.",
		}),
		p.Shown(field.Row{
			Name: "os_disk.write_accelerator_enabled", Type: field.Bool, Path: disk + "writeAcceleratorEnabled", Action: field.Restart, Clearable: true,
			Doc: "Whether Write Accelerator is on, for the M sizes.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.storage_account_type", Type: field.Name, Path: disk + "managedDisk.storageAccountType", Enum: diskTypes,
			Doc: "The type of managed disk.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.diff_disk_settings.option", Type: field.Name, Path: disk + "diffDiskSettings.option", Enum: []string{"Local"},
			Doc: "Local makes the disk ephemeral.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.diff_disk_settings.placement", Type: field.Name, Path: disk + "diffDiskSettings.placement",
			Enum: []string{"CacheDisk", "ResourceDisk", "NvmeDisk"},
			Doc:  "Where on the host an ephemeral disk is kept.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.disk_encryption_set_id", Type: field.ID, Path: disk + "managedDisk.diskEncryptionSet.id",
			Doc: "The disk encryption set that holds the disk's key.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.secure_vm_disk_encryption_set_id", Type: field.ID, Path: disk + "managedDisk.securityProfile.diskEncryptionSet.id",
			Doc: "The disk encryption set of a confidential machine.",
		}),
		p.CreateOnly(field.Row{
			Name: "os_disk.security_encryption_type", Type: field.Name, Path: disk + "managedDisk.securityProfile.securityEncryptionType",
			Enum: []string{"VMGuestStateOnly", "DiskWithVMGuestState"}, Brings: p.securityType("ConfidentialVM"),
			Doc: "What a confidential machine encrypts.",
		}),
	}
}

// DataDisks returns the row of the data disks that each machine is made with.
func (p Profile) DataDisks() field.Row {
	const fixed = "add a disk at another LUN instead"
	return p.Shown(field.Row{
		Name: "data_disk", Type: field.Block, Shape: field.Set, Identity: []string{"lun"}, Path: "storageProfile.dataDisks",
		Action: field.Update, Clearable: true, Destroys: droppedDisks,
		Doc: "Each machine's data disks.",
		Items: field.Table{
			{Name: "lun", Type: field.Int, Path: "lun", Max: 2000, Doc: "The disk's logical unit number."},
			{Name: "name", Type: field.Name, Path: "name", PerMachine: true, CreateOnly: fixed, Doc: "The disk's name."},
			{
				Name: "create_option", Type: field.Name, Path: "createOption", Enum: []string{"Empty", "FromImage"}, Initial: `"Empty"`,
				PerMachine: true, CreateOnly: fixed, Doc: "Whether it starts empty or from the image.",
			},
			{
				Name: "disk_size_gb", Type: field.Int, Path: "diskSizeGB", Min: 1, Max: 65536, Grows: true,
				Action: field.Restart, Deallocate: true, Doc: "The disk's size.",
			},
			{Name: "caching", Type: field.Name, Path: "caching", Enum: cachings, Action: field.Restart, Doc: "How the host caches the disk."},
			{
				Name: "storage_account_type", Type: field.Name, Path: "managedDisk.storageAccountType",
				Enum: slices.Concat(diskTypes, []string{"PremiumV2_LRS", "UltraSSD_LRS"}), Action: field.Restart, Deallocate: true,
				Doc: "The type of managed disk.",
			},
			{
				Name: "disk_encryption_set_id", Type: field.ID, Path: "managedDisk.diskEncryptionSet.id", CreateOnly: fixed,
				Doc: "The disk encryption set that holds the disk's key.",
			},
			{
				Name: "disk_iops_read_write", Aliases: []string{"ultra_ssd_disk_iops_read_write"}, Type: field.Int, Path: "diskIOPSReadWrite", Min: 1, PerMachine: true,
				Doc: "Operations a second, for Ultra and Premium v2 disks.",
			},
			{
				Name: "disk_mbps_read_write", Aliases: []string{"ultra_ssd_disk_mbps_read_write"}, Type: field.Int, Path: "diskMBpsReadWrite", Min: 1, PerMachine: true,
				Doc: "Megabytes a second, for Ultra and Premium v2 disks.",
			},
			{
				Name: "write_accelerator_enabled", Type: field.Bool, Path: "writeAcceleratorEnabled", Action: field.Restart, Clearable: true,
				Doc: "Whether Write Accelerator is on, for the M sizes.",
			},
		},
	})
}

func droppedDisks(from, to json.RawMessage) string {
	var luns []string
	for _, lun := range gjson.GetBytes(from, "#.lun").Array() {
		if !gjson.GetBytes(to, "#(lun=="+lun.Raw+")").Exists() {
			luns = append(luns, lun.Raw)
		}
	}
	if luns == nil {
		return ""
	}
	return "every machine's data at LUN " + strings.Join(luns, ", ")
}
