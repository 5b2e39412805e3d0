terraform {
  required_providers {
    azurerm = { source = "registry.terraform.io/hashicorp/azurerm" }
  }
}

provider "azurerm" {
  features {
    virtual_machine_scale_set {
      roll_instances_when_required = false
    }
  }
}

variable "image_version" { type = string }
variable "package" { default = "nginx" }

data "azurerm_subnet" "default" {
  name                 = "default"
  virtual_network_name = "vnet"
  resource_group_name  = "prod"
}

locals {
  custom_data = base64encode("#cloud-config\npackages: [${var.package}]\n")
}

resource "azurerm_linux_virtual_machine_scale_set" "web" {
  name                = "web"
  resource_group_name = "prod"
  location            = "eastus"
  sku                 = "Standard_D2s_v5"
  instances           = 8
  zones               = ["1", "2"]
  upgrade_mode        = "Manual"
  overprovision       = false
  admin_username      = "azureuser"
  custom_data         = local.custom_data

  tags = {
    azroll                 = "follow"
    azroll-custom-data     = sha256(local.custom_data)
    azroll-max-unavailable = "3"
  }

  admin_ssh_key {
    username   = "azureuser"
    public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINYT8KgNwqFqNYy5dnvZZCq6YB5mooEIViIpP25CML0t"
  }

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
      subnet_id = data.azurerm_subnet.default.id
    }
  }

  extension {
    name                 = "health"
    publisher            = "Microsoft.ManagedServices"
    type                 = "ApplicationHealthLinux"
    type_handler_version = "1.0"
    settings             = jsonencode({ protocol = "http", port = 80, requestPath = "/" })
  }
}
