package driver

import (
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/kind/vm"
	"github.com/azroll/azroll/shared/resource"
)

// Descriptor introduces single VMs.
var Descriptor = kind.Descriptor{
	Type:   resource.VM,
	Fields: vm.Fields,
	Terraform: []string{
		"azurerm_linux_virtual_machine",
		"azurerm_windows_virtual_machine",
	},
	NewDriver: func(c *azure.Client) kind.Kind { return Driver{Client: c} },
}
