package scenario

import (
	"fmt"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// BenchmarkCrowd rolls an image over 500 sets of five instances at once, in one
// subscription: as one wave, and as 500 rollouts that know nothing of each other.
func BenchmarkCrowd(b *testing.B) {
	for _, together := range []bool{true, false} {
		b.Run(fmt.Sprint("one_wave=", together), func(b *testing.B) {
			for b.Loop() {
				w, most := rollCrowd(b, 500, together)
				b.ReportMetric(float64(most), "at-once")
				b.ReportMetric(w.Clock.Now().Sub(rehearsal.Epoch).Seconds(), "simulated-s")
				b.ReportMetric(float64(w.Cloud.Total().Calls), "calls")
				b.ReportMetric(float64(w.Cloud.Total().Throttled), "throttled")
			}
		})
	}
}

// Eighty sets would empty the subscription's bucket if each kept its own pace.
func TestRunsShareTheSubscriptionsLimits(t *testing.T) {
	w, most := rollCrowd(t, 80, true)
	if throttled := w.Cloud.Total().Throttled; throttled > 0 || most != 80 {
		t.Errorf("%d calls were throttled, with %d sets rolling at once", throttled, most)
	}
}

// rollCrowd returns the world once every set has rolled, and the most that were rolling at once.
func rollCrowd(tb testing.TB, sets int, together bool) (w *rehearsal.World, most int) {
	var fleet cloud.Fleet
	var requests []request.Request
	wave := request.Wave{Name: "all", MaxParallel: sets, Strategy: request.DefaultStrategy()}
	for n := range sets {
		set := cloud.ScaleSet{Name: fmt.Sprint("web", n), Instances: 5}
		r := change(tb, set.ID(), toVersion(newVersion))
		r.Name = set.Name
		fleet.ScaleSets, requests = append(fleet.ScaleSets, set), append(requests, r)
		wave.Targets, wave.Sets = append(wave.Targets, r.Target), map[resource.Type][]field.Setting{r.Target.Type: r.Set}
	}
	if together {
		requests = []request.Request{{Name: "all", Action: request.Update, Roll: true, Waves: []request.Wave{wave}}}
	}
	w = newWorld(tb, fleet, 1)
	for _, r := range requests {
		_, err := w.Service.Submit(tb.Context(), service.Submission{Request: r})
		must(tb, err)
	}
	for left := sets; left > 0; {
		must(tb, w.RunFor(tb.Context(), time.Minute))
		rolling := 0
		left = 0
		for _, r := range requests {
			view, err := w.Observer.Status(tb.Context(), r.Name)
			must(tb, err)
			if view.AtRest && view.State != scheduler.Succeeded {
				tb.Fatalf("%s is %s: %s", r.Name, view.State, view.Message)
			}
			for _, t := range view.Targets {
				if t.State == scheduler.Running {
					rolling++
				}
				if !t.State.Ended() {
					left++
				}
			}
		}
		most = max(most, rolling)
	}
	return w, most
}
