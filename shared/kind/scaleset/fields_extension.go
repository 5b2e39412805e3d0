package scaleset

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

const otherExtension = "remove the extension with null, and add the new one under another name"

var extensionRows = field.Table{
	{
		Name: field.Extension, Type: field.Block, Child: "extensions", Path: profile + ".extensionProfile.extensions", OnMachine: "resources",
		Action: field.Update, Clearable: true,
		Keys: field.Keys{AnyCase: true, Pattern: field.Like(`[A-Za-z0-9_][A-Za-z0-9._-]{0,79}`, "1 to 80 letters, digits, dots, underscores and hyphens")},
		Doc:  "Extensions by name. null removes one, and those not named are left alone.",
	},
	shownExtensionRow(field.Row{
		Name: "publisher", Type: field.Name, InChild: "publisher", Required: true, CreateOnly: otherExtension,
		Doc: "The extension's publisher, such as Microsoft.Azure.Extensions.",
	}),
	shownExtensionRow(field.Row{
		Name: "type", Type: field.Name, InChild: "type", Required: true, CreateOnly: otherExtension,
		Doc: "The extension's type, such as CustomScript.",
	}),
	shownExtensionRow(field.Row{
		Name: "type_handler_version", Type: field.Name, InChild: "typeHandlerVersion", Required: true,
		Pattern: field.Like(`\d+(\.\d+){1,3}`, "a version, such as 2.1"),
		Doc:     "The extension's version.",
	}),
	shownExtensionRow(field.Row{
		Name: "settings", Type: field.JSON, InChild: "settings", Clearable: true, Default: "{}",
		Doc: "The extension's settings, which replace the old ones whole.",
	}),
	extensionRow(field.Row{
		Name: "protected_settings", Type: field.JSON, InChild: "protectedSettings", Secret: true,
		Doc: "Settings that Azure encrypts and never returns. {} empties them.",
	}),
	extensionRow(field.Row{
		Name: "protected_settings_from_key_vault.secret_url", Type: field.Name, InChild: "protectedSettingsFromKeyVault.secretUrl", Pattern: machine.HTTPS, Clearable: true,
		Doc: "A secret from which Azure itself reads the protected settings.",
	}),
	extensionRow(field.Row{
		Name: "protected_settings_from_key_vault.source_vault_id", Type: field.ID, InChild: "protectedSettingsFromKeyVault.sourceVault.id", Clearable: true,
		Doc: "The vault that holds it.",
	}),
	shownExtensionRow(field.Row{
		Name: "force_update_tag", Aliases: []string{"extension.force_extension_execution_on_change"}, Type: field.Text, InChild: "forceUpdateTag", Clearable: true,
		Doc: "Any text; a new one runs the extension again.",
	}),
	extensionRow(field.Row{
		Name: "auto_upgrade_minor_version", Aliases: []string{"extension.auto_upgrade_minor_version_enabled"}, Type: field.Bool,
		InChild: "autoUpgradeMinorVersion", Initial: "true", Clearable: true,
		Doc: "Whether a machine installs the newest minor version.",
	}),
	extensionRow(field.Row{
		Name: "automatic_upgrade_enabled", Type: field.Bool, InChild: "enableAutomaticUpgrade", Clearable: true,
		Doc: "Whether Azure upgrades the extension on running machines.",
	}),
	extensionRow(field.Row{
		Name: "failure_suppression_enabled", Type: field.Bool, InChild: "suppressFailures", Clearable: true,
		Doc: "Whether a machine counts as provisioned although the extension failed.",
	}),
	extensionRow(field.Row{
		Name: "provision_after_extensions", Aliases: []string{"extension.extensions_to_provision_after_vm_creation"}, Type: field.Name, Shape: field.Set,
		InChild: "provisionAfterExtensions", Clearable: true,
		Doc: "The extensions that must run before this one.",
	}),
	extensionRow(field.Row{Name: "name", Refused: "an extension's name is its key under extension; remove this line"}),
	extensionRow(field.Row{Name: "virtual_machine_scale_set_id", Refused: "the scale set comes from target; remove this line"}),
	vmProfile.Unshown(field.Row{
		Name: "extensions_time_budget", Type: field.Name, Path: "extensionProfile.extensionsTimeBudget", Action: field.Update,
		Clearable: true, Default: `"PT1H30M"`, Pattern: machine.TimeBudget,
		Doc: "How long all the extensions may take to start.",
	}),
	vmProfile.CreateOnly(field.Row{
		Name: "extension_operations_enabled", Type: field.Bool, Path: "osProfile.allowExtensionOperations", Default: "true",
		Doc: "Whether machines take extensions at all.",
	}),
}

func extensionRow(row field.Row) field.Row {
	row.Name = field.Extension + "." + row.Name
	row.InChild = "properties." + row.InChild
	row.Child = "extensions"
	row.Path = profile + ".extensionProfile.extensions"
	row.Action = field.Update
	return row
}

func shownExtensionRow(row field.Row) field.Row {
	row.OnMachine = "resources"
	return extensionRow(row)
}
