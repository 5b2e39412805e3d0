package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// Whatever orders came before, a rollout can be brought to either end, and the
// last wave gets no write without its approval.
func TestWavesUnderAnyOrders(t *testing.T) {
	t.Parallel()
	seeds := uint64(12)
	if *everyCall {
		seeds *= 10
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		w := sendThreeWaves(t)
		var given []string
		steer := func(verb scheduler.Verb, digest string) {
			_, err := w.Service.Steer(t.Context(), "change", service.Steering{Verb: verb, Digest: digest})
			if refusal := new(plan.Reason); !errors.As(err, &refusal) {
				must(t, err)
				given = append(given, string(verb))
			}
		}
		verbs := []scheduler.Verb{scheduler.Pause, scheduler.Resume, scheduler.Cancel, scheduler.Rollback, scheduler.Retry, scheduler.Retry}
		for range 7 {
			must(t, w.RunFor(t.Context(), time.Duration(random.IntN(15)*random.IntN(30))*time.Second))
			steer(verbs[random.IntN(len(verbs))], "")
		}
		steer(scheduler.Resume, "")
		view := runInStrides(t, w, "change")
		err := expectRows(membersOf(w, view, callsOf(w)), every, strings.Fields("writes=0 where name=c"))

		want := "versions=1.0.0"
		if seed%2 == 0 {
			steer(scheduler.Rollback, "")
		} else {
			want = "versions=2.0.0 state=succeeded"
			steer(scheduler.Retry, "")
			if view = runInStrides(t, w, "change"); view.Gate != nil {
				steer(scheduler.Approve, view.Gate.Digest)
			}
		}
		if view = runInStrides(t, w, "change"); !view.State.Ended() {
			err = errors.Join(err, fmt.Errorf("it is still %s", view.State))
		}
		if err = errors.Join(err, alwaysTrue(w), expectRows(membersOf(w, view, nil), every, strings.Fields(want))); err != nil {
			t.Fatalf("seed %d, after %v: %v%.9000s", seed, given, err, histories(t.Context(), w))
		}
	}
}
