package machine

import (
	"encoding/json"
	"strings"

	"github.com/azroll/azroll/shared/field"
)

// A Profile builds the rows that scale sets and VMs share. They come with the
// actions that a set's instances need, which a VM's table adjusts.
type Profile struct {
	// Path is where the target's document describes a machine:
	// "properties.virtualMachineProfile" for a set, and "properties" for a VM.
	Path string
	// Fixed is the CreateOnly text of the rows that can never change.
	Fixed string
}

// Shown places a row whose Path starts at the profile, and which a machine's
// document shows at the same place under its properties.
func (p Profile) Shown(row field.Row) field.Row {
	row.OnMachine = "properties." + row.Path
	return p.Unshown(row)
}

// Unshown places a row whose Path starts at the profile.
func (p Profile) Unshown(row field.Row) field.Row {
	row.Path = p.Path + "." + row.Path
	return row
}

// CreateOnly places a row that can never change.
func (p Profile) CreateOnly(row field.Row) field.Row {
	row.CreateOnly = p.Fixed
	return p.Unshown(row)
}

// Identity returns the rows of the managed identity.
func (Profile) Identity() field.Table {
	return field.Table{
		{
			Name: "identity.type", Type: field.Name, Path: "identity.type", Whole: "identity", Action: field.Update,
			Enum: []string{"SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned", "None"}, Default: `"None"`, Clearable: true,
			Destroys: func(from, to json.RawMessage) string {
				if system := func(v []byte) bool { return strings.Contains(string(v), "SystemAssigned") }; system(from) && !system(to) {
					return "the system-assigned identity, and with it the use of its role assignments"
				}
				return ""
			},
			Doc: "The kinds of managed identity.",
		},
		{
			Name: "identity.identity_ids", Type: field.ID, Shape: field.Set, Path: "identity.userAssignedIdentities", Whole: "identity",
			Convert: field.SetAsKeys(), Action: field.Update, Clearable: true,
			Doc: "The user-assigned identities.",
		},
	}
}

// BootDiagnostics returns the rows of boot diagnostics.
func (p Profile) BootDiagnostics() field.Table {
	const path = "diagnosticsProfile.bootDiagnostics."
	return field.Table{
		p.Shown(field.Row{
			Name: "boot_diagnostics.enabled", Type: field.Bool, Path: path + "enabled", Implied: "true", Action: field.Update, Clearable: true,
			Doc: "Whether the console's output is kept. As in Terraform, giving the block turns it on.",
		}),
		p.Shown(field.Row{
			Name: "boot_diagnostics.storage_account_uri", Type: field.Name, Path: path + "storageUri", Action: field.Update, Clearable: true,
			Default: `""`, Pattern: HTTPS,
			Doc: "The blob endpoint of the storage account that keeps it; null for one that Azure manages.",
		}),
	}
}

// HTTPS is the pattern of a URL.
var HTTPS = field.Like(`https://\S+`, "an https URL")

// Certificates returns the row of Terraform's secret block.
func (p Profile) Certificates() field.Row {
	return p.Shown(field.Row{
		Name: "secret", Type: field.Block, Shape: field.Set, Identity: []string{"key_vault_id"}, Path: "osProfile.secrets",
		Action: field.Update, Clearable: true,
		Doc: "Certificates that the guest agent installs from Key Vault.",
		Items: field.Table{
			{Name: "key_vault_id", Type: field.ID, Path: "sourceVault.id", Doc: "The vault."},
			{
				Name: "certificate", Type: field.Block, Shape: field.Set, Identity: []string{"url"}, Path: "vaultCertificates", Required: true,
				Doc: "The certificates from that vault.",
				Items: field.Table{
					{Name: "url", Type: field.Name, Path: "certificateUrl", Pattern: HTTPS, Doc: "The certificate's secret URL, with its version."},
					{Name: "store", Type: field.Name, Path: "certificateStore", Clearable: true, Doc: "On Windows, the certificate store, such as My."},
				},
			},
		},
	})
}

// GalleryApplications returns the row of the VM applications.
func (p Profile) GalleryApplications() field.Row {
	return p.CreateOnly(field.Row{
		Name: "gallery_application", Type: field.Block, Shape: field.Set, Identity: []string{"version_id"},
		Path: "applicationProfile.galleryApplications", Clearable: true, Max: 100,
		Doc: "Applications that are installed from a compute gallery.",
		Items: field.Table{
			{Name: "version_id", Type: field.ID, Path: "packageReferenceId", Doc: "The application's version."},
			{Name: "configuration_blob_uri", Type: field.Text, Path: "configurationReference", Pattern: HTTPS, Clearable: true, Doc: "A blob that replaces its default configuration."},
			{Name: "order", Type: field.Int, Path: "order", Default: "0", Clearable: true, Doc: "Its place in the order of installation."},
			{Name: "tag", Type: field.Text, Path: "tags", Clearable: true, Doc: "A value that is passed on to it."},
			{Name: "automatic_upgrade_enabled", Type: field.Bool, Path: "enableAutomaticUpgrade", Clearable: true, Doc: "Whether new versions install by themselves."},
			{Name: "treat_failure_as_deployment_failure_enabled", Type: field.Bool, Path: "treatFailureAsDeploymentFailure", Clearable: true, Doc: "Whether its failure fails the machine's provisioning."},
		},
	})
}

// LicenseType returns the row of the hybrid use licence.
func (p Profile) LicenseType() field.Row {
	return p.Shown(field.Row{
		Name: "license_type", Type: field.Name, Path: "licenseType", Action: field.Update, Clearable: true, Default: `"None"`,
		Enum: []string{
			"None", "Windows_Client", "Windows_Server", "RHEL_BYOS", "RHEL_BASE", "RHEL_EUS", "RHEL_SAPAPPS", "RHEL_SAPHA",
			"RHEL_BASESAPAPPS", "RHEL_BASESAPHA", "SLES_BYOS", "SLES_SAP", "SLES_HPC", "UBUNTU_PRO",
		},
		Doc: "The licence that you bring for the system.",
	})
}

// Security returns the rows of the security profile.
func (p Profile) Security() field.Table {
	trusted := p.securityType("TrustedLaunch")
	return field.Table{
		p.Shown(field.Row{
			Name: "encryption_at_host_enabled", Type: field.Bool, Path: "securityProfile.encryptionAtHost",
			Action: field.Restart, Deallocate: true, Clearable: true,
			Doc: "Whether disks and caches are encrypted on the host.",
		}),
		p.CreateOnly(field.Row{
			Name: "secure_boot_enabled", Type: field.Bool, Path: "securityProfile.uefiSettings.secureBootEnabled", Brings: trusted,
			Doc: "Whether only signed code boots.",
		}),
		p.CreateOnly(field.Row{
			Name: "vtpm_enabled", Type: field.Bool, Path: "securityProfile.uefiSettings.vTpmEnabled", Brings: trusted,
			Doc: "Whether there is a virtual TPM.",
		}),
	}
}

func (p Profile) securityType(name string) *field.Property {
	return &field.Property{Path: p.Path + ".securityProfile.securityType", Value: field.Quote(name)}
}

// Spot returns the rows of the priority and its price.
func (p Profile) Spot() field.Table {
	return field.Table{
		p.CreateOnly(field.Row{
			Name: "priority", Type: field.Name, Path: "priority", Enum: []string{"Regular", "Spot"}, Default: `"Regular"`,
			Doc: "Whether Azure may evict machines, at a lower price.",
		}),
		p.CreateOnly(field.Row{
			Name: "eviction_policy", Type: field.Name, Path: "evictionPolicy", Enum: []string{"Deallocate", "Delete"},
			Doc: "What becomes of an evicted Spot machine.",
		}),
		p.Unshown(field.Row{
			Name: "max_bid_price", Type: field.Number, Path: "billingProfile.maxPrice", Action: field.Restart, Deallocate: true,
			Clearable: true, Default: "-1", Pattern: field.SpotPrice,
			Doc: "The most to pay for a Spot machine, in US dollars an hour; -1 is the regular price.",
		}),
	}
}

// TerminationNotification returns the rows of the notice before a deletion.
func (p Profile) TerminationNotification() field.Table {
	const path = "scheduledEventsProfile.terminateNotificationProfile"
	return field.Table{
		p.Unshown(field.Row{
			Name: "termination_notification.enabled", Type: field.Bool, Path: path + ".enable", Whole: p.Path + "." + path, Action: field.Update, Clearable: true,
			Doc: "Whether a machine is told before it is deleted.",
		}),
		p.Unshown(field.Row{
			Name: "termination_notification.timeout", Type: field.Name, Path: path + ".notBeforeTimeout", Whole: p.Path + "." + path, Action: field.Update, Clearable: true,
			Default: `"PT5M"`, Pattern: field.Like(`PT([5-9]|1[0-5])M`, "from PT5M to PT15M"),
			Doc: "How long before.",
		}),
	}
}

// TimeBudget is the pattern of extensions_time_budget.
var TimeBudget = field.Like(`PT((1[5-9]|[2-9]\d|1[01]\d|120)M|1H([0-5]?\dM)?|2H)`, "from PT15M to PT2H, such as PT1H30M")

// Placement returns the rows at the top of the document that say where the
// resource is and what it was bought as.
func (p Profile) Placement() field.Table {
	return field.Table{
		{
			Name: "location", Type: field.Name, Path: "location", CreateOnly: p.Fixed,
			Pattern: field.Like(`[A-Za-z0-9]+`, "a region's short name, such as westeurope"),
			Doc:     "The region.",
		},
		{
			Name: "edge_zone", Type: field.Name, Path: "extendedLocation.name", CreateOnly: p.Fixed,
			Brings: &field.Property{Path: "extendedLocation.type", Value: field.Quote("EdgeZone")},
			Doc:    "The edge zone within the region.",
		},
		{Name: "plan.name", Type: field.Name, Path: "plan.name", CreateOnly: p.Fixed, Doc: "The marketplace plan that the image is sold under."},
		{Name: "plan.product", Type: field.Name, Path: "plan.product", CreateOnly: p.Fixed, Doc: "The plan's product."},
		{Name: "plan.publisher", Type: field.Name, Path: "plan.publisher", CreateOnly: p.Fixed, Doc: "The plan's publisher."},
	}
}
