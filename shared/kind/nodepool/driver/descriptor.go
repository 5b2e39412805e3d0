package driver

import (
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/resource"
)

// Descriptor introduces AKS node pools.
var Descriptor = kind.Descriptor{
	Type:   resource.NodePool,
	Fields: nodepool.Fields,
	Terraform: []string{
		"azurerm_kubernetes_cluster_node_pool",
		"azurerm_kubernetes_cluster",
	},
	NewDriver: func(c *azure.Client) kind.Kind { return New(c) },
}
