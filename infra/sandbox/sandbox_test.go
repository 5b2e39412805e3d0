package sandbox_test

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/embedded"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/shared/state/store/sqlite"
)

const resized = "Standard_D4s_v5"

var (
	tagged   = cloud.ScaleSet{Name: "web", Instances: 2, Tags: map[string]string{"azroll": "manage"}}
	untagged = cloud.ScaleSet{Name: "batch", Instances: 2}
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// start returns a sandbox, and the settings and engine of a CLI that is pointed at it.
func start(t *testing.T) (*sandbox.Sandbox, settings.Settings, *embedded.Runner) {
	fleet := cloud.Fleet{ScaleSets: []cloud.ScaleSet{tagged, untagged}}
	s := must(sandbox.Start(t.Context(), sandbox.Options{Fleet: fleet, Speed: 100}))(t)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	config := must(settings.Load(host.Getenv(s.Env())))(t)
	state := must(sqlite.Open(t.Context(), config.StateDir))(t)
	t.Cleanup(func() { state.Close() })
	return s, config, embedded.New(state, config.Clock, kinds.All.Connect(must(config.Azure())(t)))
}

func resize(set cloud.ScaleSet) []byte {
	return []byte("name: resize\ntarget: " + set.ID() + "\nset: {sku: " + resized + "}\n")
}

func wantResized(t *testing.T, s *sandbox.Sandbox, cli service.Service, set cloud.ScaleSet) {
	t.Helper()
	var view service.Rollout
	for deadline := time.Now().Add(2 * time.Minute); !view.AtRest && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var err error
		if view, err = cli.Status(t.Context(), "resize"); err != nil && !errors.Is(err, service.ErrNotFound) {
			t.Fatal(err)
		}
	}
	if view.State != scheduler.Succeeded {
		t.Fatalf("the rollout is %q: %s", view.State, view.Message)
	}
	for _, m := range s.Cloud.Machines(set.ID()) {
		if m.Size != resized || m.Reboots != 1 {
			t.Errorf("machine = %+v", m)
		}
	}
}

func TestCLISubmitsAndSeesTheControllersRollout(t *testing.T) {
	t.Parallel()
	s, config, cli := start(t)
	if err := must(config.Queue())(t).Send(t.Context(), queue.Message{ID: "m1", Body: resize(tagged)}); err != nil {
		t.Fatal(err)
	}
	wantResized(t, s, cli, tagged)
}

// The controller's timer finds the CLI's run overdue, and must not then hold it
// to the rule that a controller's target is tagged.
func TestControllerCarriesOnAnAbandonedApply(t *testing.T) {
	t.Parallel()
	s, _, cli := start(t)
	r := must(request.Parser{Tables: kinds.Tables}.Parse(resize(untagged)))(t)
	must(cli.Submit(t.Context(), service.Submission{Request: r}))(t)
	wantResized(t, s, cli, untagged)
}

func TestCLIAppliesBesideTheController(t *testing.T) {
	t.Parallel()
	s, _, cli := start(t)
	r := must(request.Parser{Tables: kinds.Tables}.Parse(resize(untagged)))(t)
	must(cli.Submit(t.Context(), service.Submission{Request: r}))(t)
	if err := cli.Drive(t.Context(), r.Name); err != nil {
		t.Fatal(err)
	}
	wantResized(t, s, cli, untagged)
}

func TestCloseRemovesOnlyItsOwnState(t *testing.T) {
	for _, given := range []string{"", t.TempDir()} {
		s := must(sandbox.Start(t.Context(), sandbox.Options{StateDir: given}))(t)
		if err := errors.Join(s.Close(), s.Close()); err != nil {
			t.Error(err)
		}
		_, err := os.Stat(host.Getenv(s.Env())(settings.EnvStateDir))
		if removed := errors.Is(err, fs.ErrNotExist); removed != (given == "") {
			t.Errorf("StateDir %q: removed = %v", given, removed)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, c := range []struct {
		options sandbox.Options
		want    string
	}{
		{sandbox.Options{Speed: -1}, "speed"},
		{sandbox.Options{Speed: math.NaN()}, "speed"},
		{sandbox.Options{Speed: 1e9}, "speed"},
		{sandbox.Options{Addr: ":0"}, "loopback"},
		{sandbox.Options{Addr: "127.0.0.1"}, "HOST:PORT"},
	} {
		if _, err := sandbox.Start(t.Context(), c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: error = %v, want %q", c.options, err, c.want)
		}
	}
}
