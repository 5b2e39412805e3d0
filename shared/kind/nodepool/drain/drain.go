package drain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// A look is a cluster, arranged for the drain of one pool.
type look struct {
	Cluster
	job      Job
	strategy request.Strategy
	progress *scheduler.StageProgress
	// nodes are the pool's, with those that began to drain first at the front.
	nodes  []Node
	on     map[string][]*Pod
	guards guards
	// open holds the nodes that the pods could move to.
	open []Node
	// claimed counts each budget's disruptions that nodes under way will take.
	claimed map[*Budget]int
}

// Drain is the stage that empties a pool. A node is through when its pods have
// gone and those that replace them are Ready.
func (m *DriverState) Drain(run *scheduler.Run, name string, c Cluster, j Job) scheduler.Stage {
	l := &look{
		Cluster: c, job: j, strategy: run.Strategy, progress: run.Stage(run.Direction, name),
		nodes: c.Pool(j.Pool), on: c.tenants(), guards: c.guards(), open: c.others(j.Pool), claimed: map[*Budget]int{},
	}
	slices.SortStableFunc(l.nodes, l.bySeniority)
	b := m.book(run.Direction, name)
	tallies := b.update(l)

	stage := scheduler.Stage{ID: name, Noun: noun, Machines: true, Timeout: time.Duration(run.Strategy.DrainTimeout)}
	for _, n := range l.nodes {
		u := scheduler.Unit{ID: n.Name, Zone: n.Zone, Todo: j.cordon(n)}
		switch staying, terminating := l.split(n, b.Nodes[n.Name]); {
		case len(staying) > 0:
			l.evict(&u, n, staying)
			// A budget that the node's own moved pods have used up is not to blame.
			if unready := b.awaits(n, l, tallies); unready != "" && l.started(n) {
				u.Faulted, u.Why = true, unready+", and "+u.Why
			}
		case terminating != nil && n.Ready: // Only its kubelet can finish a pod.
			u.Why = fmt.Sprintf("pod %s is still terminating", terminating)
		default:
			u.Why = b.awaits(n, l, tallies)
		}
		l.judge(&u, n)
		stage.Units = append(stage.Units, u)
	}
	slices.SortFunc(stage.Units, func(a, b scheduler.Unit) int { return cmp.Compare(a.ID, b.ID) })
	return stage
}

func (l *look) started(n Node) bool { return !l.progress.Unit(n.Name).Started.IsZero() }

func (l *look) bySeniority(a, b Node) int {
	switch {
	case l.started(a) == l.started(b):
		return l.progress.Unit(a.Name).Started.Compare(l.progress.Unit(b.Name).Started)
	case l.started(a):
		return -1
	}
	return 1
}

// split returns the pods that must yet leave a node, and one that is leaving.
func (l *look) split(n Node, pg *page) (staying []*Pod, terminating *Pod) {
	for _, p := range l.on[n.Name] {
		switch {
		case p.Terminating && p.Finished: // Only a finalizer holds it.
		case p.Terminating:
			terminating = cmp.Or(terminating, p)
		case p.tolerates(cordonTaint) && !p.bare() && !slices.Contains(pg.Heedless, p.UID):
			// It came in spite of the cordon, and so would the next. It goes with the node.
		default:
			staying = append(staying, p)
		}
	}
	return staying, terminating
}

// evict gives a node the evictions that are worth trying now, and says what is
// in the way of the others.
func (l *look) evict(u *scheduler.Unit, n Node, pods []*Pod) {
	var evictions []Eviction
	var lasting, passing string
	claimed := map[*Budget]int{}
	for _, p := range pods {
		e := Eviction{Namespace: p.Namespace, Name: p.Name, UID: p.UID}
		if p.Finished {
			evictions = append(evictions, e)
			continue
		}
		if disk := strandedDisk(p, l.open); disk != nil {
			u.Busy, u.Why = true, fmt.Sprintf("the disk of pod %s is in %s, where no other node is Ready", p, disk.place())
		}
		guards := l.guards.of(p)
		if why := cmp.Or(unconsented(p, l.strategy), overguarded(p, guards)); why != "" {
			lasting = cmp.Or(lasting, why)
			continue
		}
		if len(guards) == 1 {
			b := guards[0]
			e.Budget = b.Name
			ahead := l.claimed[b] + claimed[b]
			if ahead >= b.Allowed {
				passing = cmp.Or(passing, fmt.Sprintf("pod %s is held by the PodDisruptionBudget %s, with %d of %s healthy",
					p, b, b.Healthy, plan.Count(b.Expected, "pod")))
			}
			// The first in line asks whatever the status says, since it may be stale.
			// So does a pod that is not Ready, which may go without using the budget.
			if p.Ready {
				if claimed[b]++; ahead >= max(b.Allowed, 1) {
					continue
				}
			}
		}
		evictions = append(evictions, e)
	}
	if l.competes(n) && !u.Busy {
		for b, count := range claimed {
			l.claimed[b] += count
		}
	}
	arg, _ := json.Marshal(evictions) // Strings always encode.
	u.Todo = append(u.Todo, scheduler.Action{Verb: VerbEvict, Arg: string(arg), Cost: field.Replace, Repeat: true})
	if l.started(n) {
		u.Why = cmp.Or(u.Why, lasting, passing, fmt.Sprintf("pod %s has not left", pods[0]))
	}
}

// competes reports whether the scheduler will send the node's evictions. Such
// nodes are served in the order that they began, so each is refused only for as
// long as those before it need.
func (l *look) competes(n Node) bool {
	return l.started(n) && l.progress.Unit(n.Name).Ended.IsZero()
}

// judge sets a unit's health, from its Todo and Why.
func (l *look) judge(u *scheduler.Unit, n Node) {
	switch pending := len(u.Todo) > 0; {
	case pending && !n.Ready:
		u.Health, u.Why = scheduler.Unhealthy, cmp.Or(u.Why, "it is not Ready")
	case pending && !l.started(n):
	case u.Why != "":
		// A node that someone else has emptied must still see its pods out.
		u.Health, u.New = scheduler.Unknown, !l.started(n)
	case !n.Ready:
		u.Excused = true // It holds nothing now, and is about to be deleted.
	}
}

// strandedDisk returns a disk of the pod that none of the nodes could attach.
func strandedDisk(p *Pod, nodes []Node) *Disk {
	for i, disk := range p.Disks {
		if !slices.ContainsFunc(nodes, func(n Node) bool { return slices.Contains(disk.Zones, n.Zone) }) {
			return &p.Disks[i]
		}
	}
	return nil
}

// unconsented says what evicting a pod would destroy, unless the request allows it.
func unconsented(p *Pod, s request.Strategy) string {
	switch {
	case p.bare() && !s.Force:
		return fmt.Sprintf("pod %s has no controller to recreate it (strategy.force allows losing it)", p)
	case p.EmptyDir && !s.DeleteEmptyDirData:
		return fmt.Sprintf("pod %s keeps data in an emptyDir volume (strategy.delete_emptydir_data allows losing it)", p)
	}
	return ""
}

func overguarded(p *Pod, guards []*Budget) string {
	if len(guards) < 2 {
		return ""
	}
	var names []string
	for _, b := range guards {
		names = append(names, b.String())
	}
	return fmt.Sprintf("pod %s is under the %s, and Kubernetes evicts no pod that has several", p, plan.Name("PodDisruptionBudget", names))
}
