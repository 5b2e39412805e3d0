package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// loseState kills the engine at some call and empties its store. The operator
// then applies the same request again.
func (t *trial) loseState(d dice) {
	if !t.rival {
		t.lossAt = 1 + d.IntN(pick(d, 60, 200, 600))
	}
}

// dies makes the fatal call, and refuses every later one until the state is replaced.
func (p *platform) dies(do func() error) bool {
	if p.lossAt == 0 || p.lost || !p.Clock.Now().Before(p.until) && p.calls.Load() < int64(p.lossAt) {
		return false
	}
	n := p.calls.Add(1)
	if n == int64(p.lossAt) && p.diceFor("fatal call").oneIn(2) {
		_ = do() // Nobody is left to hear how it went.
	}
	return n >= int64(p.lossAt)
}

// recoverState starts again on an empty store, if the engine has died.
func (r *run) recoverState() error {
	if r.lossAt == 0 || r.lost || r.calls.Load() < int64(r.lossAt) {
		return nil
	}
	r.lostStory = r.histories()
	r.note(stateLoss, "%s", stateLoss)
	r.lost = true
	for _, t := range r.targets {
		t.atLoss = r.Cloud.Machines(t.id)
	}
	if err := errors.Join(r.LoseState(), r.fixKey("second"), r.RunFor(r.ctx, diceOf(r.seed, "new runner").upTo(3*time.Minute))); err != nil {
		return err
	}
	return r.submit(name)
}

// restoreUnclaimed runs azroll restore on each target whose note the second apply
// never took over, because it was refused or cancelled before it began.
func (r *run) restoreUnclaimed() error {
	history, err := r.Observer.History(r.ctx, name)
	if err != nil || !r.lost {
		return err
	}
	for _, t := range r.targets {
		began := slices.ContainsFunc(history, func(e scheduler.Event) bool { return e.Kind == scheduler.EventPlanned && e.Target.Name == t.name })
		if began && r.view.State != scheduler.Refused {
			continue
		}
		if err := r.RunFor(r.ctx, 5*time.Minute); err != nil { // A cluster may still be out of reach.
			return err
		}
		restore := "restore-" + t.name
		if err := r.submitText(fmt.Sprintf("{name: %s, target: %q, action: restore}", restore, t.id)); err != nil {
			return err
		}
		view, err := r.RunToRest(r.ctx, restore)
		if err != nil {
			return err
		}
		t.restoreNotes = view.Targets[0].Notes
		t.unclaimed = view.Code == plan.NeedsApproval || view.Code == plan.OwnerLimit
	}
	return nil
}

// forgotten reports whether nothing could restore a target: both the state and its
// undo note may have been lost, or the owner's limits hold the restore back.
func (r *run) forgotten(t *target) bool { return r.lost && t.retagged || t.unclaimed }

// checkNotes requires that no undo note outlasts the rollout, unless Azure failed
// the operations that put things back, or the owner's limits forbid them.
func (r *run) checkNotes(t *target, v service.Target) {
	if r.failing && (v.State == scheduler.Failed || v.State == scheduler.Partial) || t.unclaimed {
		return
	}
	var tags []string
	if t.name == pool {
		for _, p := range r.Cloud.Pools(cluster) {
			// A cancel keeps the pools, and the tags by which a retry finds them.
			if p.Tags["azroll-replaces"] == "" && p.State != "Failed" || v.State == scheduler.Succeeded || v.State == scheduler.RolledBack {
				tags = slices.AppendSeq(tags, maps.Keys(p.Tags))
			}
		}
	} else {
		doc, err := r.get(t.id)
		r.must(err)
		tags = slices.Collect(maps.Keys(doc.Get("tags").Map()))
	}
	for _, tag := range tags {
		r.require(!strings.HasPrefix(tag, "azroll-"), "suspension: %s still has the tag %s when %s", t.name, tag, v.State)
	}
}

// wasAhead reports whether a machine already ran a good release when the state was
// lost. The second apply did not change it, so its rollback need not.
func (t *target) wasAhead(m cloud.Machine) bool {
	return !t.badRelease() && slices.ContainsFunc(t.atLoss, func(was cloud.Machine) bool { return was.ID == m.ID && t.of(was) == t.want })
}
