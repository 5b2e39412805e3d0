package preflight_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

const (
	subscription = "00000000-0000-0000-0000-000000000000"
	skus         = "/subscriptions/" + subscription + "/providers/Microsoft.Compute/skus"
	usages       = "/subscriptions/" + subscription + "/providers/Microsoft.Compute/locations/eastus/usages"
	network      = "/subscriptions/" + subscription + "/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/main"
	nodes        = network + "/subnets/nodes"

	forbidden = "403"
	broken    = "500"
)

func sku(name, family string, vCPUs int, zones, restriction string) string {
	return fmt.Sprintf(`{"resourceType":"virtualMachines","name":%q,"family":%q,"locationInfo":[{"location":"EastUS","zones":[%s]}],
		"capabilities":[{"name":"MemoryGB","value":"3.5"},{"name":"vCPUs","value":"%d"}],"restrictions":[%s]}`, name, family, zones, vCPUs, restriction)
}

func usage(name string, used, limit int) string {
	return fmt.Sprintf(`{"name":{"value":%q},"currentValue":%d,"limit":%d}`, name, used, limit)
}

func list(items ...string) string { return `{"value":[` + strings.Join(items, ",") + `]}` }

var sizes = list(
	`{"resourceType":"disks","name":"Premium_LRS"}`,
	sku("D2", "dFamily", 2, `"3","1","2"`, ""),
	sku("D4", "dFamily", 4, `"1","2","3"`, `{"type":"Zone","restrictionInfo":{"zones":["2"]},"reasonCode":"NotAvailableForSubscription"}`),
	sku("E4", "eFamily", 4, "", ""),
	sku("M8", "mFamily", 8, `"1"`, `{"type":"Location","reasonCode":"NotAvailableForSubscription"}`),
)

// A fixture runs checks against a server that gives each path's reply.
type fixture struct {
	*preflight.Checks
	client *azure.Client
	target plan.Target
	calls  atomic.Int32
}

func serve(t *testing.T, replies map[string]string) *fixture {
	t.Helper()
	f := &fixture{target: plan.Target{ID: resource.ID{Subscription: subscription}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.calls.Add(1)
		if filter := r.URL.Query().Get("$filter"); r.URL.Path == skus && filter != "location eq 'eastus'" {
			t.Errorf("sizes were listed with the filter %q", filter)
		}
		reply := replies[r.URL.Path]
		if status, fails := map[string]int{"": 404, forbidden: 403, broken: 500}[reply]; fails {
			w.WriteHeader(status)
			reply = `{"error":{"code":"No"}}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	client, err := azure.New(azure.Options{Endpoint: server.URL, Credential: azure.Token("test")})
	if err != nil {
		t.Fatal(err)
	}
	f.Checks, f.client = preflight.New(client, &f.target, "East US"), client
	return f
}

// expect compares the checks, one a line, and that only a failed one refuses.
func (f *fixture) expect(t *testing.T, err error, want string) {
	t.Helper()
	var lines []string
	for _, c := range f.target.Checks {
		lines = append(lines, string(c.Outcome)+": "+c.Detail)
	}
	if got := strings.Join(lines, "\n"); err != nil || got != want || (f.target.Refusal != nil) != strings.Contains(want, "failed: ") {
		t.Errorf("error %v, refusal %v\n got %s\nwant %s", err, f.target.Refusal, got, want)
	}
}

func TestSize(t *testing.T) {
	for _, c := range []struct{ reply, size, zones, want string }{
		{sizes, "d2", "3 1", "passed: D2 in zones 1 and 3"},
		{sizes, "E4", "", "passed: E4"},
		{sizes, "D4", "1 2", "failed: the size D4 is not available in zone 2 of eastus; this subscription can have it in zones 1 and 3"},
		{sizes, "E4", "1", "failed: the size E4 is not available in zone 1 of eastus; this subscription can have it in no zone there"},
		{sizes, "M8", "", "failed: the size M8 is restricted for this subscription in eastus (NotAvailableForSubscription)"},
		{sizes, "Premium_LRS", "", "failed: the size Premium_LRS is not offered in eastus"},
		{forbidden, "D2", "1", "unchecked: the sizes in eastus may not be listed"},
	} {
		f := serve(t, map[string]string{skus: c.reply})
		_, err := f.Size(t.Context(), c.size, strings.Fields(c.zones))
		f.expect(t, err, c.want)
	}
}

func TestSizesAreReadOnce(t *testing.T) {
	f := serve(t, map[string]string{skus: sizes})
	for name, want := range map[string]preflight.Size{
		"d2":    {Name: "D2", Family: "dFamily", VCPUs: 2, Zones: []string{"1", "2", "3"}},
		"other": {},
	} {
		if got, err := f.Size(t.Context(), name, nil); err != nil || !cmp.Equal(got, want, cmpopts.IgnoreUnexported(got)) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if calls := f.calls.Load(); calls != 1 {
		t.Errorf("made %d calls", calls)
	}
}

func TestQuota(t *testing.T) {
	type steps = []preflight.Cores
	tight := list(usage("cores", 8, 10), usage("DFamily", 8, 100), usage("lowPriorityCores", 0, 8))
	roomy := list(usage("cores", 8, 100), usage("dFamily", 8, 16), usage("eFamily", 4, 0))
	for name, c := range map[string]struct {
		usages string
		spot   bool
		steps  steps
		want   string
	}{
		"the region's is short": {tight, false, steps{{"D4", 2}, {"D4", -2}},
			"failed: the regional quota in eastus is too low: 8 vCPUs needed and 2 free, of 10; ask Azure to raise it\n" +
				"passed: the dFamily quota in eastus: 8 vCPUs needed and 92 free"},
		"a rotation to a larger size peaks at its second pool": {roomy, false, steps{{"D4", 2}, {"D2", -2}, {"D4", 2}, {"D4", -2}},
			"passed: the regional quota in eastus: 12 vCPUs needed and 92 free\n" +
				"failed: the dFamily quota in eastus is too low: 12 vCPUs needed and 8 free, of 16; ask Azure to raise it"},
		"another family's release is no help": {roomy, false, steps{{"D4", -2}, {"E4", 1}},
			"failed: the eFamily quota in eastus is too low: 4 vCPUs needed and 0 free, of 0; ask Azure to raise it"},
		"Spot fits its own exactly": {tight, true, steps{{"D4", 2}, {"retired", -2}}, "passed: the Spot quota in eastus: 8 vCPUs needed and 8 free"},
		"shrinking needs none":      {broken, false, steps{{"D4", -2}, {"D2", 2}}, ""},
		"an unknown size":           {tight, false, steps{{"X", 1}}, "unchecked: Azure does not say how many vCPUs X has"},
		"an unlisted quota":         {roomy, true, steps{{"D2", 1}}, "unchecked: Azure does not list the Spot quota in eastus"},
		"forbidden":                 {forbidden, false, steps{{"D2", 1}}, "unchecked: the quotas in eastus may not be read"},
	} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, map[string]string{skus: sizes, usages: c.usages})
			f.expect(t, f.Quota(t.Context(), c.spot, c.steps...), c.want)
		})
	}
}

func TestSubnets(t *testing.T) {
	type steps = []preflight.Addresses
	const one = `{"properties":{"addressPrefix":"10.0.0.0/24","ipConfigurations":[{},{}]}}`
	used := list(`{"id":"`+network+`/subnets/other","currentValue":7}`, `{"id":"`+strings.ToLower(nodes)+`","currentValue":155.0}`)
	for name, c := range map[string]struct {
		subnet, usages string
		steps          steps
		want           string
	}{
		"too small": {one, used, steps{{nodes, 155}, {nodes, -155}}, "failed: the subnet nodes is too small: 155 addresses needed and 96 free, of 251"},
		"the peak, in any letter case": {one, used, steps{{nodes, 5}, {strings.ToUpper(nodes), -5}, {nodes, 96}},
			"passed: the subnet nodes: 96 addresses needed and 96 free"},
		"several prefixes": {`{"properties":{"addressPrefixes":["10.0.0.0/24","fd00::/64","10.0.1.0/28"]}}`, used, steps{{nodes, 1}},
			"passed: the subnet nodes: 1 address needed and 107 free"},
		"rights on the subnet alone": {one, forbidden, steps{{nodes, 5}}, "passed: the subnet nodes: 5 addresses needed and 249 free"},
		"forbidden":                  {forbidden, used, steps{{nodes, 5}}, "unchecked: the subnet nodes may not be read"},
		"missing":                    {"", used, steps{{nodes, 5}}, "failed: the subnet " + nodes + " was not found"},
		"nothing needed":             {broken, broken, steps{{nodes, -5}, {"", 5}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := serve(t, map[string]string{nodes: c.subnet, network + "/usages": c.usages})
			f.expect(t, f.Subnets(t.Context(), c.steps...), c.want)
		})
	}
}

func TestAnOutageIsAnErrorAndNoResult(t *testing.T) {
	f := serve(t, map[string]string{skus: broken, nodes: broken})
	_, err := f.Size(t.Context(), "D2", nil)
	for _, err := range []error{err, f.Quota(t.Context(), false, preflight.Cores{Size: "D2", Count: 1}), f.Subnets(t.Context(), preflight.Addresses{Subnet: nodes, Count: 1})} {
		if !azure.Is(err, http.StatusInternalServerError) {
			t.Errorf("got %v", err)
		}
	}
	f.expect(t, nil, "")
}

func TestPlansShareTheSizesForAMinute(t *testing.T) {
	replies := map[string]string{skus: broken}
	f := serve(t, replies)
	var cache preflight.SKUCache
	for _, c := range []struct {
		after time.Duration
		reply string
		calls int32
	}{{0, broken, 1}, {time.Second, sizes, 2}, {time.Minute, sizes, 2}, {61 * time.Second, sizes, 3}} {
		replies[skus] = c.reply
		ctx := cache.Lend(t.Context(), time.Unix(0, 0).Add(c.after))
		size, err := preflight.New(f.client, &f.target, "East US").Size(ctx, "D2", nil)
		if found := err == nil && size.VCPUs == 2; found != (c.reply == sizes) || f.calls.Load() != c.calls {
			t.Errorf("after %s: %d vCPUs and the error %v, with %d calls in all; want %d calls", c.after, size.VCPUs, err, f.calls.Load(), c.calls)
		}
	}
}
