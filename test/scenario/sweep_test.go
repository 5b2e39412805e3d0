package scenario

import (
	"context"
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
)

var everyCall = flag.Bool("every-call", false, "crash, stall and steer at each point, not at a sample of them")

// A play runs a rollout in a world that prepare has readied for trouble, and
// judges how it ended.
type play func(t *testing.T, prepare func(*rehearsal.World)) (*rehearsal.World, error)

// sample returns, in order, some of the points from 0 to n: up to most of those
// that matter, and a quarter as many of the rest. A test always gets the same
// ones, and with -every-call it gets them all.
func sample(t *testing.T, n, most int, matters func(i int) bool) []int {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 0))
	left := map[bool]int{true: most, false: most / 4}
	var points []int
	for _, i := range random.Perm(n) {
		if kind := matters(i); left[kind] > 0 || *everyCall {
			left[kind]--
			points = append(points, i)
		}
	}
	slices.Sort(points)
	return points
}

// playsPerSweep keeps a sweep to a second or two.
const playsPerSweep = 20

// effects lists the calls that an undisturbed play makes, apart from its store reads.
func effects(t *testing.T, run play) []rehearsal.Call {
	var calls []rehearsal.Call
	_, err := run(t, func(w *rehearsal.World) {
		w.Hook = func(c rehearsal.Call, do func() error) error {
			if isEffect(c) {
				calls = append(calls, c)
			}
			return do()
		}
	})
	must(t, err)
	return calls
}

func isEffect(c rehearsal.Call) bool { return c.Kind != rehearsal.StoreRead }

func writesToAzure(c rehearsal.Call) bool { return c.Writes && c.Kind == rehearsal.AzureCall }

// nearAWrite reports whether call i leads up to a write to Azure or Kubernetes,
// or follows one.
func nearAWrite(calls []rehearsal.Call, i int) bool {
	return slices.ContainsFunc(calls[max(0, i-2):min(len(calls), i+5)], writesToAzure)
}

// crashEverywhere kills the engine at its calls in turn. The states that matter
// most are those on both sides of a write, and after the commits around it.
func crashEverywhere(t *testing.T, run play) {
	t.Parallel()
	calls := effects(t, run)
	for _, when := range []rehearsal.Moment{rehearsal.Before, rehearsal.After} {
		t.Run(string(when), func(t *testing.T) {
			t.Parallel()
			points := sample(t, len(calls), playsPerSweep, func(i int) bool {
				return writesToAzure(calls[i]) || when == rehearsal.After && calls[i].Kind == rehearsal.StoreCommit && nearAWrite(calls, i)
			})
			for _, i := range points {
				c := calls[i]
				w, err := run(t, func(w *rehearsal.World) { w.Hook = rehearsal.CrashAt(when, i+1, isEffect) })
				if err == nil {
					err = expect(w.Counts(), []string{"crashes=1"})
				}
				if err != nil {
					t.Fatalf("crash %s call %d of %d, %s %s: %v", when, i+1, len(calls), c.Kind, c.Name, err)
				}
			}
			t.Logf("survived a crash %s %d of %d calls", when, len(points), len(calls))
		})
	}
}

// stallEverywhere freezes one execution for long enough that the timer revives
// the run beside it, and then lets it go on with what it knew. Stale knowledge
// can do most harm next to a write to Azure.
func stallEverywhere(t *testing.T, run play) {
	t.Parallel()
	calls := effects(t, run)
	for _, i := range sample(t, len(calls), 2*playsPerSweep, func(i int) bool { return nearAWrite(calls, i) }) {
		c := calls[i]
		if _, err := run(t, func(w *rehearsal.World) { w.Hook = stallAfter(t, w, i+1) }); err != nil {
			t.Fatalf("stall after call %d, %s %s: %v", i+1, c.Kind, c.Name, err)
		}
	}
}

func stallAfter(t *testing.T, w *rehearsal.World, n int) rehearsal.Hook {
	return func(c rehearsal.Call, do func() error) error {
		err := do()
		if !isEffect(c) {
			return err
		}
		if n--; n == 0 {
			must(t, w.RunFor(t.Context(), 4*time.Minute))
			if c.Timed {
				return context.DeadlineExceeded
			}
		}
		return err
	}
}
