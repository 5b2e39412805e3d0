package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
)

// The blocks in which Terraform's orchestrated scale set has the system's arguments.
const (
	linuxBlock   = "os_profile.linux_configuration."
	windowsBlock = "os_profile.windows_configuration."
)

var osRows = slices.Concat(
	alsoUnder(vmProfile.Admin(), linuxBlock, windowsBlock),
	alsoUnder(field.Table{
		vmProfile.CreateOnly(field.Row{
			Name: "computer_name_prefix", Type: field.Name, Path: "osProfile.computerNamePrefix",
			Doc: "What each machine's host name starts with.",
		}),
		vmProfile.Certificates(),
	}, linuxBlock, windowsBlock),
	alsoUnder(vmProfile.Linux(), linuxBlock),
	alsoUnder(vmProfile.Windows(), windowsBlock),
	patchRows(linuxBlock, "linuxConfiguration", field.Linux, "ImageDefault", "AutomaticByPlatform"),
	patchRows(windowsBlock, "windowsConfiguration", field.Windows, "Manual", "AutomaticByOS", "AutomaticByPlatform"),
	field.Table{vmProfile.Shown(field.Row{
		Name: windowsBlock + "hotpatching_enabled", Type: field.Bool, Only: field.Windows | field.Flexible,
		Path: "osProfile.windowsConfiguration.patchSettings.enableHotpatching", Action: field.Update, Clearable: true,
		Doc: "Whether patches install without a reboot.",
	})},
)

// alsoUnder lets the rows, by any of their names, be written inside blocks too.
func alsoUnder(rows field.Table, blocks ...string) field.Table {
	for i, row := range rows {
		for _, block := range blocks {
			for _, name := range append([]string{row.Name}, row.Aliases...) {
				rows[i].Aliases = append(rows[i].Aliases, block+name)
			}
		}
	}
	return rows
}

func patchRows(block, configuration string, system field.Only, modes ...string) field.Table {
	path := "osProfile." + configuration + ".patchSettings."
	return field.Table{
		vmProfile.Shown(field.Row{
			Name: block + "patch_mode", Type: field.Name, Only: system | field.Flexible, Path: path + "patchMode", Enum: modes, Action: field.Update,
			Doc: "Who installs the system's patches.",
		}),
		vmProfile.Shown(field.Row{
			Name: block + "patch_assessment_mode", Type: field.Name, Only: system | field.Flexible, Path: path + "assessmentMode",
			Enum: []string{"ImageDefault", "AutomaticByPlatform"}, Default: `"ImageDefault"`, Action: field.Update,
			Doc: "Who looks for missing patches.",
		}),
	}
}
