package nodepool

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// explain adds the consequences that the diff does not show.
func (d *Draft) explain() {
	m, t := d.memo, &d.Target
	switch t.Health = "AKS reports that the pool has succeeded"; {
	case d.Drains() && m.After == nil:
		t.Health = "each moved pod is Ready again"
	case d.Drains():
		t.Health = "every new node is Ready, and each moved pod is Ready again"
	case m.Kubernetes:
		t.Health += ", and every node is Ready"
	}
	t.NoSignal = !d.Drains()
	if t.Action == field.Replace {
		d.explainMoves()
	}
	if t.Action == field.Reimage {
		how := "drains and reimages the nodes by the pool's upgrade_settings"
		if t.Undrained = m.After.spot(); t.Undrained {
			how = "reimages Spot nodes with no drain and no surge"
		}
		t.Note("AKS %s, and azroll checks the nodes.", how)
		if d.changed("orchestrator_version") || m.NodeImage != "" || d.changed("capacity_reservation_group_id") || m.Mend {
			t.Irreversible = append(t.Irreversible, "AKS cannot take a pool back from this upgrade")
		}
	}
	if m.Mend {
		t.Note("The pool's last operation failed. Writing it again makes AKS resume that.")
	}
	if m.Moves != nil && m.Before != nil && m.After != nil && len(m.Changes) == 0 && !m.Renames {
		t.Irreversible = append(t.Irreversible, "an earlier rollout changed the pool, so its previous values are unknown")
	}
}

func (d *Draft) explainMoves() {
	m, t := d.memo, &d.Target
	var steps []string
	for _, mv := range m.Moves {
		if mv.To != "" && (d.pools[mv.To] == nil || len(steps) > 0) {
			steps = append(steps, "create "+mv.To)
		}
		steps = append(steps, "drain and delete "+mv.From)
	}
	t.Note("The steps: %s.", strings.Join(steps, "; "))
	if !m.Kubernetes {
		t.Note("With drain: aks, the pool's deletion drains its nodes at AKS's pace, and azroll cannot see the pods.")
	}
	if m.Before.autoscaled() && m.After != nil {
		t.Note("Autoscaling is off while pods move, and on again however it ends.")
	}
	t.Note("Deleting %s is the point of no return: after it, a rollback builds the pool anew.", m.Name)
	if m.After != nil && !m.Renames {
		t.Note("Do not run Terraform on this cluster until the rotation ends, since it would find the pool missing.")
	}
}

// estimate goes by recorded operations, and a minute for a node's pods to move.
func (d *Draft) estimate(nodes int) {
	m, t := d.memo, &d.Target
	const write, create, remove, move, reimage = 10 * time.Second, 3 * time.Minute, 45 * time.Second, time.Minute, 4 * time.Minute
	t.EstimateRoll(remove, move)
	perDrain, total := time.Duration(t.Estimate), time.Duration(min(len(t.Changes), 1))*write
	for _, b := range d.Builds() {
		if b.Count > 0 {
			total += create
		}
	}
	for _, mv := range m.Moves {
		if mv.From != "" {
			total += perDrain
		}
	}
	if t.Action == field.Reimage {
		total += create + time.Duration(min(nodes, 10))*reimage
	}
	t.Estimate = request.Duration(total)
}
