package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/azroll/azroll/shared/service"
)

// assertions say what must be so.
var assertions = map[string]command{
	"rollout":   (*story).expectRollout,
	"refusal":   (*story).expectRefusal,
	"score":     (*story).expectScore,
	"machine":   one("machines", "id"),
	"pool":      one("pools", "name"),
	"workload":  one("workloads", "name"),
	"model":     (*story).expectModel,
	"platform":  func(s *story, args []string) error { return expect(s.Counts(), args) },
	"wave":      one("waves", "name"),
	"target":    one("targets", "name"),
	"inorder":   func(s *story, args []string) error { return inOrder(s.calls(), args) },
	"logged":    logged(true),
	"unlogged":  logged(false),
	"hidden":    (*story).expectHidden,
	"forgotten": (*story).expectForgotten,

	"all":     quantified(every),
	"some":    quantified(some),
	"no":      quantified(none),
	"exactly": counted(func(passed, n int) bool { return passed == n }),
	"atmost":  counted(func(passed, n int) bool { return passed <= n }),
}

func every(passed, chosen int) bool { return passed == chosen && chosen > 0 }
func some(passed, _ int) bool       { return passed > 0 }
func none(passed, _ int) bool       { return passed == 0 }

func quantified(enough quantifier) command {
	return func(s *story, args []string) error { return s.expectList(enough, args) }
}

func counted(enough func(passed, n int) bool) command {
	return func(s *story, args []string) error {
		if len(args) == 0 {
			return errUsage
		}
		n, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		return s.expectList(func(passed, _ int) bool { return enough(passed, n) }, args[1:])
	}
}

func (s *story) expectList(enough quantifier, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	list, args := args[0], args[1:]
	if s.target == "" && slices.Contains([]string{"machines", "pools", "nodes", "workloads"}, list) {
		return errNoTarget
	}
	switch list {
	case "machines":
		return expectRows(machinesOf(s.World, s.target), enough, args)
	case "pools":
		return expectRows(poolsOf(s.World, s.target), enough, args)
	case "nodes":
		return expectRows(nodesOf(s.World, s.target), enough, args)
	case "workloads":
		return expectRows(s.Cloud.Workloads(s.target), enough, args)
	case "planned":
		return expectRows(s.plan.Targets[0].Machines, enough, args)
	case "progress":
		view, err := s.Observer.Status(s.ctx, s.name)
		if err != nil {
			return err
		}
		var machines []service.Machine
		for _, target := range view.Targets {
			machines = append(machines, target.Machines...)
		}
		return expectRows(machines, enough, args)
	case "waves", "targets":
		view, err := s.Observer.Status(s.ctx, s.name)
		if err != nil {
			return err
		}
		if list == "waves" {
			return expectRows(view.Waves, enough, args)
		}
		return expectRows(membersOf(s.World, view, s.calls()), enough, args)
	case "events":
		events, err := s.Observer.History(s.ctx, s.name)
		if err != nil {
			return err
		}
		return expectRows(events, enough, args)
	case "rollouts":
		rollouts, err := s.Observer.List(s.ctx)
		if err != nil {
			return err
		}
		return expectRows(rollouts, enough, args)
	case "checked":
		return expectRows(s.checked, enough, args)
	case "findings":
		return expectRows(findingsOf(s.checked), enough, args)
	case "calls":
		return expectRows(s.calls(), enough, args)
	case "writes":
		return expectRows(slices.DeleteFunc(s.calls(), call.asks), enough, args)
	}
	return fmt.Errorf("there is no list %q", list)
}

func (s *story) expectRollout(args []string) error {
	name, checks := s.named(args)
	view, err := s.Observer.Status(s.ctx, name)
	if err != nil {
		return err
	}
	result := []string{view.Message}
	var stage string
	for _, target := range view.Targets {
		result, stage = append(result, target.Notes...), target.Stage
	}
	return expect(struct {
		Result string `json:"result"`
		Stage  string `json:"stage"`
		service.Rollout
	}{strings.Join(result, " "), stage, view}, checks)
}

func (s *story) expectRefusal(args []string) error {
	if s.refusal == nil {
		return fmt.Errorf("%w: nothing was refused", errUnmet)
	}
	return expect(*s.refusal, args)
}

func (s *story) expectScore(args []string) error {
	if s.target == "" {
		return expect(s.Cloud.Total(), args)
	}
	if slices.Contains(s.Cloud.Clusters(), s.target) {
		return expect(scoreOf(s.World, s.target), args)
	}
	return expect(s.Cloud.Score(s.target), args)
}

// one checks the row of a list that has the key.
func one(list, key string) command {
	return func(s *story, args []string) error {
		if len(args) < 2 {
			return errUsage
		}
		return s.expectList(every, slices.Concat([]string{list}, args[1:], []string{"where", key + "=" + args[0]}))
	}
}

func (s *story) expectModel(args []string) error {
	if s.target == "" {
		return errNoTarget
	}
	s.ownCalls[len(s.Cloud.Calls())] = true
	model, err := modelOf(s.ctx, s.World, s.target)
	if err != nil {
		return err
	}
	return expect(model, args)
}
