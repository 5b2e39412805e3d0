package render

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// Score shows the simulator's own count of what a rollout did: to the workloads
// of its cluster if it had one, and otherwise to its machines.
func (s Screen) Score(t *plan.Target, score cloud.Score, workloads []cloud.Workload, elapsed time.Duration) string {
	if score.ClusterScore == (cloud.ClusterScore{}) {
		return s.score(machineScore(t, score), score, elapsed)
	}
	return s.score(append(podScore(score.ClusterScore, workloads),
		scoreRow("fewest Ready nodes", plain.f("%d in the cluster", score.FewestReadyNodes)),
		scoreRow("most draining at once", plain.of(count(score.MaxDraining, "node"))),
	), score, elapsed)
}

// FleetScore is [Screen.Score] for waves: what adds up over several targets.
func (s Screen) FleetScore(score cloud.Score, workloads []cloud.Workload, elapsed time.Duration) string {
	rows := slices.Insert(harmScore(score), 0, scoreRow("most down at once", plain.of(count(score.MaxDown, "machine")+" in the fleet")))
	if score.ClusterScore != (cloud.ClusterScore{}) {
		rows = append(rows, podScore(score.ClusterScore, workloads)...)
	}
	return s.score(rows, score, elapsed)
}

func (s Screen) score(rows [][]span, score cloud.Score, elapsed time.Duration) string {
	rows = slices.Insert(rows, 0, scoreRow("simulated time", plain.of(roughly(elapsed))))
	calls := alarming(score.Throttled).f("%d (%s, %d throttled)", score.Calls, count(score.Writes, "write"), score.Throttled)
	label := "calls to Azure"
	if score.KubernetesCalls > 0 {
		label = "calls, with Kubernetes"
	}
	p := s.page()
	p.section(strong.of("The simulator's score"), append(rows, scoreRow(label, calls)))
	return p.String()
}

func scoreRow(label string, value span) []span { return []span{faint.of(label), value} }

func alarming(n int) tone {
	if n > 0 {
		return caution
	}
	return plain
}

// machineScore leaves out what cannot happen to a target, such as a reboot in a delete.
func machineScore(t *plan.Target, score cloud.Score) [][]span {
	created := scoreRow("machines created", plain.f("%d", score.Created))
	deleted := scoreRow("machines deleted", plain.f("%d", score.Deleted))
	harmed := harmedRow(score)
	switch action := actionOf(t); {
	case action == request.Create:
		return [][]span{created, deleted, harmed}
	case action == request.Delete:
		return append([][]span{deleted}, lossRow("data disks deleted", score.DataDisksDeleted)...)
	case t != nil && t.ID.Type == resource.VM:
		return [][]span{
			scoreRow("reboots", plain.f("%d", score.Reboots)),
			scoreRow("disks wiped", alarming(score.Wipes+score.DataDisksWiped).f("%d", score.Wipes+score.DataDisksWiped)),
			harmed,
		}
	}
	rows := [][]span{scoreRow("most down at once", plain.of(count(score.MaxDown, "machine")))}
	if score.Created+score.Deleted > 0 {
		rows = append(rows, scoreRow("fewest healthy", plain.of(count(score.FewestHealthy, "machine"))), created, deleted)
	}
	return append(rows, harmScore(score)...)
}

func harmedRow(score cloud.Score) []span {
	return scoreRow("ran a bad release", alarming(score.Harmed).of(count(score.Harmed, "machine")))
}

func harmScore(score cloud.Score) [][]span {
	rows := [][]span{
		scoreRow("reboots", perMachine(score.Reboots, score.MaxReboots)),
		scoreRow("OS disks wiped", perMachine(score.Wipes, score.MaxWipes)),
		scoreRow("data disks wiped", alarming(score.DataDisksWiped).f("%d", score.DataDisksWiped)),
	}
	return slices.Concat(rows, lossRow("data disks deleted", score.DataDisksDeleted), lossRow("temporary disks lost", score.TempDisksLost), [][]span{harmedRow(score)})
}

// lossRow shows a loss that most rollouts do not have, if there was one.
func lossRow(label string, n int) [][]span {
	if n == 0 {
		return nil
	}
	return [][]span{scoreRow(label, caution.f("%d", n))}
}

// maxWorkloads bounds the workloads that a score names; JSON output has them all.
const maxWorkloads = 5

func podScore(score cloud.ClusterScore, workloads []cloud.Workload) [][]span {
	moved := slices.DeleteFunc(slices.Clone(workloads), func(w cloud.Workload) bool { return w.Moves == 0 })
	// Those that lost the largest share come first.
	slices.SortStableFunc(moved, func(a, b cloud.Workload) int { return cmp.Compare(a.FewestReady*b.Replicas, b.FewestReady*a.Replicas) })
	moves, most := 0, 0
	for _, w := range moved {
		moves, most = moves+w.Moves, max(most, w.MaxMoves)
	}
	text := strconv.Itoa(moves)
	if moves > 0 {
		text += " (one replica at most " + count(most, "time") + ")"
	}
	rows := [][]span{
		scoreRow("pods moved", plain.of(text)),
		scoreRow("pods killed", alarming(score.PodsKilled).f("%d", score.PodsKilled)),
	}
	rows = slices.Concat(rows, lossRow("pods lost for good", score.PodsLost), lossRow("emptyDir volumes lost", score.EmptyDirsLost))
	label := "fewest ready replicas"
	for _, w := range moved[:min(len(moved), maxWorkloads)] {
		rows, label = append(rows, scoreRow(label, plain.f("%d of %d in %s/%s", w.FewestReady, w.Replicas, w.Namespace, w.Name))), ""
	}
	if more := len(moved) - maxWorkloads; more > 0 {
		rows = append(rows, scoreRow("", faint.f("and %d more, no worse off", more)))
	}
	return rows
}

func perMachine(total, most int) span {
	if total == 0 {
		return plain.of("0")
	}
	return plain.f("%d (at most %d on one machine)", total, most)
}
