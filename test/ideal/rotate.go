package ideal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// Rotation is the replacement of an agent pool, and its rules.
type Rotation struct {
	// Target is the pool's ID or name.
	Target string
	// Patch is merged over the pool's document, so its changes are under "properties".
	Patch json.RawMessage
	// RenameTo is the new pool's name. Without it the pods move twice, by way of a pool called
	// TemporaryName, which is "tmp" by default.
	RenameTo, TemporaryName string
	// Window, Canary, CrossZone and MinHealthy are as in a Job, and hold for each drain.
	Window     string
	Canary     int
	CrossZone  bool
	MinHealthy time.Duration
}

var errRotationStuck = errors.New("the rotation cannot finish: a node or a pod is never Ready, or a budget never allows an eviction")

// rotation is one run of a Rotation.
type rotation struct {
	Rotation
	timeline
	cluster cloud.DirectCluster
}

// Rotate does the rotation on a fresh simulator. It fails where it cannot be finished.
func Rotate(fleet cloud.Fleet, seed uint64, start time.Time, job Rotation) (Result, error) {
	r := &rotation{Rotation: job}
	if err := r.begin(fleet, seed, start, errRotationStuck); err != nil {
		return Result{}, err
	}
	cluster, name, err := r.cloud.DirectPool(job.Target)
	if err != nil {
		return Result{}, err
	}
	r.cluster = cluster
	original, _ := cluster.Pool(name)
	if err := r.rotate(original); err != nil {
		return Result{}, err
	}
	return Result{Elapsed: r.now.Sub(start), Score: r.cloud.Score(original.ID), Policy: Sliding}, nil
}

var fixedCount = []byte(`{"properties": {"enableAutoScaling": false, "minCount": null, "maxCount": null}}`)

func (r *rotation) rotate(original cloud.Pool) error {
	route := []string{original.Name, r.RenameTo}
	if r.RenameTo == "" {
		route = []string{original.Name, cmp.Or(r.TemporaryName, "tmp"), original.Name}
	}
	autoscaled := gjson.GetBytes(original.Document, "properties.enableAutoScaling").Bool()
	if autoscaled {
		if err := r.cluster.Put(original.Name, original.Document, fixedCount); err != nil {
			return fmt.Errorf("holding the autoscaler: %w", err)
		}
	}
	for i, to := range route[1:] {
		if _, taken := r.cluster.Pool(to); taken {
			return fmt.Errorf("the name %s is taken", to)
		}
		if err := r.put(to, original.Document, r.Patch, fixedCount); err != nil {
			return err
		}
		if err := r.drain(route[i]); err != nil {
			return err
		}
		if err := r.remove(route[i]); err != nil {
			return err
		}
	}
	if autoscaled {
		return r.put(route[len(route)-1], original.Document, r.Patch)
	}
	return nil
}

// put writes a pool and waits until it has succeeded with all its nodes Ready.
func (r *rotation) put(name string, document []byte, patches ...[]byte) error {
	if err := r.cluster.Put(name, document, patches...); err != nil {
		return fmt.Errorf("writing pool %s: %w", name, err)
	}
	return r.await(name, func(p cloud.Pool, _ bool) bool { return p.State == "Succeeded" && p.Ready == len(p.Nodes) })
}

func (r *rotation) remove(name string) error {
	if err := r.cluster.Delete(name); err != nil {
		return fmt.Errorf("deleting pool %s: %w", name, err)
	}
	return r.await(name, func(_ cloud.Pool, exists bool) bool { return !exists })
}

func (r *rotation) await(name string, reached func(p cloud.Pool, exists bool) bool) error {
	for {
		p, exists := r.cluster.Pool(name)
		switch {
		case reached(p, exists):
			return nil
		case p.State == "Failed":
			return fmt.Errorf("pool %s failed: %s", name, gjson.GetBytes(p.Document, "properties.status.provisioningError.message"))
		}
		if err := r.sleep(time.Time{}); err != nil {
			return err
		}
	}
}

func (r *rotation) drain(name string) error {
	p, _ := r.cluster.Pool(name)
	window, err := windowOf(r.Window, len(p.Nodes))
	if err != nil {
		return err
	}
	for _, n := range p.Nodes {
		r.cluster.Cordon(n.Name)
	}
	left := p.Nodes
	if !r.CrossZone {
		slices.SortStableFunc(left, func(a, b cloud.Node) int { return cmp.Compare(a.Zone, b.Zone) })
	}
	var active []cloud.Node
	for len(left)+len(active) > 0 {
		room := window
		if done := len(p.Nodes) - len(left) - len(active); done < r.Canary {
			room = min(room, r.Canary-done)
		}
		for len(left) > 0 && len(active) < room && (r.CrossZone || len(active) == 0 || active[0].Zone == left[0].Zone) {
			active, left = append(active, left[0]), left[1:]
		}
		if active, err = r.advance(active); err != nil {
			return err
		}
	}
	return nil
}

// advance evicts what it can and returns the nodes that are not done. If none is, it first
// lets time pass.
func (r *rotation) advance(active []cloud.Node) ([]cloud.Node, error) {
	var deadline time.Time
	before := len(active)
	active = slices.DeleteFunc(active, func(n cloud.Node) bool {
		since, moved := r.cluster.Drain(n.Name)
		proven := since.Add(r.MinHealthy)
		if moved && proven.After(r.now) && (deadline.IsZero() || proven.Before(deadline)) {
			deadline = proven
		}
		return moved && !proven.After(r.now)
	})
	if len(active) < before {
		return active, nil
	}
	return active, r.sleep(deadline)
}
