package lifecycle

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// DeleteRight is the permission that a delete needs.
const DeleteRight = "Microsoft.Compute/virtualMachineScaleSets/delete"

// usualDelete goes by recorded deletions of single VMs.
const usualDelete = time.Minute

// PlanDelete plans the deletion of the observed set, if there is one.
func PlanDelete(in plan.Input, observed Observation, tags plan.Tags) (plan.Result, error) {
	t := plan.New(in, Kind)
	name := in.Target.Name
	earlier, err := earlierState(in.Earlier)
	if err != nil {
		return plan.Result{}, err
	}
	state := &DriverState{Action: request.Delete, Identity: identity(observed.Model)}
	if observed.Model == nil {
		t.Note("%s does not exist.", name)
		t.Seal(nil, nil)
		return plan.Result{Target: t, DriverState: scheduler.WriteDriverState(state)}, nil
	}
	readOwner(&t, in, tags)
	switch guard := observed.Guarded(name); {
	case guard != nil:
		t.Refuse(guard.Code, "%s", guard.Message)
	case earlier.Identity != "" && !earlier.Knows(observed.Model):
		t.Refuse(plan.PlanChanged, "%s was created anew since this rollout deleted it; to delete the new set, use a request of another name", name)
	case state.Identity == "":
		t.Refuse(plan.Unsupported, "Azure shows no uniqueId for %s, so azroll could not tell it from another set of that name", name)
	}
	t.Action = field.Replace // Even an empty set's model is lost.
	t.Changes = []plan.Change{{Field: Kind, From: name, Action: field.Replace}}
	for _, u := range observed.Units {
		t.Add(plan.Machine{ID: u.ID, Zone: u.Zone, Action: field.Replace, Why: "deleting the set"})
	}
	t.Irreversible = []string{"deleting " + name + " destroys " + observed.loss()}
	// Every instance goes at once, so no limit on max unavailable can apply.
	t.Imply(field.Replace)
	t.MaxUnavailable = len(observed.Units)
	t.Estimate = request.Duration(usualDelete)
	// A reviewed plan is for this set, and not for the next one of its name.
	t.Seal([]field.Change{{Field: Kind, From: field.Quote(state.Identity)}}, nil)

	result := plan.Result{Target: t, DriverState: scheduler.WriteDriverState(state), Note: observed.Model.Note()}
	if provisioningState(observed.Model) == "deleting" {
		result.Busy = "someone else is deleting " + name
	}
	return result, nil
}

// loss says what goes with the set.
func (o Observation) loss() string {
	lost := []string{"its model"}
	if n := len(o.Units); n > 0 {
		lost = append(lost, plan.Count(n, "instance")+" with their OS disks and addresses")
		if disks := n * len(get(o.Model, storage+".dataDisks").Array()); disks > 0 {
			lost = append(lost, plan.Count(disks, "data disk"))
		}
	}
	if get(o.Model, "identity.principalId").Exists() {
		lost = append(lost, "its system-assigned identity")
	}
	return plan.List(lost)
}

// Guarded returns what the set itself shows against its deletion, or nil.
func (o Observation) Guarded(name string) *plan.Reason {
	pool := o.Model.AKSPool()
	mode := strings.ToLower(strings.TrimSpace(tag(o.Model, "azroll")))
	switch {
	case pool != "":
		return plan.Because(plan.Unsupported, "%s belongs to AKS; delete the pool %s instead (…/managedClusters/CLUSTER/agentPools/%[2]s)", name, pool)
	case mode == "roll" || mode == "follow":
		return othersModel(name, mode, request.Delete)
	case len(o.Protected) > 0:
		return plan.Because(plan.OwnerLimit, "%s has the protected %s; lift the protection before deleting the set", name, plan.Name("instance", o.Protected))
	}
	return nil
}

// readOwner reads the owner's tags, and refuses where another tool owns the model.
func readOwner(t *plan.Target, in plan.Input, tags plan.Tags) {
	if mode := strings.ToLower(tags.Get("azroll")); mode == "roll" || mode == "follow" {
		t.Refusal = othersModel(in.Target.Name, mode, in.Request.Action)
	}
	t.ReadOwner(in, tags)
}

func othersModel(name, mode string, action request.Action) *plan.Reason {
	return plan.Because(plan.OwnerLimit, "the tag azroll=%s says that another tool owns the model of %s; %s it there", mode, name, action)
}
