package web_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/state/store/sqlite"
	"github.com/azroll/azroll/shared/state/store/storetest"
	"github.com/azroll/azroll/shared/state/store/table"
	"github.com/azroll/azroll/test/peers"
)

// BenchmarkPages times whole requests, from SQLite through the engine to HTML.
func BenchmarkPages(b *testing.B) {
	fleet, targets := scaleSet("small", 3)+scaleSet("large", 1000), []string{}
	for n := range 62 {
		name := fmt.Sprint("set", n)
		fleet, targets = fleet+scaleSet(name, 10), append(targets, sets+name)
	}
	w := newWorld(b, fleet)
	db, err := sqlite.Open(b.Context(), b.TempDir())
	check(b, err)
	b.Cleanup(func() { check(b, db.Close()) })
	w.Store = db
	for name, scope := range map[string]string{
		"original": "target: " + sets + "small",
		"large":    "target: " + sets + "large",
		"fleet":    "waves: [{name: all, max_parallel: 62, targets: [" + strings.Join(targets, ", ") + "]}]",
	} {
		roll(b, w, name, scope)
	}
	storetest.Multiply(b, db, "rollouts", "", "original", 10_000-3)

	h := as(w.Service, auth.Roles()...)
	for _, page := range []struct{ name, path, proof string }{
		{"List", "/ui/", "<small>10000</small>"},
		{"1000Instances", "/ui/rollouts/large", "1000 done"},
		{"62Targets", "/ui/rollouts/fleet", "62 of 62 targets"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				want(b, h, get(page.path), 200, page.proof)
			}
		})
	}
}

// BenchmarkListInTableStorage lists 10,000 ended rollouts from Azurite, and gives
// the time spent waiting for it apart, since that says nothing about Azure's.
func BenchmarkListInTableStorage(b *testing.B) {
	var network meteredNetwork
	account, err := aztables.NewServiceClientFromConnectionString(peers.Azurite(b), table.ClientOptions(&network))
	check(b, err)
	w := newWorld(b, scaleSet("small", 3))
	w.Store = table.New(account.NewClient("azroll"))
	roll(b, w, "original", "target: "+sets+"small")
	storetest.Multiply(b, w.Store, "rollouts", "summary:", "original", 10_000-1)

	const reader = `{"claims": [{"typ": "oid", "val": "2"}, {"typ": "roles", "val": "` + auth.Reader + `"}]}`
	for _, face := range []struct {
		name, path, proof string
		handler           http.Handler
	}{
		{"Page", "/ui/", "<small>10000</small>", as(w.Service, auth.Roles()...)},
		{"API", api.Prefix + "/rollouts", `"copy-9998"`, api.NewServer(w.Service, kinds.Tables, auth.NewGate(func(string) string { return "true" }))},
	} {
		b.Run(face.name, func(b *testing.B) {
			network = meteredNetwork{}
			r := get(face.path)
			r.Header.Set(auth.PrincipalHeader, base64.StdEncoding.EncodeToString([]byte(reader)))
			for b.Loop() {
				want(b, face.handler, r, 200, face.proof)
			}
			n := float64(b.N)
			b.ReportMetric((b.Elapsed()-network.waited).Seconds()*1000/n, "own-ms")
			b.ReportMetric(float64(network.calls)/n, "calls")
			b.ReportMetric(float64(network.bytes)/(1<<20)/n, "read-MB")
		})
	}
}

// A meteredNetwork adds up calls that are made one at a time.
type meteredNetwork struct {
	calls, bytes int
	waited       time.Duration
}

func (m *meteredNetwork) Do(r *http.Request) (*http.Response, error) {
	defer func(start time.Time) { m.waited += time.Since(start) }(time.Now())
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	body, err := runtime.Payload(response)
	m.calls, m.bytes = m.calls+1, m.bytes+len(body)
	return response, err
}

// roll runs a rollout of the new image to its end.
func roll(b *testing.B, w *rehearsal.World, name, scope string) {
	submit(b, w, "name: "+name+"\n"+newImage+scope)
	check(b, w.RunUntil(b.Context(), func() (bool, error) {
		_, err := w.Store.Get(b.Context(), "rollouts", "active:"+name)
		return err != nil, nil
	}))
}
