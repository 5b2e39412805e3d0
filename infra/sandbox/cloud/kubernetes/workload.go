package kubernetes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of workload. A loaded pod may have a controller of any other kind.
const (
	deployment  = "Deployment"
	replicaSet  = "ReplicaSet"
	statefulSet = "StatefulSet"
	daemonSet   = "DaemonSet"
	job         = "Job"
	bare        = "Pod"
	mirror      = "Mirror"
)

const (
	defaultReadyAfter = 20 * time.Second
	defaultStopAfter  = 5 * time.Second
)

// workload is a controller and its pods.
type workload struct {
	namespace, name, kind string
	template              corev1.Pod
	readyAfter, stopAfter time.Duration
	diskZones             []string // label values, which the replicas' disks take in turn
	replicas              []*replica
	fewest                int
}

// replica is one place in a workload, which a series of pods fills.
type replica struct {
	workload *workload
	pod      *pod // the latest
	ordinal  int
	born     int // pods so far
	moves    int
	ailments int
	retired  bool
}

func (w *workload) perNode() bool { return w.kind == daemonSet || w.kind == mirror }

func (w *workload) ready() int {
	return count(w.replicas, func(r *replica) bool { return r.pod != nil && r.pod.healthy() })
}

func (w *workload) addReplica() *replica {
	r := &replica{workload: w}
	if n := len(w.replicas); n > 0 {
		r.ordinal = w.replicas[n-1].ordinal + 1
	}
	w.replicas = append(w.replicas, r)
	return r
}

func (r *replica) retire() {
	r.retired = true
	r.workload.replicas = without(r.workload.replicas, r)
}

// newPod makes a replica's next pod, from the one before it or else from the template.
func (c *Cluster) newPod(r *replica, n *node) *pod {
	w := r.workload
	from := &w.template
	if r.pod != nil {
		from = &r.pod.Pod
	}
	p := &pod{replica: r}
	p.ObjectMeta = metav1.ObjectMeta{
		Name: from.Name, GenerateName: from.GenerateName, Namespace: w.namespace,
		Labels: from.Labels, Annotations: from.Annotations, OwnerReferences: from.OwnerReferences,
	}
	p.Spec, p.Status.Phase = *from.Spec.DeepCopy(), corev1.PodPending
	p.Spec.NodeName = ""
	switch {
	case w.kind == mirror:
		p.Name = w.name + "-" + n.Name
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.Name, UID: n.UID, Controller: new(true)}}
	case w.kind == statefulSet && r.pod != nil:
	case w.kind == statefulSet || w.kind == bare:
		p.Name = w.name + "-" + strconv.Itoa(r.ordinal)
	default:
		p.Name = c.freeName(r, from.GenerateName)
	}
	if r.pod == nil && len(w.diskZones) > 0 {
		c.attachDisk(p, w.diskZones[r.ordinal%len(w.diskZones)])
	}
	c.admit(p)
	return p
}

func (c *Cluster) freeName(r *replica, prefix string) string {
	w := r.workload
	if prefix == "" {
		prefix = w.name + "-"
	}
	for {
		r.born++
		name := prefix + string(uidOf(w.name, strconv.Itoa(r.ordinal), r.born))[:5]
		if _, taken := c.search("pods", w.namespace+"/"+name); !taken {
			return name
		}
	}
}

// replace is a controller's answer to losing a pod.
func (c *Cluster) replace(old *pod) {
	r := old.replica
	switch w := r.workload; {
	case r.pod != old || r.retired || w.kind == bare:
	case old.finished() || (w.perNode() && !slices.Contains(c.nodes, old.node)):
		r.retire()
	case w.perNode():
		c.bind(c.newPod(r, old.node), old.node)
	default:
		c.enqueue(c.newPod(r, nil))
	}
}

// cover gives a node its pod of a DaemonSet or of a static manifest.
func (c *Cluster) cover(w *workload, n *node) {
	if w.perNode() && selects(&w.template.Spec, n) && tolerates(&w.template.Spec, n, barring...) {
		c.bind(c.newPod(w.addReplica(), n), n)
	}
}

func (c *Cluster) workload(name string) (*workload, error) {
	for _, w := range c.workloads {
		if name == w.name || name == w.namespace+"/"+w.name {
			return w, nil
		}
	}
	return nil, fmt.Errorf("the cluster has no workload %q", name)
}

// Scale sets the replicas of a workload, given as name or namespace/name.
func (c *Cluster) Scale(name string, replicas int) error {
	w, err := c.workload(name)
	if err != nil {
		return err
	}
	if w.perNode() || replicas < 0 || replicas > maxReplicas {
		return fmt.Errorf("%s %s cannot have %d replicas", w.kind, name, replicas)
	}
	for len(w.replicas) > replicas {
		last := w.replicas[len(w.replicas)-1]
		last.retire()
		c.terminate(last.pod)
	}
	for len(w.replicas) < replicas {
		r := w.addReplica()
		if old := find[*pod](c, "pods", w.namespace, w.name+"-"+strconv.Itoa(r.ordinal)); old != nil && old.replica.retired {
			c.removePod(old) // its name is needed again
		}
		c.enqueue(c.newPod(r, nil))
	}
	return nil
}

// Afflict keeps some replicas of a workload unready, wherever they run. Zero means all of
// them, and for good.
func (c *Cluster) Afflict(name string, replicas int, d time.Duration) error {
	w, err := c.workload(name)
	if err != nil {
		return err
	}
	for i, r := range w.replicas {
		if replicas > 0 && i >= replicas {
			break
		}
		r.ailments++
		c.probe(r.pod)
		if d > 0 {
			c.world.After(d, func() {
				r.ailments--
				c.probe(r.pod)
			})
		}
	}
	return nil
}

// WorkloadState is the truth about a workload.
type WorkloadState struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Replicas    int    `json:"replicas"`
	Ready       int    `json:"ready"`
	FewestReady int    `json:"fewest_ready"`
	// Moves counts the pods that had to leave a node, and MaxMoves the most for one replica.
	Moves    int `json:"moves"`
	MaxMoves int `json:"max_moves"`
	// Pools counts its pods in each pool.
	Pools map[string]int `json:"pools"`
}

// Workloads returns every workload, in the order they were added.
func (c *Cluster) Workloads() []WorkloadState {
	var states []WorkloadState
	for _, w := range c.workloads {
		s := WorkloadState{
			Namespace: w.namespace, Name: w.name, Kind: w.kind, Replicas: len(w.replicas),
			Ready: w.ready(), FewestReady: w.fewest, Pools: map[string]int{},
		}
		for _, r := range w.replicas {
			s.Moves, s.MaxMoves = s.Moves+r.moves, max(s.MaxMoves, r.moves)
			if p := r.pod; p.node != nil && !p.gone {
				s.Pools[p.node.Labels[PoolLabel]]++
			}
		}
		states = append(states, s)
	}
	return states
}

// controller is a workload as the apps API shows it.
type controller struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int                    `json:"replicas,omitempty"`
		Selector metav1.LabelSelector   `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
	Status struct {
		Replicas      int `json:"replicas"`
		ReadyReplicas int `json:"readyReplicas"`
	} `json:"status"`
	workload *workload
}

func (c *controller) render() []byte {
	w := c.workload
	c.Spec.Replicas, c.Status.Replicas, c.Status.ReadyReplicas = len(w.replicas), len(w.replicas), w.ready()
	return encode(c)
}

// register adds a workload and the objects that stand for it.
func (c *Cluster) register(w *workload) {
	c.workloads = append(c.workloads, w)
	owner := metav1.GetControllerOf(&w.template)
	if owner == nil || owner.APIVersion != "apps/v1" {
		return
	}
	own := c.publish(w, *owner)
	if w.kind == deployment {
		parent := ownerOf(deployment, w.namespace, w.name)
		own.OwnerReferences = []metav1.OwnerReference{parent}
		if _, listed := c.search("deployments", w.namespace+"/"+w.name); !listed {
			c.publish(w, parent)
		}
	}
}

func (c *Cluster) publish(w *workload, as metav1.OwnerReference) *controller {
	o := &controller{
		TypeMeta: metav1.TypeMeta{APIVersion: as.APIVersion, Kind: as.Kind}, workload: w,
		ObjectMeta: metav1.ObjectMeta{Name: as.Name, Namespace: w.namespace, UID: as.UID},
	}
	o.Spec.Selector.MatchLabels, o.Spec.Template.Labels, o.Spec.Template.Spec = w.template.Labels, w.template.Labels, w.template.Spec
	c.store(strings.ToLower(as.Kind)+"s", o)
	return o
}

func ownerOf(kind, namespace, name string) metav1.OwnerReference {
	group := "apps/v1"
	if kind == job {
		group = "batch/v1"
	}
	return metav1.OwnerReference{APIVersion: group, Kind: kind, Name: name, UID: uidOf(kind, namespace+"/"+name, 0), Controller: new(true)}
}
