package request

import "github.com/azroll/azroll/shared/resource"

const rebalanceNeedsRoll = "replaces instances, which roll_instances_when_required: false forbids; remove one or the other"

// checkCompute checks the keys that are about scale sets and VMs against the
// rest of the request.
func checkCompute(b *binder, entries []entry, r Request) {
	action, _ := find(entries, actionKey)
	rebalance, _ := find(entries, rebalanceKey)
	switch set := r.Target.Type == resource.ScaleSet; {
	case r.Target.Type == "":
	case r.Action.Lifecycle() && !set && r.Target.Type != resource.NodePool:
		b.fail(action, "%s is for scale sets and AKS pools; azroll only updates a VM", r.Action)
	case !r.RebalanceZones:
	case !set:
		b.fail(rebalance, "is for scale sets, and the target is not one; remove the key")
	case r.Action != Update:
		b.fail(rebalance, "cannot be given with the action %s; remove one or the other", r.Action)
	case !r.Roll:
		b.fail(rebalance, rebalanceNeedsRoll)
	}
}
