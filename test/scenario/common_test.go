package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// The image versions of the Go tests.
const (
	oldVersion = "1.0.0"
	newVersion = "2.0.0"
	badVersion = "6.6.6"
)

var usualAzure = cloud.Variant{Name: "default", Apply: func(*cloud.Scenario) {}}

// webFleet is one scale set in three zones, on the old version.
func webFleet(instances int, azure cloud.Variant) cloud.Fleet {
	fleet := cloud.Fleet{
		ScaleSets: []cloud.ScaleSet{{
			Name: "web", Instances: instances, Zones: []string{"1", "2", "3"},
			Image: cloud.ImageRef{Version: oldVersion}, UserData: "old", CustomData: "old",
		}},
		Scenario: cloud.Scenario{Releases: []cloud.Release{{ImageVersion: badVersion, NeverHealthy: true}}},
	}
	azure.Apply(&fleet.Scenario)
	return fleet
}

var webID = cloud.ScaleSet{Name: "web"}.ID()

// change returns a request named "change", given its set and any other keys in YAML.
func change(t testing.TB, target, set string, keys ...string) request.Request {
	t.Helper()
	return parseRequest(t, "{name: change, target: %q, set: {%s}, %s}", target, set, strings.Join(keys, ", "))
}

func toVersion(version string) string { return "source_image_reference: {version: " + version + "}" }

// A machine is the truth about one, as scripts see it.
type machine struct {
	cloud.Machine
	// Extensions are the properties of those that it runs, by name.
	Extensions map[string]json.RawMessage `json:"extensions"`
	// Profile comes last, since it is long and a failure shows only the start.
	Profile json.RawMessage `json:"profile"`
}

func machinesOf(w *rehearsal.World, target string) []machine {
	var machines []machine
	for _, m := range w.Cloud.Machines(target) {
		extensions := map[string]json.RawMessage{}
		for _, e := range gjson.GetBytes(m.Profile, "extensionProfile.extensions").Array() {
			extensions[e.Get("name").Str] = json.RawMessage(e.Get("properties").Raw)
		}
		machines = append(machines, machine{m, extensions, m.Profile})
	}
	return machines
}

func newWorld(t testing.TB, fleet cloud.Fleet, seed uint64) *rehearsal.World {
	t.Helper()
	w, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Seed: seed, Role: &controllerRole})
	must(t, err)
	return w
}

// newController is [newWorld] with a deployed engine.
func newController(t testing.TB, fleet cloud.Fleet) *rehearsal.World {
	t.Helper()
	w, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Seed: 1, Role: &controllerRole, Deployed: true})
	must(t, err)
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkChange holds the rollout named change to checks. If they fail, or any of
// the others have, the error tells the history.
func checkChange(t testing.TB, w *rehearsal.World, checks string, others ...error) error {
	view, err := w.Observer.Status(t.Context(), "change")
	if err = errors.Join(err, expect(view.Summary, strings.Fields(checks)), errors.Join(others...)); err != nil {
		return fmt.Errorf("%w%.6000s", err, histories(t.Context(), w))
	}
	return nil
}

// An outcome is how a world must end, in the checks of the scenario language.
type outcome struct{ rollout, score, machines string }

func (o outcome) check(t testing.TB, w *rehearsal.World) error {
	return checkChange(t, w, o.rollout,
		alwaysTrue(w),
		expect(w.Cloud.Total(), strings.Fields(o.score)),
		expectRows(w.Cloud.Machines(webID), every, strings.Fields(o.machines)),
	)
}

// alwaysTrue checks what must hold in every world, whatever happened in it.
func alwaysTrue(w *rehearsal.World) error {
	errs := []error{w.Cloud.Err(), withinRole(w)}
	for _, dead := range w.DeadLetters {
		errs = append(errs, fmt.Errorf("message %s was dead-lettered: %w", dead.Message.ID, dead.Err))
	}
	if n := w.Cloud.Total().DataDisksWiped; n > 0 {
		errs = append(errs, fmt.Errorf("%d data disks were wiped", n))
	}
	for _, cluster := range w.Cloud.Clusters() {
		errs = append(errs, expect(scoreOf(w, cluster), strings.Fields("pods_killed=0 budget_violations=0 deletes_ignoring_budgets=0 fewest_system_pools>=1")))
	}
	for _, c := range w.Cloud.Calls() {
		path := strings.ToLower(c.Path)
		if c.Method != http.MethodPost || !strings.Contains(path, "/virtualmachinescalesets/") || strings.Contains(path, "/virtualmachines/") {
			continue
		}
		// Azure takes an action without a list to mean every instance.
		if ids := gjson.Get(c.Body, "instanceIds"); len(ids.Array()) == 0 || strings.Contains(ids.Raw, "*") {
			errs = append(errs, fmt.Errorf("POST %s names no instances: %s", c.Path, c.Body))
		}
	}
	return errors.Join(errs...)
}

func setID(name string) string { return cloud.ScaleSet{Name: name}.ID() }

func parseRequest(t testing.TB, format string, args ...any) request.Request {
	t.Helper()
	r, err := request.Parser{Tables: kinds.Tables}.Parse(fmt.Appendf(nil, format, args...))
	must(t, err)
	return r
}

func errorOf[T any](_ T, err error) error { return err }

func parseFleet(t *testing.T, text string) cloud.Fleet {
	t.Helper()
	fleet, err := cloud.ParseFleet([]byte(expandIDs(text)))
	must(t, err)
	return fleet
}

func order(t *testing.T, w *rehearsal.World, verb scheduler.Verb) service.Rollout {
	t.Helper()
	_, err := w.Service.Steer(t.Context(), "change", service.Steering{Verb: verb, By: operator})
	must(t, err)
	view, err := w.RunToRest(t.Context(), "change")
	must(t, err)
	must(t, w.RunFor(t.Context(), time.Minute))
	return view
}
