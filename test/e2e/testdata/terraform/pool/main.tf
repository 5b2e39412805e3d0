terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

provider "azurerm" {
  features {}
}

variable "cluster_id" { type = string }
variable "vm_size" { type = string }

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  name                        = "apps"
  kubernetes_cluster_id       = var.cluster_id
  vm_size                     = var.vm_size
  node_count                  = 3
  zones                       = ["1", "2", "3"]
  node_labels                 = { tier = "apps" }
  temporary_name_for_rotation = "appstemp"
  tags                        = { azroll = "manage" }

  upgrade_settings {
    max_surge = "10%"
  }
}
