package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/service"
)

// A member is a target of a rollout, as scripts see it.
type member struct {
	Name     string `json:"name"`
	Writes   int    `json:"writes"`
	AtOnce   int    `json:"at_once"`
	Versions string `json:"versions"`
	service.Target
}

// A span is the places of the first and last write to a target, among all calls.
type span struct{ first, last, writes int }

var targetName = regexp.MustCompile(`(?i)/(?:virtualMachineScaleSets|virtualMachines|agentPools)/([^/?]+)`)

func spansOf(calls []call) map[string]span {
	spans := map[string]span{}
	for i, c := range calls {
		if name := targetName.FindStringSubmatch(c.Path); name != nil && !c.asks() {
			s, known := spans[name[1]]
			if !known {
				s.first = i
			}
			spans[name[1]] = span{s.first, i, s.writes + 1}
		}
	}
	return spans
}

func membersOf(w *rehearsal.World, view service.Rollout, calls []call) []member {
	spans := spansOf(calls)
	open := func(at int) (n int) {
		for _, s := range spans {
			if s.first <= at && at <= s.last {
				n++
			}
		}
		return n
	}
	var members []member
	for _, t := range view.Targets {
		own := spans[t.ID.Name]
		m := member{Name: t.ID.Name, Writes: own.writes, Target: t}
		for _, s := range spans {
			if own.writes > 0 && own.first <= s.first && s.first <= own.last {
				m.AtOnce = max(m.AtOnce, open(s.first))
			}
		}
		var versions []string
		if t.ID.Cluster == "" {
			for _, machine := range w.Cloud.Machines(t.ID.String()) {
				versions = append(versions, machine.ImageVersion)
			}
		}
		slices.Sort(versions)
		m.Versions = strings.Join(slices.Compact(versions), ",")
		members = append(members, m)
	}
	return members
}

// inOrder checks that each pattern fits the name of a target that was written to,
// and that those writes came after all of the pattern before.
func inOrder(calls []call, patterns []string) error {
	spans, done := spansOf(calls), -1
	for _, pattern := range patterns {
		fits, err := regexp.Compile("^(?:" + pattern + ")$")
		if err != nil {
			return err
		}
		last := -1
		for name, s := range spans {
			if !fits.MatchString(name) {
				continue
			}
			if s.first < done {
				return fmt.Errorf("%w: %s was written to before its turn", errUnmet, name)
			}
			last = max(last, s.last)
		}
		if done = last; done < 0 {
			return fmt.Errorf("%w: nothing was written to %s", errUnmet, pattern)
		}
	}
	return nil
}
