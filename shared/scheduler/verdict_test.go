package scheduler_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
)

// Times in these tables are seconds, and a verdict is asked for at 1,000.
func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }

// A group is some machines with one history.
type group []scheduler.History

func old(n int) group { return make(group, n) }

// trying machines took the release, and have yet to pass.
func trying(n, took int) group {
	return old(n).each(func(h *scheduler.History) { h.Took = at(took) })
}

// serving machines became healthy on the release at a time.
func serving(n, since int) group {
	return trying(n, since-80).each(func(h *scheduler.History) { h.Served = at(since) })
}

func (g group) each(change func(*scheduler.History)) group {
	for i := range g {
		change(&g[i])
	}
	return g
}

func (g group) fell(second int) group {
	return g.each(func(h *scheduler.History) {
		h.Outage = scheduler.Outage{After: at(second - 10), From: at(second)}
		h.Outages++
	})
}

func (g group) rose(second int) group {
	return g.each(func(h *scheduler.History) { h.Outage.Until = at(second) })
}

func (g group) overdue() group { return g.each(func(h *scheduler.History) { h.Overdue = true }) }
func (g group) stopped() group { return g.each(func(h *scheduler.History) { h.Stopped = true }) }

// dead machines were never seen healthy.
func (g group) dead() group {
	return g.each(func(h *scheduler.History) { h.Outage.From, h.WasBroken = at(0), !h.Took.IsZero() })
}

func TestJudge(t *testing.T) {
	tests := []struct {
		name      string
		groups    []group
		tolerated int
		want      scheduler.Finding
		failed    int
	}{
		{"all is well", []group{serving(5, 500), trying(5, 950), old(10)}, 0, scheduler.Sound, 0},

		{"one has just turned unhealthy", []group{serving(1, 500).fell(990), serving(5, 620), old(10)}, 0, scheduler.Doubtful, 0},
		{"it stays so for 30 s", []group{serving(1, 500).fell(970), serving(5, 620), old(10)}, 0, scheduler.Bad, 1},
		{"a second follows", []group{serving(2, 500).fell(995), old(10)}, 0, scheduler.Bad, 2},
		{"it has just recovered", []group{serving(1, 500).fell(970).rose(990), old(10)}, 0, scheduler.Doubtful, 0},
		{"it recovered a while ago", []group{serving(1, 500).fell(900).rose(920), old(10)}, 0, scheduler.Sound, 0},
		{"it keeps coming back and failing", []group{serving(1, 500).fell(700).fell(800).fell(900).rose(910), old(10)}, 0, scheduler.Bad, 1},
		{"the canary never passes", []group{trying(1, 300).overdue(), old(10)}, 0, scheduler.Bad, 1},
		{"max_failures allows for it", []group{trying(1, 300).overdue(), old(10)}, 1, scheduler.Sound, 1},
		{"it allows for every machine", []group{serving(2, 500).fell(900)}, 2, scheduler.Bad, 2},
		{"flapping machines of different ages meet", []group{serving(1, 100).fell(360).fell(620).fell(880), serving(1, 360).fell(620).fell(880), old(4)}, 0, scheduler.Bad, 2},
		{"max_failures is exceeded", []group{serving(3, 500).fell(900), old(10)}, 2, scheduler.Bad, 3},

		{"others have run the release clearly longer", []group{serving(1, 300), serving(1, 500).fell(960), old(10)}, 0, scheduler.Sound, 1},
		{"they are hardly older", []group{serving(1, 490), serving(1, 500).fell(960), old(10)}, 0, scheduler.Bad, 1},
		{"one never passes, where others have", []group{serving(5, 300), trying(1, 350).overdue()}, 0, scheduler.Sound, 1},
		{"a blip follows a lone death", []group{serving(1, 100), serving(1, 300).fell(400), serving(1, 500).fell(995)}, 0, scheduler.Doubtful, 1},
		{"it is not the only one", []group{serving(1, 100), serving(1, 300).fell(400), serving(1, 500).fell(900)}, 0, scheduler.Bad, 2},

		{"the old release fails alike", []group{serving(4, 500).fell(900), old(8).fell(905), old(2)}, 0, scheduler.Shared, 0},
		{"it fails far less", []group{serving(4, 500).fell(900), old(1).fell(905), old(9)}, 0, scheduler.Bad, 4},
		{"it failed at another time", []group{serving(4, 500).fell(900), old(10).fell(600)}, 0, scheduler.Bad, 4},
		{"it was dead from the start", []group{serving(4, 500).fell(900), old(10).dead()}, 0, scheduler.Bad, 4},
		{"it is down while the canary is overdue", []group{trying(1, 300).overdue(), old(10).fell(350)}, 0, scheduler.Shared, 0},
		{"it recovers first", []group{serving(4, 500).fell(900), old(10).fell(900).rose(990)}, 0, scheduler.Shared, 0},
		{"only it recovers", []group{serving(4, 500).fell(800), old(10).fell(800).rose(850)}, 0, scheduler.Bad, 4},
		{"different ages fail together", []group{serving(1, 300).fell(900), serving(5, 500).fell(902)}, 0, scheduler.Shared, 0},
		{"they fail in the order in which they took it", []group{serving(1, 300).fell(900), serving(5, 347).fell(947)}, 0, scheduler.Bad, 6},

		{"the canary is evicted", []group{trying(1, 900).stopped(), old(10)}, 0, scheduler.Sound, 0},
		{"one that passed is stopped", []group{serving(1, 500).stopped(), old(10)}, 0, scheduler.Sound, 0},
		{"every canary stops", []group{trying(3, 900).stopped(), old(10)}, 0, scheduler.Shared, 0},

		{"it was broken before its turn", []group{serving(1, 300), trying(3, 350).overdue().dead()}, 0, scheduler.Sound, 0},
		{"a broken canary beside healthy machines", []group{trying(1, 300).overdue().dead(), old(4)}, 0, scheduler.Sound, 0},
		{"the only machine stays broken", []group{trying(1, 300).overdue().dead()}, 0, scheduler.Sound, 0},
		{"a hotfix heals nothing", []group{trying(1, 300).overdue().dead(), old(4).dead()}, 0, scheduler.Bad, 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			machines := slices.Concat(test.groups...)
			for i := range machines {
				machines[i].ID = strconv.Itoa(i)
			}
			v := scheduler.Judge(machines, test.tolerated, at(1000))
			if v.Finding != test.want || len(v.Failed) != test.failed {
				t.Errorf("got %+v, want the finding %d with %d failed", v, test.want, test.failed)
			}
		})
	}
}

func TestDoubtIsReviewedOnceItHasLasted(t *testing.T) {
	if got := scheduler.Judge(serving(1, 500).fell(990), 0, at(1000)).Review; !got.Equal(at(1020)) {
		t.Errorf("the review is at %v, want 30 s after the failure", got)
	}
}
