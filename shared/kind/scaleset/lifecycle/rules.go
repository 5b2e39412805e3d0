package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
)

// mostTags is Azure's limit for one resource.
const mostTags = 50

// rules collects the rules that a request breaks, so that one refusal names them all.
type rules []string

func (r *rules) forbid(broken bool, format string, args ...any) {
	if broken {
		r.add(fmt.Sprintf(format, args...))
	}
}

func (r *rules) add(rule string) {
	if rule != "" && !slices.Contains(*r, rule) {
		*r = append(*r, rule)
	}
}

func (d *Draft) brokenRules() rules {
	var r rules
	r.add(nameRule(d.name()))
	if missing := d.missing(); len(missing) > 0 {
		r.add("set needs " + strings.Join(missing, ", "))
	}
	if !d.has("os_type") {
		return r // The other rules depend on the system.
	}
	if err := scaleset.Fields.Check(d.state.Changes); err != nil {
		r.add(err.Error())
	}
	for _, check := range []func(*rules){d.checkSystem, d.checkLogin, d.checkNetwork, d.checkDisks, d.checkPolicies, d.checkPlacement} {
		check(&r)
	}
	return r
}

// missing lists the required fields that the request leaves out.
func (d *Draft) missing() []string {
	required := []string{"location", "os_type", "sku", "instances", "admin_username", "network_interface", "os_disk.storage_account_type"}
	var parts []string
	for _, part := range []string{"publisher", "offer", "sku", "version"} {
		parts = append(parts, "source_image_reference."+part)
	}
	switch {
	case slices.ContainsFunc(parts, d.has):
		required = append(required, parts...)
	case !d.has("source_image_id"):
		required = append(required, "source_image_reference or source_image_id")
	}
	return slices.DeleteFunc(required, d.has)
}

func (d *Draft) checkSystem(r *rules) {
	for _, s := range d.in.Request.Set {
		row := scaleset.Fields.Must(s.Field)
		r.forbid(!field.IsNull(s.Value) && !row.Only.Allows(d.windows, d.flexible), "%s is only for %s sets", s.Field, row.Only)
	}
	if rule := prefixRule(get(d.Model, osProfile+".computerNamePrefix").Str, d.windows); d.has("computer_name_prefix") {
		r.add(rule)
	} else {
		r.forbid(rule != "", "%s, and it defaults to the set's name, so give one", rule)
	}
	config := get(d.Model, osProfile+".linuxConfiguration")
	if d.windows {
		config = get(d.Model, osProfile+".windowsConfiguration")
	}
	agent := config.Get("provisionVMAgent").Bool()
	r.forbid(!agent && get(d.Model, profile+".extensionProfile.extensions.0").Exists(), "an extension needs provision_vm_agent")
	r.forbid(!agent && get(d.Model, osProfile+".allowExtensionOperations").Bool(), "extension_operations_enabled needs provision_vm_agent")
	r.forbid(len(d.Model.Tags().Map()) >= mostTags, "tags may have at most %d entries, since azroll adds one while it creates the set", mostTags-1)
}

func (d *Draft) checkLogin(r *rules) {
	user := get(d.Model, osProfile+".adminUsername").Str
	if d.has("admin_username") {
		r.add(usernameRule(user, d.windows))
	}
	password := d.has("admin_password")
	if d.windows {
		r.forbid(!password, "a Windows set needs admin_password")
		return
	}
	linux := get(d.Model, osProfile+".linuxConfiguration")
	keys := linux.Get("ssh.publicKeys").Array()
	keysOnly := linux.Get("disablePasswordAuthentication").Bool()
	r.forbid(keysOnly && password, "admin_password needs disable_password_authentication: false")
	r.forbid(keysOnly && !password && len(keys) == 0, "a Linux set needs admin_ssh_key, or admin_password with disable_password_authentication: false")
	r.forbid(!keysOnly && !password, "disable_password_authentication: false needs admin_password")
	for _, key := range keys {
		r.forbid(user != "" && key.Get("path").Str != "/home/"+user+"/.ssh/authorized_keys", "the username of each admin_ssh_key must be admin_username")
		r.add(keyRule(key.Get("keyData").Str))
	}
}

func (d *Draft) checkNetwork(r *rules) {
	nics := d.interfaces()
	r.forbid(d.has("network_interface") && len(nics) == 0, "network_interface needs at least one interface")
	r.forbid(len(nics) > 1 && primaries(nics) != 1, "exactly one network_interface must be primary")
	for _, nic := range nics {
		name := nic.Get("name").Str
		ips := nic.Get("properties.ipConfigurations").Array()
		r.forbid(len(ips) > 1 && primaries(ips) != 1, "exactly one ip_configuration of network_interface %s must be primary", name)
		for _, ip := range ips {
			r.forbid(ip.Get("properties.subnet.id").Str == "" && isIPv4(ip), "ip_configuration %s needs subnet_id", ip.Get("name").Str)
		}
	}
}

func (d *Draft) checkDisks(r *rules) {
	osDisk := get(d.Model, storage+".osDisk")
	disks := get(d.Model, storage+".dataDisks").Array()
	r.forbid(osDisk.Get("diffDiskSettings").Exists() && !d.is(storage+".osDisk.caching", "ReadOnly"), "an ephemeral OS disk (os_disk.diff_disk_settings) needs os_disk.caching: ReadOnly")
	for _, disk := range disks {
		r.forbid(disk.Get("managedDisk.storageAccountType").Str == "UltraSSD_LRS" && !get(d.Model, "properties.additionalCapabilities.ultraSSDEnabled").Bool(),
			"a data_disk of the type UltraSSD_LRS needs additional_capabilities.ultra_ssd_enabled")
	}
	r.forbid(osDisk.Get("managedDisk.securityProfile.securityEncryptionType").Exists() && !get(d.Model, profile+".securityProfile.uefiSettings.vTpmEnabled").Bool(),
		"os_disk.security_encryption_type needs vtpm_enabled")
}

func (d *Draft) checkPolicies(r *rules) {
	const upgrade = "properties.upgradePolicy"
	watched := d.reportsHealth() || get(d.Model, network+".healthProbe.id").Exists()
	manual := d.is(upgrade+".mode", "Manual")
	rolling := d.is(upgrade+".mode", "Rolling")
	policy := d.hasBlock("rolling_upgrade_policy")
	osUpgrades := get(d.Model, upgrade+".automaticOSUpgradePolicy.enableAutomaticOSUpgrade").Bool()
	const health = "the Application Health extension or health_probe_id"
	r.forbid(manual && policy, "rolling_upgrade_policy cannot be given with upgrade_mode Manual")
	r.forbid(manual && d.hasBlock("automatic_os_upgrade_policy"), "automatic_os_upgrade_policy cannot be given with upgrade_mode Manual")
	r.forbid(rolling && !policy, "upgrade_mode Rolling needs rolling_upgrade_policy")
	r.forbid(rolling && !watched, "upgrade_mode Rolling needs "+health)
	r.forbid(osUpgrades && !watched, "automatic OS upgrades need "+health)
	r.forbid(get(d.Model, "properties.automaticRepairsPolicy.enabled").Bool() && !watched, "automatic_instance_repair needs "+health)
	r.forbid(get(d.Model, upgrade+".rollingUpgradePolicy.maxSurge").Bool() && get(d.Model, "properties.overprovision").Bool(),
		"rolling_upgrade_policy.maximum_surge_instances_enabled needs overprovision: false")
	for _, name := range []string{"eviction_policy", "max_bid_price", "spot_restore", "priority_mix"} {
		r.forbid(!d.spot() && d.hasBlock(name) && d.given(name).Raw != "-1", "%s needs priority: Spot", name)
	}
	r.forbid(d.spot() && !d.has("eviction_policy"), "priority: Spot needs eviction_policy")
}

func (d *Draft) checkPlacement(r *rules) {
	zones := d.zones()
	r.forbid(get(d.Model, "properties.zoneBalance").Bool() && len(zones) < 2, "zone_balance needs at least two zones")
	r.forbid(get(d.Model, "properties.upgradePolicy.rollingUpgradePolicy.enableCrossZoneUpgrade").Bool() && len(zones) == 0,
		"rolling_upgrade_policy.cross_zone_upgrades_enabled needs zones")
	r.forbid(d.has("proximity_placement_group_id") && len(zones) > 1, "a proximity placement group lies in one zone, so it cannot be given with %s", plan.Name("zone", zones))
	r.forbid(d.has("proximity_placement_group_id") && d.has("capacity_reservation_group_id"), "proximity_placement_group_id cannot be given with capacity_reservation_group_id")
	r.forbid(d.mixed() != d.hasBlock("sku_profile"), "sku: Mix and sku_profile need each other")
	single := get(d.Model, "properties.singlePlacementGroup").Bool()
	r.forbid(single && capacity(d.Model) > placementGroupSize, "more than %d instances need single_placement_group: false", placementGroupSize)
	r.forbid(single && d.has("capacity_reservation_group_id"), "capacity_reservation_group_id needs single_placement_group: false")
}

// hasBlock reports whether the request gives a field, or any field inside a block.
func (d *Draft) hasBlock(name string) bool {
	return slices.ContainsFunc(d.in.Request.Set, func(s field.Setting) bool {
		return scaleset.Fields.Must(s.Field).In(name) && !field.IsNull(s.Value)
	})
}

func primaries(items []gjson.Result) (n int) {
	for _, item := range items {
		if item.Get("properties.primary").Bool() {
			n++
		}
	}
	return n
}
