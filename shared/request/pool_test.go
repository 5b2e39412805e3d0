package request_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

var poolParser = request.Parser{Tables: request.Tables{resource.ScaleSet: scaleset.Fields, resource.NodePool: nodepool.Fields}}

func TestPoolRequests(t *testing.T) {
	validate := validator(t, poolParser.Tables)
	for text, want := range map[string]string{
		"action: Delete":                                             "delete",
		"action: create\nset: {vm_size: D4}":                         `create vm_size="D4"`,
		"temporary_name_for_rotation: auto":                          "update auto",
		"rename_to: work2\nset: {zones: [3, '1', 2, 1]}":             `update work2 zones=["1","2","3"]`,
		"set: {zones: []}":                                           "update",
		"set: {zones: null, node_taints: []}":                        "update node_taints=[] zones=null",
		"set: {node_taints: ['b:NoExecute', 'a.io/a=1:NoSchedule']}": `update node_taints=["a.io/a=1:NoSchedule","b:NoExecute"]`,
		"set: {node_labels: {a.io/b: 1, A: '', a: null}}":            `update node_labels.A="" node_labels.a=null node_labels.a.io/b="1"`,
		"set: {spot_max_price: 1e-05}":                               "update spot_max_price=0.00001",
		"set: {spot_max_price: -1.0}":                                "update spot_max_price=-1",
		"set: {upgrade_settings: [{max_surge: 3}]}":                  `update upgrade_settings.max_surge="3"`,
		"set: {kubelet_config: {pod_max_pid: -1}}":                   "update kubelet_config.pod_max_pid=-1",
		"set: {node_network_profile: {allowed_host_ports: [{protocol: udp, port_start: 53, port_end: null}]}}": `update node_network_profile.allowed_host_ports=[{"port_start":53,"protocol":"UDP"}]`,
	} {
		r, err := poolParser.Parse([]byte(poolHead + text))
		if got := strings.Fields(string(r.Action) + " " + r.TemporaryName + r.RenameTo + " " + settings(r)); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
		if again, err := poolParser.Parse(request.Encode(r)); err != nil || !cmp.Equal(r, again) {
			t.Errorf("%s: encoded: %v\n%s", text, err, cmp.Diff(r, again))
		}
		for _, form := range []string{poolHead + text, string(request.Encode(r))} {
			if err := validate(form); err != nil {
				t.Errorf("%s\n%v", form, err)
			}
		}
	}
}

func TestPoolMistakes(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{head + "rename_to: b", "line 3: rename_to: is for AKS pools"},
		{head + "temporary_name_for_rotation: b", "line 3: temporary_name_for_rotation: is for AKS pools"},
		{head + "set: {vm_size: a}", "line 3: set.vm_size: unknown key; did you mean sku?"},
		{head + "set: {capacity: 3}", "line 3: set.capacity: unknown key; did you mean instances?"},
		{poolHead + "rename_to: a\ntemporary_name_for_rotation: b", "line 3: rename_to: cannot be given beside temporary_name_for_rotation, on line 4; keep"},
		{poolHead + "rename_to: Work-2", "line 3: rename_to: must be 1 to 12 lowercase letters and digits, starting with a letter, since"},
		{poolHead + "temporary_name_for_rotation: thirteenchars", "line 3: temporary_name_for_rotation: must be 1 to 12"},
		{poolHead + "rename_to: auto", "line 3: rename_to: needs the pool's new name"},
		{poolHead + "action: delete\nrename_to: b", "line 4: rename_to: cannot be given with the action delete"},
		{poolHead + "action: delete\nset: {node_count: 1}", "line 4: set: cannot be given with the action delete"},
		{strings.Replace(poolHead, "/work", "/my-pool", 1) + "action: create", "line 2: target: a new pool's name must be 1 to 12"},
		{poolHead + "set: {name: b}", "line 3: set.name: a pool's name comes from target; to replace the pool by one of another name, give rename_to"},
		{poolHead + "set: {temporary_name_for_rotation: b}", "line 3: set.temporary_name_for_rotation: is not a setting of the pool; move it"},
		{poolHead + "set: {zones: all}", "line 3: set.zones: must be a zone's number; no value means all zones or zone-redundant, so list the zones"},
		{poolHead + "set:\n  zones:\n  - 1\n  - zone-redundant", "line 6: set.zones[1]: must be a zone's number"},
		{poolHead + "set: {zones: [null]}", "line 3: set.zones[0]: must be a zone's number"},
		{poolHead + "set: {zones: 1}", "line 3: set.zones: must be a list"},
		{poolHead + "set: {node_taints: [a=b]}", "line 3: set.node_taints[0]: must be key=value:Effect"},
		{poolHead + "set: {node_taints: ['kubernetes.azure.com/a=b:NoSchedule']}", "line 3: set.node_taints[0]: the prefix kubernetes.azure.com belongs to AKS"},
		{poolHead + "set: {node_taints: null, only_critical_addons_enabled: true}", "line 3: set.node_taints: cannot be set beside only_critical_addons_enabled"},
		{poolHead + "set: {node_labels: {kubernetes.azure.com/mode: a}}", "line 3: set.node_labels: the prefix kubernetes.azure.com belongs to AKS"},
		{poolHead + "set: {node_labels: {a b: c}}", "line 3: set.node_labels.a b: a key must be a Kubernetes label's name"},
		{poolHead + "set: {node_labels: {a: b c}}", "line 3: set.node_labels.a: must be a Kubernetes label's value"},
		{poolHead + "set: {max_pods: 9}", "line 3: set.max_pods: must be a whole number from 10 to 250"},
		{poolHead + "set: {spot_max_price: 0}", "line 3: set.spot_max_price: must be -1 for the regular price"},
		{poolHead + "set: {node_image_version: v1}", "line 3: set.node_image_version: must be one of latest"},
		{poolHead + "set: {node_network_profile: {allowed_host_ports: [{port_stat: 1}]}}", "line 3: set.node_network_profile.allowed_host_ports[0].port_stat: unknown key; did you mean port_start?"},
	} {
		if _, err := poolParser.Parse([]byte(c.text)); err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}
