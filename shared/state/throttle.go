package state

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

// A Throttle is what the runs in a subscription share of its rate limits.
type Throttle struct {
	// Until holds them all back.
	Until time.Time `json:"until,omitzero"`
	// Runs counts those at work, by the type of their target and then by rollout.
	Runs map[resource.Type]map[string]int `json:"runs,omitempty"`
}

func (db DB) throttleRef(subscription string) Ref[Throttle] {
	return At[Throttle](db, EnginePartition, throttleRow+subscription)
}

// Throttle reads what a subscription's runs share of its rate limits.
func (db DB) Throttle(ctx context.Context, subscription string) (*Row[Throttle], error) {
	return db.throttleRef(subscription)(ctx)
}

// StillThrottled reports whether a wait that Azure asked for is still on. One that ends
// later than any can, as after a worker's clock was wrong, is void.
func StillThrottled(until, now time.Time) bool {
	return now.Before(until) && until.Sub(now) <= 2*scheduler.LongestWait
}

// Sharers counts the subscription's runs that are at work on one type of target.
func (t Throttle) Sharers(of resource.Type) int {
	total := 0
	for _, n := range t.Runs[of] {
		total += n
	}
	return total
}

func loadKey(id resource.ID) waves.LoadKey {
	return waves.LoadKey(id.Subscription + " " + string(id.Type))
}

// ShareLoad tells each subscription how many of the rollout's runs are calling
// Azure there, so that every run can keep to its part of the limits.
func (db DB) ShareLoad(ctx context.Context, rec *waves.Rollout) (*Starts, error) {
	counts := map[waves.LoadKey]int{}
	s := &Starts{ahead: map[waves.LoadKey]int{}}
	for _, entry := range rec.Entries {
		if entry.Behind() || !entry.Status.Resting {
			counts[loadKey(entry.Target)]++
		}
	}
	all := maps.Clone(counts)
	maps.Copy(all, rec.Load)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// A count may stay a little high, to spare a write at each run's end.
		now := counts[key]
		was := rec.Load[key]
		if now <= was && 4*now > 3*was {
			counts[key] = was
			continue
		}
		subscription, of, _ := strings.Cut(string(key), " ")
		err := Update(ctx, db.throttleRef(subscription), func(throttle *Row[Throttle]) (*Change, error) {
			s.ahead[key] = throttle.Value.set(resource.Type(of), rec.Summary.Name, now)
			return throttle.Save(), nil
		})
		if err != nil {
			return nil, err
		}
	}
	rec.Load = counts
	return s, nil
}

// set records a rollout's count, and returns that of all the others.
func (t *Throttle) set(of resource.Type, name string, count int) (others int) {
	if t.Runs == nil {
		t.Runs = map[resource.Type]map[string]int{}
	}
	if t.Runs[of] == nil {
		t.Runs[of] = map[string]int{}
	}
	delete(t.Runs[of], name)
	others = t.Sharers(of)
	if count > 0 {
		t.Runs[of][name] = count
	}
	return others
}

// Starts spreads out runs that begin together, since each reads its target
// before it knows of any limit.
type Starts struct{ ahead map[waves.LoadKey]int }

// Next returns when the next run on a target of this subscription and type may start.
func (s *Starts) Next(id resource.ID, now time.Time) time.Time {
	atOnce := 50
	gap := 700 * time.Millisecond
	if id.Cluster != "" { // AKS allows a subscription a sixth of Compute's reads.
		atOnce = 8
		gap = 5 * time.Second
	}
	s.ahead[loadKey(id)]++
	return now.Add(time.Duration(max(0, s.ahead[loadKey(id)]-atOnce)) * gap)
}

// ShareThrottle tells the subscription's other runs of a limit that they share.
func (db DB) ShareThrottle(ctx context.Context, id resource.ID, throttled *azure.Error, now time.Time) error {
	if throttled.OwnLimit {
		return nil
	}
	until := now.Add(throttled.RetryAfter)
	return Update(ctx, db.throttleRef(id.Subscription), func(throttle *Row[Throttle]) (*Change, error) {
		if StillThrottled(throttle.Value.Until, until) {
			return nil, nil
		}
		throttle.Value.Until = until
		return throttle.Save(), nil
	})
}
