package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// waves shows a line for each wave, and then the targets that have something to
// say: at most maxRows of them, which zero leaves unlimited.
func (p *page) waves(r service.Rollout, maxRows int) {
	p.section(strong.of("Waves"), waveRows(r))
	rows := targetRows(r)
	if more := len(rows) - maxRows; maxRows > 0 && more > 0 {
		rows = append(rows[:maxRows-1], []span{faint.f("and %d more", more+1), {}, {}})
	}
	p.section(strong.of("Targets"), rows)
}

func waveRows(r service.Rollout) [][]span {
	return each(r.Waves, func(w service.Wave) []span {
		targets := slices.DeleteFunc(slices.Clone(r.Targets), func(t service.Target) bool { return t.Wave != w.Name })
		var facts []string
		for _, g := range groupBy(targets, standing) {
			facts = append(facts, fmt.Sprintf("%d %s", len(g.items), g.key))
		}
		text := strings.Join(facts, ", ")
		switch {
		case w.Approved != nil:
			text += "; approved by " + w.Approved.By
		case r.Gate != nil && r.Gate.Wave == w.Name:
			text += "; needs an approval now"
		case w.NeedsApproval && !w.State.Ended():
			text += "; will need an approval"
		}
		if left := w.BakeUntil.Sub(r.Now); left > 0 && !w.State.Ended() {
			text += "; bakes for " + roughly(left) + " more"
		}
		return []span{strong.of(w.Name), state(w.State), plain.of(text)}
	})
}

// standing is a target's state in a word or two.
func standing(t service.Target) string {
	switch t.Code {
	case plan.NotStarted:
		return "not started"
	case plan.Baking:
		return "baking"
	case plan.Watching:
		return "watching"
	}
	return state(t.State).text
}

// routine reports whether its wave's line says all that there is to say of a target.
func routine(t service.Target) bool {
	switch t.Code {
	case plan.NotStarted, plan.Baking, plan.Watching, plan.NeedsApproval, plan.AwaitingTurn:
		return t.State != scheduler.Refused
	}
	return t.State == scheduler.Queued || t.State == scheduler.Succeeded
}

// targetRows lists those in trouble and then those under way. Targets with the
// same story share a row.
func targetRows(r service.Rollout) [][]span {
	type story struct {
		state scheduler.State
		text  string
	}
	told := slices.DeleteFunc(slices.Clone(r.Targets), routine)
	var troubled, running [][]span
	for _, g := range groupBy(told, func(t service.Target) story { return story{t.State, storyOf(t)} }) {
		row := []span{plain.of(g.items[0].ID.Short()), state(g.key.state), plain.of(g.key.text)}
		if len(g.items) > 1 {
			row[0] = plain.of(count(len(g.items), "target"))
			row[2] = plain.f("%s (%s)", g.key.text, some(each(g.items, func(t service.Target) string { return t.ID.Short() })))
		}
		if g.key.state == scheduler.Running {
			running = append(running, row)
		} else {
			troubled = append(troubled, row)
		}
	}
	return append(troubled, running...)
}

func storyOf(t service.Target) string {
	if t.State != scheduler.Running || t.Total == 0 {
		return t.Message
	}
	return strings.Join(append([]string{fmt.Sprintf("%d/%d", t.Finished, t.Total)}, outlook(t)...), ", ")
}

// aftermath names the machines that need attention, and what ended targets note.
func (p *page) aftermath(r service.Rollout) {
	type note struct{ text, target string }
	var (
		rows  [][]span
		notes []note
	)
	for _, t := range r.Targets {
		for _, row := range troubleRows(t.Machines) {
			rows = append(rows, append([]span{plain.of(t.ID.Short())}, row...))
		}
		for _, text := range t.Notes {
			notes = append(notes, note{text, t.ID.Short()})
		}
	}
	p.section(strong.of("Needs attention"), rows)
	p.bullets(strong.of("Notes"), faint.of("-"), each(groupBy(notes, func(n note) string { return n.text }), func(g group[string, note]) string {
		return some(each(g.items, func(n note) string { return n.target })) + ": " + g.key
	}))
}
