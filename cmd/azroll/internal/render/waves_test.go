package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// fleet has 2 targets that are done, and 60 of which one is paused and 29 run.
func fleet() (plan.Plan, service.Rollout) {
	p := plan.Plan{Name: "january", Waves: []plan.Wave{
		{Name: "staging", MaxParallel: 1, Bake: request.Duration(time.Hour)}, {Name: "prod", MaxParallel: 30},
	}}
	r := service.Rollout{Waves: []service.Wave{{Name: "staging", State: scheduler.Succeeded}, {Name: "prod", State: scheduler.Paused}}}
	for n := range 62 {
		planned := plan.Target{
			ID: resource.ID{Type: resource.ScaleSet, Group: "g", Name: fmt.Sprint("set", n)}, Kind: "scale set", Wave: p.Waves[min(1, n/2)].Name,
			Changes: []plan.Change{{Field: "sku", From: "a", To: "b"}}, Action: field.Restart, Machines: []plan.Machine{{ID: "0", Action: field.Restart}},
			Strategy: request.DefaultStrategy(), Estimate: request.Duration(10 * time.Minute),
		}
		t := service.Target{ID: planned.ID, Wave: planned.Wave, State: scheduler.Queued}
		switch {
		case n < 2:
			t.State = scheduler.Succeeded
		case n < 31:
			t.State, t.Finished, t.Total = scheduler.Running, n, 50
		case n == 31:
			t.State, t.Message, planned.Irreversible = scheduler.Paused, "7 is unhealthy", []string{"a disk goes"}
		}
		p.Targets, r.Targets = append(p.Targets, planned), append(r.Targets, t)
	}
	return p, r
}

func TestAFleetFitsAScreenAndHidesNoTrouble(t *testing.T) {
	p, r := fleet()
	screen := render.Screen{Width: 100, Height: 24}
	for _, c := range []struct {
		text     string
		maxLines int
		want     []string
	}{
		{screen.Plan(p), 45, []string{"60 scale sets: g/set2,", "g/set61", "60 machines", "a disk goes (g/set31)", "about 1h40m"}},
		{screen.Rollout(r), 40, []string{"29 running, 1 paused, 30 queued", "30/50"}},
		{screen.Frame(r, nil), 23, []string{"7 is unhealthy", "2/50", " more"}},
	} {
		if lines := strings.Count(c.text, "\n"); lines > c.maxLines {
			t.Errorf("%d lines, want at most %d:\n%s", lines, c.maxLines, c.text)
		}
		for _, want := range c.want {
			if !strings.Contains(c.text, want) {
				t.Errorf("no %q in:\n%s", want, c.text)
			}
		}
	}
}
