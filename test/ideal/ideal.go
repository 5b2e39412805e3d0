// Package ideal changes a simulated scale set, VM or pool as fast as azroll's rules allow.
//
// It sees the simulator's truth at once and for free, and is never throttled, so its time is
// the yardstick for a real scheduler on the same fleet and seed.
package ideal

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// Job is a rollout and its rules.
type Job struct {
	// Target is the scale set's ID or name.
	Target string
	// Patch is the write to the model. Without one, instances catch up with the present model.
	Patch json.RawMessage
	// Extensions are changes made through the extension resource, one after another, after Patch.
	Extensions []Extension
	// Reimage says that each machine needs a new OS disk, as for custom data. A change of
	// image does not need it.
	Reimage bool
	// Window is max_unavailable: a count such as "5", or a share such as "20%", the default.
	// A share rounds down, to at least one.
	Window string
	// Surge is max_surge: how many spares are added first and deleted last. A share rounds up.
	// Each healthy spare widens the window, which may then be "0".
	Surge string
	// Canary is how many machines must be done before any other starts.
	Canary int
	// CrossZone lets zones roll together.
	CrossZone bool
	// MinHealthy is how long a machine must stay healthy to be done.
	MinHealthy time.Duration
}

// Extension adds or replaces one by name or, with no Properties, removes it.
type Extension struct {
	Name       string
	Properties json.RawMessage
}

// Result is the best that could be done.
type Result struct {
	Elapsed time.Duration
	// Score counts no calls, since none are made.
	Score  cloud.Score
	Policy Policy
}

// Policy says when more work is submitted.
type Policy string

// The policies.
const (
	Sliding Policy = "sliding" // as soon as the window has room
	Serial  Policy = "serial"  // the same, but one operation at a time
	Gather  Policy = "gather"  // as Serial, but not while healthy machines are about to make room for more
	Fill    Policy = "fill"    // as Serial, but only a whole window or all that is left of a zone
	Batch   Policy = "batch"   // when the whole window is done
)

// Roll does the job on a fresh simulator, with the best policy for the scenario's overlap.
// It fails where the job cannot be finished, as with a release that is never healthy.
func Roll(fleet cloud.Fleet, seed uint64, start time.Time, job Job) (Result, error) {
	var best Result
	for _, policy := range policiesFor(fleet.Scenario.Overlap) {
		result, err := roll(fleet, seed, start, job, policy)
		if err != nil {
			return Result{}, err
		}
		if best.Policy == "" || result.Elapsed < best.Elapsed {
			best = result
		}
	}
	return best, nil
}

func policiesFor(overlap cloud.Overlap) []Policy {
	switch overlap {
	case "", cloud.Independent:
		return []Policy{Sliding}
	case cloud.PreemptDropped: // sliding would cancel its own work
		return []Policy{Serial, Gather, Fill, Batch}
	default:
		return []Policy{Sliding, Serial, Gather, Fill, Batch}
	}
}

func roll(fleet cloud.Fleet, seed uint64, start time.Time, job Job, policy Policy) (Result, error) {
	r := &run{job: job, policy: policy, states: map[string]state{}}
	r.changesImage = gjson.GetBytes(job.Patch, "properties.virtualMachineProfile.storageProfile.imageReference").Exists()
	err := r.begin(fleet, seed, start, errStuck)
	if err != nil {
		return Result{}, err
	}
	if r.set, err = r.cloud.Direct(job.Target); err != nil {
		return Result{}, err
	}
	for _, stage := range []func() error{r.measure, r.addSpares, r.writeModel, r.rollMachines, r.deleteSpares} {
		if err := stage(); err != nil {
			return Result{}, err
		}
	}
	return Result{Elapsed: r.now.Sub(start), Score: r.cloud.Score(job.Target), Policy: policy}, nil
}

var errStuck = errors.New("the roll cannot finish: a machine never becomes healthy")
