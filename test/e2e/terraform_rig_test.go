package e2e

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/test/peers"
	"github.com/azroll/azroll/test/tofu"
)

// terraformSpeed is high because the provider sleeps in real time between polls.
const terraformSpeed = 100

// A terraformRig is a sandbox, and a configuration whose resources live in it.
type terraformRig struct {
	*sandbox.Sandbox
	tofu *tofu.Workspace
	// terraformWrites counts the provider's calls that were not reads.
	terraformWrites atomic.Int32
}

// terraform starts the fleet, and initialises the configuration, of a folder in testdata.
func terraform(t *testing.T, name string) *terraformRig {
	binary, plugins := peers.Need(t, peers.OpenTofu), peers.Need(t, peers.AzureRMPlugins)
	dir := filepath.Join("testdata", "terraform", name)
	text, err := os.ReadFile(filepath.Join(dir, "fleet.yaml"))
	check(t, err)
	fleet, err := cloud.ParseFleet(text)
	check(t, err)

	r := &terraformRig{}
	var log bytes.Buffer
	r.Sandbox, err = sandbox.Start(t.Context(), sandbox.Options{Fleet: fleet, Seed: 1, Speed: terraformSpeed, Log: &log})
	check(t, err)
	t.Cleanup(func() {
		if err := r.Close(); err != nil || t.Failed() {
			t.Errorf("the controller ended with the error %v, after logging:\n%s", err, &log)
		}
	})
	r.tofu, err = tofu.Init(t.Context(), tofu.Options{
		Binary: binary, Plugins: plugins, Config: os.DirFS(dir), Azure: http.HandlerFunc(r.serveProvider), Speed: terraformSpeed,
	})
	check(t, err)
	t.Cleanup(func() { check(t, r.tofu.Close()) })
	return r
}

func (r *terraformRig) serveProvider(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodGet {
		r.terraformWrites.Add(1)
	}
	r.Cloud.ServeHTTP(w, req)
}

// azroll runs the real CLI, which must succeed, and returns its standard output.
func (r *terraformRig) azroll(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), peers.Build(t, "./cmd/azroll"), args...)
	cmd.Env, cmd.Stderr = append(r.Env(), "HOME="+t.TempDir()), &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("azroll %v: %v\n%s%s", args, err, printed, &complaints)
	}
	return printed
}

// wantRollouts waits until n rollouts have come to rest. The last must have
// succeeded, and there must be no more.
func (r *terraformRig) wantRollouts(t *testing.T, n int) {
	t.Helper()
	var last service.Rollout
	await(t, "a rollout to start and come to rest", func() bool {
		all, err := r.Service.List(t.Context())
		check(t, err)
		if len(all) > n {
			t.Fatalf("want %d rollouts; got %+v", n, all)
		}
		if len(all) == n {
			last, err = r.Service.Status(t.Context(), all[0].Name)
			check(t, err)
		}
		return last.AtRest
	})
	if last.State != scheduler.Succeeded {
		t.Fatalf("the rollout is %+v", last)
	}
}

func (r *terraformRig) wantEmptyPlan(t *testing.T, variables ...string) {
	t.Helper()
	plan, err := r.tofu.Plan(t.Context(), variables...)
	check(t, err)
	if !plan.Empty {
		t.Errorf("the next plan is not empty:\n%s", plan.Text)
	}
}

func (r *terraformRig) wantNoDrift(t *testing.T) {
	t.Helper()
	if printed := r.azroll(t, "drift"); !bytes.Contains(printed, []byte("No drift: 1 target checked")) {
		t.Errorf("azroll drift printed:\n%s", printed)
	}
}

// file writes a temporary file, and returns its path.
func file(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, content, 0o600))
	return path
}
