package scenario

// A cost is what a change does to each machine, as checks on it and on the calls.
type cost struct{ action, machine, someWrite, noWrite string }

var (
	noCost       = cost{action: "none", machine: "reboots=0", noWrite: "method=POST"}
	anUpdate     = cost{action: "update", machine: "reboots=0", noWrite: "path~/deallocate"}
	aRestart     = cost{action: "restart", machine: "reboots=1 wipes=0", noWrite: "path~/deallocate"}
	deallocation = cost{action: "restart", machine: "reboots<=1 wipes=0", someWrite: "path~/deallocate"}
	aReimage     = cost{action: "reimage", machine: "wipes=1", noWrite: "path~/deallocate"}
	// Where no version tells two images apart, nothing shows that the update replaced the disk.
	aBlindReimage = cost{action: "reimage", machine: "wipes>=1 wipes<=2", noWrite: "path~/deallocate"}
)

// A setCase changes a [furnishedSet].
type setCase struct {
	// row is the field. Others that the case covers follow it.
	row string
	// value is the row's new value, in YAML.
	value string
	// edits are all that may change in the set's document, as PATH=JSON, one to a line.
	edits string
	cost  cost
	// oneWay cases must say in their plan that they cannot be undone.
	oneWay bool
	// prior is the value that an earlier rollout gives the row.
	prior string
	// truth are further checks on each machine.
	truth string
}

// Places in a scale set's document, as Azure's reference spells them.
const (
	inProfile  = "properties.virtualMachineProfile."
	inImage    = inProfile + "storageProfile.imageReference"
	inOSDisk   = inProfile + "storageProfile.osDisk."
	inDisk     = inProfile + "storageProfile.dataDisks.0."
	inNICs     = inProfile + "networkProfile.networkInterfaceConfigurations."
	inNIC      = inNICs + "0.properties."
	inAddress  = inNIC + "ipConfigurations.0.properties."
	inPublic   = inAddress + "publicIPAddressConfiguration."
	inAddOns   = inProfile + "extensionProfile.extensions."
	inLogs     = inAddOns + "1.properties."
	inVaulted  = inAddOns + "2.properties.protectedSettingsFromKeyVault."
	inLinux    = inProfile + "osProfile.linuxConfiguration."
	inWindows  = inProfile + "osProfile.windowsConfiguration."
	inRolling  = "properties.upgradePolicy.rollingUpgradePolicy."
	inUpgrades = "properties.upgradePolicy.automaticOSUpgradePolicy."

	address = "network_interface.ip_configuration."
)

// plain is a case whose value Azure spells as the request does.
func plain(row, json, path string, c cost) setCase {
	return setCase{row: row, value: json, edits: path + "=" + json, cost: c}
}

func spelt(row, value, edits string, c cost) setCase {
	return setCase{row: row, value: value, edits: edits, cost: c}
}

func idList(row, property, id string) setCase {
	return spelt(address+row, "["+id+"]", inAddress+property+`=[{"id":"`+id+`"}]`, anUpdate)
}

func (c setCase) forGood() setCase            { c.oneWay = true; return c }
func (c setCase) after(prior string) setCase  { c.prior = prior; return c }
func (c setCase) really(truth string) setCase { c.truth = truth; return c }

var setCases = []setCase{
	plain("sku", `"Standard_D4s_v5"`, "sku.name", aRestart).really("size=Standard_D4s_v5"),
	plain("instances", "3", "sku.capacity", noCost).forGood(), // The set has data disks.
	plain("source_image_reference.publisher", `"Contoso"`, inImage+".publisher", aBlindReimage).really("image~^contoso/"),
	plain("source_image_reference.offer", `"noble"`, inImage+".offer", aBlindReimage).really("image~/noble/"),
	plain("source_image_reference.sku", `"pro-gen2"`, inImage+".sku", aBlindReimage).really("image~/pro-gen2$"),
	plain("source_image_reference.version", `"2.0.0"`, inImage+".version", aReimage).really("image_version=2.0.0"),
	spelt("source_image_id", "$COMPUTE/galleries/g/images/web/versions/2.0.0",
		inImage+`={"id":"$COMPUTE/galleries/g/images/web/versions/2.0.0"}`, aReimage).really("image~/images/web image_version=2.0.0"),
	plain("user_data", `"bmV3"`, inProfile+"userData", anUpdate).really("user_data=new"),
	spelt("custom_data", "{key_vault_secret_id: $SECRET/new}", inProfile+`osProfile.customData="eyJrZXkiOiJuZXcifQ=="`, aReimage).
		after("{key_vault_secret_id: $SECRET/old}").really("custom_data~new"),
	spelt("tags", "{tier: web}", `tags.tier="web"`, noCost),
	plain("zones", `["1","2","3"]`, "zones", noCost).forGood(),

	plain("os_disk.caching", `"ReadOnly"`, inOSDisk+"caching", aRestart),
	plain("os_disk.disk_size_gb", "64", inOSDisk+"diskSizeGB", aReimage).forGood(),
	plain("os_disk.write_accelerator_enabled", "true", inOSDisk+"writeAcceleratorEnabled", aRestart),
	spelt("data_disk data_disk.lun", "[{lun: 0}, {lun: 1, disk_size_gb: 32, caching: None, storage_account_type: Premium_LRS}]",
		inProfile+`storageProfile.dataDisks.1={"lun":1,"createOption":"Empty","diskSizeGB":32,"caching":"None","managedDisk":{"storageAccountType":"Premium_LRS"}}`,
		anUpdate).forGood().really("data_disks=2"),
	plain("data_disk.disk_size_gb", "256", inDisk+"diskSizeGB", deallocation).forGood(),
	plain("data_disk.caching", `"ReadOnly"`, inDisk+"caching", aRestart),
	plain("data_disk.storage_account_type", `"StandardSSD_LRS"`, inDisk+"managedDisk.storageAccountType", deallocation),
	plain("data_disk.disk_iops_read_write", "4000", inDisk+"diskIOPSReadWrite", anUpdate),
	plain("data_disk.disk_mbps_read_write", "200", inDisk+"diskMBpsReadWrite", anUpdate),
	plain("data_disk.write_accelerator_enabled", "true", inDisk+"writeAcceleratorEnabled", aRestart),

	spelt("network_interface network_interface.name network_interface.primary",
		"[{name: nic, primary: false}, {name: second, primary: true, ip_configuration: [{name: ip, subnet_id: $NET/virtualNetworks/vnet/subnets/default}]}]",
		inNIC+"primary=false\n"+inNICs+`1={"name":"second","properties":{"primary":true,"ipConfigurations":[{"name":"ip","properties":{"subnet":{"id":"$NET/virtualNetworks/vnet/subnets/default"}}}]}}`,
		deallocation),
	plain("network_interface.accelerated_networking_enabled", "true", inNIC+"enableAcceleratedNetworking", deallocation),
	plain("network_interface.auxiliary_mode", `"Floating"`, inNIC+"auxiliaryMode", deallocation),
	plain("network_interface.auxiliary_sku", `"A1"`, inNIC+"auxiliarySku", deallocation),
	plain("network_interface.ip_forwarding_enabled", "true", inNIC+"enableIPForwarding", anUpdate),
	plain("network_interface.dns_servers", `["10.0.0.5","10.0.0.4"]`, inNIC+"dnsSettings.dnsServers", aRestart),
	plain("network_interface.network_security_group_id", `"$NET/networkSecurityGroups/web"`, inNIC+"networkSecurityGroup.id", anUpdate),
	spelt("network_interface.ip_configuration "+address+"name "+address+"version "+address+"primary",
		"[{name: ip}, {name: six, version: IPv6, primary: false, subnet_id: $NET/virtualNetworks/vnet/subnets/default}]",
		inNIC+`ipConfigurations.1={"name":"six","properties":{"privateIPAddressVersion":"IPv6","subnet":{"id":"$NET/virtualNetworks/vnet/subnets/default"}}}`,
		deallocation),
	plain(address+"subnet_id", `"$NET/virtualNetworks/vnet/subnets/other"`, inAddress+"subnet.id", deallocation),
	idList("load_balancer_backend_address_pool_ids", "loadBalancerBackendAddressPools", "$NET/loadBalancers/lb/backendAddressPools/new"),
	idList("load_balancer_inbound_nat_rules_ids", "loadBalancerInboundNatPools", "$NET/loadBalancers/lb/inboundNatPools/ssh"),
	idList("application_gateway_backend_address_pool_ids", "applicationGatewayBackendAddressPools", "$NET/applicationGateways/gw/backendAddressPools/web"),
	idList("application_security_group_ids", "applicationSecurityGroups", "$NET/applicationSecurityGroups/web"),
	spelt(address+"public_ip_address "+address+"public_ip_address.name", "[{name: other}]", inAddress+`publicIPAddressConfiguration={"name":"other"}`, deallocation),
	plain(address+"public_ip_address.domain_name_label", `"new"`, inPublic+"properties.dnsSettings.domainNameLabel", anUpdate),
	plain(address+"public_ip_address.idle_timeout_in_minutes", "20", inPublic+"properties.idleTimeoutInMinutes", anUpdate),
	plain("health_probe_id", `"$NET/loadBalancers/lb/probes/http"`, inProfile+"networkProfile.healthProbe.id", anUpdate),
	plain("network_api_version", `"2022-11-01"`, inProfile+"networkProfile.networkApiVersion", noCost),

	spelt("extension", `{extra: {publisher: Contoso, type: Extra, type_handler_version: "1.0"}}`,
		inAddOns+`3={"name":"extra","properties":{"publisher":"Contoso","type":"Extra","typeHandlerVersion":"1.0","autoUpgradeMinorVersion":true}}`, anUpdate),
	plain("extension.type_handler_version", `"1.1"`, inLogs+"typeHandlerVersion", anUpdate),
	plain("extension.settings", `{"format":"json"}`, inLogs+"settings", anUpdate),
	spelt("extension.protected_settings", "{key_vault_secret_id: $SECRET/new}", inLogs+`protectedSettings={"key":"new"}`, anUpdate).
		after("{key_vault_secret_id: $SECRET/old}"),
	plain("extension.protected_settings_from_key_vault.secret_url", `"$SECRET/new/1"`, inVaulted+"secretUrl", anUpdate),
	plain("extension.protected_settings_from_key_vault.source_vault_id", `"$VAULT/other"`, inVaulted+"sourceVault.id", anUpdate),
	plain("extension.force_update_tag", `"new"`, inLogs+"forceUpdateTag", anUpdate),
	plain("extension.auto_upgrade_minor_version", "false", inLogs+"autoUpgradeMinorVersion", anUpdate),
	plain("extension.automatic_upgrade_enabled", "true", inLogs+"enableAutomaticUpgrade", anUpdate),
	plain("extension.failure_suppression_enabled", "true", inLogs+"suppressFailures", anUpdate),
	plain("extension.provision_after_extensions", `["vaulted"]`, inLogs+"provisionAfterExtensions", anUpdate),
	plain("extensions_time_budget", `"PT30M"`, inProfile+"extensionProfile.extensionsTimeBudget", anUpdate),

	spelt("secret secret.key_vault_id secret.certificate secret.certificate.url secret.certificate.store",
		"[{key_vault_id: $VAULT/other, certificate: [{url: $SECRET/cert/2, store: My}]}]",
		inProfile+`osProfile.secrets=[{"sourceVault":{"id":"$VAULT/other"},"vaultCertificates":[{"certificateUrl":"$SECRET/cert/2","certificateStore":"My"}]}]`, anUpdate),
	spelt("admin_ssh_key admin_ssh_key.username admin_ssh_key.public_key", "[{username: azureuser, public_key: ssh-ed25519 AAAA}]",
		inLinux+`ssh.publicKeys=[{"path":"/home/azureuser/.ssh/authorized_keys","keyData":"ssh-ed25519 AAAA"}]`, aReimage),
	plain("disable_password_authentication", "false", inLinux+"disablePasswordAuthentication", aReimage),
	plain("timezone", `"Tokyo Standard Time"`, inWindows+"timeZone", aReimage),
	plain("automatic_updates_enabled", "false", inWindows+"enableAutomaticUpdates", aReimage),
	plain("os_profile.linux_configuration.patch_mode", `"AutomaticByPlatform"`, inLinux+"patchSettings.patchMode", anUpdate),
	plain("os_profile.linux_configuration.patch_assessment_mode", `"AutomaticByPlatform"`, inLinux+"patchSettings.assessmentMode", anUpdate),
	plain("os_profile.windows_configuration.patch_mode", `"AutomaticByPlatform"`, inWindows+"patchSettings.patchMode", anUpdate),
	plain("os_profile.windows_configuration.patch_assessment_mode", `"AutomaticByPlatform"`, inWindows+"patchSettings.assessmentMode", anUpdate),
	plain("os_profile.windows_configuration.hotpatching_enabled", "true", inWindows+"patchSettings.enableHotpatching", anUpdate),

	plain("identity.type", `"SystemAssigned, UserAssigned"`, "identity.type", anUpdate),
	spelt("identity.identity_ids", "[$IDENTITY/new]", `identity.userAssignedIdentities={"$IDENTITY/new":{}}`, anUpdate),
	plain("boot_diagnostics.enabled", "false", inProfile+"diagnosticsProfile.bootDiagnostics.enabled", anUpdate),
	plain("boot_diagnostics.storage_account_uri", `"https://new.blob.core.windows.net/"`, inProfile+"diagnosticsProfile.bootDiagnostics.storageUri", anUpdate),
	plain("encryption_at_host_enabled", "true", inProfile+"securityProfile.encryptionAtHost", deallocation),
	plain("max_bid_price", "0.75", inProfile+"billingProfile.maxPrice", deallocation),
	plain("termination_notification.enabled", "false", inProfile+"scheduledEventsProfile.terminateNotificationProfile.enable", anUpdate),
	plain("termination_notification.timeout", `"PT15M"`, inProfile+"scheduledEventsProfile.terminateNotificationProfile.notBeforeTimeout", anUpdate),
	plain("license_type", `"UBUNTU_PRO"`, inProfile+"licenseType", anUpdate),

	plain("automatic_instance_repair.enabled", "true", "properties.automaticRepairsPolicy.enabled", noCost),
	plain("automatic_instance_repair.grace_period", `"PT45M"`, "properties.automaticRepairsPolicy.gracePeriod", noCost),
	plain("automatic_instance_repair.action", `"Restart"`, "properties.automaticRepairsPolicy.repairAction", noCost),
	plain("automatic_os_upgrade_policy.automatic_os_upgrade_enabled", "true", inUpgrades+"enableAutomaticOSUpgrade", noCost),
	spelt("automatic_os_upgrade_policy.automatic_rollback_enabled", "false", inUpgrades+"disableAutomaticRollback=true", noCost),
	plain("automatic_os_upgrade_policy.disable_automatic_rollback", "true", inUpgrades+"disableAutomaticRollback", noCost),
	plain("rolling_upgrade_policy.max_batch_instance_percent", "10", inRolling+"maxBatchInstancePercent", noCost),
	plain("rolling_upgrade_policy.max_unhealthy_instance_percent", "40", inRolling+"maxUnhealthyInstancePercent", noCost),
	plain("rolling_upgrade_policy.max_unhealthy_upgraded_instance_percent", "0", inRolling+"maxUnhealthyUpgradedInstancePercent", noCost),
	plain("rolling_upgrade_policy.pause_time_between_batches", `"PT1M"`, inRolling+"pauseTimeBetweenBatches", noCost),
	plain("rolling_upgrade_policy.cross_zone_upgrades_enabled", "true", inRolling+"enableCrossZoneUpgrade", noCost),
	plain("rolling_upgrade_policy.prioritize_unhealthy_instances_enabled", "true", inRolling+"prioritizeUnhealthyInstances", noCost),
	plain("rolling_upgrade_policy.maximum_surge_instances_enabled", "true", inRolling+"maxSurge", noCost),
	spelt("scale_in.rule", "NewestVM", `properties.scaleInPolicy.rules=["NewestVM"]`, noCost),
	plain("scale_in.force_deletion_enabled", "true", "properties.scaleInPolicy.forceDeletion", noCost),
	plain("overprovision", "true", "properties.overprovision", noCost),
	plain("do_not_run_extensions_on_overprovisioned_machines", "true", "properties.doNotRunExtensionsOnOverprovisionedVMs", noCost),
	plain("single_placement_group", "false", "properties.singlePlacementGroup", noCost).forGood(),
	plain("resilient_vm_creation_enabled", "true", "properties.resiliencyPolicy.resilientVMCreationPolicy.enabled", noCost),
	plain("resilient_vm_deletion_enabled", "true", "properties.resiliencyPolicy.resilientVMDeletionPolicy.enabled", noCost),
	plain("spot_restore.enabled", "true", "properties.spotRestorePolicy.enabled", noCost),
	plain("spot_restore.timeout", `"PT45M"`, "properties.spotRestorePolicy.restoreTimeout", noCost),
	plain("priority_mix.base_regular_count", "1", "properties.priorityMixPolicy.baseRegularPriorityCount", noCost).after("2"),
	plain("priority_mix.regular_percentage_above_base", "50", "properties.priorityMixPolicy.regularPriorityPercentageAboveBase", noCost).after("25"),
	plain("sku_profile.allocation_strategy", `"CapacityOptimized"`, "properties.skuProfile.allocationStrategy", noCost).after("LowestPrice"),
	plain("sku_profile.virtual_machine_size sku_profile.virtual_machine_size.name sku_profile.virtual_machine_size.rank",
		`[{"name":"Standard_D4s_v5","rank":1}]`, "properties.skuProfile.vmSizes", noCost).after("[{name: Standard_D2s_v5}]"),
	spelt("sku_profile.vm_sizes", "[Standard_D4s_v5]", `properties.skuProfile.vmSizes=[{"name":"Standard_D4s_v5"}]`, noCost).after("[Standard_D2s_v5]"),
}

// fixedValues are for the rows that can never change, where no value follows
// from the row's type.
var fixedValues = map[string]string{
	"priority":                           "Regular",
	"location":                           "westeurope",
	"gallery_application":                "[{version_id: $COMPUTE/galleries/g/applications/a/versions/1.0.0}]",
	"additional_unattend_content":        "[{setting: AutoLogon, content: <AutoLogon/>}]",
	"winrm_listener":                     "[{protocol: Http}]",
	address + "public_ip_address.ip_tag": "[{type: RoutingPreference, tag: Internet}]",
}
