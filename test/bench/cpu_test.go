package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/test/peers"
)

// ownTime measures real CPU time, so its figures vary from run to run.
func (*race) ownTime(t *testing.T) finding {
	return finding{targets: []target{stepTarget(t), simulateTarget(t), commandsTarget(t)}}
}

// stepTarget asks the benchmark of scale, which can tell azroll's cost from the simulator's.
func stepTarget(t *testing.T) target {
	printed, err := exec.CommandContext(t.Context(), "go", "test", "../scenario", "-run=^$", "-benchtime=1x", "-bench=Scale/^(uniform|flexible)$/^1000$").CombinedOutput()
	metrics := func(unit string) (uniform, flexible float64) {
		found := regexp.MustCompile(`([\d.]+) `+unit).FindAllSubmatch(printed, -1)
		if err != nil || len(found) != 2 {
			t.Fatalf("want %s twice from the benchmark of scale; got the error %v and:\n%s", unit, err, printed)
		}
		uniform, _ = strconv.ParseFloat(string(found[0][1]), 64) // The pattern matches only numbers.
		flexible, _ = strconv.ParseFloat(string(found[1][1]), 64)
		return uniform, flexible
	}
	uniformMS, flexibleMS := metrics("step-ms")
	uniformMB, flexibleMB := metrics("peak-MB")
	return target{
		"One step on 1,000 instances", "Under 250 ms of CPU and 128 MB",
		fmt.Sprintf("At most %.0f ms and %.0f MB; on a Flexible set, %.0f ms and %.0f MB", uniformMS, uniformMB, flexibleMS, flexibleMB),
		max(under(max(uniformMS, flexibleMS), 250), under(max(uniformMB, flexibleMB), 128)),
	}
}

func simulateTarget(t *testing.T) target {
	simulate := func(instances int) float64 {
		tr := trial{work: image, instances: instances}
		fleet, err := json.Marshal(tr.fleet())
		must(t, err)
		return cpuTime(t, nil, success, "simulate", file(t, tr.yaml()), "--fleet", file(t, fleet), "--seed", fmt.Sprint(firstSeed)).Seconds()
	}
	small, large := simulate(100), simulate(1000)
	return target{"`simulate`", "100 instances in 1 s; 1,000 in 10 s", fmt.Sprintf("%.2f s and %.1f s of CPU", small, large), max(under(small, 1), under(large, 10))}
}

// commandsTarget runs the commands beside a rollout of 100 instances, in a sandbox.
func commandsTarget(t *testing.T) target {
	const runs = 5
	tr := usual(image)
	s, err := sandbox.Start(t.Context(), sandbox.Options{Fleet: tr.fleet(), Seed: firstSeed})
	must(t, err)
	defer func() { must(t, s.Close()) }()
	mean := func(exit int, args ...string) float64 {
		ms := make(series, runs)
		for i := range ms {
			ms[i] = cpuTime(t, s.Env(), exit, args...).Seconds() * 1000
		}
		return ms.mean()
	}
	request := file(t, tr.yaml())
	plan, validate := mean(success, "plan", request), mean(success, "validate", request)
	_, err = s.Service.Submit(t.Context(), service.Submission{Request: tr.request(t)})
	must(t, err)
	status, list := mean(stillRunning, "status", tr.request(t).Name), mean(success, "list")
	return target{
		"`plan`, `status`, `list`, `validate`", "Under 100 ms of azroll's own time",
		fmt.Sprintf("%.0f, %.0f, %.0f and %.0f ms of CPU, on 100 instances", plan, status, list, validate), under(max(plan, status, list, validate), 100),
	}
}

func under(value, limit float64) verdict { return figure{value, value}.atMost(limit) }

// The CLI's exit codes.
const success, stillRunning = 0, 5

// cpuTime runs the real CLI, with no settings but these.
func cpuTime(t *testing.T, env []string, exit int, args ...string) time.Duration {
	cmd := exec.CommandContext(t.Context(), peers.Build(t, "./cmd/azroll"), args...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	if printed, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exit {
		t.Fatalf("azroll %v: want the exit code %d; got %v\n%s", args, exit, err, printed)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "input.yaml")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}
