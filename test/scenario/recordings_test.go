package scenario

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/test/peers"
)

// TestRecordings plans changes to scale sets and instances that the real Azure
// returned, as they are and with the upgrade mode made Manual.
func TestRecordings(t *testing.T) {
	t.Parallel()
	const (
		automatic = "refusal.reason~Automatic refusal.reason~100%"
		unmanaged = "refusal.reason_code=unsupported refusal.reason~unmanaged"
	)
	for _, r := range []struct {
		file string
		// parent is a recorded set that stands in for one that was not recorded.
		parent         string
		asIs, inManual string
	}{
		{file: "get-flexible", asIs: "refusal= machines.#>0", inManual: "refusal= machines.#>0"},
		{file: "get-uniform-linux", asIs: automatic, inManual: "refusal= machines.#=2"},
		{file: "get-uniform-windows", asIs: "refusal= machines.#=1", inManual: "refusal= machines.#=1"},
		{file: "patch-scale-out", asIs: unmanaged, inManual: unmanaged},
		{file: "get-instance-with-view", parent: "patch-scale-out", asIs: unmanaged, inManual: unmanaged},
		{file: "list-instances-stale-model", parent: "patch-scale-out", asIs: unmanaged, inManual: unmanaged},
	} {
		t.Run(r.file, func(t *testing.T) {
			set, instances := recorded(t, r.file)
			if r.parent != "" {
				set, _ = recorded(t, r.parent)
				id, _, _ := strings.Cut(gjson.GetBytes(instances[0], "id").Str, "/virtualMachines/")
				set = with(t, with(t, set, "id", id), "name", filepath.Base(id))
			}
			planRecorded(t, set, instances, r.asIs)
			planRecorded(t, with(t, set, "properties.upgradePolicy.mode", "Manual"), instances, r.inManual)
		})
	}
}

func planRecorded(t *testing.T, set json.RawMessage, instances []json.RawMessage, checks string) {
	t.Helper()
	id := gjson.GetBytes(set, "id").Str
	for fields, action := range map[string]string{
		"user_data: bmV3":       "update",
		"sku: Standard_D4s_v3":  "restart",
		"custom_data: bmV3":     "reimage",
		toVersion("99999.0.10"): "reimage",
	} {
		w := newWorld(t, cloud.Fleet{Resources: append([]json.RawMessage{set}, instances...)}, 1)
		if got := len(w.Cloud.Machines(id)); len(instances) > 0 && got != len(instances) {
			t.Fatalf("loaded %d instances of %d", got, len(instances))
		}
		p, err := w.Service.Plan(t.Context(), change(t, id, fields, "strategy: {health: agent}"))
		must(t, err)
		err = errors.Join(expect(p.Targets[0], strings.Fields(checks)), expect(w.Cloud.Total(), []string{"writes=0"}))
		if p.Refusal() == nil {
			err = errors.Join(err,
				expect(p.Targets[0], []string{"changes.#=1", "action=" + action}),
				expectRows(p.Targets[0].Machines, every, []string{"action=" + action}))
		}
		if err != nil {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

// recorded returns the scale set and the instances in a recording's answers.
func recorded(t *testing.T, name string) (set json.RawMessage, instances []json.RawMessage) {
	t.Helper()
	data, err := os.ReadFile(peers.Shared(t, "azure/recordings/compute-"+name+".json"))
	must(t, err)
	for _, body := range gjson.GetBytes(data, "exchanges.#.response.body").Array() {
		for _, doc := range append(body.Get("value").Array(), body) {
			switch {
			case doc.Get("instanceId").Exists():
				instances = append(instances, json.RawMessage(doc.Raw))
			case doc.Get("properties.virtualMachineProfile").Exists():
				set = json.RawMessage(doc.Raw)
			case doc.Get("vmAgent").Exists(): // The view of the instance before it.
				last := &instances[len(instances)-1]
				*last = with(t, *last, "properties.instanceView", json.RawMessage(doc.Raw))
			}
		}
	}
	return set, instances
}

func with[T string | json.RawMessage](t *testing.T, doc json.RawMessage, path string, value T) json.RawMessage {
	t.Helper()
	changed, err := sjson.SetBytes(doc, path, value)
	must(t, err)
	return changed
}
