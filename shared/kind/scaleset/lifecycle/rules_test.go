package lifecycle

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

const (
	group  = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod"
	subnet = "subnet_id: " + group + "/providers/Microsoft.Network/virtualNetworks/vnet/subnets/default"
	key    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDcKov+ROJeLN+/wlPd03rVQMwUwWMa5hZiOAxwPfsAG"
	health = `{health: {publisher: Microsoft.ManagedServices, type: ApplicationHealthLinux, type_handler_version: "1.0"}}`
)

// values are YAML by field. An empty one removes the field.
type values map[string]string

var linux = values{
	"location": "eastus", "os_type": "Linux", "sku": "Standard_D2s_v5", "instances": "2", "admin_username": "ops",
	"source_image_reference": "{publisher: p, offer: o, sku: s, version: 1.0.0}",
	"os_disk":                "{storage_account_type: Premium_LRS}",
	"admin_ssh_key":          "[{username: ops, public_key: " + key + "}]",
	"network_interface":      "[{name: nic, ip_configuration: [{name: ip, " + subnet + "}]}]",
}

func windows(more values) values {
	v := values{"os_type": "Windows", "admin_ssh_key": "", "admin_password": "Correct-horse-7"}
	maps.Copy(v, more)
	return v
}

// draft plans the creation of a Linux set, with some values replaced.
func draft(t *testing.T, name string, replaced values) (*Draft, field.Secrets) {
	t.Helper()
	all := maps.Clone(linux)
	maps.Copy(all, replaced)
	text := "name: new\naction: create\ntarget: " + group + "/providers/" + string(resource.ScaleSet) + "/web\nset:\n"
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name] != "" {
			text += "  " + name + ": " + all[name] + "\n"
		}
	}
	r, err := request.Parser{Tables: request.Tables{resource.ScaleSet: scaleset.Fields}}.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var secrets field.Secrets
	r.Target.Name = name
	r.Set, secrets = scaleset.Fields.Seal(r.Set, []byte("key"))
	d, err := NewDraft(plan.Input{Target: r.Target, Request: r}, nil, plan.Tags{})
	if err != nil {
		t.Fatal(err)
	}
	return d, secrets
}

func refusal(d *Draft) string {
	if d.Target.Refusal == nil {
		return ""
	}
	return d.Target.Refusal.Message
}

func expect(t *testing.T, subject, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s: got %q, want %q", subject, got, want)
	}
}

func TestNames(t *testing.T) {
	prefixed := values{"computer_name_prefix": "web"}
	for _, c := range []struct {
		name string
		set  values
		want string
	}{
		{strings.Repeat("a", 64), prefixed, ""},
		{strings.Repeat("a", 65), prefixed, "name has at most 64"},
		{"web_", prefixed, ""},
		{"web-", prefixed, "does not end in '.' or '-'"},
		{"_web", prefixed, "starts with a letter or digit"},
		{"wéb", prefixed, "only letters, digits"},
		{"123", prefixed, "cannot be all digits"},
		{strings.Repeat("a", 58), nil, ""},
		{strings.Repeat("a", 59), nil, "1 to 58 characters on Linux, and it defaults to the set's name"},
		{"my_web", nil, "only letters, digits, '.' and '-' on Linux"},
		{"web", values{"computer_name_prefix": "web-"}, ""},
		{"web", values{"computer_name_prefix": "web."}, "does not end in '.'"},
		{"ninechars", windows(nil), ""},
		{"ten-chars0", windows(nil), "1 to 9 characters on Windows"},
		{"ten-chars0", windows(prefixed), ""},
		{"a.b", windows(nil), "only letters, digits and '-' on Windows"},
		{"web", windows(values{"computer_name_prefix": `"123"`}), "not all digits"},
	} {
		d, _ := draft(t, c.name, c.set)
		expect(t, c.name, refusal(d), c.want)
	}
}

func TestRules(t *testing.T) {
	const (
		rolling = "{max_batch_instance_percent: 20}"
		address = "ip_configuration: [{name: ip, " + subnet + "}]"
	)
	for _, c := range []struct {
		set  values
		want string
	}{
		{values{"location": "", "os_disk": ""}, "set needs location, os_disk.storage_account_type"},
		{values{"source_image_reference": ""}, "source_image_reference or source_image_id"},
		{values{"source_image_reference": "{publisher: p, offer: o, sku: s}"}, "needs source_image_reference.version"},
		{values{"instances": "0"}, ""},
		{values{"admin_ssh_key": ""}, "a Linux set needs admin_ssh_key"},
		{values{"admin_password": "Correct-horse-7"}, "needs disable_password_authentication: false"},
		{values{"admin_password": "Correct-horse-7", "admin_ssh_key": "", "disable_password_authentication": "false"}, ""},
		{values{"disable_password_authentication": "false"}, "false needs admin_password"},
		{values{"admin_ssh_key": "[{username: ops, public_key: ecdsa-sha2-nistp256 AAAA}]"}, "RSA or Ed25519"},
		{values{"admin_username": "other"}, "must be admin_username"},
		{windows(values{"admin_username": "Administrator"}), "which Azure reserves"},
		{windows(values{"admin_username": strings.Repeat("a", 21)}), "1 to 20 characters on Windows"},
		{windows(values{"admin_password": ""}), "a Windows set needs admin_password"},
		{windows(values{"admin_ssh_key": linux["admin_ssh_key"]}), "admin_ssh_key is only for Linux sets"},
		{values{"timezone": "UTC"}, "timezone is only for Windows sets"},
		{values{"orchestration_mode": "Flexible", "overprovision": "false"}, "overprovision is only for Uniform sets"},
		{values{"network_interface": "[{name: nic}]"}, "ip_configuration"},
		{values{"network_interface": "[{name: nic, ip_configuration: [{name: ip}]}]"}, "needs subnet_id"},
		{values{"network_interface": "[{name: a, " + address + "}, {name: b, " + address + "}]"}, "one network_interface must be primary"},
		{values{"network_interface": "[{name: a, primary: true, " + address + "}, {name: b, " + address + "}]"}, ""},
		{values{"extension": "{health: {type: t}}"}, "needs publisher"},
		{values{"extension": health, "provision_vm_agent": "false"}, "needs provision_vm_agent"},
		{values{"os_disk": "{storage_account_type: Standard_LRS, diff_disk_settings: {option: Local}}"}, "caching: ReadOnly"},
		{values{"rolling_upgrade_policy": rolling}, "cannot be given with upgrade_mode Manual"},
		{values{"upgrade_mode": "Rolling"}, "needs rolling_upgrade_policy; upgrade_mode Rolling needs the Application Health"},
		{values{"upgrade_mode": "Rolling", "rolling_upgrade_policy": rolling, "extension": health}, ""},
		{values{"automatic_instance_repair": "{enabled: true}"}, "automatic_instance_repair needs"},
		{values{"eviction_policy": "Delete"}, "needs priority: Spot"},
		{values{"priority": "Spot"}, "needs eviction_policy"},
		{values{"priority": "Spot", "eviction_policy": "Delete"}, ""},
		{values{"zone_balance": "true", "zones": "[1]"}, "at least two zones"},
		{values{"instances": "101"}, ""},
		{values{"instances": "101", "single_placement_group": "true"}, "need single_placement_group: false"},
		{values{"orchestration_mode": "Flexible", "sku": "Mix"}, "need each other"},
	} {
		d, _ := draft(t, "web", c.set)
		expect(t, strings.Join(slices.Sorted(maps.Keys(c.set)), "+"), refusal(d), c.want)
	}
}

func TestPasswords(t *testing.T) {
	for _, c := range []struct {
		password string
		windows  bool
		want     string
	}{
		{"Ab1def", false, ""},
		{"Ab1de", false, "6 to 72"},
		{"Ab1defg", true, "8 to 123"},
		{"Ab1" + strings.Repeat("é", 120), true, ""},
		{"Ab1" + strings.Repeat("x", 70), false, "6 to 72"},
		{"lower-case", true, "three of"},
		{"Correct-horse-7\n", true, "final newline"},
		{"P@ssw0rd", true, "common passwords"},
	} {
		expect(t, c.password, passwordRule(c.password, c.windows), c.want)
	}
}
