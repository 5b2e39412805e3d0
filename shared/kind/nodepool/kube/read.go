package kube

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
)

// Read reads the cluster, and asks how many pods the doubted workloads want.
// Successive reads share their maps and slices, which must not be changed.
func (c *Client) Read(ctx context.Context, doubts ...drain.Workload) (drain.Cluster, error) {
	nodes, err := listCached(ctx, c, nodesPath, &c.nodes, nodeObject.convert)
	if err != nil {
		return drain.Cluster{}, err
	}
	pods, err := listCached(ctx, c, podsPath, &c.pods, podObject.convert)
	if err != nil {
		return drain.Cluster{}, err
	}
	cluster := drain.Cluster{Nodes: nodes}
	cluster.Budgets, err = listCached(ctx, c, budgetsPath, &c.budgets, budgetObject.convert)
	if err != nil {
		return drain.Cluster{}, err
	}
	cluster.Pods, err = c.withDisks(ctx, pods)
	if err != nil {
		return drain.Cluster{}, err
	}
	cluster.Replicas, err = c.replicas(ctx, doubts)
	if err != nil {
		return drain.Cluster{}, err
	}
	return cluster, nil
}

// A decodeCache holds what the last listing decoded, by a hash of each object's JSON.
// Few objects change between two polls, and decoding is most of a poll's cost.
type decodeCache[T any] struct {
	mu   sync.Mutex
	last map[uint64]*T
}

var seed = maphash.MakeSeed()

// listCached lists a collection, and decodes the objects that are new or changed.
func listCached[O, T any](ctx context.Context, c *Client, path string, cache *decodeCache[T], convert func(O) T) ([]T, error) {
	cache.mu.Lock()
	last := cache.last
	cache.mu.Unlock()
	all := make([]T, 0, len(last))
	seen := make(map[uint64]*T, len(last))
	err := c.list(ctx, path, func(text string) error {
		key := maphash.String(seed, text)
		value := last[key]
		if value == nil {
			var object O
			if err := json.Unmarshal([]byte(text), &object); err != nil {
				return err
			}
			value = new(convert(object))
		}
		all = append(all, *value)
		seen[key] = value
		return nil
	})
	if err != nil {
		return nil, err
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.last = seen
	return all, nil
}

func (c *Client) withDisks(ctx context.Context, claimants []claimant) ([]drain.Pod, error) {
	var volumes map[claimName]volumeObject
	if slices.ContainsFunc(claimants, func(p claimant) bool { return len(p.claims) > 0 }) {
		var err error
		volumes, err = c.boundVolumes(ctx)
		if err != nil {
			return nil, err
		}
	}
	pods := make([]drain.Pod, len(claimants))
	for i, p := range claimants {
		pods[i] = p.Pod
		for _, claim := range p.claims {
			volumes[claimName{p.Namespace, claim}].bind(&pods[i], claim)
		}
	}
	return pods, nil
}

type claimName struct{ namespace, name string }

func (c *Client) boundVolumes(ctx context.Context) (map[claimName]volumeObject, error) {
	claims, err := listCached(ctx, c, claimsPath, &c.claims, same)
	if err != nil {
		return nil, err
	}
	volumes, err := listCached(ctx, c, volumesPath, &c.volumes, same)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]volumeObject, len(volumes))
	for _, v := range volumes {
		byName[v.Metadata.Name] = v
	}
	bound := make(map[claimName]volumeObject, len(claims))
	for _, claim := range claims {
		bound[claimName{claim.Metadata.Namespace, claim.Metadata.Name}] = byName[claim.Spec.VolumeName]
	}
	return bound, nil
}

func same[T any](object T) T { return object }

// replicas leaves out the workloads that it has no way or no right to ask about.
func (c *Client) replicas(ctx context.Context, workloads []drain.Workload) (map[drain.Workload]int, error) {
	wanted := map[drain.Workload]int{}
	for _, w := range workloads {
		if !slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet"}, w.Kind) {
			continue
		}
		r := c.rest.Get().AbsPath("/apis/apps/v1").Namespace(w.Namespace).Resource(strings.ToLower(w.Kind) + "s").Name(w.Name).SubResource("scale")
		switch scale, err := fetch[scaleObject](ctx, c, r); {
		case err == nil, apierrors.IsNotFound(err): // One that was deleted wants none.
			wanted[w] = scale.Spec.Replicas
		case !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err):
			return nil, err
		}
	}
	return wanted, nil
}
