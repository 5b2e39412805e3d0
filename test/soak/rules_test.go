package soak

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// checkReasons requires that what each run at rest gives as its reason really happened.
func (r *run) checkReasons(view service.Rollout) {
	for _, v := range view.Targets {
		if v.State.Ended() || v.State == scheduler.Paused {
			r.require(r.isTrue(v), "untrue reason: %s is %s with %s: %s", v.ID.Name, v.State, v.Code, v.Message)
		}
	}
}

// harmed reports whether anything could make a machine of the target fail.
func (r *run) harmed(t *target) bool { return t.badRelease() || t.lost() > 0 || r.failing }

func (r *run) isTrue(v service.Target) bool {
	t := r.targetNamed(v.ID.Name)
	harmed := r.harmed(t)
	switch v.Code {
	case plan.Done:
		return true // The machines are checked at the end.
	case plan.AzureUnavailable:
		return r.period > 10*time.Minute && r.struck[failure]+r.struck[lostReply] > 1
	case plan.TargetBusy:
		return r.hangsUntil > 0
	case plan.NothingToDo:
		return r.rival || r.lost
	case plan.OwnerLimit:
		return r.limits != nil
	case plan.ByOperator, plan.NotStarted:
		// One target's failure stops the other waves, or takes them back.
		return len(r.ordered) > 0 || slices.ContainsFunc(r.targets, func(other *target) bool {
			return other != t && (r.harmed(other) || other.name == pool && r.cutOff.Load())
		})
	case plan.ModelChanged:
		return t.rewritten || t.surge > 0 && t.added > 0
	case plan.ClusterUnreachable:
		return r.cutOff.Load()
	case plan.LeftBehind:
		return harmed || slices.ContainsFunc(r.before[t.name], func(m cloud.Machine) bool { return m.Protected || m.Power != cloud.Running })
	case plan.SharedOutage:
		return t.lost() > 0 || r.failing
	case plan.Unproven:
		first := r.targets[0]
		return first.lost() > 0 || r.harmed(first) || !slices.ContainsFunc(r.before[first.name], func(m cloud.Machine) bool { return m.Power == cloud.Running })
	case plan.FailedElsewhere:
		return slices.ContainsFunc(r.targets, func(other *target) bool { return other != t && r.harmed(other) })
	case plan.Unhealthy, plan.BudgetExhausted, plan.RollbackFailed, plan.ActionFailed, plan.DrainBlocked:
		return harmed
	default:
		return false
	}
}

func (r *run) checkEnd() {
	view, err := r.Observer.Status(r.ctx, name)
	r.must(err)
	r.require(view.State == r.view.State, "an ended rollout went from %s to %s", r.view.State, view.State)
	r.require(len(r.DeadLetters) == 0, "dead letters without a fault: %d", len(r.DeadLetters))
	r.require(r.Cloud.Total().DataDisksWiped == 0, "data disks were wiped")
	r.checkCluster()
	r.checkLimits()
	for name, machines := range r.before {
		if r.targetNamed(name) == nil {
			score := r.Cloud.Score(name)
			r.require(score.Writes == 0 && len(r.Cloud.Machines(name)) == len(machines), "bystander: %s was written to", name)
		}
	}
	for _, v := range view.Targets {
		t := r.targetNamed(v.ID.Name)
		r.require(view.State != scheduler.Succeeded || v.State == scheduler.Succeeded, "success: %s is %s", t.name, v.State)
		r.checkNotes(t, v)
		if t.name == pool {
			r.checkPool(t, v)
			continue
		}
		r.checkEvidence(t, v)
		r.checkScore(t, v.State)
		r.checkMachines(t, v.State)
		if t.isSet() {
			r.checkModel(t, v)
		}
	}
}

func (r *run) checkScore(t *target, state scheduler.State) {
	score := r.Cloud.Score(t.id)
	healthy := 0
	for _, m := range r.before[t.name] {
		if m.Healthy {
			healthy++
		}
	}
	// The simulator counts spares as down while they are deleted, though they
	// were never part of the set's capacity.
	rolled, ok := r.withSpares[t.name]
	if !ok {
		rolled = score
	}
	// Giving up removes the spares, even one that stood in for a failed machine.
	if (state == scheduler.Cancelled || state == scheduler.Failed) && r.harmed(t) {
		score.FewestHealthy = rolled.FewestHealthy
	}
	if !t.diesLate { // A fault can hold a rollback up for longer than such a release lives.
		r.require(rolled.MaxDown <= r.allowed(t)+t.surge+t.lost(), "budget: %d of %s were down at once", rolled.MaxDown, t.name)
		r.require(score.FewestHealthy >= healthy-r.allowed(t)-t.lost(), "budget: only %d of %s's %d were healthy", score.FewestHealthy, t.name, healthy)
	}
	// A broken machine goes out of its zone's turn, and may be healed just before its action.
	r.require(rolled.MaxZonesDown <= 1 || t.healed, "zones: %d of %s were down at once", rolled.MaxZonesDown, t.name)
	r.require(t.reboots || score.Reboots == 0, "reboots: %d needless in %s", score.Reboots, t.name)

	wipes := 2 // There and back.
	switch {
	case !t.wipes:
		wipes = 0
	case t.unseen, r.lost: // The request is applied a second time, perhaps after a rollback.
		return
	case state == scheduler.Succeeded || state == scheduler.Partial:
		wipes = 1
	}
	r.require(score.MaxWipes <= wipes, "wipes: a machine of %s had %d, where %d would do", t.name, score.MaxWipes, wipes)
}

// watchSpares keeps a set's score as it stands before its spares first go.
func (r *run) watchSpares(c rehearsal.Call) {
	for _, t := range r.targets {
		if t.surge == 0 || !strings.HasSuffix(c.Name, "/"+t.name+"/delete") {
			continue
		}
		if _, ok := r.withSpares[t.name]; !ok {
			r.withSpares[t.name] = r.Cloud.Score(t.id)
		}
	}
}

func (r *run) checkMachines(t *target, state scheduler.State) {
	stopped := 0
	for _, m := range r.Cloud.Machines(t.id) {
		was := cloud.Machine{Power: m.Power} // A new machine may still be in the making.
		if i := slices.IndexFunc(r.before[t.name], func(b cloud.Machine) bool { return b.ID == m.ID }); i >= 0 {
			was = r.before[t.name][i]
		}
		if stopped < len(t.evicted) && was.Power == cloud.Running && m.Power == cloud.Deallocated {
			was.Power, stopped = m.Power, stopped+1
		}
		// A failed rollout names what it could not put right.
		r.require(m.Power == was.Power || state == scheduler.Failed && was.Power == cloud.Running, "power: %s/%s was %s and is %s", t.name, m.ID, was.Power, m.Power)
		r.require(!was.Protected || m.Reboots == 0 && t.of(m) == t.old, "protection: %s/%s was changed", t.name, m.ID)
		r.require(was.ID == "" || t.inherits || r.lost || r.racesWriters() || !gjson.GetBytes(m.Profile, "licenseType").Exists(), "other writer: their change was rolled to %s/%s", t.name, m.ID)
		well := m.Healthy || m.Power != cloud.Running || t.broken > 0
		switch state {
		case scheduler.Succeeded:
			r.require(t.of(m) == t.want && well, "success: %s/%s runs %s, healthy %t", t.name, m.ID, t.of(m), m.Healthy)
		case scheduler.RolledBack:
			r.require((t.of(m) == t.old || t.wasAhead(m)) && well, "rollback: %s/%s runs %s, healthy %t", t.name, m.ID, t.of(m), m.Healthy)
		}
	}
}

// racesWriters reports whether an update can take a model that is newer than
// azroll's last look at it, since Azure has no If-Match for one.
func (r *run) racesWriters() bool {
	return r.staleness > 0 || r.fleet.Scenario.Overlap == cloud.Queued
}

func (r *run) checkModel(t *target, v service.Target) {
	model, err := r.get(t.id)
	r.must(err)
	r.require(model.Get("properties.virtualMachineProfile.licenseType").Exists() == t.rewritten, "other writer: their change to %s was overwritten", t.name)
	if r.forgotten(t) {
		return
	}
	// What someone else removed may have been a spare.
	least := t.machines + t.added - t.removed
	most := least + min(t.removed, t.surge)
	capacity := int(model.Get("sku.capacity").Int())
	// If an outsider changed the set around its scale-out, nothing shows which new
	// machines are the spares. They may then stay, but the result must name them.
	sparesInDoubt := t.added > 0 || t.removed > 0 || t.retagged || r.staleness > 0
	named := slices.ContainsFunc(slices.Concat(v.Notes, t.restoreNotes), func(note string) bool { return strings.Contains(note, "cannot prove") })
	r.require(sparesInDoubt || !named, "spares: %s has no cause for doubt", t.name)
	if sparesInDoubt {
		r.require(capacity <= most || named, "spares: %s has %d, not %d, and the result names none", t.name, capacity, least)
		most += t.surge
	}
	r.require(least <= capacity && capacity <= most, "capacity: %s has %d, not %d", t.name, capacity, least)
	r.require(model.Get("properties.automaticRepairsPolicy.enabled").Bool() == t.suspends, "suspension: repairs of %s are not as found", t.name)
}

func (r *run) get(id string) (gjson.Result, error) {
	req, err := http.NewRequestWithContext(r.ctx, http.MethodGet, "https://management.azure.com"+id+"?api-version=2025-04-01", nil)
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header.Set("Authorization", "Bearer owner")
	reply, err := r.Cloud.Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return gjson.ParseBytes(body), err
}

func (r *run) checkCluster() {
	score := r.Cloud.Score(cluster)
	r.require(score.PodsKilled == 0 && score.BudgetViolations == 0 && score.DeletesIgnoringBudgets == 0, "pods: %+v", score.ClusterScore)
	r.require(score.FewestSystemPools >= 1, "pools: there was no System pool")
	r.require(slices.ContainsFunc(r.Cloud.Pools(cluster), func(p cloud.Pool) bool { return p.Name == "other" && p.Ready == 1 && p.Cordoned == 0 }), "pools: someone else's was harmed")
	for _, w := range r.Cloud.Workloads(cluster) {
		r.require(w.FewestReady >= w.Replicas-1, "pods: only %d of %s were Ready", w.FewestReady, w.Name)
	}
}

func (r *run) checkPool(t *target, v service.Target) {
	state := v.State
	size, settled := map[scheduler.State]string{scheduler.Succeeded: t.want, scheduler.RolledBack: t.old}[state]
	keeper := pool
	if r.renames && state == scheduler.Succeeded {
		keeper = newPool
	}
	// AKS takes nothing but another delete for a pool whose delete has failed, so
	// the pool that has the pods must get the autoscaling, and the result say so.
	deleteBegun := slices.ContainsFunc(r.Cloud.Pools(cluster), func(p cloud.Pool) bool { return p.Name == pool && p.DeleteBegun })
	if deleteBegun && !settled {
		keeper = newPool
		named := slices.ContainsFunc(v.Notes, func(note string) bool { return strings.Contains(note, "its deletion has begun") })
		r.require(named, "pools: the result does not say that %s is half deleted", pool)
	}
	found := false
	for _, p := range r.Cloud.Pools(cluster) {
		switch p.Name {
		case keeper:
			found = true
			r.require(!settled || p.Size == size && p.Ready >= t.machines && p.Cordoned == 0, "%s: the pool is %s with %d Ready and %d cordoned", state, p.Size, p.Ready, p.Cordoned)
			scales := gjson.GetBytes(p.Document, "properties.enableAutoScaling").Bool()
			r.require(scales == t.suspends || r.forgotten(t), "suspension: the pool's autoscaling is not as found when %s", state)
		case pool, newPool:
			r.require(!settled, "%s: pool %s is left", state, p.Name)
		}
	}
	r.require(found || !settled, "%s: the pool is gone", state)
}
