package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/web"
)

// A simulation is a rollout's document with what only the simulator knows.
type simulation struct {
	service.Rollout
	Simulated bool              `json:"simulated"`
	Elapsed   request.Duration  `json:"elapsed"`
	Score     cloud.Score       `json:"score"`
	Workloads []cloud.Workload  `json:"workloads,omitempty"`
	History   []scheduler.Event `json:"history,omitempty"`
	// Caveats say where a real rollout would differ.
	Caveats []string `json:"caveats,omitempty"`
}

func (s simulation) draw(screen render.Screen) string {
	if len(s.Waves) > 0 {
		return screen.Rollout(s.Rollout) + "\n" + screen.FleetScore(s.Score, s.Workloads, time.Duration(s.Elapsed))
	}
	var planned *plan.Target
	if len(s.Targets) > 0 {
		planned = s.Targets[0].Plan
	}
	return screen.Rollout(s.Rollout) + "\n" + screen.Score(planned, s.Score, s.Workloads, time.Duration(s.Elapsed))
}

func (a *app) simulateCommand() *cobra.Command {
	var (
		fleetPath string
		seed      uint64
		report    string
	)
	cmd := a.requestCommand(&cobra.Command{
		Use:   "simulate FILE",
		Short: "Rehearse a request in virtual time",
		Long: `Rehearse a request on a simulated Azure, in virtual time, and show the result
and the simulator's score. Without --fleet it copies the real targets, which it
only reads. It gives each approval by itself. The exit code is that of the
rehearsed rollout.`,
		Example: "  azroll simulate examples/bad-image.yaml --fleet examples/fleet.yaml",
	}, func(ctx context.Context, _ string, r request.Request) error {
		if report != "" && !strings.EqualFold(filepath.Ext(report), ".html") {
			return fmt.Errorf("--report: %q must end in .html", report)
		}
		fleet, caveats, err := a.fleetFor(ctx, r, fleetPath)
		if err != nil {
			return err
		}
		return a.simulate(ctx, r, rehearsal.Options{Fleet: fleet, Seed: seed}, caveats, report)
	})
	fleetFlag(cmd, &fleetPath, "rehearse on this `FLEET` file, and call nothing")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "picks the simulator's timings; one seed repeats exactly")
	cmd.Flags().StringVar(&report, "report", "", "also write the rehearsal as one web page, to `FILE.html`")
	return cmd
}

func (a *app) simulate(ctx context.Context, r request.Request, o rehearsal.Options, caveats []string, report string) error {
	// A rehearsal keeps little and makes much garbage, so a larger heap saves a sixth of its time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	result, opened, err := rehearse(ctx, r, o)
	if err != nil {
		return err
	}
	caveats = append(caveats, opened...)
	// Nobody can steer a rehearsal that is over.
	result.Rollout.Next = nil
	if report != "" {
		if err := writeReport(report, result.Rollout, result.History); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
	}
	s := simulation{result.Rollout, true, request.Duration(result.Elapsed.Round(time.Second)), result.Score, result.Workloads, result.History, caveats}
	return cmp.Or(a.result(s, func(screen render.Screen) string {
		text := screen.Plan(result.Plan) + "\n"
		if result.Plan.Refusal() == nil {
			text += s.draw(screen) + "\n"
		}
		for _, caveat := range caveats {
			text += screen.Paragraph(caveat)
		}
		if report != "" {
			text += screen.Paragraph("The report is in " + report + ".")
		}
		return text + screen.Paragraph("This was a simulation. Nothing in Azure was changed.")
	}), outcome(s.State))
}

// rehearse runs a request to its end, and says which gates it opened on the way.
func rehearse(ctx context.Context, r request.Request, o rehearsal.Options) (result rehearsal.Result, caveats []string, err error) {
	if len(o.Fleet.AlertRules) == 0 && dropAlerts(&r) {
		caveats = append(caveats, "The simulated fleet has no alert rules, so the request's were taken to be quiet.")
	}
	o.Approve = true
	result, err = rehearsal.Run(ctx, o, r)
	// Only a controller would take a target whose owner requires an approval.
	if slices.ContainsFunc(result.Plan.Targets, func(t plan.Target) bool { return t.Refusal != nil && t.Refusal.Code == plan.NeedsApproval }) {
		o.Deployed = true
		result, err = rehearsal.Run(ctx, o, r)
	}
	for _, gate := range result.Approved {
		what := "the rollout"
		if gate.Wave != "" {
			what = "wave " + gate.Wave
		}
		caveats = append(caveats, fmt.Sprintf("The simulation approved %s by itself; a real rollout waits there for `azroll approve`.", what))
	}
	return result, caveats, err
}

// dropAlerts removes a request's alert gates, and reports whether it had any.
func dropAlerts(r *request.Request) (had bool) {
	had, r.Strategy.Alerts, r.Waves = r.Strategy.Alerts != nil, nil, slices.Clone(r.Waves)
	for i, w := range r.Waves {
		had, r.Waves[i].Strategy.Alerts = had || w.Strategy.Alerts != nil, nil
	}
	return had
}

func writeReport(path string, r service.Rollout, history []scheduler.Event) error {
	var page bytes.Buffer
	if err := web.Report(&page, r, history); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o644)
}

// fleetFor reads the fleet file, or else copies the request's real targets.
func (a *app) fleetFor(ctx context.Context, r request.Request, path string) (fleet cloud.Fleet, caveats []string, err error) {
	if path != "" {
		fleet, err = a.loadFleet(ctx, path)
		return fleet, nil, err
	}
	fleet, err = a.copyFleet(ctx, r)
	return fleet, []string{copyCaveat}, err
}

func (a *app) loadFleet(ctx context.Context, path string) (cloud.Fleet, error) {
	data, err := a.read(ctx, path)
	if err != nil {
		return cloud.Fleet{}, err
	}
	fleet, err := cloud.ParseFleet(data)
	if err != nil {
		return fleet, fmt.Errorf("%s: %w", displayName(path), err)
	}
	return fleet, nil
}

func fleetFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().StringVar(path, "fleet", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("fleet", completeFile) // It fails only for an unknown flag.
}
