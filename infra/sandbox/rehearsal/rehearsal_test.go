package rehearsal

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

var (
	web     = cloud.ScaleSet{Name: "web", Instances: 2}
	options = Options{Fleet: cloud.Fleet{ScaleSets: []cloud.ScaleSet{web}}}
	resize  = queue.Message{ID: "1", Body: fmt.Appendf(nil, "{name: resize, target: %s, set: {sku: Standard_D4s_v5}}", web.ID())}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRun(t *testing.T) {
	r, err := request.Parser{Tables: kinds.Tables}.Parse(resize.Body)
	must(t, err)
	result, err := Run(t.Context(), options, r)
	must(t, err)
	if result.Rollout.State != scheduler.Succeeded || result.Score.Reboots != 2 || result.Plan.Empty() || len(result.History) == 0 {
		t.Errorf("want a plan, a history and two reboots, got %+v", result)
	}
	if took := result.Rollout.Ended.Sub(Epoch); result.Elapsed != took {
		t.Errorf("Elapsed is %s, but the rollout took %s", result.Elapsed, took)
	}

	deployed := options
	deployed.Deployed = true
	result, err = Run(t.Context(), deployed, r)
	must(t, err)
	if result.Rollout.State != scheduler.Refused {
		t.Errorf("on an untagged set the controller's rollout is %s, want refused", result.Rollout.State)
	}
}

func TestACrashStopsAllCallsUntilTheMessageComesAgain(t *testing.T) {
	for when, want := range map[Moment]int{Before: 0, After: 1} {
		w, err := New(options)
		must(t, err)
		w.Hook = CrashAt(when, 1, func(c Call) bool { return c.Kind == StoreCommit })
		must(t, w.Send(t.Context(), resize))
		must(t, w.RunFor(t.Context(), lockDuration-time.Second))
		if got := w.Counts(); got.StoreCommits != want || got.Executions != 1 || got.Crashes != 1 || got.Messages != 0 {
			t.Errorf("%s the first commit: want one execution and %d commits, got %+v", when, want, got)
		}
		view, err := w.RunToRest(t.Context(), "resize")
		must(t, err)
		if view.State != scheduler.Succeeded {
			t.Errorf("%s the first commit: the rollout is %s", when, view.State)
		}
	}
}

func TestTheQueueDropsRepeatsAndGivesUpOnFailures(t *testing.T) {
	w, err := New(options)
	must(t, err)
	outage := errors.New("the store is down")
	w.Hook = func(Call, func() error) error { return outage }
	must(t, w.Send(t.Context(), resize))
	must(t, w.Send(t.Context(), resize))
	if _, err := w.RunToRest(t.Context(), "resize"); !errors.Is(err, outage) {
		t.Errorf("want the cause of the dead letter, got %v", err)
	}
	must(t, w.RunFor(t.Context(), time.Hour))
	if got := w.Counts(); got.Executions != maxDeliveries || got.Revivals != 60 || len(w.DeadLetters) != 1 {
		t.Errorf("want %d executions, 60 revivals and one dead letter, got %+v and %d", maxDeliveries, got, len(w.DeadLetters))
	}
}
