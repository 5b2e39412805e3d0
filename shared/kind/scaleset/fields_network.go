package scaleset

import "github.com/azroll/azroll/shared/field"

var networkRows = field.Table{
	{
		Name: "network_interface", Type: field.Block, Shape: field.Set, Identity: []string{"name"}, Items: interfaceRows,
		Path:      profile + ".networkProfile.networkInterfaceConfigurations",
		OnMachine: "properties.networkProfileConfiguration.networkInterfaceConfigurations", Action: field.Update,
		Doc: "Each machine's network interfaces.",
	},
	vmProfile.Unshown(field.Row{
		Name: "health_probe_id", Type: field.ID, Only: field.Uniform, Path: "networkProfile.healthProbe.id", Action: field.Update, Clearable: true,
		Doc: "The load balancer probe by which Azure judges an instance's health.",
	}),
	vmProfile.Unshown(field.Row{
		Name: "network_api_version", Type: field.Name, Only: field.Flexible, Path: "networkProfile.networkApiVersion",
		Pattern: field.Like(`\d{4}-\d\d-\d\d`, "an API version, such as 2022-11-01"),
		Doc:     "The API version with which Azure makes new members' interfaces.",
	}),
}

var interfaceRows = field.Table{
	whileDeallocated(field.Row{Name: "name", Type: field.Name, Path: "name", Doc: "The interface's name."}),
	whileDeallocated(field.Row{Name: "primary", Type: field.Bool, Path: "properties.primary", Clearable: true, Doc: "Whether it is the machine's first interface."}),
	whileDeallocated(field.Row{
		Name: "accelerated_networking_enabled", Aliases: []string{"enable_accelerated_networking"}, Type: field.Bool,
		Path: "properties.enableAcceleratedNetworking", Clearable: true, Doc: "Whether traffic bypasses the host's switch.",
	}),
	whileDeallocated(field.Row{
		Name: "auxiliary_mode", Type: field.Name, Path: "properties.auxiliaryMode", Clearable: true,
		Enum: []string{"None", "AcceleratedConnections", "Floating"}, Default: `"None"`, Doc: "The mode for network appliances.",
	}),
	whileDeallocated(field.Row{
		Name: "auxiliary_sku", Type: field.Name, Path: "properties.auxiliarySku", Clearable: true,
		Enum: []string{"None", "A1", "A2", "A4", "A8"}, Default: `"None"`, Doc: "The size of that mode.",
	}),
	{
		Name: "ip_forwarding_enabled", Aliases: []string{"enable_ip_forwarding"}, Type: field.Bool, Path: "properties.enableIPForwarding", Clearable: true,
		Doc: "Whether it may carry other addresses' traffic.",
	},
	{
		Name: "dns_servers", Type: field.Name, Shape: field.List, Path: "properties.dnsSettings.dnsServers", Action: field.Restart, Clearable: true,
		Pattern: field.Like(`[0-9A-Fa-f.:]+|AzureProvidedDNS`, "an IP address"), Doc: "DNS servers, which a machine learns when it boots.",
	},
	{Name: "network_security_group_id", Type: field.ID, Path: "properties.networkSecurityGroup.id", Clearable: true, Doc: "The network security group."},
	{
		Name: "ip_configuration", Type: field.Block, Shape: field.Set, Identity: []string{"name"}, Items: addressRows,
		Path: "properties.ipConfigurations", Required: true, Doc: "The interface's addresses.",
	},
}

var addressRows = field.Table{
	whileDeallocated(field.Row{Name: "name", Type: field.Name, Path: "name", Doc: "The configuration's name."}),
	whileDeallocated(field.Row{Name: "primary", Type: field.Bool, Path: "properties.primary", Clearable: true, Doc: "Whether it is the interface's first address."}),
	whileDeallocated(field.Row{Name: "subnet_id", Type: field.ID, Path: "properties.subnet.id", Doc: "The subnet, within the set's virtual network."}),
	whileDeallocated(field.Row{
		Name: "version", Type: field.Name, Path: "properties.privateIPAddressVersion", Enum: ipVersions, Default: `"IPv4"`, Doc: "The IP version.",
	}),
	idsRow("load_balancer_backend_address_pool_ids", "loadBalancerBackendAddressPools", "The load balancers' backend pools."),
	idsRow("load_balancer_inbound_nat_rules_ids", "loadBalancerInboundNatPools", "The load balancers' inbound NAT pools."),
	idsRow("application_gateway_backend_address_pool_ids", "applicationGatewayBackendAddressPools", "The application gateways' backend pools."),
	idsRow("application_security_group_ids", "applicationSecurityGroups", "The application security groups."),
	{
		Name: "public_ip_address", Type: field.Block, Shape: field.List, Lone: true, Identity: []string{"name"}, Items: publicAddressRows,
		Path: "properties.publicIPAddressConfiguration", Clearable: true, Doc: "A public address for each machine.",
	},
}

var ipVersions = []string{"IPv4", "IPv6"}

var publicAddressRows = field.Table{
	whileDeallocated(field.Row{Name: "name", Type: field.Name, Path: "name", Doc: "The address's name."}),
	{Name: "domain_name_label", Type: field.Name, Path: "properties.dnsSettings.domainNameLabel", Clearable: true, Doc: "What each machine's DNS name is made from."},
	{Name: "idle_timeout_in_minutes", Type: field.Int, Path: "properties.idleTimeoutInMinutes", Min: 4, Max: 32, Doc: "How long an idle connection lasts."},
	{Name: "public_ip_prefix_id", Type: field.ID, Path: "properties.publicIPPrefix.id", CreateOnly: needsNewSet, Doc: "The prefix that addresses come from."},
	{Name: "version", Type: field.Name, Path: "properties.publicIPAddressVersion", Enum: ipVersions, Default: `"IPv4"`, CreateOnly: needsNewSet, Doc: "The IP version."},
	{
		Name: "sku_name", Type: field.Name, Path: "sku", Convert: field.Joined("_", "name", "tier"), CreateOnly: needsNewSet,
		Enum: []string{"Basic_Regional", "Standard_Regional", "Basic_Global", "Standard_Global"}, Doc: "The address's SKU and tier.",
	},
	{
		Name: "ip_tag", Type: field.Block, Shape: field.Set, Path: "properties.ipTags", CreateOnly: needsNewSet, Doc: "IP tags on the address.",
		Items: field.Table{
			{Name: "type", Type: field.Name, Path: "ipTagType", Required: true, Doc: "The tag's type, such as RoutingPreference."},
			{Name: "tag", Type: field.Name, Path: "tag", Required: true, Doc: "Its value."},
		},
	},
}

func whileDeallocated(row field.Row) field.Row {
	row.Action = field.Restart
	row.Deallocate = true
	return row
}

func idsRow(name, property, doc string) field.Row {
	return field.Row{Name: name, Type: field.ID, Shape: field.Set, Path: "properties." + property, Convert: field.ListOf("id"), Clearable: true, Doc: doc}
}
