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
variable "image_version" { default = "1.0.0" }
variable "user_data" { default = "old" }

locals {
  group = join("/", slice(split("/", var.id), 0, 5))
}

import {
  to = azurerm_linux_virtual_machine_scale_set.web
  id = var.id
}

resource "azurerm_linux_virtual_machine_scale_set" "web" {
  name                   = "web"
  resource_group_name    = "prod"
  location               = "eastus"
  sku                    = "Standard_D2s_v5"
  instances              = var.instances
  zones                  = ["1", "2", "3"]
  overprovision          = false
  single_placement_group = false
  admin_username         = "azureuser"
  user_data              = base64encode(var.user_data)
  tags                   = { azroll = "manage" }

  source_image_reference {
    publisher = "Canonical"
    offer     = "0001-com-ubuntu-server-jammy"
    sku       = "22_04-lts-gen2"
    version   = var.image_version
  }

  os_disk {
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
  }

  network_interface {
    name    = "nic"
    primary = true

    ip_configuration {
      name      = "ip"
      primary   = true
      subnet_id = "${local.group}/providers/Microsoft.Network/virtualNetworks/vnet/subnets/default"
    }
  }
}
