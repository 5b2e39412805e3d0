package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A throttle is what the runs in a subscription share of its rate limits.
type throttle struct {
	// Until holds them all back.
	Until time.Time `json:"until,omitzero"`
	// Runs counts those at work, by the type of their target and then by rollout.
	Runs map[resource.Type]map[string]int `json:"runs,omitempty"`
}

func (e *Engine) loadThrottle(ctx context.Context, subscription string) (*row[throttle], error) {
	return load[throttle](ctx, e.store, enginePart, throttleRow+subscription)
}

// waiting reports whether a wait that Azure asked for is still on. One that ends
// later than any can, as after a worker's clock was wrong, is void.
func waiting(until, now time.Time) bool {
	return now.Before(until) && until.Sub(now) <= 2*scheduler.LongestWait
}

func (t throttle) sharers(of resource.Type) int {
	total := 0
	for _, n := range t.Runs[of] {
		total += n
	}
	return total
}

// A loadKey is a subscription and a type of target, which share limits.
type loadKey string

func keyOf(id resource.ID) loadKey { return loadKey(id.Subscription + " " + string(id.Type)) }

// shareLoad tells each subscription how many of the rollout's runs are calling
// Azure there, so that every run can keep to its part of the limits.
func (e *Engine) shareLoad(ctx context.Context, rec *record) (*starts, error) {
	counts, s := map[loadKey]int{}, &starts{ahead: map[loadKey]int{}}
	for _, slot := range rec.Slots {
		if slot.behind() || !slot.Report.Resting {
			counts[keyOf(slot.Target)]++
		}
	}
	all := maps.Clone(counts)
	maps.Copy(all, rec.Load)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// A count may stay a little high, to spare a write at each run's end.
		now, was := counts[key], rec.Load[key]
		if now <= was && 4*now > 3*was {
			counts[key] = was
			continue
		}
		subscription, of, _ := strings.Cut(string(key), " ")
		err := untilSaved(func() error {
			held, err := e.loadThrottle(ctx, subscription)
			if err != nil {
				return err
			}
			s.ahead[key] = held.value.set(resource.Type(of), rec.Summary.Name, now)
			return e.commit(ctx, enginePart, held.put())
		})
		if err != nil {
			return nil, err
		}
	}
	rec.Load = counts
	return s, nil
}

// set records a rollout's count, and returns that of all the others.
func (t *throttle) set(of resource.Type, name string, count int) (others int) {
	if t.Runs == nil {
		t.Runs = map[resource.Type]map[string]int{}
	}
	if t.Runs[of] == nil {
		t.Runs[of] = map[string]int{}
	}
	delete(t.Runs[of], name)
	if others = t.sharers(of); count > 0 {
		t.Runs[of][name] = count
	}
	return others
}

// starts spreads out runs that begin together, since each reads its target
// before it knows of any limit.
type starts struct{ ahead map[loadKey]int }

func (s *starts) next(id resource.ID, now time.Time) time.Time {
	atOnce, gap := 50, 700*time.Millisecond
	if id.Cluster != "" { // AKS allows a subscription a sixth of Compute's reads.
		atOnce, gap = 8, 5*time.Second
	}
	s.ahead[keyOf(id)]++
	return now.Add(time.Duration(max(0, s.ahead[keyOf(id)]-atOnce)) * gap)
}

// shareThrottle tells the subscription's other runs of a limit that they share.
func (e *Engine) shareThrottle(ctx context.Context, id resource.ID, throttled *azure.Error) error {
	if throttled.OwnLimit {
		return nil
	}
	until := e.clock.Now().Add(throttled.RetryAfter)
	return untilSaved(func() error {
		held, err := e.loadThrottle(ctx, id.Subscription)
		if err != nil || waiting(held.value.Until, until) {
			return err
		}
		held.value.Until = until
		return e.commit(ctx, enginePart, held.put())
	})
}
