package request_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

const (
	subscription = "00000000-0000-0000-0000-000000000000"
	rule         = group + "/providers/Microsoft.Insights/metricAlerts/Many errors"
)

var (
	fleetParser = request.Parser{Tables: kinds.Tables}
	ids         = strings.NewReplacer(
		"$SET", target, "$VM", group+"/providers/Microsoft.Compute/virtualMachines/db", "$RULE", rule, "$SUB", subscription,
		"$POOL", group+"/providers/Microsoft.ContainerService/managedClusters/aks/agentPools/work", "$IMAGE", image)
)

// parseWaves also holds the request to its encoding and to the schema.
func parseWaves(t *testing.T, validate func(string) error, text string) request.Request {
	t.Helper()
	text = "name: a\n" + ids.Replace(text)
	r, err := fleetParser.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	if again, err := fleetParser.Parse(request.Encode(r)); err != nil || !reflect.DeepEqual(again, r) {
		t.Errorf("%s\nparses as %+v, %v\nwant %+v", request.Encode(r), again, err, r)
	}
	for _, form := range []string{text, string(request.Encode(r))} {
		if err := validate(form); err != nil {
			t.Errorf("%s\n%v", form, err)
		}
	}
	return r
}

func TestWhatEachTypeOfAWaveGets(t *testing.T) {
	validate := validator(t, kinds.Tables)
	const anywhere = "select: {subscriptions: [$SUB]}"
	for _, c := range []struct{ shared, wave, set, vm, pool string }{
		{"{sku: a, tags: {x: 1, y: 1}}", "targets: [$SET], set: {tags: {Y: 2}}", `sku="a" tags.Y="2" tags.x="1"`, "", ""},
		{"{sku: a, size: b, vm_size: c}", "targets: [$SET, $VM, $POOL]", `sku="a"`, `size="b"`, `vm_size="c"`},
		{"{sku: a, tags: {x: 1}}", "targets: [$SET, $POOL]", `sku="a" tags.x="1"`, "", `tags.x="1"`},
		{"{source_image_reference: {offer: a, version: 1.0.0}}", "targets: $SET, set: {source_image_reference: {version: 2.0.0}}",
			`source_image_reference.offer="a" source_image_reference.version="2.0.0"`, "", ""},
		{"{tags: {x: 1}, source_image_reference: {version: 1.0.0}}", "targets: $SET, set: {source_image_id: $IMAGE, tags: null}",
			`source_image_id="$IMAGE" tags=null`, "", ""},
		{"{extension: {a: {settings: {x: 1}}, b: null}}", "targets: $SET, set: {extension: {a: null}}", "extension.a=null extension.b=null", "", ""},
		{"{source_image_reference: {version: 1.0.0}}", anywhere, `source_image_reference.version="1.0.0"`, "", ""},
		{"{tags: {x: 1}}", anywhere, `tags.x="1"`, `tags.x="1"`, `tags.x="1"`},
		{"{tags: {x: 1}}", anywhere + ", set: {size: b}", "", `size="b" tags.x="1"`, ""},
		{"{tags: {x: 1}}", "select: {subscriptions: $SUB, type: [VM, " + string(resource.NodePool) + "], tags: {env: prod}}", "", `tags.x="1"`, `tags.x="1"`},
	} {
		r := parseWaves(t, validate, fmt.Sprintf("set: %s\nwaves: [{name: w, %s}]", c.shared, c.wave))
		for of, want := range map[resource.Type]string{resource.ScaleSet: c.set, resource.VM: c.vm, resource.NodePool: c.pool} {
			if got := settings(r.For(0, resource.ID{Type: of})); got != ids.Replace(want) {
				t.Errorf("%s under %s gives a %s %s, want %s", c.shared, c.wave, of, got, want)
			}
		}
	}
	if got := parseWaves(t, validate, "waves: [{name: w, "+anywhere+"}]").Waves[0].Select.Types; !reflect.DeepEqual(got, []resource.Type{resource.ScaleSet}) {
		t.Errorf("with no set, a selector picks %v", got)
	}
}

func TestWavesInheritAndOverride(t *testing.T) {
	r := parseWaves(t, validator(t, kinds.Tables), `
set: {custom_data: aHVzaA==}
temporary_name_for_rotation: auto
rebalance_zones: true
strategy:
  canary: 3
  alerts: [$RULE]
  window:
    days: Mon-Tue, Sat
    hours: 09:00-16:00
    time_zone: Europe/Berlin
waves:
  - {name: first, targets: [$SET], strategy: {window: none, alerts: []}}
  - {name: second, targets: [$VM], set: {size: a}, approval: required, bake: 24h, max_parallel: 3, strategy: {window: null, canary: 0}}
  - name: pools
    select: {subscriptions: [$SUB]}
    set: {node_image_version: latest}
    strategy: {window: Sun 22:00-06:00 UTC}
`)
	var got []string
	for i, of := range []resource.Type{resource.ScaleSet, resource.VM, resource.NodePool} {
		w, one := r.Waves[i], r.For(i, resource.ID{Type: of})
		s := one.Strategy
		got = append(got, fmt.Sprintln(w.MaxParallel, w.Bake, w.Approval, len(one.Set), one.TemporaryName, one.RebalanceZones, s.Canary, s.Window, s.Alerts))
	}
	want := []string{
		"1 0s false 1  true 3 <nil> []\n",
		"3 24h true 1  false 0 Mon,Tue,Sat 09:00-16:00 Europe/Berlin [" + rule + "]\n",
		"1 0s false 1 auto false 3 Sun 22:00-06:00 UTC [" + rule + "]\n",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if got := r.InlineSecrets(kinds.Tables); !reflect.DeepEqual(got, []string{"custom_data"}) {
		t.Errorf("the inline secrets are %v", got)
	}
}

func TestProblemsWithWaves(t *testing.T) {
	const one, two = "waves: [{name: w, targets: [$SET]}]", "waves: [{name: w, targets: [$SET]}, {name: x, targets: [$POOL]}]"
	wave := func(keys string) string { return "waves: [{name: w, " + keys + "}]" }
	var many strings.Builder
	for i := range request.MostTargets + 1 {
		fmt.Fprintf(&many, "$SET%d, ", i)
	}
	for text, want := range map[string]string{
		"waves: []": "waves: must list 1 to 50 waves, but has 0",
		"waves: [" + strings.Repeat("{}, ", 51) + "]":                         "but has 51",
		"waves: {name: w}":                                                    "waves: must be a list",
		"waves: [w]":                                                          "waves[0]: must be keys and values",
		"waves: [{name: w}]":                                                  "waves[0].targets: missing; give the wave targets or select",
		"waves: [{targets: [$SET]}]":                                          "waves[0].name: missing",
		strings.Replace(two, "name: x", "name: W", 1):                         "waves[1].name: another wave has this name, at waves[0].name",
		strings.Replace(two, "$POOL", strings.ToUpper(target), 1):             "is already a target, at waves[0].targets[0]",
		wave("targets: [" + many.String() + "]"):                              "list 2001 targets, over the limit of 2000",
		wave("targets: []"):                                                   "waves[0].targets: is empty",
		wave("targets: [web]"):                                                `waves[0].targets[0]: "web" is not a resource ID`,
		wave("target: $SET"):                                                  "did you mean targets?",
		wave("targets: $SET, select: {subscriptions: $SUB}"):                  "cannot be given beside targets",
		wave("targets: $SET, max_parallel: 0"):                                "must be a whole number from 1",
		wave("targets: $SET, approval: maybe"):                                "must be true, false or required",
		wave("targets: $SET, canary: 1"):                                      "canary belongs under waves[0].strategy",
		wave("targets: $SET, set: {size: a}"):                                 "waves[0].set.size: a scale_set has no such field",
		wave("targets: $VM, set: {source_image_reference: {version: 1.0.0}}"): "version: a vm has no such field to change",
		wave("select: {type: vm}"):                                            "select.subscriptions: missing",
		wave("select: {subscriptions: [prod]}"):                               "must be a subscription's GUID",
		wave("select: {subscriptions: $SUB, resource_groups: []}"):            "resource_groups: is empty",
		wave("select: {subscriptions: $SUB, type: disk}"):                     "must be scale_set, vm or node_pool",
		wave("select: {subscriptions: $SUB}, set: {sku: a, size: a}"):         "no one type of target has every field",
		wave("targets: [$SET, $POOL], set: {sku: a}"):                         "set has no field for its targets of type node_pool",
		"set: {sku: a}\n" + two:                                               "set.sku: a node_pool has no such field to change; give waves[1] a set of its own",
		"set: {skus: a}\n" + two:                                              "set.skus: unknown key; did you mean sku?",
		"set: {tags: 1}\n" + two:                                              "set.tags: must be keys and values",
		"set: {size: a}\n" + wave("targets: $SET, set: {sku: a}"):             "set.size: no target of any wave has this field",
		"target: $VM\n" + one:                                                 "target: cannot be given beside waves",
		"action: delete\n" + one:                                              "delete takes one target",
		"rename_to: b\n" + two:                                                "rename_to: names one pool",
		"temporary_name_for_rotation: b\n" + one:                              "is for AKS pools, and no wave has one",
		"strategy: {alerts: [$SET]}\n" + one:                                  "strategy.alerts[0]: must be the resource ID of an alert rule",
		"strategy: {window: {days: Mon}}\n" + one:                             "strategy.window.time_zone: missing",
		"strategy: {window: {time_zone: UTC}}\n" + one:                        "needs days, hours or both",
		"strategy: {window: {days: Moon, time_zone: UTC}}\n" + one:            `"Moon" is not a day`,
		"strategy: {window: Mon 9-5 UTC}\n" + one:                             `"9-5" is not a day`,
		"strategy: {window: Mon 09:00-17:00 Mars}\n" + one:                    `"Mars" is not a time zone`,
	} {
		_, err := fleetParser.Parse([]byte("name: a\n" + ids.Replace(text)))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.200s\ngot %v\nwant only %s", text, err, want)
		}
	}
}
