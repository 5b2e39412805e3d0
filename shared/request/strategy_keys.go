package request

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
)

var (
	amountForm = unmarshalForm[Amount]("a count, such as 3, or a percentage up to 100%, such as 20%",
		schema{Type: []string{"integer", "string"}, Minimum: new(0), Pattern: `^(\d+|(100|\d?\d) *%)$`})
	durationForm = unmarshalForm[Duration]("a duration with its unit, such as 30s, 10m or 2h",
		schema{Type: []string{"string", "integer"}, Minimum: new(0), Maximum: new(0), Pattern: `^(0|([\d.]+ *(ns|us|µs|ms|s|m|h) *)+)$`})
	actionForm = unmarshalForm[field.Action]("one of "+strings.Join(field.ActionNames, ", "), enumSchema(field.ActionNames))
)

// strategyKeys describes the keys under strategy.
func strategyKeys() keys[Strategy] {
	return keys[Strategy]{
		valueKey("max_unavailable", "How many running instances may be unhealthy or mid-change at once, for any cause. A percentage rounds down, to at least 1.",
			amountForm, func(s *Strategy) *Amount { return &s.MaxUnavailable }),
		valueKey("max_surge", "Spare instances added for the length of the roll.",
			amountForm, func(s *Strategy) *Amount { return &s.MaxSurge }),
		valueKey("canary", "Instances that must prove healthy before the others start.",
			intForm(0, 0), func(s *Strategy) *int { return &s.Canary }),
		valueKey("cross_zone", "Whether instances in different zones may be down together.",
			boolForm, func(s *Strategy) *bool { return &s.CrossZone }),
		valueKey("min_healthy_time", "How long an instance stays healthy before it counts.",
			durationForm, func(s *Strategy) *Duration { return &s.MinHealthyTime }),
		valueKey("health_timeout", "How long an instance may take to get there.",
			durationForm, func(s *Strategy) *Duration { return &s.HealthTimeout }),
		valueKey("health", "What shows that a machine is healthy. auto, the default, needs a signal from the application; agent accepts a running machine with a ready agent.",
			optional(enumForm(AutoHealth, AgentHealth)), func(s *Strategy) **Health { return &s.Health }),
		valueKey("min_watch_time", "How long the release must have run, from its first healthy machine, before the rollout can succeed. The default is 10m.",
			optional(durationForm), func(s *Strategy) **Duration { return &s.MinWatchTime }),
		valueKey("max_failures", "Failed instances to tolerate. The result names them.",
			intForm(0, 0), func(s *Strategy) *int { return &s.MaxFailures }),
		valueKey("on_failure", "What to do when more have failed. A change that cannot be undone always pauses.",
			enumForm(Rollback, Pause), func(s *Strategy) *OnFailure { return &s.OnFailure }),
		valueKey("max_disruption", "The most that may be done to a machine. A plan that needs more is refused.",
			optional(actionForm), func(s *Strategy) **field.Action { return &s.MaxDisruption }),
		valueKey("drain", "Who drains AKS nodes. aks leaves it to the pool's deletion, for clusters that azroll cannot reach.",
			enumForm(ByAzroll, ByAKS), func(s *Strategy) *Drainer { return &s.Drain }),
		valueKey("drain_timeout", "How long one node may take to drain, including the wait for its moved pods.",
			durationForm, func(s *Strategy) *Duration { return &s.DrainTimeout }),
		valueKey("force", "Whether to evict pods that no controller would recreate.",
			boolForm, func(s *Strategy) *bool { return &s.Force }),
		valueKey("delete_emptydir_data", "Whether to evict pods that have emptyDir volumes, whose data is lost.",
			boolForm, func(s *Strategy) *bool { return &s.DeleteEmptyDirData }),
		listKey(alertsKey, "The IDs of Azure Monitor alert rules. One that fires during a roll or a bake fails it.",
			alertForm, func(s *Strategy) *[]string { return &s.Alerts }),
		{
			name: windowKey, doc: "When disruptions may start. none lifts the window that a wave would take from its request.",
			schema: windowSchema(), read: readWindow, write: func(s Strategy) any { return s.Window },
		},
	}
}

// readStrategy changes s by the keys at e.
func readStrategy(b *binder, e entry, s *Strategy) {
	e, ok := b.block(e)
	if !ok {
		return
	}
	before := len(b.problems) + len(b.gaps)
	entries := strategyKeys().read(b, e, s)
	if len(b.problems)+len(b.gaps) > before {
		return // the checks below would judge defaults that the user did not mean
	}
	// blame picks the first of the keys that was written.
	blame := func(names ...string) entry {
		for _, name := range names {
			if child, ok := find(entries, name); ok {
				return child
			}
		}
		return e
	}
	if s.MaxUnavailable.N == 0 && s.MaxSurge.N == 0 {
		b.fail(blame("max_unavailable", "max_surge"), "with max_unavailable and max_surge both 0, no instance could ever change; raise one")
	}
	if s.DrainTimeout == 0 {
		b.fail(blame("drain_timeout"), "must be more than 0, or no node could drain")
	}
	if s.HealthTimeout <= s.MinHealthyTime {
		b.fail(blame("health_timeout", "min_healthy_time"),
			"health_timeout (%s) must be longer than min_healthy_time (%s), or every instance would fail", s.HealthTimeout, s.MinHealthyTime)
	}
}

// With returns s with changes, each written KEY=VALUE. The last value of a key
// holds. Its error is [Problems].
func (s Strategy) With(changes []string) (Strategy, error) {
	given := &node{kind: mapNode}
	for _, change := range changes {
		name, text, ok := strings.Cut(change, "=")
		if !ok {
			return Strategy{}, Problems{position{}.problem(strategyKey, "%q is not KEY=VALUE, such as max_unavailable=10%%", change)}
		}
		name = strings.TrimSpace(name)
		given.entries = slices.DeleteFunc(given.entries, func(e entry) bool { return e.key == name })
		given.entries = append(given.entries, entry{key: name, value: &node{kind: scalarNode, text: text}})
	}
	b := newBinder(Parser{})
	readStrategy(b, entry{key: strategyKey, value: given}, &s)
	if err := b.err(); err != nil {
		return Strategy{}, err
	}
	return s, nil
}
