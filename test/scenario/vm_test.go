package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
)

var dbID = cloud.VM{Name: "db"}.ID()

// callVM makes a call of the test's own to db, and returns the reply's body.
func callVM(t testing.TB, w *rehearsal.World, method, body string) []byte {
	t.Helper()
	reply, err := callAzure(t.Context(), w, method, dbID+"?api-version=2025-04-01&$expand=userData", body)
	must(t, err)
	return reply
}

// checkVM holds the rollout named change, and db, to checks in the scenario language.
func checkVM(t testing.TB, w *rehearsal.World, rollout, machine string) error {
	return checkChange(t, w, rollout,
		alwaysTrue(w),
		expect(w.Cloud.Total(), strings.Fields("throttled=0 wipes=0")),
		expectRows(w.Cloud.Machines(dbID), every, strings.Fields(machine)),
	)
}

// TestVMCrashAtEveryCall interrupts a resize that needs a deallocation, both
// where it works and where the new size finds no room.
func TestVMCrashAtEveryCall(t *testing.T) {
	t.Parallel()
	const working, full = "Standard_E8s_v5", "Standard_D32s_v5"
	fleet := cloud.Fleet{
		VMs: []cloud.VM{{Name: "db", Health: "extension", ClusterLacks: []string{working, full}}},
		Scenario: cloud.Scenario{
			Boot:     cloud.Boot{Min: 5 * time.Second, Max: 10 * time.Second},
			Releases: []cloud.Release{{Size: full, AllocationFails: true}},
		},
	}
	for _, c := range []struct{ size, state, ends string }{{working, "succeeded", working}, {full, "rolled_back", cloud.DefaultSize}} {
		t.Run(c.state, func(t *testing.T) {
			crashEverywhere(t, func(t *testing.T, prepare func(*rehearsal.World)) (*rehearsal.World, error) {
				w := newWorld(t, fleet, 1)
				prepare(w)
				r := change(t, dbID, "size: "+c.size, "strategy: {min_healthy_time: 5s}")
				must(t, w.Send(t.Context(), queue.Message{ID: "request", Body: request.Encode(r)}))
				if _, err := w.RunToRest(t.Context(), r.Name); err != nil {
					return w, err
				}
				must(t, w.RunFor(t.Context(), 5*time.Minute))
				return w, checkVM(t, w, "state="+c.state, "power=running healthy=true size="+c.ends)
			})
		})
	}
}
