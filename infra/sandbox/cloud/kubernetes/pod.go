package kubernetes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// createTime is how long a pod stays Pending on its node.
const createTime = 2 * time.Second

type pod struct {
	corev1.Pod
	rendering
	replica *replica
	node    *node
	budgets []*budget

	started    bool // its application has had its time to start
	ready      bool
	readySince time.Time
	stopped    bool // it only waits for its node to confirm that
	gone       bool
}

func (p *pod) render() []byte { return p.of(&p.Pod) }

func (p *pod) terminating() bool { return p.DeletionTimestamp != nil }
func (p *pod) healthy() bool     { return p.ready && !p.terminating() && !p.gone }
func (p *pod) movable() bool     { return !p.replica.workload.perNode() && !p.finished() }

func (p *pod) finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// admit stores a pod and tells the budgets that cover it.
func (c *Cluster) admit(p *pod) {
	p.TypeMeta, p.replica.pod = coreType("Pod"), p
	c.store("pods", p)
	for _, b := range c.budgets {
		b.consider(p)
	}
}

func (c *Cluster) bind(p *pod, n *node) {
	w := p.replica.workload
	p.node, p.Spec.NodeName, n.pods = n, n.Name, append(n.pods, p)
	p.Status.Conditions = nil
	p.Status.StartTime = new(c.now())
	c.setCondition(p, corev1.PodScheduled, true)
	c.setCondition(p, corev1.PodReady, false)
	if !c.settled {
		p.Status.Phase, p.started = corev1.PodRunning, true
		c.probe(p)
		return
	}
	c.podChanged(p)
	c.start(p, w.readyAfter)
}

func (c *Cluster) start(p *pod, readyAfter time.Duration) {
	c.world.After(min(createTime, readyAfter), func() {
		p.Status.Phase = corev1.PodRunning
		c.podChanged(p)
	})
	c.world.After(readyAfter, func() {
		p.started = true
		c.probe(p)
	})
}

func (c *Cluster) setCondition(p *pod, kind corev1.PodConditionType, holds bool) {
	p.Status.Conditions = slices.DeleteFunc(p.Status.Conditions, func(old corev1.PodCondition) bool { return old.Type == kind })
	p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: conditionStatus(holds), LastTransitionTime: c.now()})
}

// probe brings a pod's readiness up to date.
func (c *Cluster) probe(p *pod) {
	ready := p.started && !p.gone && !p.finished() && p.replica.ailments == 0
	if n := p.node; n != nil {
		ready = ready && n.ready && (!n.machine.PodsNeverReady || !p.movable())
	}
	if ready != p.ready {
		p.ready, p.readySince = ready, c.now().Time
		c.setCondition(p, corev1.PodReady, ready)
		c.podChanged(p)
	}
}

// podChanged must follow every change to a pod.
func (c *Cluster) podChanged(p *pod) {
	p.data = nil
	c.stamp(p)
	for _, b := range p.budgets {
		b.outdated = true
	}
	if w := p.replica.workload; !p.healthy() {
		w.fewest = min(w.fewest, w.ready())
	}
	c.world.Changed()
}

// terminate begins a pod's graceful deletion.
func (c *Cluster) terminate(p *pod) {
	if p.terminating() || p.gone {
		return
	}
	w, grace := p.replica.workload, int64(corev1.DefaultTerminationGracePeriodSeconds)
	if given := p.Spec.TerminationGracePeriodSeconds; given != nil {
		grace = *given
	}
	p.DeletionTimestamp = new(metav1.NewTime(c.now().Add(time.Duration(grace) * time.Second)))
	p.DeletionGracePeriodSeconds = &grace
	c.podChanged(p)
	if p.Spec.NodeName == "" || p.finished() {
		c.removePod(p)
		return
	}
	if p.movable() {
		p.replica.moves++
		c.scoreLoss(p)
	}
	if w.kind != statefulSet && !w.perNode() {
		c.replace(p)
	}
	c.stop(p)
}

func (c *Cluster) scoreLoss(p *pod) {
	if p.replica.workload.kind == bare {
		c.score.PodsLost++
	}
	if slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
		c.score.EmptyDirsLost++
	}
}

func (c *Cluster) stop(p *pod) {
	c.world.After(p.replica.workload.stopAfter, func() {
		if p.stopped = true; p.node == nil || p.node.ready {
			c.removePod(p)
		}
	})
}

func (c *Cluster) removePod(p *pod) {
	if p.gone {
		return
	}
	p.gone = true
	c.drop("pods", p)
	c.pending = without(c.pending, p)
	for _, b := range p.budgets {
		b.pods = without(b.pods, p)
	}
	if n := p.node; n != nil {
		n.pods = without(n.pods, p)
		n.draining = n.draining && slices.ContainsFunc(n.pods, (*pod).movable)
	}
	c.podChanged(p)
	c.replace(p)
	c.schedule()
}

// kill deletes a pod without asking its budgets.
func (c *Cluster) kill(p *pod) {
	wasHealthy := p.healthy()
	if !p.terminating() && !p.finished() {
		c.score.PodsKilled++
	}
	c.terminate(p)
	if wasHealthy && slices.ContainsFunc(p.budgets, (*budget).short) {
		c.score.BudgetViolations++
	}
}
