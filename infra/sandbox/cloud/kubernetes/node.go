package kubernetes

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PoolLabel names a node's agent pool.
const PoolLabel = "kubernetes.azure.com/agentpool"

// notReadyGrace is how long pods tolerate a node that is not Ready.
const notReadyGrace = 5 * time.Minute

// Machine is what a node is made from.
type Machine struct {
	Name, Version string
	Labels        map[string]string
	// Taints are written key=value:Effect.
	Taints  []string
	MaxPods int
	// PodsNeverReady makes it a node on which only DaemonSet and mirror pods work.
	PodsNeverReady bool
}

type node struct {
	corev1.Node
	rendering
	machine     Machine
	ready       bool
	flips       int // of ready, to void the timers of earlier states
	pods        []*pod
	moved       []*replica // evicted from here
	draining    bool
	wasCordoned bool
}

func (n *node) render() []byte { return n.of(&n.Node) }

func (c *Cluster) node(name string) *node { return find[*node](c, "nodes", "", name) }

func parseTaint(text string) corev1.Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

// newNode is not Ready, and not yet in a cluster.
func newNode(m Machine) *node {
	n := &node{Node: corev1.Node{TypeMeta: coreType("Node"), ObjectMeta: metav1.ObjectMeta{Name: m.Name}}}
	n.Labels = map[string]string{corev1.LabelHostname: m.Name}
	n.configure(m)
	n.Status.Capacity = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(m.MaxPods), resource.DecimalSI)}
	n.Status.Allocatable = n.Status.Capacity
	return n
}

// configure replaces the labels and taints that came from the machine, and leaves the others.
func (n *node) configure(m Machine) {
	for key := range n.machine.Labels {
		delete(n.Labels, key)
	}
	maps.Copy(n.Labels, m.Labels)
	for _, text := range n.machine.Taints {
		n.setTaint(parseTaint(text), false)
	}
	for _, text := range m.Taints {
		n.setTaint(parseTaint(text), true)
	}
	n.Status.NodeInfo.KubeletVersion = "v" + m.Version
	n.Status.NodeInfo.OperatingSystem = m.Labels[corev1.LabelOSStable]
	n.machine = m
}

func (n *node) setTaint(taint corev1.Taint, present bool) {
	n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	if present {
		n.Spec.Taints = append(n.Spec.Taints, taint)
	}
}

// AddNode registers a node, which is not yet Ready.
func (c *Cluster) AddNode(m Machine) {
	n := newNode(m)
	c.store("nodes", n)
	c.nodes = append(c.nodes, n)
	c.reportNode(n)
	for _, w := range c.workloads {
		c.cover(w, n)
	}
}

// Configure gives a node the labels, taints and version of m.
func (c *Cluster) Configure(m Machine) {
	if n := c.node(m.Name); n != nil {
		n.configure(m)
		c.nodeChanged(n)
		// The taint manager deletes such pods itself, and asks no budget.
		for _, p := range slices.Clone(n.pods) {
			if p.movable() && !tolerates(&p.Spec, n, corev1.TaintEffectNoExecute) {
				c.kill(p)
			}
		}
	}
}

// SetReady turns a node Ready or not, and its pods with it.
func (c *Cluster) SetReady(name string, ready bool) {
	n := c.node(name)
	if n == nil || n.ready == ready {
		return
	}
	n.ready = ready
	n.flips++
	c.reportNode(n)
	for _, p := range slices.Clone(n.pods) {
		if ready && p.stopped {
			c.removePod(p)
		} else {
			c.probe(p)
		}
	}
	if flips := n.flips; !ready {
		c.world.After(notReadyGrace, func() {
			for _, p := range n.movable() {
				if n.flips == flips {
					c.terminate(p)
				}
			}
		})
	}
}

func (c *Cluster) reportNode(n *node) {
	reason := "KubeletNotReady"
	if n.ready {
		reason = "KubeletReady"
	}
	n.Status.Conditions = []corev1.NodeCondition{{
		Type: corev1.NodeReady, Status: conditionStatus(n.ready), Reason: reason, LastHeartbeatTime: c.now(), LastTransitionTime: c.now(),
	}}
	n.setTaint(corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}, !n.ready)
	c.nodeChanged(n)
}

// Cordon keeps new pods off a node, or lets them on again.
func (c *Cluster) Cordon(name string, cordoned bool) {
	if n := c.node(name); n != nil && n.Spec.Unschedulable != cordoned {
		n.Spec.Unschedulable = cordoned
		c.nodeChanged(n)
	}
}

// Label sets one label of a node, or removes it if the value is empty.
func (c *Cluster) Label(name, key, value string) {
	if n := c.node(name); n != nil && n.Labels[key] != value {
		if n.Labels[key] = value; value == "" {
			delete(n.Labels, key)
		}
		c.nodeChanged(n)
	}
}

// nodeChanged must follow every change to a node.
func (c *Cluster) nodeChanged(n *node) {
	cordoned := n.Spec.Unschedulable
	n.setTaint(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, cordoned)
	if cordoned && !n.wasCordoned {
		n.wasCordoned = true
		c.score.NodesCordoned++
	}
	n.draining = n.draining && cordoned
	n.data = nil
	c.stamp(n)
	c.score.FewestReadyNodes = min(c.score.FewestReadyNodes, c.readyNodes())
	c.schedule()
	c.world.Changed()
}

func (c *Cluster) readyNodes() int { return count(c.nodes, func(n *node) bool { return n.ready }) }

// RemoveNode takes a node away, with whatever still runs on it.
func (c *Cluster) RemoveNode(name string) {
	n := c.node(name)
	if n == nil {
		return
	}
	c.nodes = without(c.nodes, n)
	c.drop("nodes", n)
	for _, p := range n.movable() {
		c.kill(p)
	}
	for _, p := range slices.Clone(n.pods) {
		c.removePod(p)
	}
	c.nodeChanged(n)
}

// movable lists the pods that a drain has to wait for.
func (n *node) movable() []*pod {
	return slices.DeleteFunc(slices.Clone(n.pods), func(p *pod) bool { return !p.movable() })
}

// NodeState is the truth about a node.
type NodeState struct {
	Ready, Cordoned bool
	// Pods counts all of them, and Movable those that a drain has to wait for.
	Pods, Movable int
}

// Node returns the state of a node, which is zero if it has not registered.
func (c *Cluster) Node(name string) NodeState {
	n := c.node(name)
	if n == nil {
		return NodeState{}
	}
	return NodeState{n.ready, n.Spec.Unschedulable, len(n.pods), count(n.pods, (*pod).movable)}
}
