package driver

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/azure/vault"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/kind/scaleset/lifecycle"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// planLifecycle plans a create or a delete.
func (d Driver) planLifecycle(ctx context.Context, in plan.Input) (plan.Result, error) {
	observed, _, err := d.readSet(ctx, in.Target)
	if err != nil {
		return azure.Unplanned(err, in, lifecycle.Kind)
	}
	tags, err := d.Tags(ctx, in.Target, observed.Model.Tags())
	switch groupless := azure.Is(err, http.StatusNotFound); {
	case groupless && in.Request.Action == request.Create:
		refused := plan.New(in, lifecycle.Kind)
		refused.Refuse(plan.TargetNotFound, "the resource group %s was not found; azroll creates no groups", in.Target.Group)
		return plan.Result{Target: refused}, nil
	case err != nil && (!groupless || observed.Model != nil):
		return plan.Result{}, err
	case in.Request.Action == request.Create:
		return d.planCreate(ctx, in, observed.Model, tags)
	}
	result, err := lifecycle.PlanDelete(in, observed, tags)
	if err == nil && result.Target.Refusal == nil && observed.Model != nil {
		err = d.CheckRights(ctx, &result.Target, in.Target.String(), []string{lifecycle.DeleteRight})
	}
	return result, err
}

func (d Driver) planCreate(ctx context.Context, in plan.Input, existing scaleset.Model, tags plan.Tags) (plan.Result, error) {
	pins, refusal, err := vault.Pin(ctx, d.Client, &in, tags, scaleset.Fields)
	if err != nil {
		return plan.Result{}, err
	}
	draft, err := lifecycle.NewDraft(in, existing, tags)
	if err != nil {
		return plan.Result{}, err
	}
	draft.Target.Refusal = cmp.Or(draft.Target.Refusal, refusal)
	latest := ""
	if draft.Target.Refusal == nil && !draft.Made() {
		latest, err = d.checkCreate(ctx, draft)
	}
	return draft.Finish(pins, latest), err
}

// checkCreate asks whether Azure can make the set, and returns what its image's
// latest version is, if it follows that.
func (d Driver) checkCreate(ctx context.Context, draft *lifecycle.Draft) (latest string, err error) {
	checks := preflight.New(d.Client, &draft.Target, draft.Model.Location())
	latest, err = checks.Image(ctx, draft.Image())
	if err != nil {
		return "", err
	}
	if err := checkRoom(ctx, checks, draft.Demand()); err != nil {
		return "", err
	}
	return latest, d.CheckRights(ctx, &draft.Target, draft.Target.ID.GroupPath(), lifecycle.CreateRights)
}

// observeLifecycle reads a set that may not exist, and describes the work that remains.
func (d Driver) observeLifecycle(ctx context.Context, run *scheduler.Run) (scheduler.Work, error) {
	state, err := scheduler.ReadDriverState[lifecycle.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Work{}, err
	}
	observed, reads, err := d.readSet(ctx, run.Target)
	if err != nil {
		return scheduler.Work{}, err
	}
	work := state.Describe(run, observed)
	work.Reads = reads
	return work, nil
}

// readSet reads a set and its instances. A missing set is no error.
func (d Driver) readSet(ctx context.Context, id resource.ID) (lifecycle.Observation, scheduler.Reads, error) {
	reads := scheduler.Reads{Spent: 1, Left: -1, Burst: listBurst, Refill: listRefill, SharedBurst: sharedBurst, SharedRefill: sharedRefill}
	model, err := d.model(ctx, id)
	if azure.Is(err, http.StatusNotFound) { // Azure can answer 404 for a set that exists, so ask twice.
		model, err = d.model(ctx, id)
	}
	if azure.Is(err, http.StatusNotFound) {
		return lifecycle.Observation{}, reads, nil
	} else if err != nil {
		return lifecycle.Observation{}, reads, err
	}
	list, err := d.instances(ctx, id, model.Flexible())
	if azure.Is(err, http.StatusNotFound) { // Only the set's own 404 shows that it is gone.
		return lifecycle.Observation{}, reads, errors.New("the set is there, but the list of its instances is not")
	} else if err != nil {
		return lifecycle.Observation{}, reads, err
	}
	reads.Spent = list.Pages
	reads.Left = list.Last.Remaining()
	observed := lifecycle.Observation{Model: model}
	for _, instance := range scaleset.ParseInstances(list.Items) {
		observed.Units = append(observed.Units, instance.Unit(model, list.Last.Date()))
		if instance.Protected() {
			observed.Protected = append(observed.Protected, instance.ID)
		}
	}
	for _, item := range list.Items {
		if item.Get("properties.latestModelApplied").Type == gjson.False {
			observed.Stale = append(observed.Stale, item.Get("instanceId").Str)
		}
	}
	return observed, reads, nil
}

// sendLifecycle makes an operation's call. Every call but the create is made only if a
// fresh read shows that the set is the run's own.
func (d Driver) sendLifecycle(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, secrets field.Secrets) (scheduler.Receipt, error) {
	state, err := scheduler.ReadDriverState[lifecycle.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	id := run.Target
	sets := d.sets(run.Target)
	if op.Action.Verb == lifecycle.VerbCreate {
		return d.create(ctx, run, state, secrets)
	}
	model, err := d.model(ctx, id)
	switch {
	case err != nil:
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	case !state.Knows(model):
		return scheduler.Receipt{}, azure.NotSent{Err: errors.New("another set now has the name " + id.Name)}
	case op.Action.Verb == lifecycle.VerbDelete:
		// The SDK has no option for a conditional delete.
		if etag := model.ETag(); etag != "" {
			ctx = policy.WithHTTPHeader(ctx, http.Header{"If-Match": {etag}})
		}
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachineScaleSetsClientDeleteResponse], error) {
			return sets.BeginDelete(ctx, id.Group, id.Name, nil)
		})
	}
	body := lifecycle.Untagged(model)
	options := &armcompute.VirtualMachineScaleSetsClientBeginUpdateOptions{IfMatch: azure.IfSet(model.ETag())}
	return azure.Write(ctx, body, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachineScaleSetsClientUpdateResponse], error) {
		return sets.BeginUpdate(ctx, id.Group, id.Name, armcompute.VirtualMachineScaleSetUpdate{}, options)
	})
}

func (d Driver) create(ctx context.Context, run *scheduler.Run, state *lifecycle.DriverState, secrets field.Secrets) (scheduler.Receipt, error) {
	if err := vault.Open(ctx, d.Client, scaleset.Fields, state.Changes, secrets); err != nil {
		return scheduler.Receipt{}, err
	}
	body, err := state.Body(run, secrets)
	if err != nil {
		return scheduler.Receipt{Status: scheduler.Rejected, Error: err.Error()}, nil
	}
	id := run.Target
	options := &armcompute.VirtualMachineScaleSetsClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")}
	return azure.Write(ctx, body, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachineScaleSetsClientCreateOrUpdateResponse], error) {
		return d.sets(id).BeginCreateOrUpdate(ctx, id.Group, id.Name, armcompute.VirtualMachineScaleSet{}, options)
	})
}
