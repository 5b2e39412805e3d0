package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A vocabulary is how people speak of a target's machines.
type vocabulary struct {
	heading, noun string
	// effects says what each action means to whoever uses the machine.
	effects map[field.Action]string
	// safety lists what keeps a rollout from doing harm.
	safety func(plan.Target) [][]span
}

var (
	machineWords = vocabulary{"Machines", "machine", map[field.Action]string{
		field.None:    "left alone",
		field.Update:  "no reboot",
		field.Restart: "keeps the OS disk",
		field.Reimage: "wipes the OS disk",
		field.Replace: "deletes the machine",
	}, machineSafety}
	vmWords   = vocabulary{"Machine", "VM", machineWords.effects, vmSafety}
	nodeWords = vocabulary{"Nodes", "node", map[field.Action]string{
		field.None:    "left alone",
		field.Reimage: "drained, then reimaged",
		field.Replace: "drained, then deleted",
	}, nodeSafety}
)

func vocabularyOf(id resource.ID) vocabulary {
	switch id.Type {
	case resource.NodePool:
		return nodeWords
	case resource.VM:
		return vmWords
	default:
		return machineWords
	}
}

// actionOf says what a plan does to a scale set as a whole. The plan of a create
// or a delete begins with the set itself, added or removed.
func actionOf(t *plan.Target) request.Action {
	switch {
	case t == nil || len(t.Changes) == 0 || t.Changes[0].Field != t.Kind || t.ID.Type != resource.ScaleSet:
		return request.Update
	case t.Changes[0].To == "":
		return request.Delete
	}
	return request.Create
}

// safetyRows lists what keeps a plan from doing harm, where something does.
func safetyRows(t plan.Target) [][]span {
	switch action := actionOf(&t); {
	case t.Refusal != nil:
		return nil
	case action == request.Create:
		return gateRows(nil, t, "machine")
	case action == request.Delete:
		return fact(nil, "pace", "every machine goes at once, with no budget and no health gate")
	case t.Action == field.None:
		return nil
	}
	var rows [][]span
	if t.Action = t.Rolled(); t.Action > field.None {
		rows = vocabularyOf(t.ID).safety(t)
	}
	if w := t.Strategy.Window; w != nil {
		rows = fact(rows, "window", w.String())
	}
	if w := t.OwnerWindow; w != nil {
		rows = fact(rows, "window", w.String()+", by the tag azroll-window")
	}
	return fact(rows, "alerts", strings.Join(each(t.Strategy.Alerts, path.Base), ", "))
}

// fact adds a labelled row, unless there is nothing to say.
func fact(rows [][]span, label, text string) [][]span {
	if text == "" {
		return rows
	}
	return append(rows, []span{faint.of(label), plain.of(text)})
}

func machineSafety(t plan.Target) [][]span {
	if onlyRebalances(t) {
		return gateRows(fact(nil, "order", "a machine is deleted only once a new one is healthy"), t, "machine")
	}
	limit := budget(t, "down")
	if surge := t.Strategy.MaxSurge; surge.N > 0 {
		limit = fmt.Sprintf("at most %d down at once, while the spares are healthy (max_unavailable %s, max_surge %s)", t.MaxUnavailable, t.Strategy.MaxUnavailable, surge)
	}
	return gateRows(fact(fact(nil, "budget", limit), "order", order(t)), t, "machine")
}

// onlyRebalances reports whether a plan moves machines between zones, and takes none down.
func onlyRebalances(t plan.Target) bool {
	return t.Action == field.Replace && !slices.ContainsFunc(t.Machines, func(m plan.Machine) bool {
		return m.Action != field.None && !m.Skipped && m.Why != "rebalance_zones"
	})
}

// vmSafety promises no budget and no canary, since nothing stands in for a VM.
func vmSafety(t plan.Target) [][]span {
	var rows [][]span
	if t.Action >= field.Restart {
		rows = fact(rows, "downtime", "a running VM is down until it has started again")
	}
	return gateRows(rows, t, "VM")
}

// gateRows adds how a machine proves healthy, and what happens if it does not.
func gateRows(rows [][]span, t plan.Target, noun string) [][]span {
	s := t.Strategy
	rows = fact(rows, "health", t.Health)
	rows = fact(rows, "gate", fmt.Sprintf("healthy for %s, within %s", s.MinHealthyTime, s.HealthTimeout))
	return fact(rows, "failure", onFailure(t, noun))
}

// nodeSafety promises an order and a gate only where azroll does the draining.
func nodeSafety(t plan.Target) [][]span {
	s := t.Strategy
	if t.Undrained {
		return fact(fact(nil, "pace", "AKS reimages Spot nodes without draining them, which kills their pods"), "health", t.Health)
	}
	if t.Action != field.Replace || s.Drain == request.ByAKS {
		return fact(fact(nil, "pace", "AKS drains the nodes, and honours PodDisruptionBudgets"), "health", t.Health)
	}
	rows := fact(nil, "budget", budget(t, "draining"))
	rows = fact(rows, "order", order(t))
	rows = fact(rows, "health", t.Health)
	rows = fact(rows, "gate", fmt.Sprintf("moved pods Ready for %s, within %s of the drain's start", s.MinHealthyTime, s.DrainTimeout))
	return fact(rows, "failure", onFailure(t, "node")+"; a blocked drain always pauses")
}

func budget(t plan.Target, state string) string {
	return fmt.Sprintf("at most %d %s at once (max_unavailable %s)", t.MaxUnavailable, state, t.Strategy.MaxUnavailable)
}

func order(t plan.Target) string {
	var steps []string
	if t.Strategy.Canary > 0 {
		steps = append(steps, fmt.Sprintf("a canary of %d first", t.Strategy.Canary))
	}
	if zones := groupBy(t.Machines, func(m plan.Machine) string { return m.Zone }); len(zones) > 1 && !t.Strategy.CrossZone {
		steps = append(steps, "one zone at a time")
	}
	return strings.Join(steps, ", then ")
}

func onFailure(t plan.Target, noun string) string {
	answer := "rolls back"
	if t.Strategy.OnFailure == request.Pause || len(t.Irreversible) > 0 {
		answer = "pauses"
	} else if actionOf(&t) == request.Create {
		answer = "deletes the new set"
	}
	switch {
	case t.Strategy.MaxFailures > 0:
		return answer + " after more than " + count(t.Strategy.MaxFailures, "failure")
	case t.ID.Type == resource.VM:
		return answer + " if the VM fails"
	}
	return answer + " when a " + noun + " fails"
}
