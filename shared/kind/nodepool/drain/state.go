package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/scheduler"
)

// A DriverState is what drains remember between polls: which pods have left each
// node, and so which replacements it must wait for. The zero value is ready to use.
type DriverState struct {
	Direction scheduler.Direction    `json:"course,omitempty"`
	Stages    map[string]*stageState `json:"stages,omitempty"`
}

// A stageState is what one drain stage remembers.
//
// Nothing links a new pod to the one that it replaces, so each workload has a
// score: its Ready pods, plus those that have left the pool. A pod that leaves
// keeps the score as it was and raises the goal by one, and its replacement
// raises the score. A node waits for the goal as it stood when its own pod left,
// which no later eviction can move.
type stageState struct {
	Workloads map[Workload]*workloadState `json:"accounts,omitempty"`
	Nodes     map[string]*nodeState       `json:"nodes,omitempty"`
}

// A workloadState is what a stage remembers of one workload.
type workloadState struct {
	// Left counts the pods that have left the pool.
	Left int `json:"left,omitempty"`
	// Next is the wait for the last pod that left. While no node is waiting, it
	// holds the workload's present score and size.
	Next wait `json:"next"`
}

// A wait is the score that a workload must reach before a node is drained.
type wait struct {
	Goal int `json:"goal,omitempty"`
	// Size is how many pods the workload had, so that a scale-down can be recognised.
	Size int `json:"size,omitempty"`
	// Doubted is true while the workload has fewer pods and the rest are Ready,
	// which may mean that it was scaled down.
	Doubted bool `json:"doubted,omitempty"`
}

// A nodeState is what a stage remembers of one node.
type nodeState struct {
	// Serving holds the UIDs of the pods that have been Ready on the node.
	Serving map[Workload][]string `json:"serving,omitempty"`
	// IgnoreCordon holds the UIDs of the pods that tolerate a cordon, as of the
	// start of the node's drain.
	IgnoreCordon []string `json:"heedless,omitempty"`
	// Waits has an entry for each workload of which a pod has left the node.
	Waits map[Workload]wait `json:"debts,omitempty"`
}

// A tally counts a workload's pods at this poll.
type tally struct {
	ready, size int
	// unready is the pod that best explains a wait.
	unready *Pod
}

// Doubts lists the workloads that are short of pods, either because they were
// scaled down or because their pods cannot be created. [Cluster.Replicas] settles it.
func (ds *DriverState) Doubts() []Workload {
	doubts := map[Workload]bool{}
	for _, s := range ds.Stages {
		for _, node := range s.Nodes {
			for w, d := range node.Waits {
				if d.Doubted {
					doubts[w] = true
				}
			}
		}
	}
	return inOrder(doubts)
}

func inOrder[V any](m map[Workload]V) []Workload {
	return slices.SortedFunc(maps.Keys(m), func(a, b Workload) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
	})
}

// stage returns a stage's state. A change of direction forgets all earlier drains.
func (ds *DriverState) stage(direction scheduler.Direction, stage string) *stageState {
	if ds.Direction != direction || ds.Stages == nil {
		*ds = DriverState{Direction: direction, Stages: map[string]*stageState{}}
	}
	if ds.Stages[stage] == nil {
		ds.Stages[stage] = &stageState{}
	}
	return ds.Stages[stage]
}

// update brings the state up to date with a poll, and counts each workload's pods.
func (s *stageState) update(o *observation) map[Workload]*tally {
	nodes := make(map[string]*nodeState, len(o.nodes))
	counted := map[string]bool{}
	for _, n := range o.nodes {
		nodes[n.Name] = s.nextNodeState(cmp.Or(s.Nodes[n.Name], &nodeState{}), o.on[n.Name], o.progress.Unit(n.Name))
		for _, uids := range nodes[n.Name].Serving {
			for _, uid := range uids {
				counted[uid] = true
			}
		}
	}
	tallies := count(o.Pods, counted)
	s.Nodes = nodes
	s.resetIdle(o.progress, tallies)
	return tallies
}

// nextNodeState returns a node's new state, with a wait for each pod that has left it.
func (s *stageState) nextNodeState(old *nodeState, pods []*Pod, progress scheduler.Progress) *nodeState {
	node := &nodeState{Serving: map[Workload][]string{}, Waits: map[Workload]wait{}}
	started := !progress.Started.IsZero()
	if started {
		node.IgnoreCordon = old.IgnoreCordon
		maps.Copy(node.Waits, old.Waits)
	}
	for _, p := range pods {
		if !started && p.tolerates(cordonTaint) {
			node.IgnoreCordon = append(node.IgnoreCordon, p.UID)
		}
		// A Job's pod may finish at any moment, and nothing replaces a bare one.
		awaited := !p.leaving() && !p.bare() && p.Workload.Kind != "Job"
		if awaited && (p.Ready || slices.Contains(old.Serving[p.Workload], p.UID)) {
			node.Serving[p.Workload] = append(node.Serving[p.Workload], p.UID)
		}
	}
	for w, uids := range old.Serving {
		for _, uid := range uids {
			if a := s.Workloads[w]; a != nil && !slices.Contains(node.Serving[w], uid) {
				a.Left++
				a.Next.Goal++
				node.Waits[w] = a.Next
			}
		}
	}
	if !started || progress.Phase == scheduler.Done || progress.Phase == scheduler.Skipped {
		node.Waits = nil
	}
	return node
}

// count tallies each workload's pods. A pod that has been Ready in the pool counts
// as Ready until it leaves, so that trouble on one node does not hold up another's drain.
func count(pods []Pod, serving map[string]bool) map[Workload]*tally {
	tallies := map[Workload]*tally{}
	for i := range pods {
		p := &pods[i]
		t := tallies[p.Workload]
		if t == nil {
			t = &tally{}
			tallies[p.Workload] = t
		}
		switch {
		case p.Terminating && p.Workload.Kind == "StatefulSet":
			t.size++ // It keeps its place until it has gone.
		case p.leaving():
		case p.Ready || serving[p.UID]:
			t.size++
			t.ready++
		default:
			t.size++
			if t.unready == nil || p.Pending && !t.unready.Pending {
				t.unready = p
			}
		}
	}
	return tallies
}

// resetIdle resets the goal of each workload that no node is waiting for, and
// forgets the workloads that no longer concern any node.
func (s *stageState) resetIdle(progress *scheduler.StageProgress, tallies map[Workload]*tally) {
	awaited := map[Workload]bool{}
	workloads := map[Workload]*workloadState{}
	for name, node := range s.Nodes {
		for w := range node.Serving {
			workloads[w] = cmp.Or(s.Workloads[w], &workloadState{})
		}
		for w := range node.Waits {
			workloads[w] = cmp.Or(s.Workloads[w], &workloadState{})
			awaited[w] = awaited[w] || progress.Unit(name).Phase != scheduler.Broken
		}
	}
	for w, a := range workloads {
		if tallies[w] == nil {
			tallies[w] = &tally{}
		}
		if t := tallies[w]; !awaited[w] {
			a.Next = wait{Goal: t.ready + a.Left, Size: t.size}
		}
	}
	s.Workloads = workloads
}

// awaits says which of the pods that left a node is not back in service, if any.
func (s *stageState) awaits(n Node, o *observation, tallies map[Workload]*tally) (why string) {
	waits := s.Nodes[n.Name].Waits
	for _, w := range inOrder(waits) {
		if !n.Ready && w.Kind == "StatefulSet" {
			continue // Its pod cannot be replaced until the node is deleted.
		}
		d := waits[w]
		t := tallies[w]
		lacking := d.Goal - t.ready - s.Workloads[w].Left
		doubtedBefore := d.Doubted
		d.Doubted = lacking > 0 && lacking <= d.Size-t.size
		waits[w] = d
		replicas, known := o.Replicas[w]
		switch {
		case lacking <= 0:
		case d.Doubted && known && lacking <= d.Size-replicas: // It was scaled down.
		case d.Doubted && !known && doubtedBefore: // The size is unknown, but its controller has had a poll's time to add a pod.
		case t.unready != nil && !d.Doubted:
			why = cmp.Or(why, t.unready.delay())
		default:
			why = cmp.Or(why, fmt.Sprintf("%s has not replaced its pod", w))
		}
	}
	return why
}

func (p *Pod) delay() string {
	state := "not Ready"
	if p.Pending {
		state = "Pending"
	}
	if p.Trouble != "" {
		state += " (" + p.Trouble + ")"
	}
	return fmt.Sprintf("the replacement pod %s is %s", p, state)
}
