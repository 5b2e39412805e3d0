package scaleset_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

const (
	providers = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod/providers/"
	thing     = providers + "Microsoft.Network/things/"
	disks     = `[{"lun":0,"createOption":"Empty","caching":"None","diskSizeGB":64,"deleteOption":"Delete"}]`
	agent     = `{"name":"agent","properties":{"publisher":"P","type":"T","typeHandlerVersion":"1.0","settings":{"port":80}}}`
	nics      = `[{"name":"nic","properties":{"primary":true,"enableFpga":true,"ipConfigurations":[{"name":"ip","properties":{
		"subnet":{"id":"` + thing + `subnet"},"loadBalancerBackendAddressPools":[{"id":"` + thing + `old"}]}}]}}]`
)

var (
	setParser = request.Parser{Tables: request.Tables{resource.ScaleSet: scaleset.Fields}}
	liveSet   = []byte(`{"identity":{"type":"UserAssigned","userAssignedIdentities":{"` + thing + `a":{}}},
		"properties":{"singlePlacementGroup":false,"virtualMachineProfile":{"storageProfile":{"dataDisks":` + disks + `},
		"networkProfile":{"networkInterfaceConfigurations":` + nics + `},"extensionProfile":{"extensions":[` + agent + `]}}}}`)
	// liveInstance has all of liveSet, in the form that an instance shows it.
	liveInstance = []byte(`{"resources":[` + strings.Replace(agent, "agent", "web_0/Agent", 1) + `,{"name":"byPolicy"}],"properties":{
		"storageProfile":{"dataDisks":` + strings.Replace(disks, `"Empty"`, `"Attach","name":"web_0_disk"`, 1) + `},
		"networkProfileConfiguration":{"networkInterfaceConfigurations":` + strings.ReplaceAll(nics, "prod", "PROD") + `}}}`)
)

func parseSet(t *testing.T, set string) request.Request {
	t.Helper()
	r, err := setParser.Parse([]byte("name: a\ntarget: " + providers + "Microsoft.Compute/virtualMachineScaleSets/web\nset: " + set))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func changeSet(t *testing.T, set string) (changes []field.Change, after []byte) {
	t.Helper()
	changes = scaleset.Fields.Diff(parseSet(t, set).Set, liveSet, nil)
	after, err := scaleset.Fields.Apply(changes, liveSet)
	if err != nil {
		t.Fatal(err)
	}
	return changes, after
}

func address(arguments string) string {
	return "{network_interface: [{name: NIC, ip_configuration: [{name: ip, " + arguments + "}]}]}"
}

func TestChangesCostTheLeastAndUndoExactly(t *testing.T) {
	for set, want := range map[string]string{
		address("load_balancer_backend_address_pool_ids: [" + thing + "new]"):    "update",
		address("load_balancer_backend_address_pool_ids: null"):                  "update",
		address("subnet_id: " + thing + "other"):                                 "restart deallocated",
		address("public_ip_address: {name: public}"):                             "restart deallocated",
		"{data_disk: [{lun: 0}, {lun: 1, disk_size_gb: 8}]}":                     "update",
		"{data_disk: [{lun: 0, caching: ReadOnly}]}":                             "restart",
		"{data_disk: [{lun: 0, disk_size_gb: 128}]}":                             "restart deallocated one-way",
		"{extension: {AGENT: {settings: {port: '80'}}}}":                         "update",
		"{extension: {new: {publisher: P, type: U, type_handler_version: 1.0}}}": "update",
	} {
		t.Run(set, func(t *testing.T) {
			changes, after := changeSet(t, set)
			if err := scaleset.CheckFields(changes, after); err != nil {
				t.Fatal(err)
			}
			row := scaleset.Fields.Of(changes[0])
			got := row.Action.String() + map[bool]string{true: " deallocated"}[row.Deallocate] + map[bool]string{true: " one-way"}[row.OneWay]
			if got != want {
				t.Errorf("needs %s, want %s", got, want)
			}
			if again := scaleset.Fields.Diff(parseSet(t, set).Set, after, nil); again != nil {
				t.Errorf("a second run would change %s", again)
			}
			if lag := scaleset.Fields.Baseline(after).Lag(liveInstance); len(lag) != 1 || lag[0].Field != changes[0].Field {
				t.Errorf("an old instance lags by %s", lag)
			}
			back, err := scaleset.Fields.Apply(field.Inverse(changes), after)
			if err != nil || !reflect.DeepEqual(gjson.ParseBytes(back).Value(), gjson.ParseBytes(liveSet).Value()) {
				t.Errorf("undone, the model is %s (%v)", back, err)
			}
		})
	}
}

func TestFormIsNoDifference(t *testing.T) {
	if lag := scaleset.Fields.Baseline(liveSet).Lag(liveInstance); lag != nil {
		t.Errorf("a current instance lags by %s", lag)
	}
	for _, set := range []string{address("version: ipv4"), "{data_disk: [{lun: 0}]}", `{extension: {gone: null, agent: {settings: '{"port": 80}'}}}`} {
		if changes, _ := changeSet(t, set); changes != nil {
			t.Errorf("%s changes %s", set, changes)
		}
	}
}

func TestPatchesCarryOverWhatIsNotNamed(t *testing.T) {
	for _, c := range []struct{ set, path, want string }{
		{address("primary: true"), "properties.*.networkProfile.*.0.[name,properties.enableFpga,properties.ipConfigurations.0.properties.subnet.id]", `["nic",true,"` + thing + `subnet"]`},
		{"{data_disk: [{lun: 0, caching: ReadOnly}]}", "properties.*.storageProfile.dataDisks", strings.Replace(disks, "None", "ReadOnly", 1)},
		{"{identity: {identity_ids: [" + thing + "b]}}", "identity", `{"type":"UserAssigned","userAssignedIdentities":{"` + thing + `a":null,"` + thing + `b":{}}}`},
		{"{boot_diagnostics: {}, extension: {agent: null}}", "properties.*", `{"diagnosticsProfile":{"bootDiagnostics":{"enabled":true}}}`},
	} {
		changes, _ := changeSet(t, c.set)
		if patch, err := scaleset.Fields.Patch(changes, liveSet); err != nil || gjson.GetBytes(patch, c.path).Raw != c.want {
			t.Errorf("%s gives %s (%v)", c.set, patch, err)
		}
	}
}

func TestARemovedExtensionComesBack(t *testing.T) {
	changes, after := changeSet(t, "{extension: {agent: null}}")
	if body, exists, err := scaleset.Fields.Child(changes, liveSet); body != nil || !exists || err != nil {
		t.Errorf("the removal gives %s, %t, %v", body, exists, err)
	}
	if body, exists, err := scaleset.Fields.Child(field.Inverse(changes), after); string(body) != agent || exists || err != nil {
		t.Errorf("its inverse gives %s, %t, %v", body, exists, err)
	}
}

func TestLossesAreNamed(t *testing.T) {
	for set, want := range map[string]string{
		"{data_disk: []}":                                    "every machine's data at LUN 0",
		"{data_disk: [{lun: 1, disk_size_gb: 8}]}":           "every machine's data at LUN 0",
		"{data_disk: [{lun: 0}, {lun: 1, disk_size_gb: 8}]}": "",
	} {
		changes, _ := changeSet(t, set)
		if got := scaleset.Fields.Of(changes[0]).Destroys(changes[0].From, changes[0].To); got != want {
			t.Errorf("%s destroys %q", set, got)
		}
	}
}

func TestImpossibleChangesNameTheirRule(t *testing.T) {
	for set, want := range map[string]string{
		"{data_disk: [{lun: 0, disk_size_gb: 8}]}":          "data_disk[0].disk_size_gb cannot go from 64 to 8",
		"{data_disk: [{lun: 0, create_option: FromImage}]}": "data_disk[0].create_option cannot change",
		"{data_disk: [{lun: 0}, {lun: 1}]}":                 "data_disk[1] starts empty, so it needs disk_size_gb",
		"{network_interface: [{name: nic}, {name: two}]}":   "network_interface[two] does not exist yet, so it needs ip_configuration",
		"{extension: {new: {settings: {a: 1}}}}":            "extension.new does not exist yet, so it needs publisher",
		"{extension: {agent: {type: Other}}}":               "extension.agent.type cannot change",
		"{single_placement_group: true}":                    "only goes from true to false",
		"{identity: {type: SystemAssigned}}":                "identity.identity_ids needs an identity.type with UserAssigned",
		"{identity: {identity_ids: []}}":                    "needs identity.identity_ids",
	} {
		if got := fmt.Sprint(scaleset.CheckFields(changeSet(t, set))); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", set, got)
		}
	}
}
