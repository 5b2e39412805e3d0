// Package driver connects the scale set planner to Azure.
package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// Azure allows 30 listings of one set's instances at once, and 10 a minute.
const (
	listBurst  = 30
	listRefill = time.Minute / 10
	// A subscription gets 1,080 and 360 for Uniform sets, and these for Flexible ones.
	sharedBurst  = 900
	sharedRefill = time.Minute / 300
)

// A Driver is the engine's kind for scale sets.
type Driver struct{ *azure.Client }

// Observe reads the set and describes the work that remains. A partial refresh reads
// only the instances, unless they show a reason to read the model too.
func (d Driver) Observe(ctx context.Context, run *scheduler.Run, partial bool) (scheduler.Work, error) {
	if run.Action.Lifecycle() {
		return d.observeLifecycle(ctx, run)
	}
	work, err := d.observeUpdate(ctx, run, partial)
	if azure.Is(err, http.StatusNotFound) { // Only the set's own 404 shows that it is gone.
		if _, own := d.model(ctx, run.Target); azure.Is(own, http.StatusNotFound) {
			return scheduler.Work{Missing: plan.Because(plan.TargetNotFound, "%s was deleted", run.Target.Name)}, nil
		}
	}
	return work, err
}

// Undo says what a rollback of the run would write.
func (Driver) Undo(run *scheduler.Run) (plan.Undo, error) {
	if run.Action.Lifecycle() {
		return plan.Undo{}, nil
	}
	state, err := scheduler.ReadDriverState[scaleset.DriverState](run.DriverState)
	if err != nil {
		return plan.Undo{}, err
	}
	return state.Undone(), nil
}

func (d Driver) observeUpdate(ctx context.Context, run *scheduler.Run, partial bool) (scheduler.Work, error) {
	state, err := scheduler.ReadDriverState[scaleset.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Work{}, err
	}
	var observed scaleset.Observation
	// The model comes first: once it shows a write as done, so do the instances.
	if !partial {
		observed.Model, err = d.model(ctx, run.Target)
		if err != nil {
			return scheduler.Work{}, err
		}
	}
	if !partial && state.Rolling() {
		observed.Upgrade, err = d.latestUpgrade(ctx, run.Target)
		if err != nil {
			return scheduler.Work{}, err
		}
	}
	list, err := d.instances(ctx, run.Target, state.Flexible)
	if err != nil {
		return scheduler.Work{}, err
	}
	observed.SetListing(list.Items)
	observed.Now = list.Last.Date()
	if state.Suspect(run, observed.Instances) || state.Unclaimed(observed.Instances) || observed.Lacks(run) {
		observed.Model, err = d.model(ctx, run.Target)
		if err != nil {
			return scheduler.Work{}, err
		}
	}
	if err := d.readUserData(ctx, run.Target, state.Flexible, state.Unread(run, observed.Instances)); err != nil {
		return scheduler.Work{}, err
	}
	work := state.Describe(run, observed)
	work.Reads = scheduler.Reads{Spent: list.Pages, Left: list.Last.Remaining(), Burst: listBurst, Refill: listRefill, SharedBurst: sharedBurst, SharedRefill: sharedRefill}
	if !partial && state.Rolling() {
		work.Reads.Spent++ // That read counts against the model's rate limit, which is about as tight as the listing's.
	}
	return work, nil
}

// Snapshot returns the set's documents as Azure has them, for a rehearsal.
func (d Driver) Snapshot(ctx context.Context, id resource.ID) ([]json.RawMessage, error) {
	model, err := d.model(ctx, id)
	if err != nil {
		return nil, err
	}
	docs := []json.RawMessage{json.RawMessage(model)}
	list, err := d.instances(ctx, id, model.Flexible())
	for _, instance := range list.Items {
		if !machine.ParseView(instance.Get("properties.instanceView")).Standby {
			docs = append(docs, json.RawMessage(instance.Raw))
		}
	}
	return docs, err
}

func (d Driver) sets(id resource.ID) *armcompute.VirtualMachineScaleSetsClient {
	return azure.Typed(d.Client, id.Subscription, armcompute.NewVirtualMachineScaleSetsClient)
}

func (d Driver) members(id resource.ID) *armcompute.VirtualMachineScaleSetVMsClient {
	return azure.Typed(d.Client, id.Subscription, armcompute.NewVirtualMachineScaleSetVMsClient)
}

func (d Driver) model(ctx context.Context, id resource.ID) (scaleset.Model, error) {
	options := &armcompute.VirtualMachineScaleSetsClientGetOptions{Expand: new(armcompute.ExpandTypesForGetVMScaleSetsUserData)}
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachineScaleSetsClientGetResponse, error) {
		return d.sets(id).Get(ctx, id.Group, id.Name, options)
	})
	return reply.Body, err
}

func (d Driver) vms(id resource.ID) *armcompute.VirtualMachinesClient {
	return azure.Typed(d.Client, id.Subscription, armcompute.NewVirtualMachinesClient)
}

// instances lists a set's machines with their views. A Flexible set refuses
// that, so its members are listed as VMs.
func (d Driver) instances(ctx context.Context, id resource.ID, flexible bool) (azure.List, error) {
	if flexible {
		options := &armcompute.VirtualMachinesClientListOptions{
			Filter: new("'virtualMachineScaleSet/id' eq '" + id.String() + "'"), Expand: new(armcompute.ExpandTypeForListVMsInstanceView),
		}
		return d.All(ctx, azure.First(d.vms(id).NewListPager(id.Group, options)))
	}
	options := &armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: new("instanceView")}
	return d.All(ctx, azure.First(d.members(id).NewListPager(id.Group, id.Name, options)))
}

// latestUpgrade returns Azure's own latest rolling upgrade, or nil if none has run.
func (d Driver) latestUpgrade(ctx context.Context, id resource.ID) ([]byte, error) {
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachineScaleSetRollingUpgradesClientGetLatestResponse, error) {
		return azure.Typed(d.Client, id.Subscription, armcompute.NewVirtualMachineScaleSetRollingUpgradesClient).GetLatest(ctx, id.Group, id.Name, nil)
	})
	if azure.Is(err, http.StatusNotFound) {
		return nil, nil
	}
	return reply.Body, err
}

func (d Driver) withUserData(ctx context.Context, id resource.ID, flexible bool, instance string) (azure.Reply, error) {
	expand := new(armcompute.InstanceViewTypesUserData)
	if flexible {
		return azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachinesClientGetResponse, error) {
			return d.vms(id).Get(ctx, id.Group, instance, &armcompute.VirtualMachinesClientGetOptions{Expand: expand})
		})
	}
	return azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachineScaleSetVMsClientGetResponse, error) {
		return d.members(id).Get(ctx, id.Group, id.Name, instance, &armcompute.VirtualMachineScaleSetVMsClientGetOptions{Expand: expand})
	})
}

// readUserData reads instances one by one, since no listing shows user data.
func (d Driver) readUserData(ctx context.Context, id resource.ID, flexible bool, instances []*scaleset.Instance) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(azure.Parallel)
	for _, instance := range instances {
		group.Go(func() error {
			reply, err := d.withUserData(ctx, id, flexible, instance.ID)
			if azure.Is(err, http.StatusNotFound) {
				return fmt.Errorf("instance %s went away while it was being read", instance.ID)
			} else if err == nil {
				instance.SetUserData(reply.Body)
			}
			return err
		})
	}
	return group.Wait()
}
