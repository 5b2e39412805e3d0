// Package driver connects the VM planner to Azure.
package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/vm"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// Azure allows 36 reads of one VM at once, and 12 a minute.
const (
	readBurst  = 36
	readRefill = time.Minute / 12
)

// A Driver is the engine's kind for single VMs.
type Driver struct{ *azure.Client }

// Observe reads the VM and describes the work that remains.
func (d Driver) Observe(ctx context.Context, run *scheduler.Run, _ bool) (scheduler.Work, error) {
	state, err := scheduler.ReadDriverState[vm.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Work{}, err
	}
	seen, err := d.read(ctx, run.Target, state.Extras())
	if azure.Is(err, http.StatusNotFound) {
		return scheduler.Work{Missing: plan.Because(plan.TargetNotFound, "%s was deleted", run.Target.Name)}, nil
	} else if err != nil {
		return scheduler.Work{}, err
	}
	work := state.Describe(run, seen.vm, seen.now)
	work.Reads = seen.reads
	return work, nil
}

// Undo says what a rollback of the run would write.
func (Driver) Undo(run *scheduler.Run) (plan.Undo, error) {
	state, err := scheduler.ReadDriverState[vm.DriverState](run.DriverState)
	if err != nil {
		return plan.Undo{}, err
	}
	return state.Undone(), nil
}

// Send makes an operation's call, after a last read of the VM.
func (d Driver) Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, _ field.Secrets) (scheduler.Receipt, error) {
	state, err := scheduler.ReadDriverState[vm.DriverState](run.DriverState)
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	id := run.Target
	vms := d.vms(run.Target)
	seen, err := d.read(ctx, id, state.Extras())
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	if !state.Allows(run, op, seen.vm) {
		return scheduler.Receipt{Status: scheduler.Deferred}, nil
	}
	switch op.Action.Verb {
	case vm.VerbDeallocate:
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachinesClientDeallocateResponse], error) {
			return vms.BeginDeallocate(ctx, id.Group, id.Name, nil)
		})
	case vm.VerbStart:
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachinesClientStartResponse], error) {
			return vms.BeginStart(ctx, id.Group, id.Name, nil)
		})
	case vm.VerbStop:
		return azure.Write(ctx, nil, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachinesClientPowerOffResponse], error) {
			return vms.BeginPowerOff(ctx, id.Group, id.Name, nil)
		})
	}
	body, err := state.Body(op.Action.Verb, run.Direction, seen.vm)
	if err != nil {
		return scheduler.Receipt{Status: scheduler.Rejected, Error: err.Error()}, nil
	}
	if op.Action.Verb == vm.VerbWriteDisk {
		return d.writeDisk(ctx, seen.vm, body)
	}
	options := &armcompute.VirtualMachinesClientBeginUpdateOptions{IfMatch: azure.IfSet(seen.vm.ETag())}
	return azure.Write(ctx, body, func(ctx context.Context) (*azure.Poller[armcompute.VirtualMachinesClientUpdateResponse], error) {
		return vms.BeginUpdate(ctx, id.Group, id.Name, armcompute.VirtualMachineUpdate{}, options)
	})
}

// Snapshot returns the VM and its OS disk as Azure has them, for a rehearsal.
func (d Driver) Snapshot(ctx context.Context, id resource.ID) ([]json.RawMessage, error) {
	seen, err := d.read(ctx, id, vm.Extras{UserData: true})
	if err != nil {
		return nil, err
	}
	docs := []json.RawMessage{json.RawMessage(seen.vm)}
	disk, err := d.disk(ctx, seen.vm)
	if disk != nil {
		docs = append(docs, disk)
	} else if azure.Is(err, http.StatusForbidden) {
		err = nil // Most changes need no right to the disk.
	}
	return docs, err
}

// A reading is a VM, Azure's time when it was read, and what that cost.
type reading struct {
	vm    vm.VM
	now   time.Time
	reads scheduler.Reads
}

// read reads the VM with its instance view, and any extras.
func (d Driver) read(ctx context.Context, id resource.ID, extras vm.Extras) (reading, error) {
	expands := []armcompute.InstanceViewTypes{armcompute.InstanceViewTypesInstanceView}
	if extras.UserData {
		// The instance view is read last, so that it is never older than the values.
		expands = []armcompute.InstanceViewTypes{armcompute.InstanceViewTypesUserData, armcompute.InstanceViewTypesInstanceView}
	}
	var seen reading
	for i, expand := range expands {
		reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachinesClientGetResponse, error) {
			return d.vms(id).Get(ctx, id.Group, id.Name, &armcompute.VirtualMachinesClientGetOptions{Expand: &expand})
		})
		switch {
		case err != nil:
			return reading{}, err
		case i == 0:
			seen.vm = reply.Body
		default:
			seen.vm = seen.vm.WithViewOf(reply.Body)
		}
		seen.now = reply.Date()
		seen.reads = scheduler.Reads{Spent: i + 1, Left: reply.Remaining(), Burst: readBurst, Refill: readRefill}
	}
	if !extras.Disk {
		return seen, nil
	}
	disk, err := d.disk(ctx, seen.vm)
	if disk != nil {
		seen.vm = seen.vm.WithDisk(disk)
	}
	return seen, err
}

// disk reads the OS disk's resource, or returns nil if it has none to change.
func (d Driver) disk(ctx context.Context, v vm.VM) ([]byte, error) {
	if v.DiskID() == "" {
		return nil, nil
	}
	disks, id, err := d.disks(v)
	if err != nil {
		return nil, err
	}
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.DisksClientGetResponse, error) {
		return disks.Get(ctx, id.ResourceGroupName, id.Name, nil)
	})
	switch {
	case azure.Is(err, http.StatusNotFound): // Callers would take a 404 to mean that the VM is gone.
		return nil, fmt.Errorf("the OS disk %s was not found", id.Name)
	case err != nil:
		return nil, err
	}
	return reply.Body, nil
}

// writeDisk sends no If-Match, since disks have no ETag.
func (d Driver) writeDisk(ctx context.Context, v vm.VM, body []byte) (scheduler.Receipt, error) {
	disks, id, err := d.disks(v)
	if err != nil {
		return scheduler.Receipt{}, azure.NotSent{Err: err}
	}
	return azure.Write(ctx, body, func(ctx context.Context) (*azure.Poller[armcompute.DisksClientUpdateResponse], error) {
		return disks.BeginUpdate(ctx, id.ResourceGroupName, id.Name, armcompute.DiskUpdate{}, nil)
	})
}

func (d Driver) vms(id resource.ID) *armcompute.VirtualMachinesClient {
	return azure.Typed(d.Client, id.Subscription, armcompute.NewVirtualMachinesClient)
}

func (d Driver) disks(v vm.VM) (*armcompute.DisksClient, *arm.ResourceID, error) {
	id, err := arm.ParseResourceID(v.DiskID())
	if err != nil {
		return nil, nil, fmt.Errorf("read the OS disk's ID: %w", err)
	}
	return azure.Typed(d.Client, id.SubscriptionID, armcompute.NewDisksClient), id, nil
}
