//go:build unix

package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/terraform"
)

// BenchmarkScale measures azroll's own cost for each job, at its usual size and
// at ten times that.
func BenchmarkScale(b *testing.B) {
	image, rotation := change(b, webID, toVersion(newVersion)), change(b, appsID, resize, fourSteps.consent)
	for _, job := range []struct {
		name  string
		usual int
		run   func(b *testing.B, size int) *meter
	}{
		{"uniform", 100, func(b *testing.B, n int) *meter { return meterRollout(b, webFleet(n, usualAzure), image) }},
		{"flexible", 100, func(b *testing.B, n int) *meter {
			fleet := webFleet(n, usualAzure)
			fleet.ScaleSets[0].Flexible = true
			return meterRollout(b, fleet, image)
		}},
		{"rotation", 30, func(b *testing.B, n int) *meter { return meterRollout(b, poolFleet(n), rotation) }},
		{"waves", 50, func(b *testing.B, n int) *meter { return meterRollout(b, manySets(n), inWaves(b, n)) }},
		{"sweep", 1000, meterSweep},
		{"plan_instances", 100, func(b *testing.B, n int) *meter { return meterPlan(b, webFleet(n, usualAzure), image) }},
		{"plan_nodes", 30, func(b *testing.B, n int) *meter { return meterPlan(b, poolFleet(n), rotation) }},
		{"plan_targets", 50, func(b *testing.B, n int) *meter { return meterPlan(b, manySets(n), inWaves(b, n)) }},
		{"validate", 50, meterValidate},
		{"import", 500, meterImport},
	} {
		for _, size := range []int{job.usual, 10 * job.usual} {
			b.Run(fmt.Sprint(job.name, "/", size), func(b *testing.B) {
				for b.Loop() {
					job.run(b, size).report()
				}
			})
		}
	}
}

func meterRollout(b *testing.B, fleet cloud.Fleet, r request.Request) *meter {
	w := newWorld(b, fleet, 1)
	m := newMeter(b, w)
	m.do(func() error {
		_, err := w.Service.Submit(b.Context(), service.Submission{Request: r})
		return err
	})
	m.runUntil(func() bool {
		list, err := w.Observer.List(b.Context())
		must(b, err)
		s := list[0]
		if s.NeedsPerson || s.State.Ended() && s.State != scheduler.Succeeded {
			b.Fatalf("the rollout is %s: %s", s.State, s.Message)
		}
		return s.State.Ended()
	})
	return m
}

func meterPlan(b *testing.B, fleet cloud.Fleet, r request.Request) *meter {
	w := newWorld(b, fleet, 1)
	m := newMeter(b, w)
	m.do(func() error {
		p, err := w.Service.Plan(b.Context(), r)
		if err == nil && p.Targets[0].Refusal != nil {
			return p.Targets[0].Refusal
		}
		return err
	})
	return m
}

// meterSweep sweeps targets that an earlier sweep has checked.
func meterSweep(b *testing.B, targets int) *meter {
	w := newSweptWorld(b, estate(targets))
	if checked := len(w.sweep(3 * time.Hour)); checked != targets {
		b.Fatalf("the first sweep checked %d targets", checked)
	}
	m, end := newMeter(b, w.World), w.Clock.Now().Add(time.Minute)
	m.do(func() error { return w.Sweep(b.Context()) })
	m.runUntil(func() bool { return !w.Clock.Now().Before(end) })
	return m
}

func meterValidate(b *testing.B, targets int) *meter {
	m, file := newMeter(b, nil), wavesFile(targets)
	m.do(func() error {
		_, err := request.Parser{Tables: kinds.Tables}.Parse(file)
		return err
	})
	return m
}

// meterImport imports a Terraform plan that resizes one in a hundred of its sets.
func meterImport(b *testing.B, resources int) *meter {
	var changes []string
	targets := resources / 100
	for i, set := range manySets(resources).ScaleSets {
		action, size := "no-op", oldSize
		if i < targets {
			action, size = "update", newSize
		}
		changes = append(changes, fmt.Sprintf(`{"address": "azurerm_linux_virtual_machine_scale_set.%s", "mode": "managed",
			"type": "azurerm_linux_virtual_machine_scale_set", "name": %[1]q, "change": {"actions": [%[2]q],
			"before": {"id": %[3]q, "sku": %[4]q}, "after": {"id": %[3]q, "sku": %[5]q},
			"after_unknown": {}, "before_sensitive": {}, "after_sensitive": {}}}`, set.Name, action, set.ID(), oldSize, size))
	}
	file := fmt.Appendf(nil, `{"format_version": "1.2", "planned_values": {}, "resource_changes": [%s]}`, strings.Join(changes, ","))
	m := newMeter(b, nil)
	m.do(func() error {
		p, err := terraform.Read(file, kinds.All)
		if err != nil {
			return err
		}
		if len(p.Targets) != targets {
			return fmt.Errorf("%d targets were imported: %v", len(p.Targets), p.Notes)
		}
		_, err = p.YAML("change")
		return err
	})
	return m
}

func manySets(n int) (fleet cloud.Fleet) {
	for i := range n {
		fleet.ScaleSets = append(fleet.ScaleSets, cloud.ScaleSet{Name: fmt.Sprint("web", i), Instances: 5})
	}
	return fleet
}

// wavesFile rolls an image over many sets in five waves, ten sets at a time.
func wavesFile(targets int) []byte {
	file := fmt.Appendf(nil, "name: change\nset: {%s}\nwaves:\n", toVersion(newVersion))
	for wave := range slices.Chunk(manySets(targets).ScaleSets, targets/5) {
		file = fmt.Appendf(file, "- name: from-%s\n  max_parallel: 10\n  targets:\n", wave[0].Name)
		for _, set := range wave {
			file = fmt.Appendf(file, "  - %s\n", set.ID())
		}
	}
	return file
}

func inWaves(b *testing.B, targets int) request.Request {
	r, err := request.Parser{Tables: kinds.Tables}.Parse(wavesFile(targets))
	must(b, err)
	return r
}
