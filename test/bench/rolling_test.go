package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
)

// runDefaultRolling ends when the last machine is healthy, or Azure has given up.
func runDefaultRolling(t *testing.T, tr trial, seed uint64) outcome {
	return runRolling(t, tr, seed, nil)
}

// runEqualRolling gives Azure azroll's budget and health rule. Azure has no
// canary, so the trial must have none.
func runEqualRolling(t *testing.T, tr trial, seed uint64) outcome {
	s := tr.request(t).Strategy
	share, isShare := strings.CutSuffix(s.MaxUnavailable.String(), "%")
	percent, err := strconv.Atoi(share)
	must(t, err)
	if !isShare {
		percent = percent * 100 / tr.instances
	}
	const leastPercent = 5
	if s.Canary > 0 || percent < leastPercent {
		t.Fatalf("Azure's rolling upgrade cannot keep the rules of %s", tr.yaml())
	}
	minHealthy := time.Duration(s.MinHealthyTime)
	// Azure waits for a batch only half as long as azroll does. With its limits
	// lifted it then moves on, where it might have failed.
	o := runRolling(t, tr, seed, fmt.Appendf(nil, `{"properties": {"upgradePolicy": {"rollingUpgradePolicy": {
		"maxBatchInstancePercent": %d, "enableCrossZoneUpgrade": %t, "pauseTimeBetweenBatches": "PT%.0fS",
		"maxUnhealthyInstancePercent": 100, "maxUnhealthyUpgradedInstancePercent": 100}}}}`, percent, s.CrossZone, minHealthy.Seconds()))
	o.elapsed += minHealthy // No pause follows the last batch.
	return o
}

func runRolling(t *testing.T, tr trial, seed uint64, model cloud.JSON) outcome {
	fleet := tr.fleet()
	fleet.ScaleSets[0].Mode, fleet.ScaleSets[0].Model = "rolling", model
	s := simulate(t, fleet, seed)
	set, err := s.Direct(tr.id)
	must(t, err)
	must(t, set.Patch([]byte(tr.patch)))
	s.runWhile(func() bool { return true })
	if tr.bad {
		return tr.judge(t, s.Cloud, s.elapsed())
	}
	last := slices.MaxFunc(set.Progress(nil), func(a, b cloud.Progress) int { return a.UpSince.Compare(b.UpSince) })
	return tr.judge(t, s.Cloud, last.UpSince.Sub(rehearsal.Epoch))
}
