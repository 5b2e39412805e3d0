package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	compute "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/vault"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// Send makes an operation's call. Before it writes the model or updates an instance, it
// reads the model once more, since an update gives an instance whatever that then holds.
func (d Driver) Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, secrets field.Secrets) (scheduler.Receipt, error) {
	if run.Action.Lifecycle() {
		return d.sendLifecycle(ctx, run, op, secrets)
	}
	if op.Action.Verb != scaleset.VerbWrite && op.Action.Verb != scaleset.VerbUpdate && op.Stage != scheduler.ModelStage {
		return d.act(ctx, run.Target, op)
	}
	state, err := scheduler.ReadDriverState[scaleset.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	model, err := d.model(ctx, run.Target)
	switch {
	case err != nil:
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	case state.Altered(run, model) != nil:
		return scheduler.Receipt{Status: scheduler.Deferred}, nil
	case op.Action.Verb == scaleset.VerbUpdate:
		return d.act(ctx, run.Target, op)
	case op.Stage == scheduler.ModelStage:
		return d.write(ctx, run.Target, state.WithdrawalWrite(op.Action, model), model, secrets)
	}
	return d.write(ctx, run.Target, state.Unwritten(run, op.Stage, model), model, secrets)
}

func (d Driver) write(ctx context.Context, id resource.ID, w scaleset.Write, model scaleset.Model, secrets field.Secrets) (scheduler.Receipt, error) {
	if w.Empty() || w.Outrun {
		return scheduler.Receipt{Status: scheduler.Deferred}, nil
	}
	if err := vault.Open(ctx, d.Client, scaleset.Fields, w.Changes, secrets); err != nil {
		return scheduler.Receipt{}, err
	}
	changes, err := scaleset.Fields.Unseal(w.Changes, secrets)
	var body []byte
	exists := false
	if err == nil && w.Extension == "" {
		body, err = w.Patch(changes, model)
	} else if err == nil {
		body, exists, err = scaleset.Fields.Child(changes, model)
	}
	extensions := azure.Typed(d.Client, id.Subscription, compute.NewVirtualMachineScaleSetExtensionsClient)
	switch {
	case err != nil:
		return scheduler.Receipt{Status: scheduler.Rejected, Error: err.Error()}, nil
	case w.Extension == "":
		options := &compute.VirtualMachineScaleSetsClientBeginUpdateOptions{IfMatch: azure.IfSet(model.ETag())}
		return start(ctx, body, func(ctx context.Context) error {
			return only(d.sets(id).BeginUpdate(ctx, id.Group, id.Name, compute.VirtualMachineScaleSetUpdate{}, options))
		})
	}
	return start(ctx, body, func(ctx context.Context) error {
		switch {
		case body == nil:
			return only(extensions.BeginDelete(ctx, id.Group, id.Name, w.Extension, nil))
		case exists: // A PATCH keeps the protected settings that it is not given.
			return only(extensions.BeginUpdate(ctx, id.Group, id.Name, w.Extension, compute.VirtualMachineScaleSetExtensionUpdate{}, nil))
		}
		return only(extensions.BeginCreateOrUpdate(ctx, id.Group, id.Name, w.Extension, compute.VirtualMachineScaleSetExtension{}, nil))
	})
}

// act sends an action on some instances.
func (d Driver) act(ctx context.Context, id resource.ID, op *scheduler.Operation) (scheduler.Receipt, error) {
	if len(op.Units) == 0 { // To Azure, no instance means every instance.
		return scheduler.Receipt{}, azure.NotSent{Err: errors.New("the operation names no instance")}
	}
	sets := d.sets(id)
	names := to.SliceOfPtrs(op.Units...)
	required := compute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: names}
	optional := &compute.VirtualMachineScaleSetVMInstanceIDs{InstanceIDs: names}
	return start(ctx, nil, func(ctx context.Context) error {
		switch op.Action.Verb {
		case scaleset.VerbUpdate:
			return only(sets.BeginUpdateInstances(ctx, id.Group, id.Name, required, nil))
		case scaleset.VerbDelete:
			return only(sets.BeginDeleteInstances(ctx, id.Group, id.Name, required, nil))
		case scaleset.VerbDeallocate:
			return only(sets.BeginDeallocate(ctx, id.Group, id.Name, &compute.VirtualMachineScaleSetsClientBeginDeallocateOptions{VMInstanceIDs: optional}))
		case scaleset.VerbRestart:
			return only(sets.BeginRestart(ctx, id.Group, id.Name, &compute.VirtualMachineScaleSetsClientBeginRestartOptions{VMInstanceIDs: optional}))
		case scaleset.VerbStart:
			return only(sets.BeginStart(ctx, id.Group, id.Name, &compute.VirtualMachineScaleSetsClientBeginStartOptions{VMInstanceIDs: optional}))
		case scaleset.VerbReimage:
			input := &compute.VirtualMachineScaleSetReimageParameters{InstanceIDs: names, ExactVersion: azure.IfSet(op.Action.Arg)}
			return only(sets.BeginReimage(ctx, id.Group, id.Name, &compute.VirtualMachineScaleSetsClientBeginReimageOptions{VMScaleSetReimageInput: input}))
		}
		return azure.NotSent{Err: fmt.Errorf("a scale set has no action %q", op.Action.Verb)}
	})
}

// only drops the poller that the SDK returns, which azroll never runs.
func only[T any](_ T, err error) error { return err }

// start is [azure.Write] for a choice of calls whose pollers differ in type.
func start(ctx context.Context, body []byte, call func(context.Context) error) (scheduler.Receipt, error) {
	return azure.Write(ctx, body, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
}
