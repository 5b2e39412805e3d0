package soak

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/scheduler"
)

var (
	seeds  = flag.Uint64("seeds", 200, "how many seeds to run")
	first  = flag.Uint64("first", 1, "the first seed")
	always = flag.String("twist", "", "give every seed this twist too")
	stop   = flag.Bool("stop", false, "stop at the first violation")
)

func report(t *testing.T, r *run) {
	t.Helper()
	if len(r.violations) > 0 {
		t.Errorf("make soak SEEDS=1 FIRST=%d: %s %v", r.seed, strings.Join(r.violations, "; "), r.twists)
	}
}

// regressions are seeds that once found a fault, with the twists that they had.
// A change to what a seed draws makes them other trials.
var regressions = []struct {
	rule   string
	seed   uint64
	twists string
}{
	{"a rollback reaches an instance that appeared during the model's write", 827, ""},
	{"someone else's instances are not taken for spares", 333, ""},
	{"a protected instance is not thought to have taken the model", 4991, ""},
	{"spares are known although their tag was overwritten", 421, ""},
	{"spares that nothing proves are named", 3327, ""},
	{"a cancelled run names them too", 3026, ""},
	{"a second cancel lifts the operator's pause, and restores", 2338, ""},
	{"a rollback waits for the zone that the roll had under way", 2498, ""},
	{"a worker with a slow clock does not spin", 144, "slow_clocks"},
	{"a stale look does not end a scale-out", 391, "stale_reads events"},
	{"a listing from before the write causes no second wipe", 397, "scale_in stale_reads rival"},
	{"user data proves nothing while its update runs", 2672, "stale_reads"},
	{"a rollback distrusts user data that was read before an update took", 6148, "large evict stale_reads"},
	{"a lost answer is forgotten once its operation shows", 6170, "hang evict"},
	{"a newcomer has its time to be made", 7254, "large"},
	{"an overloaded API server refuses no plan", 9619, "cluster_trouble"},
	{"a rollback that is paused between two targets can be resumed", 10535, "slow_clocks"},
	{"a repair's new instance is not thought to be a spare", 36391, ""},
	{"a rollback waits in the zone of a hung operation", 38852, "hang evict"},
	{"machines whose last operation failed keep to one zone", 42428, "hang"},
	{"a rollback does not end before a hung update has", 39993, "large hang scale_in events"},
	{"a model that is read late is no sign of a hidden change", 50294, "stale_reads"},
	{"nor is a scale-out that is undone unseen", 9799, "scale_in events crowd"},
	{"a spare is not disowned because the model is read late", 12013, "hang stale_reads"},
	{"a broken machine that serves again waits for its zone's turn", 23303, ""},
	{"a pool whose delete failed leaves its autoscaling to the other", 92363, "hang"},
	{"a course that begins anew waits for what it had under way", 93569, ""},
	{"a VM that has the values already must be healthy on them", 34, "state_lost"},
	{"a rollback is refused where only a note was restored", 598, "evict state_lost"},
	{"a rollback keeps the note of the spares until they are gone", 1908, "large hang scale_in state_lost newer"},
	{"an instance that a lost rollback had not reached is the canary", 2068, "hang stale_reads state_lost"},
	{"a cancel waits until its own write shows", 3038, "large stale_reads state_lost"},
	{"an instance that a lost run had just changed holds its zone", 3687, "hang slow_clocks state_lost"},
	{"a later scale-out is not taken for a deleted spare", 4380, "cluster_trouble state_lost"},
	{"a restore takes the note off an unhealthy VM", 4469, "rename events state_lost"},
	{"the watch starts again once every machine has been down", 2221, "events late outage"},
	{"a broken instance that has the release is the canary, whatever else it lacks", 2280, "rename state_lost death"},
	{"a run that only watches has nothing to roll back", 2407, "stale_reads state_lost newer late"},
	{"a resume puts the release back, also on an instance that missed it", 4644, "rename hang flap"},
	{"where no read shows the release, a broken instance that was changed last is the canary", 2791, "state_lost"},
}

func TestRegressions(t *testing.T) {
	for _, r := range regressions {
		t.Run(r.rule, func(t *testing.T) {
			if played := play(t.Context(), r.seed, strings.Fields(r.twists)...); len(played.violations) > 0 {
				t.Errorf("%s\n%s", strings.Join(played.violations, "; "), played.story())
			}
		})
	}
}

func TestSeeds(t *testing.T) {
	// A seed keeps so little that the default would collect several times in each.
	defer debug.SetGCPercent(debug.SetGCPercent(1500))
	var (
		mu     sync.Mutex
		ends   = map[scheduler.State]int{}
		struck = map[fault]int{}
		alarms = map[string]int{}
		good   int
		group  errgroup.Group
	)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for seed := *first; seed < *first+*seeds && (!*stop || !t.Failed()); seed++ {
		group.Go(func() error {
			r := play(t.Context(), seed, twistsOf(seed)...)
			r.must(r.writeTrace())
			if report(t, r); *seeds == 1 {
				t.Log(r.story())
			}
			mu.Lock()
			defer mu.Unlock()
			ends[r.view.State]++
			if r.goodRelease() {
				good++
				alarms[r.falseAlarm()]++
			}
			for f, n := range r.struck {
				struck[f] += n
			}
			return nil
		})
	}
	_ = group.Wait() // Each seed reports for itself.
	delete(struck, "")
	delete(alarms, "")
	t.Logf("of %d good releases, these were rolled back as unhealthy: %v", good, alarms)
	t.Logf("%d seeds ended %v after %v", *seeds, ends, struck)
}
