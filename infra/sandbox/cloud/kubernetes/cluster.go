// Package kubernetes simulates the part of a cluster that a drain meets: nodes, pods, their
// controllers and disruption budgets, a scheduler, and the API server in front of them.
//
// It has no clock and no lock of its own. Its owner supplies the first and holds the second.
package kubernetes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// World is what a cluster runs in.
type World struct {
	Now   func() time.Time
	After func(time.Duration, func())
	// Changed is called after each change to a node or a pod.
	Changed func()
}

// Score is what has been done to a cluster's nodes and pods.
type Score struct {
	// FewestReadyNodes includes cordoned ones.
	FewestReadyNodes int `json:"fewest_ready_nodes"`
	// Evictions counts those granted, to anyone. EvictionsRefused counts those that a budget
	// denied to a client.
	Evictions        int `json:"evictions"`
	EvictionsRefused int `json:"evictions_refused"`
	// PodsKilled counts running pods that were deleted, or lost their node, without an eviction.
	PodsKilled int `json:"pods_killed"`
	// PodsLost counts those that ended with no controller to recreate them, and
	// EmptyDirsLost those that took an emptyDir volume with them.
	PodsLost      int `json:"pods_lost"`
	EmptyDirsLost int `json:"empty_dirs_lost"`
	// BudgetViolations counts the kills that left a budget short.
	BudgetViolations int `json:"budget_violations"`
	NodesCordoned    int `json:"nodes_cordoned"`
	// MaxDraining is the most nodes at once between their first eviction and being empty.
	MaxDraining int `json:"max_draining"`
}

// Cluster is one simulated cluster.
type Cluster struct {
	// Denied lists the rights that clients lack, such as "patch nodes" or "create pods/eviction".
	Denied []string

	world     World
	version   int
	settled   bool
	lists     map[string][]entry // by resource, in order of key
	nodes     []*node            // oldest first
	workloads []*workload
	budgets   []*budget
	pending   []*pod // without a node, oldest first
	score     Score
}

// New returns an empty cluster. Fill it, then call Settle.
func New(w World) *Cluster { return &Cluster{world: w, lists: map[string][]entry{}} }

// Settle ends the set-up. Until then, nodes and pods are born a day old and Ready.
func (c *Cluster) Settle() {
	c.settled = true
	c.score = Score{FewestReadyNodes: c.readyNodes()}
	for _, w := range c.workloads {
		w.fewest = w.ready()
	}
}

// Score returns the score so far.
func (c *Cluster) Score() Score { return c.score }

func (c *Cluster) now() metav1.Time {
	if !c.settled {
		return metav1.NewTime(c.world.Now().Add(-24 * time.Hour))
	}
	return metav1.NewTime(c.world.Now())
}

// entry is an object that the API serves.
type entry interface {
	metav1.Object
	render() []byte
}

// rendering keeps an object's JSON until it changes: clients list far more often than that.
type rendering struct{ data []byte }

func (r *rendering) of(object any) []byte {
	if r.data == nil {
		r.data = encode(object)
	}
	return r.data
}

func encode(object any) []byte {
	data, err := json.Marshal(object)
	if err != nil {
		panic(err) // the API's own types always encode
	}
	return data
}

func keyOf(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

func (c *Cluster) search(resource, key string) (int, bool) {
	return slices.BinarySearchFunc(c.lists[resource], key, func(e entry, key string) int { return strings.Compare(keyOf(e), key) })
}

// find returns the zero value when there is no such object.
func find[T entry](c *Cluster, resource, namespace, name string) (found T) {
	if i, ok := c.search(resource, namespace+"/"+name); ok {
		found, _ = c.lists[resource][i].(T)
	}
	return found
}

// store adds an object, with the metadata that the API server would give it.
func (c *Cluster) store(resource string, e entry) {
	c.stamp(e)
	if e.GetUID() == "" {
		e.SetUID(uidOf(resource, keyOf(e), c.version))
	}
	if e.GetCreationTimestamp().Time.IsZero() {
		e.SetCreationTimestamp(c.now())
	}
	i, _ := c.search(resource, keyOf(e))
	c.lists[resource] = slices.Insert(c.lists[resource], i, e)
}

func uidOf(kind, key string, nth int) types.UID {
	return types.UID(uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %s %d", kind, key, nth)).String())
}

func (c *Cluster) drop(resource string, e entry) {
	if i, ok := c.search(resource, keyOf(e)); ok {
		c.lists[resource] = slices.Delete(c.lists[resource], i, i+1)
	}
}

func (c *Cluster) stamp(o metav1.Object) {
	c.version++
	o.SetResourceVersion(strconv.Itoa(c.version))
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func count[T any](list []T, counts func(T) bool) (n int) {
	for _, item := range list {
		if counts(item) {
			n++
		}
	}
	return n
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func coreType(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
