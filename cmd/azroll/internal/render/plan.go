package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// Plan shows a plan as a diff with its consequences.
func (s Screen) Plan(pl plan.Plan) string {
	p := s.page()
	if len(pl.Waves) > 0 {
		p.wavePlans(pl)
	} else {
		p.targetPlans(pl.Name, pl.Targets)
	}
	p.blank()
	p.verdict(pl)
	return p.String()
}

func (p *page) targetPlans(name string, targets []plan.Target) {
	for _, t := range targets {
		p.blank()
		p.wrap(plain.of(strings.TrimSpace(t.Kind+" "+t.ID.Short())), strong.f("Plan %s", name), plain.of(" for "))
		p.section(strong.of("Changes"), each(t.Changes, changeRow))
		p.section(strong.of("Inherited by machines that lag the model"), each(t.Inherited, changeRow))
		v := vocabularyOf(t.ID)
		p.section(strong.of(v.heading), machineRows(t, v))
		p.bullets(strong.of("Lost for good"), bad.of("!"), t.Losses)
		p.bullets(strong.of("Restored after an earlier rollout"), good.of("+"), t.Restores)
		p.section(strong.of("Safety"), safetyRows(t))
		p.section(strong.of("Checks"), each(t.Checks, checkRow))
		p.bullets(strong.of("Cannot be undone"), caution.of("!"), t.Irreversible)
		p.bullets(strong.of("Notes"), faint.of("-"), t.Notes)
	}
}

func (p *page) verdict(pl plan.Plan) {
	if refusal := pl.Refusal(); refusal != nil {
		text := refusal.Message
		if len(pl.Waves) > 0 {
			refused := slices.DeleteFunc(slices.Clone(pl.Targets), func(t plan.Target) bool { return t.Refusal == nil })
			text = "no wave starts, because of " + some(each(refused, nameOf))
		}
		p.wrap(plain.of(text), bad.of("Refused: "))
		return
	}
	if pl.Empty() {
		p.line(good.of("Nothing to do."))
	}
	if d := estimate(pl); d > 0 && !pl.Empty() {
		p.line(strong.of("Estimate  "), plain.of("about "+roughly(d)))
	}
	if len(pl.Waves) == 0 && slices.ContainsFunc(pl.Targets, func(t plan.Target) bool { return t.Approval }) {
		p.line(strong.of("Approval  "), plain.of("it waits for an approver before it starts"))
	}
	p.line(strong.of("Digest    "), plain.of(pl.Digest))
}

func changeRow(c plan.Change) []span {
	sign, t, value := "~", caution, c.From+" → "+c.To
	switch {
	case c.From == "":
		sign, t, value = "+", good, c.To
	case c.To == "":
		sign, t, value = "-", bad, c.From
	}
	if c.Action != field.None {
		value += "  (" + c.Action.String() + ")"
	}
	return []span{t.of(sign + " " + c.Field), plain.of(value)}
}

var actionTones = map[field.Action]tone{
	field.None: faint, field.Update: good, field.Restart: caution, field.Reimage: bad, field.Replace: bad,
}

// machineGroups groups machines by action and reason, the most disruptive first.
func machineGroups(machines []plan.Machine) []group[plan.Machine, plan.Machine] {
	groups := groupBy(machines, func(m plan.Machine) plan.Machine {
		return plan.Machine{Action: m.Action, Why: m.Why, Skipped: m.Skipped}
	})
	rank := func(m plan.Machine) int {
		if m.Skipped {
			return -1
		}
		return int(m.Action)
	}
	slices.SortStableFunc(groups, func(a, b group[plan.Machine, plan.Machine]) int {
		return cmp.Compare(rank(b.key), rank(a.key))
	})
	return groups
}

// fate says what happens to a machine, and why.
func fate(m plan.Machine, v vocabulary) (label span, why string) {
	label, why = actionTones[m.Action].of(m.Action.String()), v.effects[m.Action]
	switch {
	case m.Skipped:
		label, why = caution.of("skip"), m.Why
	case m.Action == field.None:
		why = cmp.Or(m.Why, why)
	case m.Why != "":
		why = m.Why + "; " + why
	}
	return label, why
}

func machineRows(t plan.Target, v vocabulary) [][]span {
	var rows [][]span
	if t.Removes > 0 {
		rows = [][]span{{bad.of(field.Replace.String()), plain.of(count(t.Removes, v.noun)), plain.of("deleted; Azure chooses which of those below")}}
	}
	for _, g := range machineGroups(t.Machines) {
		label, why := fate(g.key, v)
		if t.Removes > 0 && g.key.Action == field.None {
			why += ", unless chosen"
		}
		ids := ranges(each(g.items, func(m plan.Machine) string { return m.ID }))
		rows = append(rows, []span{label, plain.of(count(len(g.items), v.noun)), plain.f("%s: %s", ids, why)})
	}
	return rows
}

func checkRow(c plan.Check) []span {
	switch c.Outcome {
	case plan.Passed:
		return []span{good.of("✓ " + c.Name), plain.of(c.Detail)}
	case plan.Failed:
		return []span{bad.of("✗ " + c.Name), plain.of(c.Detail)}
	default:
		return []span{caution.of("? " + c.Name), plain.of(strings.TrimSuffix("unchecked: "+c.Detail, ": "))}
	}
}
