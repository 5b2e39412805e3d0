package driver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/kind/nodepool/kube"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// Plan reads the cluster and what the request depends on, and plans.
func (d Driver) Plan(ctx context.Context, in plan.Input) (plan.Result, error) {
	id := in.Target
	cluster, err := d.cluster(ctx, id)
	var list azure.List
	if err == nil {
		list, err = d.list(ctx, id)
	}
	if err != nil {
		return azure.Unplanned(err, in, nodepool.Kind)
	}
	pools := nodepool.ParsePools(list.Items)
	tags, err := d.Tags(ctx, id, pools.Holder(strings.ToLower(id.Name)).Tags(), cluster.Tags())
	if err != nil {
		return plan.Result{}, err
	}
	draft, err := nodepool.NewDraft(in, cluster, pools, tags)
	if err != nil {
		return plan.Result{}, err
	}
	var inside drain.Cluster
	err = draft.Target.UntilRefused(
		func() error { return d.readNodeImage(ctx, id, draft) },
		func() error { return d.checkRoom(ctx, draft, cluster) },
		func() error { return d.CheckRights(ctx, &draft.Target, id.ClusterPath(), draft.Rights()) },
		func() (err error) {
			inside, err = d.readInside(ctx, id, draft)
			return err
		})
	if err != nil {
		return plan.Result{}, err
	}
	return draft.Finish(inside), nil
}

func (d Driver) readNodeImage(ctx context.Context, id resource.ID, draft *nodepool.Draft) error {
	if !draft.AsksForNodeImage() {
		return nil
	}
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (aks.AgentPoolsClientGetUpgradeProfileResponse, error) {
		return d.pools(id).GetUpgradeProfile(ctx, id.Group, id.Cluster, id.Name, nil)
	})
	draft.LatestNodeImage(gjson.GetBytes(reply.Body, "properties.latestNodeImageVersion").Str)
	return err
}

// checkRoom asks whether Azure has the size, the quota and the addresses.
func (d Driver) checkRoom(ctx context.Context, draft *nodepool.Draft, cluster nodepool.Cluster) error {
	builds := draft.Builds()
	if len(builds) == 0 || draft.Target.Audit != nil {
		return nil
	}
	checks := preflight.New(d.Client, &draft.Target, cluster.Location())
	added := builds[slices.IndexFunc(builds, func(b nodepool.Build) bool { return b.Count >= 0 })]
	size, err := checks.Size(ctx, added.Size, added.Zones)
	if err != nil {
		return err
	}
	draft.CheckSize(size.VCPUs)
	var cores []preflight.Cores
	var addresses []preflight.Addresses
	for _, b := range builds {
		if b.Spot == added.Spot {
			cores = append(cores, preflight.Cores{Size: b.Size, Count: b.Count})
		}
		for _, each := range b.Addresses {
			addresses = append(addresses, preflight.Addresses{Subnet: each.Subnet, Count: each.Count * b.Count})
		}
	}
	if err := checks.Quota(ctx, added.Spot, cores...); err != nil {
		return err
	}
	return checks.Subnets(ctx, addresses...)
}

// readInside reads Kubernetes, and refuses a cluster that cannot be reached.
func (d Driver) readInside(ctx context.Context, id resource.ID, draft *nodepool.Draft) (drain.Cluster, error) {
	if !draft.NeedsKubernetes() {
		return drain.Cluster{}, nil
	}
	client, inside, err := d.kubernetes(ctx, id, &drain.DriverState{})
	if err == nil && draft.Drains() {
		err = client.CheckRights(ctx, &draft.Target)
	}
	e, fromAzure := errors.AsType[*azure.Error](err)
	azureFailed := fromAzure && e.Status != http.StatusForbidden
	switch {
	case err == nil:
	case ctx.Err() != nil, kube.Overloaded(err), azureFailed:
		return drain.Cluster{}, err
	default:
		draft.Target.Refuse(plan.ClusterUnreachable, "the Kubernetes API of %s cannot be used: %v; mend that, or set strategy.drain: aks to leave the draining to AKS", id.Cluster, err)
	}
	return inside, nil
}
