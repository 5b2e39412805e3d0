package scenario

import (
	"errors"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/service"
)

func TestPruningKeepsWhatTheTargetIsOwed(t *testing.T) {
	w := newWorld(t, webFleet(3, usualAzure), 1)
	r := change(t, webID, `custom_data: bmV3`)
	r.Roll = false
	_, err := w.Apply(t.Context(), r)
	must(t, err)

	prune := func(after time.Duration) error {
		w.Clock.AdvanceTo(rehearsal.Epoch.Add(after))
		must(t, w.Service.(*engine.Engine).Prune(t.Context(), engine.UsualKeep))
		_, err := w.Service.Status(t.Context(), r.Name)
		return err
	}
	must(t, prune(engine.UsualKeep-time.Hour))
	if err := prune(engine.UsualKeep + time.Hour); !errors.Is(err, service.ErrNotFound) {
		t.Fatalf("the rollout outlived its time: %v", err)
	}
	if rows, err := w.Store.List(t.Context(), "rollouts", ""); err != nil || len(rows) > 0 {
		t.Errorf("%d rows of the rollout are left (%v)", len(rows), err)
	}
	report, err := w.Service.Drift(t.Context(), nil)
	must(t, err)
	if len(report) != 1 || len(report[0].Findings) != 1 || report[0].Findings[0].Kind != plan.OwesAction || len(report[0].Findings[0].Machines) != 3 {
		t.Errorf("want three instances that owe a reimage, got %+v", report)
	}
}
