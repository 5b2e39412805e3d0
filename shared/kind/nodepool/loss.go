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
	m := d.memo
	if m.Moves != nil || m.After == nil || m.Before == nil || len(d.changes) == 0 {
		return 0
	}
	now, after := d.pools[m.Name].count(), m.After.count()
	if m.After.autoscaled() && d.changed("max_count") {
		after = min(after, int(m.After.get("maxCount").Int()))
	}
	return max(0, now-after)
}

// checkLosses accounts for the nodes and pods that a change in place takes.
func (d *Draft) checkLosses(cluster drain.Cluster) {
	m, t := d.memo, &d.Target
	if n := d.removes(); n > 0 {
		t.Remove(n, "node")
		t.Note("AKS drains the nodes that it removes.")
		drain.CheckConsent(t, cluster, m.Name)
	}
	if t.Action > field.None && !m.Kubernetes {
		t.Lose("any pod without a controller, and any emptyDir data, on the nodes that AKS drains")
	}
	if m.Moves != nil || m.Before == nil {
		return
	}
	if taint := evictingTaint(m.Before, m.After); taint != "" {
		t.Destroy("the taint "+taint, evictedPods)
	}
	if taint := evictingTaint(m.After, m.Before); taint != "" && !t.MayDestroy() {
		t.Irreversible = append(t.Irreversible, "putting back the taint "+taint+" would destroy "+evictedPods)
	}
	if d.changed("scale_down_mode") && strings.EqualFold(m.Before.get("scaleDownMode").Str, "Deallocate") {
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
