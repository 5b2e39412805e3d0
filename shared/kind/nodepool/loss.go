package nodepool

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
)

// removes is how many nodes AKS deletes for a lower count, or a lower limit.
func (d *Draft) removes() int {
	ds := d.state
	inPlace := ds.Moves == nil && ds.Before != nil && ds.After != nil
	if !inPlace || len(d.changes) == 0 {
		return 0
	}
	now := d.pools[ds.Name].count()
	after := ds.After.count()
	if ds.After.autoscaled() && d.changed("max_count") {
		after = min(after, int(ds.After.get("maxCount").Int()))
	}
	return max(0, now-after)
}

// checkLosses accounts for the nodes and pods that a change in place takes.
func (d *Draft) checkLosses(cluster drain.Cluster) {
	ds := d.state
	t := &d.Target
	if n := d.removes(); n > 0 {
		t.Remove(n, "node")
		t.Note("AKS drains the nodes that it removes.")
		drain.CheckConsent(t, cluster, ds.Name)
	}
	if t.Action > field.None && !ds.Kubernetes {
		t.Lose("any pod without a controller, and any emptyDir data, on the nodes that AKS drains")
	}
	if ds.Moves != nil || ds.Before == nil {
		return
	}
	if taint := evictingTaint(ds.Before, ds.After); taint != "" {
		t.Destroy("the taint "+taint, evictedPods)
	}
	if taint := evictingTaint(ds.After, ds.Before); taint != "" && !t.MayDestroy() {
		t.Irreversible = append(t.Irreversible, "putting back the taint "+taint+" would destroy "+evictedPods)
	}
	if d.changed("scale_down_mode") && strings.EqualFold(ds.Before.get("scaleDownMode").Str, "Deallocate") {
		t.Lose("the nodes that are deallocated now, which AKS deletes")
	}
}

const evictedPods = "every pod on the pool that does not tolerate the taint, at once and whatever its PodDisruptionBudget"

// evictingTaint returns a NoExecute taint that a pool gains, or "".
func evictingTaint(before, after Pool) string {
	had := field.Texts(before.get("nodeTaints"))
	for _, taint := range field.Texts(after.get("nodeTaints")) {
		if strings.HasSuffix(taint, ":NoExecute") && !slices.Contains(had, taint) {
			return taint
		}
	}
	return ""
}

// lowering returns the settings by which changes in place would have AKS delete nodes.
func lowering(changes []field.Change) []field.Setting {
	if limit := plan.Lowering("max_count", changes); limit != nil {
		return append(limit, plan.Lowering("min_count", changes)...)
	}
	return plan.Lowering("node_count", changes)
}
