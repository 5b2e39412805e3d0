package web

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/service"
)

// A planGroup is the targets whose plans read alike, so that a reviewer of
// sixty sees a few and notices the odd one out.
type planGroup struct {
	*plan.Target
	Names   []string
	Effects []effect
	// Doubts are the checks that did not pass.
	Doubts []plan.Check
}

// An effect is what happens to some of a group's machines.
type effect struct {
	Words    string
	Machines int
}

func groupPlans(targets []service.Target) []*planGroup {
	var groups []*planGroup
	alike := map[string]*planGroup{}
	for _, t := range targets {
		p := t.Plan
		if p == nil {
			continue
		}
		doubts := slices.DeleteFunc(slices.Clone(p.Checks), func(c plan.Check) bool { return c.Outcome == plan.Passed })
		key := fmt.Sprintln(p.Kind, p.Refusal, p.Changes, p.Inherited, p.Losses, p.Restores, p.Irreversible, p.Notes, doubts, p.Health, p.Ceiling, p.OwnerWindow,
			p.Strategy.MaxUnavailable, p.Strategy.MaxSurge, p.Strategy.Canary, p.Strategy.OnFailure, p.Strategy.Window, p.Strategy.Alerts)
		if alike[key] == nil {
			alike[key] = &planGroup{Target: p, Doubts: doubts}
			groups = append(groups, alike[key])
		}
		g := alike[key]
		g.Names = append(g.Names, t.ID.Short())
		for _, m := range p.Machines {
			g.count(m)
		}
	}
	return groups
}

func (g *planGroup) count(m plan.Machine) {
	what := m.Action.String()
	switch {
	case m.Skipped:
		what = "skipped: " + m.Why
	case m.Action == field.None:
		what = "unchanged"
	}
	i := slices.IndexFunc(g.Effects, func(e effect) bool { return e.Words == what })
	if i < 0 {
		i, g.Effects = len(g.Effects), append(g.Effects, effect{Words: what})
	}
	g.Effects[i].Machines++
}
