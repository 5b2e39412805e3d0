package driver

import (
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/resource"
)

// Descriptor introduces scale sets.
var Descriptor = kind.Descriptor{
	Type:   resource.ScaleSet,
	Fields: scaleset.Fields,
	Terraform: []string{
		"azurerm_linux_virtual_machine_scale_set",
		"azurerm_windows_virtual_machine_scale_set",
		"azurerm_orchestrated_virtual_machine_scale_set",
		"azurerm_virtual_machine_scale_set_extension",
	},
	NewDriver: func(c *azure.Client) kind.Kind { return Driver{Client: c} },
}
