package nodepool_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

func parseSet(t *testing.T, set string) []field.Setting {
	t.Helper()
	parser := request.Parser{Tables: request.Tables{resource.NodePool: nodepool.Fields}}
	r, err := parser.Parse([]byte("name: a\ntarget: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g" +
		"/providers/Microsoft.ContainerService/managedClusters/c/agentPools/p\nset: {" + set + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return r.Set
}

// applyAndUndo returns doc with the settings, having checked that they hold
// there, and that the inverse changes bring back every field.
func applyAndUndo(t *testing.T, set []field.Setting, doc []byte) []byte {
	t.Helper()
	changes := nodepool.Fields.Diff(set, doc, nil)
	after, err := nodepool.Fields.Apply(changes, doc)
	if left := nodepool.Fields.Diff(set, after, nil); err != nil || len(left) > 0 {
		t.Fatalf("%s still differs by %s: %v", after, left, err)
	}
	undone, err := nodepool.Fields.Apply(field.Inverse(changes), after)
	for _, c := range changes {
		if back := c.Inverse(); err != nil || !nodepool.Fields.Shows(back, undone) || nodepool.Fields.Shows(back, after) {
			t.Errorf("%s: changed to %s, undone to %s: %v", c.Label(), after, undone, err)
		}
	}
	return after
}

func TestFieldsInAzuresForm(t *testing.T) {
	const (
		spotTaint = `"kubernetes.azure.com/scalesetpriority=spot:NoSchedule"`
		ports     = `"linuxOSConfig":{"sysctls":{"netIpv4IpLocalPortRange":"2000 40000"}}`
		unchanged = "unchanged"
	)
	for _, c := range []struct{ before, set, after string }{
		{`"availabilityZones":["3","1","2"]`, "zones: [1, 2, '3']", unchanged},
		{`"availabilityZones":["1"]`, "zones: []", unchanged},
		{`"availabilityZones":["1"]`, "zones: [2, 1]", `"availabilityZones":["1","2"]`},
		{`"availabilityZones":["1"]`, "zones: null", ``},
		{``, "priority: Regular, fips_enabled: false, node_taints: [], spot_max_price: -1, upgrade_settings: {max_surge: 10%}", unchanged},
		{``, "kubelet_config: {cpu_cfs_quota_enabled: true}, linux_os_config: null, windows_profile: {outbound_nat_enabled: true}", unchanged},
		{`"spotMaxPrice":0.05000000074505806`, "spot_max_price: 0.05", unchanged},
		{`"upgradeSettings":{"maxSurge":"3"}`, "upgrade_settings: null", `"upgradeSettings":{"maxSurge":"10%"}`},
		{`"kubeletConfig":{"podMaxPids":9},"creationData":{"sourceResourceId":"/s"}`, "kubelet_config: null, snapshot_id: null", ``},
		{`"kubeletConfig":{"failSwapOn":false,"podMaxPids":9}`, "kubelet_config: {pod_max_pid: null}", `"kubeletConfig":{"failSwapOn":false}`},
		{``, "windows_profile: {outbound_nat_enabled: false}", `"windowsProfile":{"disableOutboundNat":true}`},
		{``, "linux_os_config: {sysctl_config: {net_ipv4_ip_local_port_range_min: 2000, net_ipv4_ip_local_port_range_max: 40000}}", ports},
		{ports, "linux_os_config: {sysctl_config: {net_ipv4_ip_local_port_range_max: 50000}}", strings.Replace(ports, "40000", "50000", 1)},
		{ports, "linux_os_config: null", ``},
		{``, "kubelet_config: {container_log_max_line: 9}", `"kubeletConfig":{"containerLogMaxFiles":9}`},
		{``, "linux_os_config: {transparent_huge_page_enabled: never}", `"linuxOSConfig":{"transparentHugePageEnabled":"never"}`},
		{`"nodeLabels":{"Team":"a"}`, "node_labels: {team: a}", `"nodeLabels":{"Team":"a","team":"a"}`},
		{`"nodeLabels":{"a":"b","kubernetes.azure.com/x":"y"}`, "node_labels: null", `"nodeLabels":{"kubernetes.azure.com/x":"y"}`},
		{`"nodeTaints":[` + spotTaint + `]`, "node_taints: []", unchanged},
		{`"nodeTaints":["a:NoSchedule",` + spotTaint + `]`, "node_taints: ['b:NoExecute']", `"nodeTaints":["b:NoExecute",` + spotTaint + `]`},
		{`"nodeTaints":["a:NoSchedule"]`, "node_taints: null", `"nodeTaints":[]`},
		{`"nodeTaints":["a:NoSchedule"]`, "only_critical_addons_enabled: true", `"nodeTaints":["a:NoSchedule","CriticalAddonsOnly=true:NoSchedule"]`},
		{`"nodeTaints":["CriticalAddonsOnly=true:NoSchedule"]`, "node_taints: ['CriticalAddonsOnly=true:NoSchedule']", unchanged},
		{
			`"networkProfile":{"allowedHostPorts":[{"protocol":"UDP","portStart":53},{"portStart":1}]}`,
			"node_network_profile: {allowed_host_ports: [{port_start: 1}, {port_start: 53, protocol: udp}]}", unchanged,
		},
		{
			`"networkProfile":{"nodePublicIPTags":[{"ipTagType":"A","tag":"a"}]}`, "node_network_profile: {node_public_ip_tags: {B: b}}",
			`"networkProfile":{"nodePublicIPTags":[{"ipTagType":"A","tag":"a"},{"ipTagType":"B","tag":"b"}]}`,
		},
	} {
		set, before := parseSet(t, c.set), []byte(`{"properties":{`+c.before+`}}`)
		if c.after == unchanged {
			if changes := nodepool.Fields.Diff(set, before, nil); len(changes) > 0 {
				t.Errorf("%s: changes %s", c.set, changes)
			}
		} else if got, want := string(applyAndUndo(t, set, before)), `{"properties":{`+c.after+`}}`; got != want {
			t.Errorf("%s\n got %s\nwant %s", c.set, got, want)
		}
	}
}

func TestAPatchCarriesWhatARowShares(t *testing.T) {
	const doc = `{"properties":{"linuxOSConfig":{"sysctls":{"netIpv4IpLocalPortRange":"2000 40000"}}}}`
	set := parseSet(t, "linux_os_config: {sysctl_config: {net_ipv4_ip_local_port_range_max: 50000}}")
	body, err := nodepool.Fields.Patch(nodepool.Fields.Diff(set, []byte(doc), nil), []byte(doc))
	if err != nil || string(body) != strings.Replace(doc, "40000", "50000", 1) {
		t.Errorf("got %s, %v", body, err)
	}
}

// unusualValue returns a value for a row that is not its default.
func unusualValue(row field.Row) string {
	value := `"1"`
	switch {
	case len(row.Enum) > 0:
		if value = strconv.Quote(row.Enum[0]); value == row.Default {
			value = strconv.Quote(row.Enum[1])
		}
	case row.Type == field.Int, row.Type == field.Number:
		value = strconv.Itoa(row.Min + 2)
	case row.Type == field.Bool:
		value = strconv.FormatBool(row.Default != "true")
	case row.Type == field.Block:
		block := []byte("{}")
		for _, item := range row.Items {
			block = field.Put(block, item.Name, []byte(unusualValue(item)))
		}
		value = string(block)
	}
	if row.Shape != field.Single {
		return "[" + value + "]"
	}
	return value
}

// The SDK's model drops a property that AKS lacks, and refuses one of the wrong type.
func TestEveryFieldIsInTheSDKsModel(t *testing.T) {
	for _, row := range nodepool.Fields {
		if row.Refused != "" {
			continue
		}
		s := field.Setting{Field: row.Name, Value: json.RawMessage(unusualValue(row))}
		if row.Type == field.Map {
			s.Key = "key"
		}
		written := applyAndUndo(t, []field.Setting{s}, []byte(`{"properties":{}}`))
		var pool armcontainerservice.AgentPool
		if err := json.Unmarshal(written, &pool); err != nil {
			t.Errorf("%s: %v", row.Name, err)
		}
		kept, err := json.Marshal(pool)
		if err != nil || !gjson.GetBytes(kept, row.Path).Exists() || !cmp.Equal(gjson.ParseBytes(kept).Value(), gjson.ParseBytes(written).Value()) {
			t.Errorf("%s: wrote %s, but the SDK keeps %s: %v", row.Name, written, kept, err)
		}
		if row.Doc == "" {
			t.Errorf("%s has no description", row.Name)
		}
	}
}

func TestFieldsAreShownAsTerraformWritesThem(t *testing.T) {
	doc := []byte(`{"properties":{"availabilityZones":["3","1"],"networkProfile":{"allowedHostPorts":[{"protocol":"TCP","portStart":80}]}}}`)
	for name, want := range map[string]string{
		"zones": "[1, 3]", "node_taints": "[]", "priority": "Regular", "fips_enabled": "false", "snapshot_id": "",
		"node_network_profile.allowed_host_ports": "[{port_start: 80, protocol: TCP}]",
	} {
		if row := nodepool.Fields.Must(name); row.Show(row.Read(doc)) != want {
			t.Errorf("%s is shown as %q, want %q", name, row.Show(row.Read(doc)), want)
		}
	}
}
