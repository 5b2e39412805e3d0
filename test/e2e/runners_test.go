package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/test/peers"
)

// Two runners of a pipeline have nothing in common but a table.
func TestSecondRunnerRollsBackAKilledOne(t *testing.T) {
	binary, storage := peers.Build(t, "./cmd/azroll"), peers.Azurite(t)
	web := cloud.ScaleSet{Name: "web", Instances: 6, Repairs: true, Image: cloud.ImageRef{Version: "1.0.0"}}
	box, err := sandbox.Start(t.Context(), sandbox.Options{
		Fleet: cloud.Fleet{ScaleSets: []cloud.ScaleSet{web}}, Speed: 100, StateDir: t.TempDir(), Log: io.Discard,
	})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	runner := func(folder string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Env = append(box.Env(), "AZROLL_STATE_DIR="+folder, "AZROLL_STORAGE="+storage)
		cmd.Stderr = t.Output()
		return cmd
	}
	folders := []string{t.TempDir(), t.TempDir()}

	first := runner(folders[0], "apply", "-", "--yes")
	first.Stdin = strings.NewReader(fmt.Sprintf("{name: release, target: %s, set: {source_image_reference: {version: 2.0.0}}}", web.ID()))
	check(t, first.Start())
	await(t, "the second instance", func() bool { return box.Cloud.Total().Wipes >= 2 })
	check(t, first.Process.Kill())
	_ = first.Wait() // It was killed.
	isOld := func(m cloud.Machine) bool { return m.ImageVersion == "1.0.0" }
	if !slices.ContainsFunc(box.Cloud.Machines(web.ID()), isOld) {
		t.Fatal("the roll was over before the kill")
	}

	out, err := runner(folders[1], "rollback", "release", "--output=json").Output()
	var result service.Rollout
	if parseErr := json.Unmarshal(out, &result); parseErr != nil || result.State != scheduler.RolledBack {
		t.Fatalf("the rollback ended with %v:\n%s", errors.Join(err, parseErr), out)
	}
	for _, m := range box.Cloud.Machines(web.ID()) {
		if !isOld(m) || !m.Healthy {
			t.Errorf("instance %s runs %s, healthy %t", m.ID, m.ImageVersion, m.Healthy)
		}
	}
	var left struct{ Targets []struct{ Restores []string } }
	bare := runner(folders[1], "plan", "-", "--output=json")
	bare.Stdin = strings.NewReader(fmt.Sprintf("{name: look, target: %s, action: restore}", web.ID()))
	check(t, json.Unmarshal(outputOf(t, bare), &left))
	if len(left.Targets) != 1 || left.Targets[0].Restores != nil {
		t.Errorf("the rollback left %+v", left)
	}
	for _, folder := range folders {
		if files, err := os.ReadDir(folder); err != nil || len(files) > 0 {
			t.Errorf("a runner kept state of its own: %v, %v", files, err)
		}
	}
}
