package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/request"
)

// badTrials are the bad releases on a set of one size.
func badTrials(instances int) []trial {
	var trials []trial
	for _, w := range []*work{badImage, badUserData} {
		for _, minutes := range []time.Duration{0, 1, 3, 5, 9} {
			trials = append(trials, trial{work: w, instances: instances, diesAfter: minutes * time.Minute})
		}
	}
	return trials
}

// The harm of bad releases is the worst of any seed and any release.
type harm struct{ harmed, down, deadMinutes float64 }

func (r *race) badReleases(t *testing.T) finding {
	f := finding{table: table{{"Instances", "Change", "Fails", "Contender", "Most down at once", "Machine-minutes dead", "Full health after"}}}
	var never harm
	late := map[int]harm{}
	for _, tr := range slices.Concat(badTrials(6), badTrials(100)) {
		fails := "never healthy"
		if tr.diesAfter > 0 {
			fails = "after " + request.Duration(tr.diesAfter).String()
		}
		for _, c := range []*contender{embedded, azureDefault, provider} {
			s := r.run(t, c, tr)
			down, dead := s.counts(mostDown).cost().worst, s.series(deadMinutes).cost().worst
			f.table.add(count(float64(tr.instances)), tr.name, fails, c.name, count(down), fmt.Sprintf("%.1f", dead), s.recovery())
			switch worst := late[tr.instances]; {
			case c != embedded:
			case tr.diesAfter == 0:
				never.harmed = max(never.harmed, s.counts(harmed).cost().worst)
			default:
				late[tr.instances] = harm{down: max(worst.down, down), deadMinutes: max(worst.deadMinutes, dead)}
			}
		}
	}
	within := func(value, limit float64) verdict { return figure{value, value}.atMost(limit) }
	large, small := late[100], late[6]
	f.targets = []target{
		{"A release that is never healthy", "1 instance harmed", fmt.Sprintf("At most %.0f", never.harmed), within(never.harmed, 1)},
		{
			"A release that dies after 1 to 9 minutes, on 100 instances", "At most 25 down, and 10 machine-minutes dead",
			fmt.Sprintf("At most %.0f down, and %.1f machine-minutes", large.down, large.deadMinutes), max(within(large.down, 25), within(large.deadMinutes, 10)),
		},
		{"The same on 6 instances", "At most 2 down", fmt.Sprintf("At most %.0f", small.down), within(small.down, 2)},
	}
	return f
}

func deadMinutes(o outcome) float64 { return float64(o.DeadSeconds) / 60 }

// recovery is the mean time to full health.
func (s sample) recovery() string {
	after := s.series(func(o outcome) float64 { return o.healthyAfter.Seconds() })
	if slices.Contains(after, 0) {
		return "never"
	}
	return seconds(after.mean())
}

// healthyAfter returns when the last machine came up, or zero if one is down.
func (tr trial) healthyAfter(t *testing.T, c *cloud.Cloud) time.Duration {
	t.Helper()
	set, err := c.Direct(tr.id)
	must(t, err)
	var last time.Duration
	for _, m := range set.Progress(nil) {
		if m.UpSince.IsZero() {
			return 0
		}
		last = max(last, m.UpSince.Sub(rehearsal.Epoch))
	}
	return last
}
