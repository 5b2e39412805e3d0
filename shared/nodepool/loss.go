package nodepool

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/drain"
	"github.com/azroll/azroll/shared/field"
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
	had := field.Texts(m.Before.get("nodeTaints"))
	for _, taint := range field.Texts(m.After.get("nodeTaints")) {
		if strings.HasSuffix(taint, ":NoExecute") && !slices.Contains(had, taint) {
			t.Destroy("the taint "+taint, "every pod on the pool that does not tolerate it, at once and whatever its PodDisruptionBudget")
		}
	}
	if d.changed("scale_down_mode") && strings.EqualFold(m.Before.get("scaleDownMode").Str, "Deallocate") {
		t.Lose("the nodes that are deallocated now, which AKS deletes")
	}
}
