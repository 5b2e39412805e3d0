terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

provider "azurerm" {
  features {}
}

variable "id" { type = string }
variable "instances" { type = number }
variable "vm_size" { type = string }

import {
  to = azurerm_kubernetes_cluster_node_pool.apps
  id = var.id
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  name                        = "apps"
  kubernetes_cluster_id       = trimsuffix(var.id, "/agentPools/apps")
  vm_size                     = var.vm_size
  node_count                  = var.instances
  zones                       = ["1", "2", "3"]
  temporary_name_for_rotation = "tmp"

  upgrade_settings {
    max_surge = "10%"
  }
}
