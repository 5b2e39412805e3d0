package nodepool

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
)

// checkRules refuses what AKS would refuse, before the first write instead of halfway.
func (d *Draft) checkRules() {
	ds := d.state
	t := &d.Target
	const mostPools = 100
	switch {
	case d.cluster.get("properties.powerState.code").Str == "Stopped":
		t.Refuse(plan.PreflightFailed, "cluster %s is stopped; start it first", d.in.Target.Cluster)
	case d.pools[ds.Name].get("powerState.code").Str == "Stopped" && ds.After != nil:
		t.Refuse(plan.PreflightFailed, "pool %s is stopped, and a change could start it; start it first", ds.Name)
	case ds.Before != nil && ds.Before.get("type").Exists() && ds.Before.get("type").Str != "VirtualMachineScaleSets":
		t.Refuse(plan.Unsupported, "pool %s has the type %s, and azroll rolls only pools of scale sets", ds.Name, ds.Before.get("type").Str)
	case len(d.Builds()) > 0 && len(d.pools) >= mostPools:
		t.Refuse(plan.PreflightFailed, "the cluster has %d pools, which is as many as AKS allows", mostPools)
	case t.Strategy.MaxSurge.N > 0:
		t.Refuse(plan.InvalidRequest, "strategy.max_surge is for scale sets; for a pool, set upgrade_settings.max_surge")
	case !d.in.Request.Roll:
		t.Refuse(plan.InvalidRequest, "a pool has no model apart from its nodes, so roll_instances_when_required cannot be false")
	case ds.Before.system() && !ds.After.system() && !d.otherSystemPool():
		t.Refuse(plan.PreflightFailed, "%s is the cluster's only sound System pool, and one must always remain; add another first", ds.Name)
	}
	if ds.After != nil {
		d.checkCounts()
		d.checkPace()
		d.checkSystem()
		d.checkNew()
		d.checkVersion()
		d.checkTagRoom()
	}
}

func (d *Draft) otherSystemPool() bool {
	for name, pool := range d.pools {
		other := name != d.state.Name && name != d.state.Spare
		serving := pool.succeeded() && pool.count() > 0
		if other && pool.system() && serving {
			return true
		}
	}
	return false
}

func (d *Draft) checkCounts() {
	t := &d.Target
	pool := d.state.After
	least := pool.get("minCount")
	most := pool.get("maxCount")
	switch {
	case !pool.autoscaled() && (d.changesToValue("min_count") || d.changesToValue("max_count")):
		t.Refuse(plan.InvalidRequest, "min_count and max_count need auto_scaling_enabled: true")
	case !pool.autoscaled():
	case !least.Exists() || !most.Exists():
		t.Refuse(plan.InvalidRequest, "auto_scaling_enabled needs both min_count and max_count")
	case least.Int() > most.Int():
		t.Refuse(plan.InvalidRequest, "min_count (%d) is above max_count (%d)", least.Int(), most.Int())
	case d.changed("node_count") && d.state.Before.autoscaled():
		t.Refuse(plan.InvalidRequest, "the autoscaler owns node_count; change min_count and max_count, or set auto_scaling_enabled: false")
	}
}

// checkPace applies AKS's rules for how many nodes it upgrades at once.
func (d *Draft) checkPace() {
	const surge, unavailable = "upgrade_settings.max_surge", "upgrade_settings.max_unavailable"
	t := &d.Target
	pool := d.state.After
	positive := func(name string) bool {
		row := Fields.Must(name)
		return strings.Trim(cmp.Or(gjson.GetBytes(pool, row.Path).Raw, row.Default), `"0%`) != ""
	}
	touchesSystemRule := d.changed(unavailable) || d.changed("mode")
	switch {
	case pool.spot():
		if d.changesToValue(surge) || d.changesToValue(unavailable) {
			t.Refuse(plan.InvalidRequest, "a Spot pool takes neither upgrade_settings.max_surge nor max_unavailable; leave them out")
		}
	case pool.system() && positive(unavailable) && touchesSystemRule:
		t.Refuse(plan.InvalidRequest, "a System pool cannot have upgrade_settings.max_unavailable; set it to 0, and give max_surge")
	case !d.changed(surge) && !d.changed(unavailable):
	case positive(surge) && positive(unavailable):
		t.Refuse(plan.InvalidRequest, "AKS takes only one of upgrade_settings.max_surge and max_unavailable; set the other to 0")
	case !positive(surge) && !positive(unavailable):
		t.Refuse(plan.InvalidRequest, "AKS needs one of upgrade_settings.max_surge and max_unavailable above 0")
	}
}

// changesToValue reports whether the plan changes a field, other than by clearing it.
func (d *Draft) changesToValue(name string) bool {
	for _, s := range d.in.Request.Set {
		if s.Field == name {
			return d.changed(name) && !field.IsNull(s.Value)
		}
	}
	return false
}

func (d *Draft) checkSystem() {
	t := &d.Target
	pool := d.state.After
	if !pool.system() {
		return
	}
	refuse := func(rule string) { t.Refuse(plan.PreflightFailed, "a System pool %s", rule) }
	switch {
	case pool.windows():
		refuse("must run Linux")
	case pool.spot():
		refuse("cannot be Spot")
	case strings.HasPrefix(strings.ToLower(pool.size()), "standard_b") && (d.changed("vm_size") || d.changed("mode")):
		refuse("cannot use a B-series size")
	case pool.get("maxPods").Exists() && pool.get("maxPods").Int() < 30:
		refuse("needs max_pods of at least 30")
	case pool.count() < 1, pool.autoscaled() && pool.get("minCount").Int() < 1:
		refuse("needs at least 1 node")
	}
	for _, taint := range field.Texts(pool.get("nodeTaints")) {
		if !strings.HasPrefix(taint, "CriticalAddonsOnly") && !strings.HasSuffix(taint, ":PreferNoSchedule") {
			refuse("takes only the taint CriticalAddonsOnly, or ones with the effect PreferNoSchedule, not " + taint)
		}
	}
}

// CheckSize refuses a size that is too small for the pool.
func (d *Draft) CheckSize(vCPUs int) {
	if pool := d.state.After; pool.system() && vCPUs > 0 && vCPUs < 2 {
		d.Target.Check("System pool size", plan.Failed, "a System pool needs a size with at least 2 vCPUs, and "+pool.size()+" has 1")
	}
}

func (d *Draft) checkNew() {
	ds := d.state
	t := &d.Target
	if ds.Before != nil && !d.changed("os_type") {
		return
	}
	switch {
	case ds.After.windows() && len(ds.Name) > longestWindowsName && !ds.Renames:
		t.Refuse(plan.InvalidRequest, "the name of a Windows pool has at most 6 characters, and %s has %d", ds.Name, len(ds.Name))
	case ds.After.size() == "":
		t.Refuse(plan.InvalidRequest, "a new pool needs set.vm_size")
	}
}

func (d *Draft) checkVersion() {
	if !d.changed("orchestrator_version") {
		return
	}
	wanted := d.state.After.get("orchestratorVersion").Str
	running := d.pools[d.state.Name].get("currentOrchestratorVersion").Str
	controlPlane := d.cluster.get("properties.currentKubernetesVersion").Str
	switch {
	case newer(wanted, controlPlane):
		d.Target.Refuse(plan.PreflightFailed, "orchestrator_version %s is ahead of the control plane, which runs %s; upgrade that first", wanted, controlPlane)
	case newer(running, wanted) && d.state.Moves == nil:
		d.Target.Refuse(plan.PreflightFailed, "AKS cannot take a pool back from %s to %s; add rename_to to replace it", running, wanted)
	}
}

// newer reports whether version a is later than b. It compares only the parts
// that both have, since 1.30 stands for any patch.
func newer(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	same := withinVersion(a, b) || withinVersion(b, a)
	return !same && machine.Newest([]string{a, b}) == a
}

// checkUpgradeSettings refuses to let AKS drain more nodes at once than the budget allows.
func (d *Draft) checkUpgradeSettings() {
	pool := d.state.After
	for _, setting := range []struct{ name, property, usual string }{{"max_surge", "maxSurge", "10%"}, {"max_unavailable", "maxUnavailable", "0"}} {
		text := cmp.Or(pool.get("upgradeSettings."+setting.property).String(), setting.usual)
		if n := min(drain.Scaled(text, pool.count()), pool.count()); n > d.Target.MaxUnavailable {
			d.Target.Refuse(plan.TooDisruptive, "AKS would drain %d nodes at once (upgrade_settings.%s is %s), but the budget is %d; lower that setting, or set strategy.max_unavailable: %[1]d", n, setting.name, text, d.Target.MaxUnavailable)
		}
	}
}

// checkSpotUpgrade refuses to let AKS break a PodDisruptionBudget, which it would
// by upgrading Spot nodes, since it does not drain them.
func (d *Draft) checkSpotUpgrade(cluster drain.Cluster) {
	if budgets := cluster.BudgetsOn(d.state.Name); d.state.After.spot() && len(budgets) > 0 {
		d.Target.Refuse(plan.TooDisruptive, "AKS upgrades Spot nodes without draining them, which would ignore the %s; add rename_to to move the pods to a new pool, or set strategy.drain: aks to accept that",
			plan.Name("PodDisruptionBudget", budgets))
	}
}
