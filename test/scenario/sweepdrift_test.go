package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/resource"
)

// sweptFleet has n opted-in sets.
func sweptFleet(n int) cloud.Fleet {
	fleet := cloud.Fleet{ResourceGroups: []cloud.ResourceGroup{{Tags: map[string]string{"azroll": "manage"}}}}
	for i := range n {
		fleet.ScaleSets = append(fleet.ScaleSets, cloud.ScaleSet{Name: fmt.Sprint("s", i), Instances: 1})
	}
	return fleet
}

// A sweptWorld is a controller whose checks are counted.
type sweptWorld struct {
	*rehearsal.World
	t       testing.TB
	checked map[string]int
	// twice has each piece of a sweep delivered again.
	twice bool
}

func newSweptWorld(t testing.TB, fleet cloud.Fleet) *sweptWorld {
	t.Helper()
	world, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Role: &controllerRole, Deployed: true})
	must(t, err)
	w, repeated := &sweptWorld{World: world, t: t, checked: map[string]int{}}, map[string]bool{}
	w.Redeliver = func(m queue.Message) (time.Duration, bool) {
		var body struct {
			Check *struct{ Target resource.ID } `json:"azroll_check"`
		}
		if must(t, json.Unmarshal(m.Body, &body)); body.Check != nil {
			w.checked[strings.TrimPrefix(body.Check.Target.Short(), cloud.DefaultResourceGroup+"/")]++
		}
		again := w.twice && body.Check == nil && !repeated[m.ID]
		repeated[m.ID] = true
		return 0, again
	}
	return w
}

// sweep ticks the timer, and returns the checks of each target in the time that follows.
func (w *sweptWorld) sweep(d time.Duration) map[string]int {
	w.t.Helper()
	w.checked = map[string]int{}
	must(w.t, w.Sweep(w.t.Context()))
	must(w.t, w.RunFor(w.t.Context(), d))
	return w.checked
}

func (w *sweptWorld) want(what string, got map[string]int, names ...string) {
	w.t.Helper()
	want := map[string]int{}
	for _, name := range names {
		want[name]++
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("checks %s:\n%s", what, diff)
	}
}

func (w *sweptWorld) findings() map[string]plan.Drift {
	w.t.Helper()
	report, err := w.Observer.Drift(w.t.Context(), nil)
	must(w.t, err)
	found := map[string]plan.Drift{}
	for _, d := range report {
		if len(d.Findings) > 0 {
			found[d.Target.Name] = d.Findings[0].Kind
		}
	}
	return found
}

const betweenSweeps = 15 * time.Minute

func TestDriftSweepChecksOnlyWhatChanged(t *testing.T) {
	fleet := sweptFleet(3)
	fleet.Scenario.GraphLag = time.Minute
	w := newSweptWorld(t, fleet)
	w.twice = true
	w.want("at first", w.sweep(betweenSweeps), "s0", "s1", "s2")
	w.want("with no change", w.sweep(betweenSweeps))

	must(t, w.Cloud.Inject(cloud.Event{Target: "s1", Patch: cloud.JSON(`{"sku":{"name":"Standard_D4s_v5"}}`)}))
	must(t, errorOf(callAzure(t.Context(), w.World, http.MethodDelete, fleet.ScaleSets[2].ID()+"?api-version=2024-11-01", "")))
	w.want("while the graph lags", w.sweep(betweenSweeps))
	w.want("after it has caught up", w.sweep(betweenSweeps), "s1", "s2")
	if diff := cmp.Diff(map[string]plan.Drift{"s1": plan.BehindModel, "s2": plan.TargetDeleted}, w.findings()); diff != "" {
		t.Error(diff)
	}
	w.want("with the same drift", w.sweep(betweenSweeps))
}

func TestDriftSweepSpreadsItsChecks(t *testing.T) {
	const sets = 40
	w := newSweptWorld(t, sweptFleet(sets))
	first := w.sweep(10 * time.Second)
	rest := w.sweep(betweenSweeps)
	if len(first) != 11 || len(rest) != sets-11 || slices.Max(slices.Collect(maps.Values(rest))) != 1 {
		t.Errorf("want a check a second, and none booked twice by the next sweep; got %v, then %v", first, rest)
	}
	daily := map[string]int{}
	for hour := range 37 {
		checked := w.sweep(time.Hour)
		if len(checked) > sets/5 || hour < 11 && len(checked) > 0 {
			t.Errorf("%d checks in hour %d", len(checked), hour)
		}
		maps.Copy(daily, checked)
	}
	if len(daily) != sets {
		t.Errorf("%d of %d sets were checked again in a day and a half", len(daily), sets)
	}
}

func TestDriftSweepSurvivesACrashAtEachCall(t *testing.T) {
	fleet := sweptFleet(4)
	// Eight replies that are too large shrink the pages to three rows.
	fleet.Scenario.Faults = []cloud.Fault{{Path: "ResourceGraph", Count: 8, Status: 400, Message: "Response payload size is over the limit."}}
	for _, when := range []rehearsal.Moment{rehearsal.Before, rehearsal.After} {
		for n := 1; ; n++ {
			w := newSweptWorld(t, fleet)
			must(t, w.Sweep(t.Context()))
			w.Hook = rehearsal.CrashAt(when, n, func(rehearsal.Call) bool { return true })
			must(t, w.RunFor(t.Context(), betweenSweeps))
			if w.Counts().Crashes == 0 {
				t.Logf("crashed %s each of %d calls", when, n-1)
				break
			}
			what := fmt.Sprintf("with a crash %s call %d", when, n)
			w.want(what, w.checked, "s0", "s1", "s2", "s3")
			w.want("in the sweep after one "+what, w.sweep(betweenSweeps))
		}
	}
}

func TestDriftSweepOutlivesAnOutage(t *testing.T) {
	fleet := sweptFleet(2)
	fleet.Scenario.Faults = []cloud.Fault{{Path: "ResourceGraph", Until: 10 * time.Minute, Status: 500}}
	w := newSweptWorld(t, fleet)
	w.want("while the graph fails", w.sweep(betweenSweeps))

	w.Hook = func(c rehearsal.Call, do func() error) error {
		if strings.HasPrefix(c.Name, "check-") {
			return errors.New("the queue is down")
		}
		return do()
	}
	w.want("while the queue fails", w.sweep(betweenSweeps))
	if len(w.DeadLetters) != 1 {
		t.Errorf("%d dead letters, want the sweep's", len(w.DeadLetters))
	}
	w.Hook = nil
	w.want("afterwards", w.sweep(betweenSweeps), "s0", "s1")
}
