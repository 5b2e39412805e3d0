package inventory_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/inventory"
)

type world struct {
	*cloud.Cloud
	t   *testing.T
	now time.Time
	inv *inventory.Inventory
}

func start(t *testing.T, file string) *world {
	t.Helper()
	w := &world{t: t, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)}
	fleet, err := cloud.ParseFleet([]byte(file))
	w.must(err)
	w.Cloud, err = cloud.New(fleet, 1, func() time.Time { return w.now })
	w.must(err)
	client, err := azure.New(azure.Options{Credential: azure.Token("t"), Transport: w.Cloud})
	w.must(err)
	w.inv = inventory.New(client)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// prints reads every page, and returns the fingerprints by short name.
func (w *world) prints(size int) map[string]string {
	w.t.Helper()
	prints := map[string]string{}
	for at := (&inventory.Cursor{Size: size}); at != nil; {
		page, err := w.inv.Watched(w.t.Context(), cloud.DefaultSubscription, *at)
		w.must(err)
		for _, target := range page.Targets {
			if prints[target.ID.Short()] = target.Fingerprint; !page.Covers(target.ID) {
				w.t.Errorf("%s is on a page that does not cover it", target.ID)
			}
		}
		at, w.now = page.Next, w.now.Add(page.Wait)
	}
	return prints
}

func (w *world) calls(path string) int {
	return len(slices.DeleteFunc(w.Calls(), func(c cloud.Call) bool { return !strings.Contains(c.Path, path) }))
}

const fleet = `
resource_groups: [{name: Tagged, tags: {AzRoll: manage}}]
images: [{versions: [22.04.202611010]}]
scale_sets:
  - {name: web, instances: 2, tags: {azroll: follow}}
  - {name: floats, instances: 1, resource_group: Tagged, image: {version: latest}, autoscale: true}
  - {name: flex, instances: 2, resource_group: Tagged, flexible: true}
  - {name: other, instances: 1, resource_group: Tagged, image: {version: latest}}
  - {name: aks, resource_group: Tagged, tags: {aks-managed-poolName: work}}
  - {name: bare, tags: {azroll-drift: repair}}
vms: [{name: db, resource_group: Tagged, health: extension}]
clusters:
  - {name: k, tags: {azroll: manage}, pools: [{name: system, mode: System, nodes: 1}]}
  - name: k-2
    pools:
      - {name: system, mode: System, nodes: 1}
      - {name: work, nodes: 1, tags: {azroll: manage}}
      - {name: temp, nodes: 1, tags: {azroll: manage, azroll-replaces: work}}
`

func TestWhatIsListed(t *testing.T) {
	w := start(t, fleet)
	whole := w.prints(0)
	optedIn := []string{"Tagged/db", "Tagged/flex", "Tagged/floats", "Tagged/other", "k-2/work", "k/system", "prod/web"}
	if diff := cmp.Diff(optedIn, slices.Sorted(maps.Keys(whole))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(whole, w.prints(1)); diff != "" || w.Total().Throttled > 0 || w.calls("/versions") != 2 {
		t.Errorf("a row at a time, with %d calls throttled and %d for the image in two listings:\n%s", w.Total().Throttled, w.calls("/versions"), diff)
	}

	page, err := w.inv.List(t.Context(), cloud.DefaultSubscription, inventory.Cursor{})
	w.must(err)
	var others []string
	for _, target := range page.Targets {
		if !target.OptedIn() {
			others = append(others, target.ID.Short()+" "+target.Location+" "+target.Tags.Get("azroll-drift"))
		}
	}
	if diff := cmp.Diff([]string{"prod/bare eastus repair", "k-2/system eastus "}, others); diff != "" || len(page.Targets) != len(optedIn)+2 {
		t.Errorf("of %d targets:\n%s", len(page.Targets), diff)
	}
}

func TestWhatChangesAFingerprint(t *testing.T) {
	for event, want := range map[string][]string{
		`target: web, patch: {sku: {name: Standard_D4s_v5}}`:                            {"prod/web"},
		`target: web, patch: {tags: {azroll: follow, azroll-custom-data: v2}}`:          {"prod/web"},
		`target: web, scale_out: 1`:                                                     {"prod/web"},
		`target: web, stop: [0], break: [1]`:                                            nil,
		`target: floats, scale_out: 1`:                                                  nil,
		`target: db, patch: {properties: {hardwareProfile: {vmSize: Standard_D4s_v5}}}`: {"Tagged/db"},
		`target: db, stop: [0]`:                                                         nil,
		`publish: {versions: [22.04.202612010]}`:                                        {"Tagged/floats", "Tagged/other"},
		`target: k, add_pool: {name: temp, nodes: 1, tags: {azroll-replaces: system}}`:  {"k/system"},
		`target: k-2/work, patch: {properties: {nodeLabels: {team: a}}}`:                {"k-2/work"},
	} {
		w := start(t, fleet+"scenario: {events: [{at: 1h, "+event+"}]}")
		before := w.prints(0)
		w.now = w.now.Add(2 * time.Hour)
		after := w.prints(0)
		w.must(w.Err())
		maps.DeleteFunc(after, func(name, now string) bool { return now == before[name] })
		if got := slices.Sorted(maps.Keys(after)); !slices.Equal(got, want) {
			t.Errorf("%s changes %v, want %v", event, got, want)
		}
	}
}

func TestMachinesAndGroupTagsAreInTheFingerprint(t *testing.T) {
	for _, c := range []struct {
		from, to, target string
		changes          bool
	}{
		{"name: web,", "name: web, stale: {instances: [1]},", "prod/web", true},
		{"name: flex,", "name: flex, stale: {instances: [1], size: Standard_D4s_v5},", "Tagged/flex", true},
		{"health: extension", "health: none", "Tagged/db", true},
		{"AzRoll: manage", "AzRoll: manage, azroll-drift: repair", "Tagged/db", true},
		{"AzRoll: manage", "AzRoll: manage, cost-centre: a", "Tagged/db", false},
	} {
		before, after := start(t, fleet).prints(0), start(t, strings.Replace(fleet, c.from, c.to, 1)).prints(0)
		if changed := before[c.target] != after[c.target]; changed != c.changes {
			t.Errorf("%s: changed is %t", c.to, changed)
		}
	}
}

func TestTroubleOnlyDelays(t *testing.T) {
	want := start(t, fleet).prints(0)
	for _, fault := range []string{
		`path: ResourceGraph, nth: 3, count: 1, status: 429, retry_after: 5s`,
		`path: /versions, count: 1, status: 429`,
		`path: ResourceGraph, count: 8, status: 400, message: "Response payload size is 17000000, and has exceeded the limit of 16777216."`,
	} {
		if diff := cmp.Diff(want, start(t, fleet+"scenario: {faults: [{"+fault+"}]}").prints(0)); diff != "" {
			t.Errorf("%s:\n%s", fault, diff)
		}
	}
	got := start(t, fleet+"scenario: {faults: [{path: /versions, status: 500}]}").prints(0)
	if got["Tagged/floats"] != "" || got["prod/web"] != want["prod/web"] {
		t.Errorf("an unread image must leave only its own sets without a fingerprint, got %v", got)
	}
}

func TestManyImagesTakeSeveralPages(t *testing.T) {
	const lines = 30
	file := "scale_sets:\n"
	for i := range lines {
		file += fmt.Sprintf("  - {name: s%d, tags: {azroll: manage}, image: {publisher: p, offer: o, sku: s%[1]d, version: latest}}\n", i)
	}
	w := start(t, file)
	if got := len(w.prints(0)); got != lines || w.calls("/versions") != lines || w.calls("ResourceGraph") != 4 {
		t.Errorf("%d targets took %d lookups and %d queries", got, w.calls("/versions"), w.calls("ResourceGraph"))
	}
}
