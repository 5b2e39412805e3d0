package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/shared/state/store/sqlite"
	"github.com/azroll/azroll/shared/state/store/storetest"
)

const (
	newImage    = "source_image_reference: {version: 22.04.202612150}"
	newUserData = "user_data: bmV3"
	images      = "images: [{versions: [22.04.202611010, 22.04.202612150]}]\n"
)

// BenchmarkCommands runs the built binary, on usual input and on large. Its
// cpu-ms is the least that a run took, from the start of the process to its end.
// The sandbox is in the benchmark's process, so its time is not in that figure.
func BenchmarkCommands(b *testing.B) {
	program := binary(filepath.Join(b.TempDir(), "azroll"))
	if out, err := exec.Command("go", "build", "-o", string(program), ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	b.Run("version", func(b *testing.B) { program.measure(b, nil, 0, "version") })
	for _, e := range []estate{{1, 100, false}, {1, 1000, false}, {1, 100, true}, {1, 1000, true}, {100, 5, false}} {
		b.Run(e.String(), func(b *testing.B) {
			fleet, image := save(b, e.fleet()), save(b, e.request(newImage))
			b.Run("validate", func(b *testing.B) { program.measure(b, nil, 0, "validate", image) })
			b.Run("plan", func(b *testing.B) { program.measure(b, e.serve(b), 0, "plan", image) })
			b.Run("drift", func(b *testing.B) { program.measure(b, e.serve(b), 2, "drift", image) })
			b.Run("simulate_image", func(b *testing.B) { program.measure(b, nil, 0, "simulate", image, "--fleet", fleet) })
			b.Run("simulate_user_data", func(b *testing.B) {
				program.measure(b, nil, 0, "simulate", save(b, e.request(newUserData)), "--fleet", fleet)
			})
			b.Run("ended", func(b *testing.B) {
				state := e.roll(b, 1)
				b.Run("status", func(b *testing.B) { program.measure(b, state, 0, "status", "original") })
				b.Run("history", func(b *testing.B) { program.measure(b, state, 0, "history", "original") })
			})
		})
	}
	for _, n := range []int{100, 10_000} {
		b.Run(fmt.Sprint("list/", n), func(b *testing.B) { program.measure(b, estate{1, 3, false}.roll(b, n), 0, "list") })
	}
	for _, n := range []int{100, 5000} {
		b.Run(fmt.Sprint("import/", n), func(b *testing.B) {
			program.measure(b, nil, 0, "import", "terraform", save(b, terraformPlan(n)))
		})
	}
}

// A binary is the path of a built azroll.
type binary string

func (path binary) measure(b *testing.B, env []string, wantCode int, args ...string) {
	// With a loopback endpoint, no command can reach for a real login.
	env = slices.Concat([]string{
		settings.EnvARMEndpoint + "=http://127.0.0.1:1", settings.EnvARMToken + "=unused", settings.EnvStateDir + "=" + b.TempDir(),
	}, env)
	var took []time.Duration
	for b.Loop() {
		var out bytes.Buffer
		cmd := exec.CommandContext(b.Context(), string(path), args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = env, &out, &out
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantCode {
			b.Fatalf("want exit code %d, got %v:\n%.2000s", wantCode, err, &out)
		}
		took = append(took, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	b.ReportMetric(slices.Min(took).Seconds()*1000, "cpu-ms")
}

// An estate is some scale sets that are alike, each in three zones.
type estate struct {
	sets, instances int
	flexible        bool
}

func (e estate) String() string {
	switch {
	case e.sets > 1:
		return fmt.Sprint("sets_", e.sets)
	case e.flexible:
		return fmt.Sprint("flexible_", e.instances)
	}
	return fmt.Sprint("uniform_", e.instances)
}

func setID(n int) string { return cloud.ScaleSet{Name: fmt.Sprint("web", n)}.ID() }

func (e estate) fleet() []byte {
	file := []byte(images + "scale_sets:\n")
	for n := range e.sets {
		file = fmt.Appendf(file, "- {name: web%d, instances: %d, flexible: %t, zones: ['1', '2', '3'], image: {version: 22.04.202611010}}\n",
			n, e.instances, e.flexible)
	}
	return file
}

// request changes every set, ten at a time.
func (e estate) request(change string) []byte {
	file := fmt.Appendf(nil, "name: original\nset: {%s}\n", change)
	if e.sets == 1 {
		return fmt.Appendf(file, "target: %s\n", setID(0))
	}
	file = append(file, "waves:\n- name: all\n  max_parallel: 10\n  targets:\n"...)
	for n := range e.sets {
		file = fmt.Appendf(file, "  - %s\n", setID(n))
	}
	return file
}

// serve returns the settings of a sandbox whose rate limits refill at once.
func (e estate) serve(b *testing.B) []string {
	fleet, err := cloud.ParseFleet(e.fleet())
	check(b, err)
	box, err := sandbox.Start(b.Context(), sandbox.Options{Fleet: fleet, Seed: 1, Speed: speed, Log: io.Discard})
	check(b, err)
	b.Cleanup(func() { check(b, box.Close()) })
	return box.Env()
}

// roll returns the settings of a store that holds so many ended rollouts: one
// that ran on the simulator, and copies of its record and summary.
func (e estate) roll(b *testing.B, rollouts int) []string {
	fleet, err := cloud.ParseFleet(e.fleet())
	check(b, err)
	r, err := request.Parser{Tables: kinds.Tables}.Parse(e.request(newImage))
	check(b, err)
	w, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Seed: 1})
	check(b, err)
	dir := b.TempDir()
	db, err := sqlite.Open(b.Context(), dir)
	check(b, err)
	defer db.Close()
	w.Store = db
	_, err = w.Service.Submit(b.Context(), service.Submission{Request: r})
	check(b, err)
	check(b, w.RunUntil(b.Context(), func() (bool, error) {
		list, err := w.Service.List(b.Context())
		return err == nil && list[0].State.Ended(), err
	}))
	storetest.Multiply(b, db, "rollouts", "", r.Name, rollouts-1)
	return []string{settings.EnvStateDir + "=" + dir}
}

// terraformPlan resizes one in a hundred of its sets.
func terraformPlan(resources int) []byte {
	changes := make([]string, resources)
	for n := range changes {
		action, size := "no-op", "Standard_D2s_v5"
		if n%100 == 0 {
			action, size = "update", "Standard_D4s_v5"
		}
		changes[n] = fmt.Sprintf(`{"address": "azurerm_linux_virtual_machine_scale_set.web%d", "mode": "managed",
			"type": "azurerm_linux_virtual_machine_scale_set", "name": "web%[1]d", "change": {"actions": [%[2]q],
			"before": {"id": %[3]q, "sku": "Standard_D2s_v5"}, "after": {"id": %[3]q, "sku": %[4]q},
			"after_unknown": {}, "before_sensitive": {}, "after_sensitive": {}}}`, n, action, setID(n), size)
	}
	return fmt.Appendf(nil, `{"format_version": "1.2", "planned_values": {}, "resource_changes": [%s]}`, strings.Join(changes, ","))
}

func save(b *testing.B, data []byte) (path string) {
	path = filepath.Join(b.TempDir(), "file")
	check(b, os.WriteFile(path, data, 0o600))
	return path
}
