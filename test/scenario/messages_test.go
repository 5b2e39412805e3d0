package scenario

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
)

func TestARequestWaitsForItsTargetsToBeListed(t *testing.T) {
	const body = `{name: all, set: {sku: Standard_D4s_v5}, waves: [{name: one, select: {type: scale_set, subscriptions: [` + cloud.DefaultSubscription + `]}}]}`
	for name, id := range map[string]string{"short ID": "1", "longest ID": strings.Repeat("x", 128)} {
		t.Run(name, func(t *testing.T) {
			fleet := webFleet(1, usualAzure)
			fleet.Scenario.Faults = []cloud.Fault{{Path: "ResourceGraph", Status: http.StatusServiceUnavailable, Until: 15 * time.Minute}}
			w := newWorld(t, fleet, 1)
			must(t, w.Send(t.Context(), queue.Message{ID: id, Body: []byte(body)}))
			view, err := w.RunToRest(t.Context(), "all")
			if must(t, err); view.State != scheduler.Succeeded {
				t.Errorf("it is %s: %s", view.State, view.Message)
			}
		})
	}
}
