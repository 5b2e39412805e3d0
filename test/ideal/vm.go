package ideal

import (
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// WriteVM sends the job's Patch to a single VM on a fresh simulator, and waits until it has
// been healthy for MinHealthy. The patch must be one that restarts it and needs no deallocation.
func WriteVM(fleet cloud.Fleet, seed uint64, start time.Time, job Job) (Result, error) {
	r := &run{job: job}
	err := r.begin(fleet, seed, start, errStuck)
	if err != nil {
		return Result{}, err
	}
	if r.set, err = r.cloud.Direct(job.Target); err != nil {
		return Result{}, err
	}
	err = r.writeModel()
	for err == nil && r.set.Progress(nil)[0].UpSince.IsZero() {
		err = r.sleep(time.Time{})
	}
	if err != nil {
		return Result{}, err
	}
	return Result{Elapsed: r.now.Add(job.MinHealthy).Sub(start), Score: r.cloud.Score(job.Target), Policy: Serial}, nil
}
