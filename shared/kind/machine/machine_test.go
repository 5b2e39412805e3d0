package machine

import (
	"testing"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
)

func TestTheGateStartsWithTheFirstHealthyReport(t *testing.T) {
	ended := time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		reportedAfter time.Duration
		standard      Standard
		healthyFor    time.Duration
	}{
		"the first probe after an update": {4 * time.Second, Standard{}, 15 * time.Second},
		"a later probe":                   {9 * time.Second, Standard{}, 10 * time.Second},
		"after a reboot":                  {4 * time.Second, Standard{Rebooted: true}, 15 * time.Second},
		"a report from before the update": {-time.Minute, Standard{}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			v := View{Provisioning: "succeeded", ProvisionedAt: ended, Power: "running", Report: "healthy", ReportedAt: ended.Add(c.reportedAfter)}
			c.standard.Reports, c.standard.Now = true, ended.Add(20*time.Second)
			var u scheduler.Unit
			if v.Judge(&u, c.standard); u.HealthyFor != c.healthyFor || (u.Health == scheduler.Healthy) != (c.healthyFor > 0) {
				t.Errorf("health %d for %s, want it healthy for %s", u.Health, u.HealthyFor, c.healthyFor)
			}
		})
	}
}
