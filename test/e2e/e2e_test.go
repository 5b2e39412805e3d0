package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/scheduler"
)

const release = "22.04.202612150"

var (
	managed = map[string]string{"azroll": "manage"}

	web   = cloud.ScaleSet{Name: "web", Instances: 8, Zones: []string{"1", "2"}, Tags: managed}
	batch = cloud.ScaleSet{Name: "batch", Instances: 2}
)

func TestAnEventLeadsToACheck(t *testing.T) {
	t.Parallel()
	r := deploy(t, cloud.Fleet{ScaleSets: []cloud.ScaleSet{web}})
	const writer = "operator@example.com"
	check(t, r.cloud.Inject(cloud.Event{By: writer, Patch: cloud.JSON(`{"sku": {"name": "Standard_D8s_v5"}}`)}))

	// No subscription is swept and nothing was submitted, so only the event can tell of the set.
	await(t, "drift with its writer", func() bool {
		drift, err := r.stored.Drift(t.Context(), nil)
		check(t, err)
		return len(drift) == 1 && drift[0].ChangedBy == writer && !drift[0].Checked.IsZero() && len(drift[0].Findings) > 0
	})
	if writes := r.cloud.Total().Writes; writes != 0 {
		t.Errorf("%d writes reached Azure", writes)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := deploy(t, cloud.Fleet{ScaleSets: []cloud.ScaleSet{web, batch}})
	const secret = "aHVudGVyMg=="
	for _, c := range []struct{ id, body, name, want string }{
		{"untagged", "name: batch-january\ntarget: " + batch.ID() + "\nset: {sku: Standard_D4s_v5}", "batch-january", "azroll=manage"},
		{"misspelt", "name: typo\ntarget: " + web.ID() + "\nset: {skew: Standard_D4s_v5}", "typo", "skew"},
		{"inline-secret", "name: leak\ntarget: " + web.ID() + "\nset: {custom_data: " + secret + "}", "leak", "custom_data"},
		{"not-a-request", "{[", engine.MessageName("not-a-request"), ""},
	} {
		r.send(t, c.id, c.body)
		if view := r.result(t, c.name); view.State != scheduler.Refused || view.Code == "" || !strings.Contains(view.Message, c.want) {
			t.Errorf("%s: the rollout is %q (%s); want it refused, naming %q", c.id, view.State, view.Message, c.want)
		}
	}
	if writes := r.cloud.Total().Writes; writes != 0 {
		t.Errorf("%d writes reached Azure", writes)
	}
	if printed := r.stop(); strings.Contains(printed, secret) {
		t.Error("the log holds a secret")
	}
}

func TestBadSettingsEndWithAReason(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(unpack(t), "handler")
	for bad, want := range map[string]string{
		"AZROLL_STORAGE=":               "AZROLL_STORAGE: not set",
		"FUNCTIONS_CUSTOMHANDLER_PORT=": "is not a port",
	} {
		cmd := exec.CommandContext(t.Context(), binary)
		cmd.Env = append(offline(), bad)
		printed, err := cmd.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(string(printed), want) {
			t.Errorf("%s: %v, after printing %s", bad, err, printed)
		}
		parseLog(t, string(printed))
	}
}
