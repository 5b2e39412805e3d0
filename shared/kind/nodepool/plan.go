package nodepool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// disruption is what the plan does to the pool's nodes.
func (d *Draft) disruption() field.Action {
	ds := d.state
	switch {
	case slices.ContainsFunc(ds.Moves, func(mv move) bool { return mv.From != "" }):
		return field.Replace
	case ds.ResumeFailed && d.mayResumeUpgrade():
		return field.Reimage
	}
	return d.action
}

// mayResumeUpgrade reports whether the failed operation may have been an upgrade,
// in which case resuming it reimages nodes.
func (d *Draft) mayResumeUpgrade() bool {
	return !d.pools[d.state.Name].onItsVersion() || d.sets("node_image_version") || d.sets("orchestrator_version")
}

// NeedsKubernetes reports whether the plan and its run read the cluster.
func (d *Draft) NeedsKubernetes() bool {
	if d.in.Audit || d.Target.Strategy.Drain == request.ByAKS {
		return false
	}
	touchesNodes := d.state.Moves != nil || d.disruption() > field.None || d.removes() > 0
	mayLiftCordons := d.state.Former != nil
	return touchesNodes || mayLiftCordons
}

// Drains reports whether azroll will cordon and evict.
func (d *Draft) Drains() bool { return d.NeedsKubernetes() && d.disruption() == field.Replace }

// Finish completes the plan, given what runs in the cluster if that was read.
func (d *Draft) Finish(cluster drain.Cluster) plan.Result {
	ds := d.state
	t := &d.Target
	if t.Refusal != nil {
		return plan.Result{Target: *t}
	}
	ds.Kubernetes = d.NeedsKubernetes()
	t.Action = d.disruption()
	job := drain.Job{Pool: ds.Name, To: ds.Name, Owner: ds.Owner}
	if ds.Moves != nil {
		job.Pool = ds.Moves[0].From
		job.To = ds.Moves[0].To
	}
	why := cmp.Or(d.why(), "the rotation")
	if ds.After == nil {
		why = "action: delete"
	}
	for _, node := range cluster.Pool(job.Pool) {
		t.Add(plan.Machine{ID: node.Name, Zone: node.Zone, Action: t.Action, Why: why})
	}
	// A request that gives a temporary name, a new name or action: delete has
	// thereby agreed to the nodes' replacement.
	t.Imply(field.Replace)
	t.Budget(max(d.pools[job.Pool].count(), 1))
	if t.Action == field.Reimage {
		d.checkUpgradeSettings()
		d.checkSpotUpgrade(cluster)
	}
	if ds.Kubernetes && t.Action > field.None {
		drain.Check(t, cluster, job, d.destination())
	}
	d.explain()
	d.estimate(d.pools[job.Pool].count())
	d.checkLosses(cluster)
	var pins []plan.Pin
	if ds.NodeImage != "" {
		pins = []plan.Pin{{Image: "node image", Version: ds.NodeImage}}
	}
	t.Seal(d.changes, pins, string(d.in.Request.Action), ds.Spare)
	return plan.Result{Target: *t, DriverState: scheduler.WriteDriverState(ds), Busy: d.busy(), Note: ds.Former}
}

// destination describes the nodes that the pods can move to.
func (d *Draft) destination() drain.Destination {
	pool := d.state.After
	labels := map[string]string{}
	for name, value := range pool.get("nodeLabels").Map() {
		labels[name] = value.String()
	}
	if pool != nil {
		labels["node.kubernetes.io/instance-type"] = pool.size()
		labels["kubernetes.io/os"] = strings.ToLower(cmp.Or(pool.get("osType").Str, "Linux"))
		labels["kubernetes.azure.com/mode"] = strings.ToLower(cmp.Or(pool.get("mode").Str, "User"))
	}
	taints := field.Texts(pool.get("nodeTaints"))
	if pool.spot() { // AKS adds these itself.
		labels[spotKey] = "spot"
		taints = append(taints, spotKey+"=spot:NoSchedule")
	}
	return drain.Destination{Zones: pool.zones(), Labels: labels, Taints: taints}
}

// busy says who else is visibly changing the cluster.
func (d *Draft) busy() string {
	switch state := strings.ToLower(d.cluster.get("properties.provisioningState").Str); state {
	case "", "succeeded", "failed", "canceled":
	default:
		return "cluster " + d.in.Target.Cluster + " is " + state
	}
	for _, name := range d.state.names() {
		if pool := d.pools[name]; pool.busy() {
			return "pool " + name + " is " + pool.state()
		}
	}
	return ""
}

// Rights lists the permissions that the plan needs on the cluster.
func (d *Draft) Rights() []string {
	const prefix = "Microsoft.ContainerService/managedClusters/agentPools/"
	ds := d.state
	var rights []string
	writesValues := len(d.changes) > 0 || ds.ResumeFailed
	removesNote := ds.Former != nil && ds.After != nil
	createsOrHolds := ds.Moves != nil && (ds.After != nil || ds.Before.autoscaled())
	if writesValues || removesNote || createsOrHolds {
		rights = append(rights, prefix+"write")
	}
	if ds.Moves != nil {
		rights = append(rights, prefix+"delete")
	}
	if ds.NodeImage != "" {
		rights = append(rights, prefix+"upgradeNodeImageVersion/action")
	}
	return rights
}
