package alerts_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/alerts"
)

const insights = "/subscriptions/" + cloud.DefaultSubscription + "/resourceGroups/prod/providers/Microsoft.Insights/"

var start = time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)

func connect(t *testing.T, fleet cloud.Fleet, now *time.Time) (*cloud.Cloud, *azure.Client) {
	t.Helper()
	sim, err := cloud.New(fleet, 1, func() time.Time { return *now })
	if err != nil {
		t.Fatal(err)
	}
	client, err := azure.New(azure.Options{Credential: azure.Token("test"), Transport: sim})
	if err != nil {
		t.Fatal(err)
	}
	return sim, client
}

func TestFiredReadsEveryPageOnceForManyTargets(t *testing.T) {
	const rules = insights + "metricAlerts/"
	var fleet cloud.Fleet
	for n := range 250 { // Others' alerts fill the first page.
		fleet.AlertRules = append(fleet.AlertRules, cloud.AlertRule{Name: fmt.Sprint("noise-", n), FiringFor: time.Minute})
	}
	fleet.AlertRules = append(fleet.AlertRules, cloud.AlertRule{Name: "quiet"},
		cloud.AlertRule{Name: "stateless", Stateless: true, FiringFor: time.Minute},
		cloud.AlertRule{Name: "5xx & more", FiringFor: 20 * 24 * time.Hour})
	now := start
	sim, client := connect(t, fleet, &now)
	var monitor alerts.Monitor
	for range 500 {
		fired, err := monitor.Fired(t.Context(), client, []string{rules + "quiet", rules + "STATELESS", rules + "5xx & more"}, time.Time{}, now)
		if want := []string{"STATELESS", "5xx & more"}; err != nil || !slices.Equal(fired, want) {
			t.Fatalf("got %q and %v, want %q", fired, err, want)
		}
	}
	if calls := sim.Total().Calls; calls != 7 {
		t.Errorf("made %d calls, want 3 for the rules, 2 pages of recent alerts and 2 for older ones", calls)
	}
}

func TestAMutedRuleIsNotTakenForAQuietOne(t *testing.T) {
	for _, muted := range []time.Duration{30 * time.Minute, 48 * time.Hour} {
		now := start
		_, client := connect(t, cloud.Fleet{
			AlertRules: []cloud.AlertRule{{Name: "errors", Log: true, Stateless: true, MutedFor: muted, FiringFor: muted - 2*time.Minute}},
			Scenario:   cloud.Scenario{Events: []cloud.Event{{At: time.Minute, Alert: &cloud.AlertEvent{Resolve: "errors"}}}},
		}, &now)
		for _, c := range []struct {
			after  time.Duration
			firing int
		}{{0, 1}, {10 * time.Minute, 0}} {
			now = start.Add(c.after)
			fired, err := new(alerts.Monitor).Fired(t.Context(), client, []string{insights + "scheduledQueryRules/errors"}, time.Time{}, now)
			if err != nil || len(fired) != c.firing {
				t.Errorf("muted for %s, after %s: got %q and %v, want %d firing", muted, c.after, fired, err, c.firing)
			}
		}
	}
}
