package driver

import (
	"context"
	"net/http"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/kind/vm"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// Plan reads the VM and what the request depends on, and plans.
func (d Driver) Plan(ctx context.Context, in plan.Input) (plan.Result, error) {
	seen, err := d.read(ctx, in.Target, vm.ExtrasFor(in.Request.Set))
	if err != nil {
		return azure.Unplanned(err, in, vm.Kind)
	}
	tags, err := d.Tags(ctx, in.Target, seen.vm.Tags())
	if err != nil {
		return plan.Result{}, err
	}
	draft, err := vm.NewDraft(in, seen.vm, tags, seen.now)
	if err != nil {
		return plan.Result{}, err
	}
	if draft.Target.Refusal == nil && !in.Audit && draft.Refits() {
		if err := d.checkSize(ctx, in.Target, draft); err != nil {
			return plan.Result{}, err
		}
	}
	result := draft.Finish()
	if result.Target.Refusal != nil {
		return result, nil
	}
	if err := d.CheckRights(ctx, &result.Target, in.Target.String(), draft.Rights()); err != nil {
		return plan.Result{}, err
	}
	err = d.CheckRights(ctx, &result.Target, seen.vm.DiskID(), draft.DiskRights())
	return result, err
}

// checkSize asks whether the size suits the VM as it will be, and whether there is quota.
func (d Driver) checkSize(ctx context.Context, id resource.ID, draft *vm.Draft) error {
	before := draft.Before
	after := draft.After
	checks := preflight.New(d.Client, &draft.Target, before.Location())
	m := preflight.MachineOf(after.Properties())
	m.From = draft.Runs()
	m.To = after.Size()
	m.Zones = after.Zones()
	if err := checks.Fit(ctx, m); err != nil {
		return err
	}
	if !draft.Resizes() || draft.Target.Refusal != nil {
		return nil
	}
	// A deallocated VM still counts against the quota.
	err := checks.Quota(ctx, before.Spot(), preflight.Cores{Size: m.From, Count: -1}, preflight.Cores{Size: m.To, Count: 1})
	if err != nil || before.Deallocated() {
		return err
	}
	return d.readSizes(ctx, id, draft)
}

// readSizes tells the draft which sizes the VM can take where it runs now.
func (d Driver) readSizes(ctx context.Context, id resource.ID, draft *vm.Draft) error {
	list, err := d.All(ctx, azure.First(d.vms(id).NewListAvailableSizesPager(id.Group, id.Name, nil)))
	if azure.Is(err, http.StatusForbidden) {
		draft.Target.Check("hardware", plan.Unchecked, "the sizes that "+id.Name+" can take in place may not be listed, so it is resized without deallocating")
		return nil
	} else if err != nil {
		return err
	}
	var sizes []string
	for _, size := range list.Items {
		sizes = append(sizes, size.Get("name").Str)
	}
	draft.Offer(sizes)
	return nil
}
