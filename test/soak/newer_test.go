package soak

import (
	"errors"
	"fmt"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
)

const newer = "newer"

// overtake follows the rollout with a newer one, around which the operator retries
// the older one or rolls it back.
func (t *trial) overtake(dice) { t.overtaken = !t.rival && !t.renames && t.limits == nil }

// playNewer requires that a newer rollout that succeeded still stands, whatever the older one was told.
func (r *run) playNewer() error {
	t, d := r.targets[0], diceOf(r.seed, "newer orders")
	if t.unseen { // Its secret is forgotten, and it cannot be undone.
		return nil
	}
	text := fmt.Sprintf("{name: %s, target: %q, set: {"+t.set+"}, strategy: {%s, max_disruption: replace}", newer, t.id, encoded.Replace(t.newer), r.strategy)
	if t.name == pool {
		text += ", temporary_name_for_rotation: auto"
	}
	if err := r.submitText(text + "}"); err != nil {
		return err
	}
	for range 3 {
		err := errors.Join(r.RunFor(r.ctx, d.upTo(15*time.Minute)), r.order(pick(d, scheduler.Retry, scheduler.Rollback)))
		if err != nil {
			return err
		}
	}
	if err := r.RunFor(r.ctx, 2*time.Hour); err != nil {
		return err
	}
	view, err := r.Observer.Status(r.ctx, newer)
	if err != nil || view.State != scheduler.Succeeded {
		return err
	}
	for _, m := range r.Cloud.Machines(t.id) {
		r.require(t.of(m) == t.newer, "superseded: %s/%s runs %s after the newer rollout", t.name, m.ID, t.of(m))
	}
	for _, p := range r.Cloud.Pools(cluster) {
		r.require(t.name != pool || p.Name != pool || p.Size == t.newer, "superseded: the pool is %s after the newer rollout", p.Size)
	}
	return nil
}
