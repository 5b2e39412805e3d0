package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// A finding is what one part of the benchmark has measured.
type finding struct {
	table   table
	targets []target
	// panels are its share of the chart.
	panels []panel
}

// A target is a figure that azroll is meant to reach.
type target struct {
	work, goal, measured string
	verdict              verdict
}

// nearIdeal is how many times as long as the ideal scheduler azroll may take.
const nearIdeal = 1.05

// overlaps begin with the default, whose runs several parts share.
var overlaps = []cloud.Overlap{"", cloud.Merged, cloud.Queued, cloud.PreemptDone, cloud.PreemptDropped}

// usual is a work on a fleet of the usual size, with every default.
func usual(w *work) trial {
	switch w.kind {
	case pool:
		return trial{work: w, instances: 30}
	case singleVM:
		return trial{work: w, instances: 1}
	}
	return trial{work: w, instances: 100}
}

func (tr trial) within(budget string) trial {
	tr.budget = budget
	return tr
}

// imageTrials are those that Azure's rolling upgrade can do too.
func imageTrials() []trial {
	trials := []trial{
		{work: image, instances: 10},
		{work: image, instances: 10, longTail: true},
		{work: image, instances: 10, budget: "1"},
		{work: image, instances: 100, budget: "10%", longTail: true},
		{work: image, instances: 100, budget: "50%", longTail: true},
	}
	for _, longTail := range []bool{false, true} {
		for _, overlap := range overlaps {
			trials = append(trials, trial{work: image, instances: 100, overlap: overlap, longTail: longTail})
		}
	}
	return append(trials, trial{work: image, instances: 1000})
}

func (r *race) defaults(t *testing.T) finding {
	f := finding{table: table{{"Change", "Contender", "Time", "Worst seed", "Ends after", "Reboots", "Most down at once", "Calls per instance"}}}
	for _, goal := range []struct {
		*work
		title, text          string
		speedup, rebootShare float64
	}{
		{image, "Image change, 100 instances", "12x as fast as the provider, with half its reboots", 12, 0.5},
		{userData, "User data change, 100 instances", "20x as fast as the provider, with no reboot", 20, 0},
	} {
		tr := usual(goal.work)
		theirs, ours, single, ideal := r.run(t, provider, tr), r.run(t, embedded, tr), r.run(t, embedded, tr.within("1")), r.run(t, best, tr)
		bars := []bar{
			{provider.name, theirs, false},
			{"azroll, `max_unavailable: 1`", single, true},
			{embedded.name, ours, true},
			{best.name, ideal, false},
			{azureDefault.name, r.run(t, azureDefault, tr), false},
		}
		for _, b := range bars {
			f.table.add(tr.name, b.label, seconds(b.seconds().mean()), seconds(b.seconds().cost().worst), seconds(b.ends().mean()),
				count(b.counts(reboots).mean()), count(b.counts(mostDown).cost().worst), calls(b.callsEach(tr.instances).mean()))
		}
		speedup, ourReboots, theirReboots := ours.speedup(theirs), ours.counts(reboots).cost(), theirs.counts(reboots).mean()
		f.panels = append(f.panels, panel{goal.title, bars})
		f.targets = append(f.targets, target{
			goal.title + ", each tool's defaults", goal.text,
			fmt.Sprintf("%.2fx (%.2fx), with %.0f reboots against %.0f. The ideal is %.2fx as fast. The provider changes one instance at a time; at `max_unavailable: 1` azroll is %.2fx as fast",
				speedup.mean, speedup.worst, ourReboots.mean, theirReboots, ideal.speedup(theirs).mean, single.speedup(theirs).mean),
			max(speedup.atLeast(goal.speedup), ourReboots.atMost(goal.rebootShare*theirReboots)),
		})
	}
	return f
}

func (r *race) againstIdeal(t *testing.T) finding {
	f := finding{table: table{slices.Concat([]string{"Change"}, conditionHeads, []string{"azroll", "Ideal", "Ratio", "Worst seed", "azroll ends after", "Calls per instance", "Target"})}}
	var worst figure
	var misses int
	trials := append(imageTrials(), usual(image).within("1"), usual(userData), usual(userData).within("1"),
		usual(customData), trial{work: customData, instances: 100, overlap: cloud.PreemptDone}, usual(flexibleData), usual(flexibleImage), usual(surgeImage).within("0"), usual(extension), usual(vmResize), usual(rotation), usual(renaming))
	for _, tr := range trials {
		ours, ideal := r.run(t, embedded, tr), r.run(t, best, tr)
		for i, o := range ours {
			if limit := ideal[i]; o.MaxDown > limit.MaxDown || o.MaxZonesDown > limit.MaxZonesDown || o.MaxDraining > limit.MaxDraining {
				t.Errorf("%s %v: azroll took more down than the ideal: %+v against %+v", tr.name, tr.conditions(t), o.Score, limit.Score)
			}
		}
		ratio := ours.slowdown(ideal)
		worst = figure{max(worst.mean, ratio.mean), max(worst.worst, ratio.worst)}
		if ratio.atMost(nearIdeal) == missed {
			misses++
		}
		f.table.add(slices.Concat([]string{tr.name}, tr.conditions(t), []string{
			seconds(ours.seconds().mean()), seconds(ideal.seconds().mean()), times(ratio.mean), times(ratio.worst),
			seconds(ours.ends().mean()), calls(ours.callsEach(tr.instances).mean()), ratio.atMost(nearIdeal).String(),
		})...)
	}
	f.targets = []target{{
		"Any roll against the ideal scheduler", "Within 1.05x",
		fmt.Sprintf("Within it in %d of %d cases. The slowest is %.3fx (%.3fx)", len(trials)-misses, len(trials), worst.mean, worst.worst),
		worst.atMost(nearIdeal),
	}}
	return f
}

func (r *race) againstRolling(t *testing.T) finding {
	const clearly = 1.3
	f := finding{table: table{slices.Concat(conditionHeads, []string{"Azure (model)", "azroll", "Speed-up", "Worst seed", "Ideal's speed-up", "With a canary", "Target"})}}
	var all, ahead []figure
	var overall verdict
	for _, withCanary := range imageTrials() {
		tr := withCanary
		tr.noCanary = true
		theirs, ours := r.run(t, azureEqual, tr), r.run(t, embedded, tr)
		speedup, possible := ours.speedup(theirs), r.run(t, best, tr).speedup(theirs)
		v := speedup.atLeast(1)
		all = append(all, speedup)
		if possible.mean >= clearly {
			v, ahead = speedup.atLeast(clearly), append(ahead, speedup)
		}
		overall = max(overall, v)
		f.table.add(append(tr.conditions(t), seconds(theirs.seconds().mean()), seconds(ours.seconds().mean()), times(speedup.mean), times(speedup.worst),
			times(possible.mean), times(r.run(t, embedded, withCanary).speedup(theirs).mean), v.String())...)
	}
	f.targets = []target{{
		"Against a model of Azure's rolling upgrade, at equal budget and health rules", "Never slower; 1.3x as fast where the ideal is",
		fmt.Sprintf("In all %d cases, %s. In the %d where the ideal is 1.3x as fast, %s", len(all), least(all), len(ahead), least(ahead)), overall,
	}}
	return f
}

// least gives the lowest of some speed-ups' means, and the worst seed of all.
func least(speedups []figure) string {
	if len(speedups) == 0 {
		return "no figure"
	}
	byMean := func(a, b figure) int { return cmp.Compare(a.mean, b.mean) }
	byWorst := func(a, b figure) int { return cmp.Compare(a.worst, b.worst) }
	return fmt.Sprintf("at least %.3fx (%.3fx)", slices.MinFunc(speedups, byMean).mean, slices.MinFunc(speedups, byWorst).worst)
}

func (r *race) pools(t *testing.T) finding {
	f := finding{table: table{{"Contender", "Time", "Worst seed", "Speed-up", "Moves per pod", "Calls to Azure", "Calls to Kubernetes"}}}
	theirs, ours, ideal := r.run(t, provider, usual(rotation)), r.run(t, embedded, usual(renaming)), r.run(t, best, usual(renaming))
	bars := []bar{
		{provider.name, theirs, false},
		{"azroll, `temporary_name_for_rotation`", r.run(t, embedded, usual(rotation)), true},
		{"azroll, `rename_to`", ours, true},
	}
	pods := float64(podsPerNode * usual(rotation).instances)
	for _, b := range bars {
		f.table.add(b.label, seconds(b.seconds().mean()), seconds(b.seconds().cost().worst), times(b.speedup(theirs).mean),
			count(b.counts(func(o outcome) int { return o.moves }).mean()/pods),
			count(b.callsEach(1).mean()), count(b.counts(func(o outcome) int { return o.KubernetesCalls }).mean()))
	}
	speedup := ours.speedup(theirs)
	f.panels = []panel{{"New size for a pool of 30 nodes", append(bars, bar{best.name + ", renaming", ideal, false})}}
	f.targets = []target{{
		"Pool rotation against the provider", "2x as fast with `rename_to`, or within 1.05x of the ideal",
		fmt.Sprintf("%.2fx (%.2fx), so %s 2x. The ideal is %.2fx as fast", speedup.mean, speedup.worst, reaches(speedup.atLeast(2)), ideal.speedup(theirs).mean),
		min(speedup.atLeast(2), ours.slowdown(ideal).atMost(nearIdeal)),
	}}
	return f
}

func reaches(v verdict) string {
	if v == missed {
		return "short of"
	}
	return "at least"
}

func (r *race) costs(t *testing.T) finding {
	f := finding{table: table{{"Change", "Instances", "Time", "Against embedded", "Executions", "For events", "Messages", "Table reads", "Table commits", "Calls to Azure"}}}
	for _, tr := range []trial{{work: image, instances: 10}, usual(image), {work: image, instances: 1000}, usual(userData), usual(vmResize), usual(renaming)} {
		s := r.run(t, functionApp, tr)
		mean := func(of func(cost) int) string {
			return count(s.counts(func(o outcome) int { return of(o.cost) }).mean())
		}
		f.table.add(tr.name, count(float64(tr.instances)), seconds(s.seconds().mean()), times(s.slowdown(r.run(t, embedded, tr)).mean),
			mean(func(c cost) int { return c.executions }), mean(func(c cost) int { return c.events }), mean(func(c cost) int { return c.messages }),
			mean(func(c cost) int { return c.reads }), mean(func(c cost) int { return c.commits }), count(s.callsEach(1).mean()))
	}
	tr := usual(image)
	ours, deployed := r.run(t, embedded, tr), r.run(t, functionApp, tr)
	each, eachDeployed := ours.callsEach(tr.instances).cost(), deployed.callsEach(tr.instances).cost()
	refused := slices.Concat(ours, deployed).counts(throttled).cost()
	f.targets = []target{{
		"Resource Manager calls for the 100-instance roll", "At most 3 per instance, none throttled",
		fmt.Sprintf("%.2f (%.2f) embedded and %.2f (%.2f) in the function app; %.0f throttled", each.mean, each.worst, eachDeployed.mean, eachDeployed.worst, refused.worst),
		max(each.atMost(3), eachDeployed.atMost(3), refused.atMost(0)),
	}}
	return f
}
