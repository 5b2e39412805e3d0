package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// The roles that a deployment defines.
var (
	controllerRole = loadRole("controller")
	readerRole     = loadRole("reader")
)

func loadRole(name string) (role cloud.Role) {
	data, err := os.ReadFile("../../infra/azure/roles/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &role)
	}
	if err != nil {
		panic(err)
	}
	return role
}

// withinRole also finds the refusals that azroll lives with, such as that of a
// preflight read, which would otherwise pass unnoticed.
func withinRole(w *rehearsal.World) error {
	if lacked := w.Cloud.Access().Lacked; len(lacked) > 0 {
		return fmt.Errorf("the role lacks %v", lacked)
	}
	return nil
}

func actionsOf(role cloud.Role) []string {
	actions := strings.Fields(strings.ToLower(strings.Join(slices.Concat(role.Actions, role.DataActions), " ")))
	slices.Sort(actions)
	return actions
}

func TestRoleOfTheReaderChangesNothing(t *testing.T) {
	t.Parallel()
	reads := regexp.MustCompile(`/(read|getsecret/action)$`)
	for _, action := range actionsOf(readerRole) {
		if !reads.MatchString(action) {
			t.Errorf("the reader may %s", action)
		}
	}
}

// TestRolesListExactlyWhatIsUsed plans each case as the reader, applies it as the
// controller, and looks for drift as the reader. A wildcard would be unused.
func TestRolesListExactlyWhatIsUsed(t *testing.T) {
	t.Parallel()
	byReader, byController := sweepUses(t, &readerRole), sweepUses(t, &controllerRole)
	cases, played := roleCases(t), 0
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			played++
			w := newWorld(t, c.fleet, 1)
			under := func(role cloud.Role, used *[]string, do func()) {
				w.Cloud.Assign(role)
				must(t, w.Restart()) // Each identity has its own process, which has read nothing yet.
				do()
				must(t, alwaysTrue(w))
				*used = append(*used, w.Cloud.Access().Used...)
			}
			var seen, full plan.Target
			under(readerRole, &byReader, func() { seen = planTarget(t, w, c.request) })
			under(controllerRole, &byController, func() {
				full = planTarget(t, w, c.request)
				c.apply(t, w)
			})
			lacksOnlyWrites(t, seen, full)
			under(readerRole, &byReader, func() { readDrift(t, w) })
			under(controllerRole, &byController, func() { readDrift(t, w) })
		})
	}
	if played == len(cases) { // Otherwise -run chose some.
		usesAll(t, "reader", readerRole, byReader)
		usesAll(t, "controller", controllerRole, byController)
	}
}

func usesAll(t *testing.T, name string, role cloud.Role, used []string) {
	t.Helper()
	slices.Sort(used)
	if diff := cmp.Diff(actionsOf(role), slices.Compact(used)); diff != "" {
		t.Errorf("%s.json is not what the cases use (-listed +used):\n%s", name, diff)
	}
}

func planTarget(t *testing.T, w *rehearsal.World, r request.Request) plan.Target {
	t.Helper()
	p, err := w.Service.Plan(t.Context(), r)
	must(t, err)
	return p.Targets[0]
}

// lacksOnlyWrites holds the reader's plan to the controller's. A right that a
// driver names and the controller's role lacks refuses the controller's plan.
func lacksOnlyWrites(t *testing.T, reader, controller plan.Target) {
	t.Helper()
	if controller.Refusal != nil {
		t.Fatalf("the controller's plan is refused: %v", controller.Refusal)
	}
	if reader.Refusal == nil || !strings.Contains(reader.Refusal.Message, "the caller ") {
		t.Errorf("want the reader refused for its missing rights, got %v", reader.Refusal)
	}
	if reader.Kind == nodepool.Kind { // Only Kubernetes lists a pool's nodes, and the reader may not use it.
		controller.Machines = reader.Machines
	}
	if !cmp.Equal(reader.Changes, controller.Changes) || !cmp.Equal(reader.Machines, controller.Machines) {
		t.Errorf("the reader sees %+v, and the controller %+v", reader, controller)
	}
	for _, check := range reader.Checks {
		if !strings.HasSuffix(check.Name, "permissions") && !slices.Contains(controller.Checks, check) {
			t.Errorf("only the reader finds %+v", check)
		}
	}
}

func (c roleCase) apply(t *testing.T, w *rehearsal.World) {
	t.Helper()
	w.Hook = func(call rehearsal.Call, do func() error) error {
		err := do()
		if strings.HasSuffix(call.Name, "/eviction") { // No replacement comes, so azroll must ask why.
			must(t, w.Cloud.Inject(cloud.Event{Replicas: map[string]int{workloadOf(call.Name): 0}}))
		}
		return err
	}
	result, err := w.Apply(t.Context(), c.request)
	must(t, err)
	if result.Rollout.State != scheduler.Succeeded {
		t.Errorf("want success%.3000s", histories(t.Context(), w))
	}
}

// workloadOf names the workload of the pod that an eviction's path names.
func workloadOf(eviction string) string {
	name, _, _ := strings.Cut(path.Base(path.Dir(eviction)), "-")
	return name
}

func readDrift(t *testing.T, w *rehearsal.World) {
	t.Helper()
	targets, err := liveDrift(t.Context(), w)
	must(t, err)
	for _, f := range findingsOf(targets) {
		if f.Kind == plan.Unreadable {
			t.Errorf("drift cannot read %s: %s", f.Target, f.Message)
		}
	}
}

// sweepUses returns the actions with which a controller sweeps a fleet for drift.
func sweepUses(t *testing.T, role *cloud.Role) []string {
	t.Helper()
	w, err := rehearsal.New(rehearsal.Options{Fleet: parseFleet(t, roleFleet), Role: role, Deployed: true})
	must(t, err)
	must(t, w.Sweep(t.Context()))
	must(t, w.RunFor(t.Context(), sweepTime))
	must(t, alwaysTrue(w))
	if checked, err := w.Service.Drift(t.Context(), nil); err != nil || len(checked) != len(w.Cloud.Targets()) {
		t.Errorf("want every target checked, got %+v and %v", checked, err)
	}
	return w.Cloud.Access().Used
}
