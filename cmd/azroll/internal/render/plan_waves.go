package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
)

// Gate shows the plan that a rollout's approver is asked to release, after how
// the waves before it went.
func (s Screen) Gate(r service.Rollout) string {
	var targets []plan.Target
	for _, t := range r.Targets {
		if t.Wave == r.Gate.Wave && t.Plan != nil && !t.State.Ended() {
			targets = append(targets, *t.Plan)
		}
	}
	p := s.page()
	p.headline(r)
	if r.By != "" {
		p.wrap(faint.of("submitted by " + r.By))
	}
	p.section(strong.of("Waves"), waveRows(r))
	if i := slices.IndexFunc(r.Waves, func(w service.Wave) bool { return w.Name == r.Gate.Wave }); i >= 0 {
		p.wavePlan(plan.Wave{Name: r.Gate.Wave, MaxParallel: r.Waves[i].MaxParallel, Bake: r.Waves[i].Bake}, targets)
	} else {
		p.targetPlans(r.Name, targets)
	}
	p.blank()
	p.line(strong.of("Digest    "), plain.of(r.Gate.Digest))
	return p.String()
}

func (p *page) wavePlans(pl plan.Plan) {
	p.wrap(plain.f("%s in %s", count(len(pl.Targets), "target"), count(len(pl.Waves), "wave")), strong.f("Plan %s", pl.Name), plain.of(" for "))
	for _, w := range pl.Waves {
		p.wavePlan(w, plannedIn(pl, w))
	}
}

func plannedIn(pl plan.Plan, w plan.Wave) []plan.Target {
	return slices.DeleteFunc(slices.Clone(pl.Targets), func(t plan.Target) bool { return t.Wave != w.Name })
}

// wavePlan shows each change once, for all the targets that it is made to.
func (p *page) wavePlan(w plan.Wave, targets []plan.Target) {
	facts := []string{count(len(targets), "target")}
	if len(targets) > 1 {
		facts = append(facts, fmt.Sprintf("%d at a time", min(w.MaxParallel, len(targets))))
	}
	if w.Approval {
		facts = append(facts, "after an approval")
	}
	if w.Bake > 0 {
		facts = append(facts, "then a bake of "+w.Bake.String())
	}
	p.blank()
	p.wrap(plain.of(strings.Join(facts, ", ")), strong.f("Wave %s", w.Name), gap(2))
	for _, g := range groupBy(targets, likeness) {
		p.blank()
		p.wrap(plain.of(strings.Join(each(g.items, nameOf), ", ")), gap(2), busy.of(count(len(g.items), cmp.Or(g.items[0].Kind, "target"))), plain.of(": "))
		p.table(4, sharedRows(g.items))
	}
}

func nameOf(t plan.Target) string { return t.ID.Short() }

// likeness is equal for targets that get the same changes, to the same effect.
func likeness(t plan.Target) string {
	return fmt.Sprint(t.Kind, t.Changes, t.Inherited, t.Action, t.Refusal != nil)
}

// sharedRows describes targets that are alike. What holds for only some of them
// is said with their names.
func sharedRows(targets []plan.Target) [][]span {
	first := targets[0]
	rows := each(first.Changes, changeRow)
	for _, c := range first.Inherited {
		row := changeRow(c)
		rows = append(rows, []span{row[0], plain.of(row[1].text + ", on machines that lag the model")})
	}
	if first.Refusal == nil && first.Empty() {
		rows = append(rows, []span{good.of("nothing to do"), {}})
	}
	rows = append(rows, machineTotals(targets)...)

	type remark struct {
		label, text span
		target      string
	}
	var remarks []remark
	for _, t := range targets {
		for _, row := range particulars(t) {
			remarks = append(remarks, remark{row[0], row[1], nameOf(t)})
		}
	}
	for _, sameLabel := range groupBy(remarks, func(r remark) span { return r.label }) {
		for _, g := range groupBy(sameLabel.items, func(r remark) span { return r.text }) {
			text := g.key
			if len(g.items) < len(targets) {
				text = text.tone.f("%s (%s)", text.text, some(each(g.items, func(r remark) string { return r.target })))
			}
			rows = append(rows, []span{sameLabel.key, text})
		}
	}
	return rows
}

// particulars lists what may differ between targets that are alike, leaving out
// the checks that passed.
func particulars(t plan.Target) [][]span {
	rows := safetyRows(t)
	for _, c := range t.Checks {
		if c.Outcome != plan.Passed {
			rows = append(rows, checkRow(c))
		}
	}
	for _, text := range t.Losses {
		rows = append(rows, []span{bad.of("! lost for good"), plain.of(text)})
	}
	for _, text := range t.Restores {
		rows = fact(rows, "restores", text)
	}
	for _, text := range t.Irreversible {
		rows = append(rows, []span{caution.of("! cannot be undone"), plain.of(text)})
	}
	for _, text := range t.Notes {
		rows = fact(rows, "note", text)
	}
	if t.Refusal != nil {
		rows = append(rows, []span{bad.of("refused"), plain.of(t.Refusal.Message)})
	}
	return rows
}

// machineTotals counts what happens to the machines of several targets of one type.
func machineTotals(targets []plan.Target) [][]span {
	var machines []plan.Machine
	for _, t := range targets {
		machines = append(machines, t.Machines...)
	}
	v := vocabularyOf(targets[0].ID)
	var rows [][]span
	for _, g := range machineGroups(machines) {
		if g.key.Skipped || g.key.Action != field.None {
			label, why := fate(g.key, v)
			rows = append(rows, []span{label, plain.f("%s: %s", count(len(g.items), v.noun), why)})
		}
	}
	return rows
}

// estimate is how long a plan takes, without its waits for windows and approvers.
func estimate(pl plan.Plan) (total time.Duration) {
	waves := pl.Waves
	if len(waves) == 0 {
		waves = []plan.Wave{{}}
	}
	for _, w := range waves {
		// Each target starts in the place that is free first.
		places := make([]request.Duration, max(1, w.MaxParallel))
		for _, t := range plannedIn(pl, w) {
			places[slices.Index(places, slices.Min(places))] += t.Estimate
		}
		total += time.Duration(slices.Max(places) + w.Bake)
	}
	return total
}
