package drain

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/scheduler"
)

// The verbs of this package's actions. The argument of a cordon or an uncordon
// is its owner, and that of an eviction is read by [Evictions].
const (
	VerbCordon   = "cordon"
	VerbUncordon = "uncordon"
	VerbEvict    = "drain"
)

const noun = "node"

// Handles reports whether an action is one of this package's.
func Handles(a scheduler.Action) bool {
	return a.Verb == VerbCordon || a.Verb == VerbUncordon || a.Verb == VerbEvict
}

// An Eviction asks one pod to leave.
type Eviction struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	// Budget names the pod's budget, if it has one.
	Budget string `json:"budget,omitempty"`
}

// Evictions returns what an action with [VerbEvict] is to try. It may be nothing,
// while the node waits for its turn at a budget.
func Evictions(a scheduler.Action) (evictions []Eviction, err error) {
	err = json.Unmarshal([]byte(a.Arg), &evictions)
	return evictions, err
}

// Cordon is the stage that closes all of a pool's nodes to new pods, so that no
// pod moves twice. A node that someone else has cordoned stays theirs.
func Cordon(name string, c Cluster, j Job) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: noun}
	for _, n := range c.Pool(j.Pool) {
		stage.Units = append(stage.Units, scheduler.Unit{ID: n.Name, Zone: n.Zone, Todo: j.cordon(n)})
	}
	return stage
}

func (j Job) cordon(n Node) []scheduler.Action {
	if n.Cordoned {
		return nil
	}
	return []scheduler.Action{{Verb: VerbCordon, Arg: j.Owner}}
}

// Uncordon is the stage that undoes the owners' cordons on a pool, or on every
// pool if pool is empty.
func Uncordon(name string, c Cluster, pool string, owners ...string) scheduler.Stage {
	stage := scheduler.Stage{ID: name, Noun: noun}
	for _, n := range c.Nodes {
		if pool != "" && !strings.EqualFold(n.Pool, pool) {
			continue
		}
		u := scheduler.Unit{ID: n.Name, Zone: n.Zone}
		if n.Cordoned && n.CordonedBy != "" && slices.Contains(owners, n.CordonedBy) {
			u.Todo = []scheduler.Action{{Verb: VerbUncordon, Arg: n.CordonedBy}}
		}
		stage.Units = append(stage.Units, u)
	}
	return stage
}
