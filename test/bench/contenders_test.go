package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/test/ideal"
)

// A contender does a trial on a fresh simulator.
type contender struct {
	name string
	run  func(t *testing.T, tr trial, seed uint64) outcome
}

var (
	embedded     = &contender{"azroll", runEmbedded}
	functionApp  = &contender{"azroll, function app", runFunctionApp}
	provider     = &contender{"azurerm provider", runProvider}
	azureDefault = &contender{"Azure's rolling upgrade (model)", runDefaultRolling}
	azureEqual   = &contender{"Azure (model)", runEqualRolling}
	best         = &contender{"Ideal scheduler", runIdeal}
)

func runEmbedded(t *testing.T, tr trial, seed uint64) outcome {
	w, err := rehearsal.New(rehearsal.Options{Fleet: tr.fleet(), Seed: seed})
	must(t, err)
	result, err := w.Apply(t.Context(), tr.request(t))
	must(t, err)
	tr.wantEnded(t, result.Rollout.Summary)
	return tr.judge(t, w.Cloud, result.Elapsed).lessWatch(t, w.Observer)
}

// lessWatch takes out the time for which the rollout only waited for min_watch_time.
func (o outcome) lessWatch(t *testing.T, s service.Service) outcome {
	t.Helper()
	history, err := s.History(t.Context(), "change")
	must(t, err)
	watch := slices.DeleteFunc(history, func(e scheduler.Event) bool { return e.Kind != scheduler.EventWatch })
	if len(watch) == 2 {
		o.watched = watch[1].Time.Sub(watch[0].Time)
		o.elapsed -= o.watched
	}
	return o
}

func (tr trial) wantEnded(t *testing.T, s service.Summary) {
	t.Helper()
	want := scheduler.Succeeded
	if tr.bad {
		want = scheduler.RolledBack
	}
	if s.State != want {
		t.Fatalf("%s is %s, want %s: %s", tr.name, s.State, want, s.Message)
	}
}

// runIdeal takes its rules from the request that azroll is given.
func runIdeal(t *testing.T, tr trial, seed uint64) outcome {
	r := tr.request(t)
	s := r.Strategy
	job := ideal.Job{
		Target: tr.id, Patch: []byte(tr.patch), Extensions: tr.extensions, Reimage: tr.reimages, Window: s.MaxUnavailable.String(), Surge: s.MaxSurge.String(),
		Canary: s.Canary, CrossZone: s.CrossZone, MinHealthy: time.Duration(s.MinHealthyTime),
	}
	var (
		result ideal.Result
		err    error
	)
	switch tr.kind {
	case pool:
		result, err = ideal.Rotate(tr.fleet(), seed, rehearsal.Epoch, ideal.Rotation{
			Target: job.Target, Patch: job.Patch, RenameTo: r.RenameTo,
			Window: job.Window, Canary: job.Canary, CrossZone: job.CrossZone, MinHealthy: job.MinHealthy,
		})
	case singleVM:
		result, err = ideal.WriteVM(tr.fleet(), seed, rehearsal.Epoch, job)
	default:
		result, err = ideal.Roll(tr.fleet(), seed, rehearsal.Epoch, job)
	}
	must(t, err)
	return outcome{elapsed: result.Elapsed, Score: result.Score}
}
