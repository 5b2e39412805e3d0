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

// An observation is one read of a cluster, arranged for the drain of one pool.
type observation struct {
	Cluster
	job      Job
	strategy request.Strategy
	progress *scheduler.StageProgress
	// nodes are the pool's, with those that began to drain first at the front.
	nodes   []Node
	on      map[string][]*Pod
	budgets budgetIndex
	// open holds the nodes that the pods could move to.
	open []Node
	// claimed counts each budget's disruptions that nodes under way will take.
	claimed map[*Budget]int
}

// Drain is the stage that empties a pool. A node is done when its pods have
// gone and those that replace them are Ready.
func (ds *DriverState) Drain(run *scheduler.Run, name string, c Cluster, j Job) scheduler.Stage {
	o := &observation{
		Cluster: c, job: j, strategy: run.Strategy, progress: run.Stage(run.Direction, name),
		nodes: c.Pool(j.Pool), on: c.podsByNode(), budgets: c.budgetIndex(), open: c.others(j.Pool), claimed: map[*Budget]int{},
	}
	slices.SortStableFunc(o.nodes, o.byStartTime)
	state := ds.stage(run.Direction, name)
	tallies := state.update(o)

	stage := scheduler.Stage{ID: name, Noun: noun, Machines: true, Timeout: time.Duration(run.Strategy.DrainTimeout)}
	for _, n := range o.nodes {
		u := scheduler.Unit{ID: n.Name, Zone: n.Zone, Todo: j.cordon(n)}
		switch staying, terminating := o.split(n, state.Nodes[n.Name]); {
		case len(staying) > 0:
			o.evict(&u, n, staying)
			// If the pods that have already moved are not Ready, it is they that use up
			// the budget, so the node has failed rather than been blocked.
			if unready := state.awaits(n, o, tallies); unready != "" && o.started(n) {
				u.Faulted = true
				u.Why = unready + ", and " + u.Why
			}
		case terminating != nil && n.Ready: // Only its kubelet can finish a pod.
			u.Why = fmt.Sprintf("pod %s is still terminating", terminating)
		default:
			u.Why = state.awaits(n, o, tallies)
		}
		o.judge(&u, n)
		stage.Units = append(stage.Units, u)
	}
	slices.SortFunc(stage.Units, func(a, b scheduler.Unit) int { return cmp.Compare(a.ID, b.ID) })
	return stage
}

func (o *observation) started(n Node) bool { return !o.progress.Unit(n.Name).Started.IsZero() }

func (o *observation) byStartTime(a, b Node) int {
	switch {
	case o.started(a) == o.started(b):
		return o.progress.Unit(a.Name).Started.Compare(o.progress.Unit(b.Name).Started)
	case o.started(a):
		return -1
	}
	return 1
}

// split returns the pods that must yet leave a node, and one that is leaving.
func (o *observation) split(n Node, node *nodeState) (staying []*Pod, terminating *Pod) {
	for _, p := range o.on[n.Name] {
		switch {
		case p.Terminating && p.Finished: // Only a finalizer holds it.
		case p.Terminating:
			terminating = cmp.Or(terminating, p)
		case p.tolerates(cordonTaint) && !p.bare() && !slices.Contains(node.IgnoreCordon, p.UID):
			// The pod arrived in spite of the cordon, and so would its replacement.
			// Evicting it would never end, so it is deleted with the node.
		default:
			staying = append(staying, p)
		}
	}
	return staying, terminating
}

// evict gives a node the evictions that are worth trying now, and says what is
// in the way of the others.
func (o *observation) evict(u *scheduler.Unit, n Node, pods []*Pod) {
	var evictions []Eviction
	var permanent, temporary string
	claimed := map[*Budget]int{}
	for _, p := range pods {
		e := Eviction{Namespace: p.Namespace, Name: p.Name, UID: p.UID}
		if p.Finished {
			evictions = append(evictions, e)
			continue
		}
		if disk := strandedDisk(p, o.open); disk != nil {
			u.Busy = true
			u.Why = fmt.Sprintf("the disk of pod %s is in %s, where no other node is Ready", p, disk.place())
		}
		budgets := o.budgets.of(p)
		if why := cmp.Or(unconsented(p, o.strategy), multipleBudgets(p, budgets)); why != "" {
			permanent = cmp.Or(permanent, why)
			continue
		}
		if len(budgets) == 1 {
			e.Budget = budgets[0].Name
			try, why := o.claim(p, budgets[0], claimed)
			temporary = cmp.Or(temporary, why)
			if !try {
				continue
			}
		}
		evictions = append(evictions, e)
	}
	if o.competes(n) && !u.Busy {
		for b, count := range claimed {
			o.claimed[b] += count
		}
	}
	arg, _ := json.Marshal(evictions) // Strings always encode.
	u.Todo = append(u.Todo, scheduler.Action{Verb: VerbEvict, Arg: string(arg), Cost: field.Replace, Repeat: true})
	if o.started(n) {
		u.Why = cmp.Or(u.Why, permanent, temporary, fmt.Sprintf("pod %s has not left", pods[0]))
	}
}

// claim queues a pod for one of its budget's disruptions, and counts it in the
// node's own claims. It reports whether to try the eviction now, and says so if
// the budget is used up.
func (o *observation) claim(p *Pod, b *Budget, claimed map[*Budget]int) (try bool, why string) {
	ahead := o.claimed[b] + claimed[b]
	if ahead >= b.Allowed {
		why = fmt.Sprintf("pod %s is held by the PodDisruptionBudget %s, with %d of %s healthy",
			p, b, b.Healthy, plan.Count(b.Expected, "pod"))
	}
	if !p.Ready {
		return true, why // Kubernetes may let it go without using the budget.
	}
	claimed[b]++
	// The first pod in line is always tried, since the budget's status may be stale.
	return ahead < max(b.Allowed, 1), why
}

// competes reports whether the scheduler will send the node's evictions. Such
// nodes share each budget in the order that they began, so that none starves.
func (o *observation) competes(n Node) bool {
	return o.started(n) && o.progress.Unit(n.Name).Ended.IsZero()
}

// judge sets a unit's health, from its Todo and Why.
func (o *observation) judge(u *scheduler.Unit, n Node) {
	switch pending := len(u.Todo) > 0; {
	case pending && !n.Ready:
		u.Health = scheduler.Unhealthy
		u.Why = cmp.Or(u.Why, "it is not Ready")
	case pending && !o.started(n):
	case u.Why != "":
		// Even if someone else emptied the node, its pods must finish terminating.
		u.Health = scheduler.Unknown
		u.New = !o.started(n)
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

// multipleBudgets says why a pod under several budgets cannot be evicted, or returns "".
func multipleBudgets(p *Pod, budgets []*Budget) string {
	if len(budgets) < 2 {
		return ""
	}
	var names []string
	for _, b := range budgets {
		names = append(names, b.String())
	}
	return fmt.Sprintf("pod %s is under the %s, and Kubernetes evicts no pod that has several", p, plan.Name("PodDisruptionBudget", names))
}
