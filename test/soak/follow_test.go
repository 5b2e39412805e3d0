package soak

import (
	"errors"
	"net/http"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// ownersChanges are what a set's owner may write to its model. The last needs
// each instance deallocated.
var ownersChanges = []string{
	`{"properties": {"virtualMachineProfile": {"storageProfile": {"imageReference": {"version": "2.0.0"}}}}}`,
	`{"properties": {"virtualMachineProfile": {"storageProfile": {"imageReference": {"version": "6.6.6"}}}}}`,
	`{"properties": {"virtualMachineProfile": {"userData": "bmV3"}}}`,
	`{"sku": {"name": "Standard_D4s_v5"}}`,
	`{"properties": {"virtualMachineProfile": {"securityProfile": {"encryptionAtHost": true}}}}`,
	`{"properties": {"virtualMachineProfile": {"securityProfile": {"encryptionAtHost": true}}}}`,
}

// follow now and then puts another trial in the place of the one that was drawn:
// the owner writes a set's model a few times, and azroll follows by itself.
func (t *trial) follow(d dice) {
	if t.follows = d.oneIn(2); !t.follows {
		return
	}
	set := &t.fleet.ScaleSets[d.IntN(2)]
	set.Tags, set.Repairs = map[string]string{"azroll": "follow", "azroll-custom-data": "none"}, false
	followed := &target{name: set.Name, id: set.ID(), change: image, unavailable: max(1, set.Instances/5)}
	t.targets, t.deployed, t.fleet.ResourceGroups = []*target{followed}, true, nil
	t.moves, t.limits, t.lossAt = []move{{sweep: true}}, nil, 0
	for range 1 + d.IntN(3) {
		t.moves = append(t.moves, move{at: d.upTo(t.period), target: followed, event: cloud.Event{Patch: cloud.JSON(pick(d, ownersChanges...))}})
	}
}

// playFollow requires that azroll keeps to the budget, never writes the set, and
// leaves no machine switched off.
func (r *run) playFollow() error {
	t := r.targets[0]
	for _, m := range r.moves {
		if err := r.runTo(m.at); err != nil {
			return err
		}
		if m.sweep {
			_ = r.Sweep(r.ctx) // It may meet a fault.
		} else if err := r.interfere(t, m.event); err != nil {
			return err
		}
	}
	if err := errors.Join(r.runTo(max(r.period, r.hangsUntil)), r.Sweep(r.ctx), r.RunFor(r.ctx, 2*time.Hour)); err != nil {
		return err
	}
	rollouts, err := r.Observer.List(r.ctx)
	if err != nil {
		return err
	}
	for _, s := range rollouts {
		r.require(s.State.Ended() || s.NeedsPerson, "follow: %s is still %s: %s", s.Name, s.State, s.Message)
		r.view.State = s.State
	}
	for _, c := range r.Cloud.Calls() {
		r.require(c.Method != http.MethodPatch && c.Method != http.MethodPut, "consent: %s %s on a set that another tool owns", c.Method, c.Path)
	}
	score := r.Cloud.Score(t.id)
	r.require(score.MaxDown <= t.unavailable || r.failing, "budget: %d of %s were down at once", score.MaxDown, t.name)
	for n, m := range r.Cloud.Machines(t.id) {
		was := r.before[t.name][n]
		r.require(m.Power == was.Power || r.failing && was.Power == cloud.Running, "power: %s/%s was %s and is %s", t.name, m.ID, was.Power, m.Power)
	}
	return r.Cloud.Err()
}
