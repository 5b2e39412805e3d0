package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (c *Cluster) enqueue(p *pod) {
	if n := c.bestNode(p, c.nodes); n != nil {
		c.bind(p, n)
		return
	}
	c.setCondition(p, corev1.PodScheduled, false)
	p.Status.Conditions[0].Reason, p.Status.Conditions[0].Message = corev1.PodReasonUnschedulable, "No node is available."
	c.pending = append(c.pending, p)
	c.podChanged(p)
}

// schedule tries the waiting pods again.
func (c *Cluster) schedule() {
	c.pending = slices.DeleteFunc(c.pending, func(p *pod) bool {
		n := c.bestNode(p, c.nodes)
		if n != nil {
			c.bind(p, n)
		}
		return n != nil
	})
}

// bestNode spreads a workload's pods first, and then all pods.
func (c *Cluster) bestNode(p *pod, nodes []*node) (best *node) {
	fewest := 0
	for _, n := range nodes {
		if !n.ready || n.Spec.Unschedulable || !c.fits(p, n) {
			continue
		}
		if own := n.siblings(p); best == nil || cmp.Or(own-fewest, len(n.pods)-len(best.pods)) < 0 {
			best, fewest = n, own
		}
	}
	return best
}

func (n *node) siblings(p *pod) int {
	return count(n.pods, func(other *pod) bool { return other.replica.workload == p.replica.workload })
}

func (c *Cluster) fits(p *pod, n *node) bool {
	running := count(n.pods, func(p *pod) bool { return !p.finished() })
	return running < n.machine.MaxPods && selects(&p.Spec, n) && tolerates(&p.Spec, n, barring...) && c.reachesDisks(p, n) &&
		(!solitary(&p.Spec) || n.siblings(p) == 0)
}

// solitary pods refuse to share a node. Their anti-affinity is taken to be against their own kind.
func solitary(spec *corev1.PodSpec) bool {
	return spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && slices.ContainsFunc(
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname })
}

func selects(spec *corev1.PodSpec, n *node) bool {
	for key, value := range spec.NodeSelector {
		if got, has := n.Labels[key]; !has || got != value {
			return false
		}
	}
	return spec.Affinity == nil || spec.Affinity.NodeAffinity == nil ||
		matches(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, n)
}

// matches leaves out matchFields, with which a DaemonSet ties each pod to its own node.
func matches(selector *corev1.NodeSelector, n *node) bool {
	fails := func(r corev1.NodeSelectorRequirement) bool {
		value, has := n.Labels[r.Key]
		switch listed := has && slices.Contains(r.Values, value); r.Operator {
		case corev1.NodeSelectorOpIn:
			return !listed
		case corev1.NodeSelectorOpNotIn:
			return listed
		case corev1.NodeSelectorOpDoesNotExist:
			return has
		default:
			return !has
		}
	}
	return selector == nil || slices.ContainsFunc(selector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, fails)
	})
}

// barring are the effects that keep a new pod off a node.
var barring = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}

// tolerates asks about a node's taints with one of the effects. It leaves out those
// that only repeat the node's condition.
func tolerates(spec *corev1.PodSpec, n *node, effects ...corev1.TaintEffect) bool {
	return !slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool {
		if !slices.Contains(effects, taint.Effect) || strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			return false
		}
		return !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
				(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
		})
	})
}

// Wants says whether a waiting pod could run on a new node made from m.
func (c *Cluster) Wants(m Machine) bool {
	n := newNode(m)
	return slices.ContainsFunc(c.pending, func(p *pod) bool { return c.fits(p, n) })
}

// CanSpare says whether each pod of a node could be evicted now and run elsewhere.
func (c *Cluster) CanSpare(name string) bool {
	n := c.node(name)
	if n == nil {
		return false
	}
	others := without(slices.Clone(c.nodes), n)
	return !slices.ContainsFunc(n.movable(), func(p *pod) bool {
		return p.replica.workload.kind == bare || p.objection() != nil || c.bestNode(p, others) == nil
	})
}
