package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	kills    = flag.Int("kills", 16, "how many times to kill the function app; at most 5 for each rollout")
	rollouts = flag.Int("rollouts", 6, "how many rollouts are under way meanwhile")
	seed     = flag.Uint64("seed", 1, "decides the moments of the kills")
)

// A moment is when to kill the app: once Azure has had so many writes, and after
// a delay, at the next such point. Counting writes rather than seconds spreads
// the kills over the rollouts however slow the machine is.
type moment struct {
	writes int
	delay  time.Duration
	at     point
}

func drawMoments() []moment {
	// writesEach is about half of what a rollout takes, which leaves work for the last kills to hit.
	const writesEach = 6
	dice := rand.New(rand.NewPCG(*seed, 0))
	points := []point{beforeWrite, afterWrite, beforeCommit, afterCommit, anywhere}
	moments := make([]moment, *kills-1)
	for i := range moments {
		moments[i] = moment{
			writes: dice.IntN(writesEach * *rollouts),
			delay:  time.Duration(dice.IntN(50)) * time.Millisecond,
			at:     points[i%len(points)],
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return a.writes - b.writes })
	return moments
}

func TestRolloutsSurviveKills(t *testing.T) {
	t.Parallel()
	fleet, jobs := makeJobs(*rollouts)
	r := deploy(t, fleet)
	r.until(t, "the app to start", func() bool { return r.process.Starts() == 1 })
	began := time.Now()

	// The first kill comes among the requests. The rest wait until all are stored,
	// since a request that is cut short ten times is dead-lettered.
	killed := r.killAt(afterCommit)
	for _, j := range jobs {
		r.send(t, j.name, j.request())
	}
	r.awaitKill(t, killed)
	r.until(t, "every request to be stored", func() bool { return len(r.list(t)) == len(jobs) })

	struck, underWay := map[point]int{afterCommit: 1}, []int{len(jobs)}
	for _, m := range drawMoments() {
		r.until(t, "a new process and more writes", func() bool {
			return r.process.Starts() > len(underWay) && r.cloud.Total().Writes >= m.writes
		})
		time.Sleep(m.delay)
		r.awaitKill(t, r.killAt(m.at))
		struck[m.at]++
		if underWay = append(underWay, len(r.unfinished(t))); slices.Contains(underWay, 0) {
			t.Fatalf("every rollout had ended by kill %d", len(underWay))
		}
	}
	t.Logf("%d kills in %s and %d writes: %v", len(underWay), time.Since(began).Round(time.Second), r.cloud.Total().Writes, struck)
	t.Logf("rollouts unfinished at each: %v", underWay)

	for _, j := range jobs {
		view := r.result(t, j.name)
		t.Run(j.name, func(t *testing.T) { j.judge(t, r.cloud, view) })
	}
	t.Logf("after %s, with %d dead letters, the score is %+v", time.Since(began).Round(time.Second), len(r.queue.DeadLetters()), r.cloud.Total())
	if starts := r.process.Starts(); starts != *kills+1 {
		t.Errorf("the app started %d times for %d kills", starts, *kills)
	}
	wantLogged(t, parseLog(t, r.stop()), jobs)
}

// killAt sends the app SIGKILL at a point, and yields the outcome.
func (r *rig) killAt(at point) <-chan error {
	killed := make(chan error, 1)
	kill := func() { killed <- r.process.Kill() }
	if at == anywhere {
		kill()
	} else {
		r.tap.once(at, kill)
	}
	return killed
}

func (r *rig) awaitKill(t *testing.T, killed <-chan error) {
	t.Helper()
	r.until(t, "a call to kill the app in", func() bool { return len(killed) > 0 })
	check(t, <-killed)
}

// wantLogged requires that the log can be queried by rollout, target and invocation.
func wantLogged(t *testing.T, lines []logLine, jobs []job) {
	t.Helper()
	for _, j := range jobs {
		invocations := map[string]bool{}
		for _, line := range lines {
			if line.Rollout == j.name && strings.EqualFold(line.Target, j.id) {
				invocations[line.Invocation] = true
			}
		}
		if len(invocations) < 2 {
			t.Errorf("%d invocations logged %s and its target, want several", len(invocations), j.name)
		}
	}
	for _, line := range lines {
		if line.Message == "panic" || line.Rollout != "" && (line.Invocation == "" || line.Function == "") {
			t.Errorf("log line = %+v", line)
		}
	}
	if last := lines[len(lines)-1]; last.Message != "stopped" {
		t.Errorf("after SIGTERM the last line is %+v", last)
	}
}
