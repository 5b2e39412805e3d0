package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/test/peers"
	"github.com/azroll/azroll/test/tofu"
)

// runProvider has one tofu apply import the target and change it. Time passes only
// when the provider polls, and then until the operation has ended.
func runProvider(t *testing.T, tr trial, seed uint64) outcome {
	s := simulate(t, tr.fleet(), seed)
	busy := operating(t, s.Cloud, tr)
	azure := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			s.runWhile(busy)
		}
		s.ServeHTTP(impatient{w}, r)
	}
	workspace, err := tofu.Init(t.Context(), tofu.Options{
		Binary: peers.Need(t, peers.OpenTofu), Plugins: peers.Need(t, peers.AzureRMPlugins),
		Config: os.DirFS(filepath.Join("testdata", tr.config)), Azure: http.HandlerFunc(azure),
	})
	must(t, err)
	defer func() { must(t, workspace.Close()) }()
	must(t, workspace.Apply(t.Context(), "id="+tr.id, fmt.Sprint("instances=", tr.instances), tr.variable))
	elapsed := s.elapsed()
	s.runWhile(func() bool { return tr.bad }) // The last machines have yet to fail.
	o := tr.judge(t, s.Cloud, elapsed)
	if o.Throttled > 0 {
		t.Fatalf("%d of the provider's calls were throttled, and its waits for them are not timed", o.Throttled)
	}
	return o
}

// operating returns a test of whether an operation is under way on the trial's target.
func operating(t *testing.T, c *cloud.Cloud, tr trial) func() bool {
	if tr.kind == pool {
		return func() bool {
			return slices.ContainsFunc(c.Pools(c.Clusters()[0]), func(p cloud.Pool) bool { return p.State != "Succeeded" && p.State != "Failed" })
		}
	}
	set, err := c.Direct(tr.id)
	must(t, err)
	return func() bool { return set.Operations() > 0 }
}

// impatient tells the provider to poll without sleeping.
type impatient struct{ http.ResponseWriter }

func (w impatient) WriteHeader(status int) {
	w.Header().Set("Retry-After", "0")
	w.ResponseWriter.WriteHeader(status)
}
