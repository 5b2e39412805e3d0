package driver

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/azure/vault"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// Plan reads the set and what the request depends on, and plans.
func (d Driver) Plan(ctx context.Context, in plan.Input) (plan.Result, error) {
	if in.Request.Action.Lifecycle() {
		return d.planLifecycle(ctx, in)
	}
	model, err := d.model(ctx, in.Target)
	if err != nil {
		return azure.Unplanned(err, in, "scale set")
	}
	tags, err := d.Tags(ctx, in.Target, model.Tags())
	if err != nil {
		return plan.Result{}, err
	}
	pins, refusal, err := vault.Pin(ctx, d.Client, &in, tags, scaleset.Fields)
	if err != nil {
		return plan.Result{}, err
	}
	draft, err := scaleset.NewDraft(in, model, tags)
	if err != nil {
		return plan.Result{}, err
	}
	t := &draft.Target
	t.Refusal = cmp.Or(t.Refusal, refusal)
	checks := preflight.New(d.Client, t, model.Location())
	steps := []func() error{
		func() error { return d.checkCount(ctx, in, draft) },
		func() error { return d.inform(ctx, in, draft, model, checks) },
		draft.Place,
	}
	if !in.Audit {
		steps = append(steps,
			func() error { return d.checkAutoscale(ctx, in.Target, draft) },
			func() error { return checkRoom(ctx, checks, draft.Demand()) },
			func() error { return d.CheckRights(ctx, t, in.Target.String(), draft.Rights()) })
	}
	if err := t.UntilRefused(steps...); err != nil {
		return plan.Result{}, err
	}
	return draft.Finish(pins), nil
}

// inform reads what the draft asks for.
func (d Driver) inform(ctx context.Context, in plan.Input, draft *scaleset.Draft, model scaleset.Model, checks *preflight.Checks) error {
	list, err := d.instances(ctx, in.Target, model.Flexible())
	if err != nil {
		return err
	}
	if err := d.readUserData(ctx, in.Target, model.Flexible(), draft.See(list.Items)); err != nil {
		return err
	}
	image, matters := draft.Image()
	if !matters {
		return nil
	}
	version := draft.Pinned()
	if version == "" {
		version, err = checks.Image(ctx, image)
		if err != nil {
			return err
		}
	}
	draft.Resolve(version)
	return nil
}

// checkCount leaves an autoscaled count out of an audit.
func (d Driver) checkCount(ctx context.Context, in plan.Input, draft *scaleset.Draft) error {
	if !in.Audit || !draft.Rescales() {
		return nil
	}
	setting, err := d.autoscaler(ctx, in.Target)
	if setting != "" || azure.Is(err, http.StatusForbidden) {
		return draft.IgnoreCount()
	}
	return err
}

func (d Driver) checkAutoscale(ctx context.Context, id resource.ID, draft *scaleset.Draft) error {
	if !draft.Adds() {
		return nil
	}
	setting, err := d.autoscaler(ctx, id)
	if azure.Is(err, http.StatusForbidden) {
		draft.Target.Check("autoscale", plan.Unchecked, "the subscription's autoscale settings may not be listed")
		return nil
	} else if setting != "" {
		draft.Autoscaled(setting)
	}
	return err
}

// autoscaler names the setting that scales the set, which may be in any
// resource group, or returns "".
func (d Driver) autoscaler(ctx context.Context, id resource.ID) (string, error) {
	settings, err := d.All(ctx, func(ctx context.Context) (azure.Reply, error) {
		return d.Get(ctx, "/subscriptions/"+id.Subscription+"/providers/Microsoft.Insights/autoscalesettings", "2022-10-01")
	})
	for _, s := range settings.Items {
		if s.Get("properties.enabled").Bool() && strings.EqualFold(s.Get("properties.targetResourceUri").Str, id.String()) {
			return s.Get("name").Str, nil
		}
	}
	return "", err
}

// checkRoom asks whether the size fits, and Azure has the quota and the addresses.
func checkRoom(ctx context.Context, checks *preflight.Checks, demand scaleset.Demand) error {
	var err error
	if demand.Refit {
		m := preflight.MachineOf(demand.Profile)
		m.From = demand.From
		m.To = demand.To
		m.Zones = demand.Zones
		err = checks.Fit(ctx, m)
	} else if demand.Rezone {
		err = checks.Zones(ctx, demand.To, demand.Zones)
	}
	extra := max(demand.Spares, demand.Added)
	needsNoRoom := extra == 0 && strings.EqualFold(demand.From, demand.To)
	if err != nil || needsNoRoom {
		return err
	}
	err = checks.Quota(ctx, demand.Spot,
		preflight.Cores{Size: demand.From, Count: demand.Spares},
		preflight.Cores{Size: demand.From, Count: -demand.Count}, preflight.Cores{Size: demand.To, Count: demand.Count},
		preflight.Cores{Size: demand.From, Count: -demand.Spares}, preflight.Cores{Size: demand.To, Count: demand.Added})
	if err != nil {
		return err
	}
	var addresses []preflight.Addresses
	for _, subnet := range demand.Subnets {
		addresses = append(addresses, preflight.Addresses{Subnet: subnet, Count: extra})
	}
	return checks.Subnets(ctx, addresses...)
}
