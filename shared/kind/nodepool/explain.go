package nodepool

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// explain adds the consequences that the diff does not show.
func (d *Draft) explain() {
	ds := d.state
	t := &d.Target
	t.Health = "AKS reports that the pool has succeeded"
	switch {
	case d.Drains() && ds.After == nil:
		t.Health = "each moved pod is Ready again"
	case d.Drains():
		t.Health = "every new node is Ready, and each moved pod is Ready again"
	case ds.Kubernetes:
		t.Health += ", and every node is Ready"
	}
	t.NoSignal = !d.Drains()
	if t.Action == field.Replace {
		d.explainMoves()
	}
	if t.Action == field.Reimage {
		how := "drains and reimages the nodes by the pool's upgrade_settings"
		t.Undrained = ds.After.spot()
		if t.Undrained {
			how = "reimages Spot nodes with no drain and no surge"
		}
		t.Note("AKS %s, and azroll checks the nodes.", how)
		upgrades := d.changed("orchestrator_version") || ds.NodeImage != ""
		if upgrades || d.changed("capacity_reservation_group_id") || ds.ResumeFailed {
			t.Irreversible = append(t.Irreversible, "AKS cannot take a pool back from this upgrade")
		}
	}
	if ds.ResumeFailed {
		t.Note("The pool's last operation failed. Writing it again makes AKS resume that.")
	}
	rotates := ds.Moves != nil && ds.Before != nil && ds.After != nil
	if rotates && len(ds.Changes) == 0 && !ds.Renames {
		t.Irreversible = append(t.Irreversible, "an earlier rollout changed the pool, so its previous values are unknown")
	}
}

func (d *Draft) explainMoves() {
	ds := d.state
	t := &d.Target
	var steps []string
	for _, mv := range ds.Moves {
		if mv.To != "" && (d.pools[mv.To] == nil || len(steps) > 0) {
			steps = append(steps, "create "+mv.To)
		}
		steps = append(steps, "drain and delete "+mv.From)
	}
	t.Note("The steps: %s.", strings.Join(steps, "; "))
	if !ds.Kubernetes {
		t.Note("With drain: aks, the pool's deletion drains its nodes at AKS's pace, and azroll cannot see the pods.")
	}
	if ds.Before.autoscaled() && ds.After != nil {
		t.Note("Autoscaling is off while pods move, and on again however it ends.")
	}
	t.Note("Deleting %s is the point of no return: after it, a rollback builds the pool anew.", ds.Name)
	if ds.After != nil && !ds.Renames {
		t.Note("Do not run Terraform on this cluster until the rotation ends, since it would find the pool missing.")
	}
}

// estimate says how long the run will take. The times are those of recorded
// operations, plus a minute for each node's pods to move.
func (d *Draft) estimate(nodes int) {
	ds := d.state
	t := &d.Target
	const (
		write   = 10 * time.Second
		create  = 3 * time.Minute
		remove  = 45 * time.Second
		move    = time.Minute
		reimage = 4 * time.Minute
	)
	t.EstimateRoll(remove, move)
	perDrain := time.Duration(t.Estimate)
	total := time.Duration(min(len(t.Changes), 1)) * write
	for _, b := range d.Builds() {
		if b.Count > 0 {
			total += create
		}
	}
	for _, mv := range ds.Moves {
		if mv.From != "" {
			total += perDrain
		}
	}
	if t.Action == field.Reimage {
		total += create + time.Duration(min(nodes, 10))*reimage
	}
	t.Estimate = request.Duration(total)
}
