// Package driver connects the node pool planner to AKS and Kubernetes.
package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/kind/nodepool/kube"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// AKS allows a subscription 60 reads of pools at once, and one a second. A run
// takes a share, and leaves the rest to other clusters and to Terraform.
const (
	listBurst  = 20
	listRefill = 4 * time.Second
)

// A Driver is the engine's kind for AKS node pools.
type Driver struct {
	*azure.Client
	access *kube.Access
}

// New returns a driver that calls Azure through c.
func New(c *azure.Client) Driver { return Driver{Client: c, access: kube.New(c)} }

// Observe reads the cluster and describes the work that remains.
func (d Driver) Observe(ctx context.Context, run *scheduler.Run, partialRefresh bool) (scheduler.Work, error) {
	state, err := scheduler.ReadDriverState[nodepool.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Work{}, err
	}
	var reading nodepool.Reading
	var reads scheduler.Reads
	if !partialRefresh {
		list, err := d.list(ctx, run.Target)
		if azure.Is(err, http.StatusNotFound) {
			if _, own := d.cluster(ctx, run.Target); azure.Is(own, http.StatusNotFound) {
				return scheduler.Work{Missing: plan.Because(plan.TargetNotFound, "cluster %s was deleted", run.Target.Cluster)}, nil
			}
		}
		if err != nil {
			return scheduler.Work{}, err
		}
		reading.Pools = nodepool.ParsePools(list.Items)
		if err := d.confirmGone(ctx, run.Target, state.Unlisted(reading.Pools)); err != nil {
			return scheduler.Work{}, err
		}
		reads = scheduler.Reads{Spent: list.Pages, Left: -1, Burst: listBurst, Refill: listRefill, SharedBurst: 60, SharedRefill: 2 * time.Second}
	}
	if state.Kubernetes {
		_, reading.Cluster, err = d.kubernetes(ctx, run.Target, &state.Drains)
		if err != nil {
			return scheduler.Work{}, err
		}
	}
	work := state.Describe(run, reading)
	work.Reads = reads
	return work, nil
}

// confirmGone reads each pool that a listing lacks, and fails unless it is really
// gone. An incomplete listing must not pass for a deletion.
func (d Driver) confirmGone(ctx context.Context, id resource.ID, names []string) error {
	for _, name := range names {
		_, err := d.pool(ctx, id, name)
		if !azure.Is(err, http.StatusNotFound) {
			return cmp.Or(err, errors.New("the list of the cluster's pools lacks "+name))
		}
	}
	return nil
}

func (d Driver) pool(ctx context.Context, id resource.ID, name string) (nodepool.Pool, error) {
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (aks.AgentPoolsClientGetResponse, error) {
		return d.pools(id).Get(ctx, id.Group, id.Cluster, name, nil)
	})
	return reply.Body, err
}

// Undo says what a rollback of the run would write.
func (Driver) Undo(run *scheduler.Run) (plan.Undo, error) {
	state, err := scheduler.ReadDriverState[nodepool.DriverState](run.DriverState)
	if err != nil {
		return plan.Undo{}, err
	}
	return state.Undone(), nil
}

// Send makes an operation's call.
func (d Driver) Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, _ field.Secrets) (scheduler.Receipt, error) {
	if drain.Handles(op.Action) {
		client, err := d.access.Open(ctx, run.Target)
		if err != nil {
			return scheduler.Receipt{}, azure.NotSent{Err: err}
		}
		return client.Send(ctx, op)
	}
	state, err := scheduler.ReadDriverState[nodepool.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	id := run.Target
	name := op.Units[0]
	pools := d.pools(run.Target)
	put := &aks.AgentPoolsClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")}
	var pool nodepool.Pool
	if op.Action.Verb != nodepool.VerbCreate {
		// The write carries this read's ETag, so the pool cannot change between the
		// check of ownership and the write.
		pool, err = d.pool(ctx, id, name)
		if err != nil {
			return scheduler.Receipt{}, azure.NotSent{Err: err}
		}
		if !state.Owns(name, pool) {
			return scheduler.Receipt{}, azure.NotSent{Err: errors.New("someone else has changed pool " + name)}
		}
		put = &aks.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: azure.IfSet(pool.ETag())}
	}
	switch op.Action.Verb {
	case nodepool.VerbDelete:
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[aks.AgentPoolsClientDeleteResponse], error) {
			return pools.BeginDelete(ctx, id.Group, id.Cluster, name, &aks.AgentPoolsClientBeginDeleteOptions{IfMatch: put.IfMatch})
		})
	case nodepool.VerbNodeImage:
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[aks.AgentPoolsClientUpgradeNodeImageVersionResponse], error) {
			return pools.BeginUpgradeNodeImageVersion(ctx, id.Group, id.Cluster, name, nil)
		})
	}
	body, err := state.Body(run, op, pool)
	if err != nil {
		return scheduler.Receipt{Status: scheduler.Rejected, Error: err.Error()}, nil
	}
	return azure.Write(ctx, body, func(ctx context.Context) (*azure.Poller[aks.AgentPoolsClientCreateOrUpdateResponse], error) {
		return pools.BeginCreateOrUpdate(ctx, id.Group, id.Cluster, name, aks.AgentPool{}, put)
	})
}

// Snapshot returns the cluster, its pools and what runs on them, for a rehearsal.
func (d Driver) Snapshot(ctx context.Context, id resource.ID) ([]json.RawMessage, error) {
	cluster, err := d.cluster(ctx, id)
	if err != nil {
		return nil, err
	}
	list, err := d.list(ctx, id)
	if err != nil {
		return nil, err
	}
	docs := []json.RawMessage{json.RawMessage(cluster)}
	for _, pool := range list.Items {
		docs = append(docs, json.RawMessage(pool.Raw))
	}
	client, err := d.access.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	objects, err := client.Snapshot(ctx)
	return append(docs, objects...), err
}

func (d Driver) pools(id resource.ID) *aks.AgentPoolsClient {
	return azure.Typed(d.Client, id.Subscription, aks.NewAgentPoolsClient)
}

func (d Driver) list(ctx context.Context, id resource.ID) (azure.List, error) {
	return d.All(ctx, azure.First(d.pools(id).NewListPager(id.Group, id.Cluster, nil)))
}

func (d Driver) cluster(ctx context.Context, id resource.ID) (nodepool.Cluster, error) {
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (aks.ManagedClustersClientGetResponse, error) {
		return azure.Typed(d.Client, id.Subscription, aks.NewManagedClustersClient).Get(ctx, id.Group, id.Cluster, nil)
	})
	return reply.Body, err
}

func (d Driver) kubernetes(ctx context.Context, id resource.ID, drains *drain.DriverState) (*kube.Client, drain.Cluster, error) {
	client, err := d.access.Open(ctx, id)
	if err != nil {
		return nil, drain.Cluster{}, err
	}
	cluster, err := client.Read(ctx, drains.Doubts()...)
	return client, cluster, err
}
