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
	m := d.memo
	switch {
	case slices.ContainsFunc(m.Moves, func(mv move) bool { return mv.From != "" }):
		return field.Replace
	case m.Mend && (!d.pools[m.Name].onItsVersion() || d.sets("node_image_version") || d.sets("orchestrator_version")):
		return field.Reimage
	}
	return d.action
}

// NeedsKubernetes reports whether the plan and its run read the cluster.
func (d *Draft) NeedsKubernetes() bool {
	return !d.in.Audit && d.Target.Strategy.Drain != request.ByAKS && (d.memo.Moves != nil || d.disruption() > field.None || d.removes() > 0 || d.memo.Former != nil)
}

// Drains reports whether azroll will cordon and evict.
func (d *Draft) Drains() bool { return d.NeedsKubernetes() && d.disruption() == field.Replace }

// Finish completes the plan, given what runs in the cluster if that was read.
func (d *Draft) Finish(cluster drain.Cluster) plan.Result {
	m, t := d.memo, &d.Target
	if t.Refusal != nil {
		return plan.Result{Target: *t}
	}
	m.Kubernetes, t.Action = d.NeedsKubernetes(), d.disruption()
	job := drain.Job{Pool: m.Name, To: m.Name, Owner: m.Owner}
	if m.Moves != nil {
		job.Pool, job.To = m.Moves[0].From, m.Moves[0].To
	}
	why := cmp.Or(d.why(), "the rotation")
	if m.After == nil {
		why = "action: delete"
	}
	for _, node := range cluster.Pool(job.Pool) {
		t.Add(plan.Machine{ID: node.Name, Zone: node.Zone, Action: t.Action, Why: why})
	}
	// A temporary name, a new name and action: delete are each the consent to replace.
	t.Imply(field.Replace)
	t.Budget(max(d.pools[job.Pool].count(), 1))
	if t.Action == field.Reimage {
		d.checkUpgradeSettings()
		d.checkSpotUpgrade(cluster)
	}
	if m.Kubernetes && t.Action > field.None {
		drain.Check(t, cluster, job, d.destination())
	}
	d.explain()
	d.estimate(d.pools[job.Pool].count())
	d.checkLosses(cluster)
	var pins []plan.Pin
	if m.NodeImage != "" {
		pins = []plan.Pin{{Image: "node image", Version: m.NodeImage}}
	}
	t.Seal(d.changes, pins, string(d.in.Request.Action), m.Spare)
	return plan.Result{Target: *t, DriverState: scheduler.WriteDriverState(m), Busy: d.busy(), Note: m.Former}
}

// destination describes the nodes that the pods can move to.
func (d *Draft) destination() drain.Destination {
	pool := d.memo.After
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
		labels[spotKey], taints = "spot", append(taints, spotKey+"=spot:NoSchedule")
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
	for _, name := range d.memo.names() {
		if pool := d.pools[name]; pool.busy() {
			return "pool " + name + " is " + pool.state()
		}
	}
	return ""
}

// Rights lists the permissions that the plan needs on the cluster.
func (d *Draft) Rights() []string {
	const prefix = "Microsoft.ContainerService/managedClusters/agentPools/"
	m := d.memo
	var rights []string
	if len(d.changes) > 0 || m.Mend || m.Former != nil && m.After != nil || m.Moves != nil && (m.After != nil || m.Before.autoscaled()) {
		rights = append(rights, prefix+"write")
	}
	if m.Moves != nil {
		rights = append(rights, prefix+"delete")
	}
	if m.NodeImage != "" {
		rights = append(rights, prefix+"upgradeNodeImageVersion/action")
	}
	return rights
}
