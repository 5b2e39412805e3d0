package scenario

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A smallRotation resizes the pool of an [appsFleet].
type smallRotation struct {
	name, consent string
	// pool is the name that the pool ends with.
	pool string
	// bad makes the new size one on which no pod turns Ready.
	bad bool
}

var (
	fourSteps   = smallRotation{name: "rotation", consent: through, pool: "apps"}
	renaming    = smallRotation{name: "rename", consent: "rename_to: next", pool: "next"}
	badRotation = smallRotation{name: "rollback", consent: through, pool: "apps", bad: true}
)

func (r smallRotation) start(t *testing.T, prepare func(*rehearsal.World)) *rehearsal.World {
	fleet, patience := appsFleet(), "8m"
	if r.bad {
		patience = "2m" // Each step of the wait is another place to crash.
		fleet.Scenario.Releases = []cloud.Release{{Size: newSize, PodsNeverReady: true}}
	}
	w := newWorld(t, fleet, 1)
	prepare(w)
	req := change(t, appsID, resize, r.consent, "strategy: {min_healthy_time: 5s, drain_timeout: "+patience+"}")
	must(t, w.Send(t.Context(), queue.Message{ID: "request", Body: request.Encode(req)}))
	return w
}

func (r smallRotation) run(t *testing.T, prepare func(*rehearsal.World)) (*rehearsal.World, error) {
	w := r.start(t, prepare)
	if _, err := w.RunToRest(t.Context(), "change"); err != nil {
		return w, err
	}
	// What is still on the queue must do no harm.
	must(t, w.RunFor(t.Context(), 5*time.Minute))
	if r.bad {
		return w, endsWith(t, w, "rolled_back", r.pool, oldSize)
	}
	return w, endsWith(t, w, "succeeded", r.pool, newSize)
}

func TestPoolCrashAtEveryCall(t *testing.T) {
	t.Parallel()
	for _, r := range []smallRotation{fourSteps, renaming, badRotation} {
		t.Run(r.name, func(t *testing.T) { crashEverywhere(t, r.run) })
	}
}

func TestPoolStallAtEveryCall(t *testing.T) { stallEverywhere(t, renaming.run) }

// runTo runs a rotation to its nth moment: a new stage, or a write. It returns
// the stage and the moments that passed, which are fewer if the rotation ended.
func runTo(t *testing.T, w *rehearsal.World, n int) (stage string, moments int) {
	writes := 0
	must(t, w.RunUntil(t.Context(), func() (bool, error) {
		view, err := w.Observer.Status(t.Context(), "change")
		if errors.Is(err, service.ErrNotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if now := w.Cloud.Total().Writes; now != writes || view.Targets[0].Stage != stage {
			writes, stage = now, view.Targets[0].Stage
			if !view.AtRest {
				moments++
			}
		}
		return moments == n || view.AtRest, nil
	}))
	return stage, moments
}

// cancelled checks that a cancel left no cordon, a pool that autoscales, and no
// pool that the result does not name.
func cancelled(t *testing.T, w *rehearsal.World, view service.Rollout) error {
	pools := poolsOf(w, appsID)
	errs := []error{
		unharmed(w),
		expect(view.Summary, []string{"state=cancelled"}),
		expectRows(pools, every, []string{"cordoned=0"}),
		expectRows(pools, some, strings.Fields("properties.minCount=2 properties.maxCount=4")),
	}
	result := view.Message + strings.Join(view.Targets[0].Notes, " ")
	for _, p := range pools {
		if p.Name != "system" && p.Name != "apps" && !strings.Contains(result, p.Name) {
			errs = append(errs, fmt.Errorf("pool %s is kept, but the result is %q", p.Name, result))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w%.6000s", err, histories(t.Context(), w))
	}
	return nil
}

// TestSteeringAtEveryStage gives orders all through a rotation, on both sides of
// the point of no return, and after its success.
func TestSteeringAtEveryStage(t *testing.T) {
	t.Parallel()
	for _, r := range []smallRotation{fourSteps, renaming} {
		_, moments := runTo(t, r.start(t, func(*rehearsal.World) {}), math.MaxInt)
		for _, verbs := range [][]scheduler.Verb{{scheduler.Rollback}, {scheduler.Cancel, scheduler.Retry}, {scheduler.Cancel, scheduler.Rollback}} {
			t.Run(fmt.Sprint(r.name, "/", verbs), func(t *testing.T) {
				t.Parallel()
				points := sample(t, moments, playsPerSweep/4, func(int) bool { return true })
				if verbs[0] == scheduler.Rollback {
					points = append(points, moments)
				}
				for _, i := range points {
					w := r.start(t, func(*rehearsal.World) {})
					stage, n := runTo(t, w, i+1)
					if err := r.steer(t, w, verbs); err != nil {
						t.Fatalf("at moment %d, %q: %v", n, stage, err)
					}
				}
			})
		}
	}
}

func (r smallRotation) steer(t *testing.T, w *rehearsal.World, verbs []scheduler.Verb) error {
	view := order(t, w, verbs[0])
	if verbs[0] == scheduler.Cancel {
		if err := cancelled(t, w, view); err != nil {
			return err
		}
		order(t, w, verbs[1])
	}
	if verbs[len(verbs)-1] == scheduler.Retry {
		return endsWith(t, w, "succeeded", r.pool, newSize)
	}
	return endsWith(t, w, "rolled_back", "apps", oldSize)
}
