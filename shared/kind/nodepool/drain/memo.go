package drain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/scheduler"
)

// A DriverState is what drains remember between looks: which pods have left each node,
// and so what it must wait for. The zero value is ready to use.
type DriverState struct {
	Course scheduler.Direction `json:"course,omitempty"`
	Stages map[string]*book    `json:"stages,omitempty"`
}

// A book keeps the accounts of one drain stage.
//
// Nothing links a new pod to the one that it replaces, so each workload has a
// score: its Ready pods, plus those that have left the pool. A pod that leaves
// keeps the score as it was and raises the goal by one, and its replacement
// raises the score. A node waits for the goal as it stood when its own pod left,
// which no later eviction can move.
type book struct {
	Accounts map[Workload]*account `json:"accounts,omitempty"`
	Nodes    map[string]*page      `json:"nodes,omitempty"`
}

type account struct {
	Left int `json:"left,omitempty"`
	// Next is the debt of the last pod to leave, or else the state of rest.
	Next debt `json:"next"`
}

type debt struct {
	Goal int `json:"goal,omitempty"`
	// Size is how many pods the workload had, by which a scale-down is known.
	Size int `json:"size,omitempty"`
	// Doubted is true while the workload has fewer pods, and the rest are Ready.
	Doubted bool `json:"doubted,omitempty"`
}

// A page is one node's part of a book.
type page struct {
	// Serving holds the UIDs of the pods that have been Ready on the node.
	Serving map[Workload][]string `json:"serving,omitempty"`
	// Heedless holds the UIDs of the pods that ignore cordons, as of the start of
	// the node's drain.
	Heedless []string          `json:"heedless,omitempty"`
	Debts    map[Workload]debt `json:"debts,omitempty"`
}

// A tally is how a workload stands at this look.
type tally struct {
	ready, size int
	// unready is the pod that best explains a wait.
	unready *Pod
}

// Doubts lists the workloads that are short of pods, either because they were
// scaled down or because their pods cannot be created. [Cluster.Replicas] settles it.
func (m *DriverState) Doubts() []Workload {
	doubts := map[Workload]bool{}
	for _, b := range m.Stages {
		for _, pg := range b.Nodes {
			for w, d := range pg.Debts {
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

func (m *DriverState) book(course scheduler.Direction, stage string) *book {
	if m.Course != course || m.Stages == nil {
		*m = DriverState{Course: course, Stages: map[string]*book{}}
	}
	if m.Stages[stage] == nil {
		m.Stages[stage] = &book{}
	}
	return m.Stages[stage]
}

// update brings the book up to a look, and returns how each workload stands.
func (b *book) update(l *look) map[Workload]*tally {
	pages := make(map[string]*page, len(l.nodes))
	counted := map[string]bool{}
	for _, n := range l.nodes {
		pages[n.Name] = b.turn(cmp.Or(b.Nodes[n.Name], &page{}), l.on[n.Name], l.progress.Unit(n.Name))
		for _, uids := range pages[n.Name].Serving {
			for _, uid := range uids {
				counted[uid] = true
			}
		}
	}
	tallies := count(l.Pods, counted)
	b.Nodes = pages
	b.rest(l.progress, tallies)
	return tallies
}

// turn returns a node's new page, with a debt for each pod that has left it.
func (b *book) turn(old *page, pods []*Pod, progress scheduler.Progress) *page {
	pg := &page{Serving: map[Workload][]string{}, Debts: map[Workload]debt{}}
	started := !progress.Started.IsZero()
	if started {
		pg.Heedless = old.Heedless
		maps.Copy(pg.Debts, old.Debts)
	}
	for _, p := range pods {
		if !started && p.tolerates(cordonTaint) {
			pg.Heedless = append(pg.Heedless, p.UID)
		}
		// A Job's pod may finish at any moment, and nothing replaces a bare one.
		awaited := !p.leaving() && !p.bare() && p.Workload.Kind != "Job"
		if awaited && (p.Ready || slices.Contains(old.Serving[p.Workload], p.UID)) {
			pg.Serving[p.Workload] = append(pg.Serving[p.Workload], p.UID)
		}
	}
	for w, uids := range old.Serving {
		for _, uid := range uids {
			if a := b.Accounts[w]; a != nil && !slices.Contains(pg.Serving[w], uid) {
				a.Left++
				a.Next.Goal++
				pg.Debts[w] = a.Next
			}
		}
	}
	if !started || progress.Phase == scheduler.Done || progress.Phase == scheduler.Skipped {
		pg.Debts = nil
	}
	return pg
}

// count takes a pod that has served in the pool for Ready while it stays, so that
// trouble on a node that awaits its turn holds up no other.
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

// rest starts afresh the account of each workload that no node is waiting for,
// and drops those that no node has a part in.
func (b *book) rest(progress *scheduler.StageProgress, tallies map[Workload]*tally) {
	awaited := map[Workload]bool{}
	accounts := map[Workload]*account{}
	for name, pg := range b.Nodes {
		for w := range pg.Serving {
			accounts[w] = cmp.Or(b.Accounts[w], &account{})
		}
		for w := range pg.Debts {
			accounts[w] = cmp.Or(b.Accounts[w], &account{})
			awaited[w] = awaited[w] || progress.Unit(name).Phase != scheduler.Broken
		}
	}
	for w, a := range accounts {
		if tallies[w] == nil {
			tallies[w] = &tally{}
		}
		if t := tallies[w]; !awaited[w] {
			a.Next = debt{Goal: t.ready + a.Left, Size: t.size}
		}
	}
	b.Accounts = accounts
}

// awaits says which of the pods that left a node is not back in service, if any.
func (b *book) awaits(n Node, l *look, tallies map[Workload]*tally) (why string) {
	debts := b.Nodes[n.Name].Debts
	for _, w := range inOrder(debts) {
		if !n.Ready && w.Kind == "StatefulSet" {
			continue // Its pod cannot be replaced until the node is deleted.
		}
		d, t := debts[w], tallies[w]
		lacking := d.Goal - t.ready - b.Accounts[w].Left
		doubtedBefore := d.Doubted
		d.Doubted = lacking > 0 && lacking <= d.Size-t.size
		debts[w] = d
		replicas, known := l.Replicas[w]
		switch {
		case lacking <= 0:
		case d.Doubted && known && lacking <= d.Size-replicas:
		case d.Doubted && !known && doubtedBefore: // Its controller has had time to act.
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
