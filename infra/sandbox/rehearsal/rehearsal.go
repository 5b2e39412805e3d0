// Package rehearsal runs the real engine on the simulated Azure in virtual
// time, so that a rollout of hours takes milliseconds and repeats exactly for a
// seed.
//
// [Run] rehearses one request. A [World] is the same machinery with its parts
// exposed, for tests that interfere along the way.
package rehearsal

import (
	"context"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// Options describe a rehearsal.
type Options struct {
	Fleet cloud.Fleet
	Seed  uint64
	// Role is the engine's Azure role, unless the fleet gives one.
	Role *cloud.Role
	// Deployed makes the engine the controller, which acts only on tagged targets.
	Deployed bool
	// Events has Event Grid tell a deployed engine what happens in Azure.
	Events bool
	// Webhooks are really posted to, so they are for tests with servers of their own.
	Webhooks []notify.Webhook
	// Approve gives each approval that [World.Apply] comes to, as [Approver].
	Approve bool
	// Start is when virtual time begins. Zero means [Epoch].
	Start time.Time
}

// Epoch is when a rehearsal begins, unless its options say otherwise.
var Epoch = time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)

// Approver is who approves in a rehearsal.
const Approver = "the simulation"

// A Result is how a rehearsal went.
type Result struct {
	Plan    plan.Plan
	Rollout service.Rollout
	History []scheduler.Event
	// Score is the simulator's own count of the harm done.
	Score cloud.Score
	// Workloads are those of the targets' clusters.
	Workloads []cloud.Workload
	// Approved holds the gates that the rehearsal has opened.
	Approved []service.Gate
	// Elapsed is virtual time.
	Elapsed time.Duration
}

// Run rehearses a request in a new world until its rollout is at rest. A
// rollout that is refused or fails is a result, not an error.
func Run(ctx context.Context, o Options, r request.Request) (Result, error) {
	w, err := New(o)
	if err != nil {
		return Result{}, err
	}
	return w.Apply(ctx, r)
}

// Apply plans a request, submits it and runs until its rollout is at rest.
func (w *World) Apply(ctx context.Context, r request.Request) (Result, error) {
	var (
		result Result
		err    error
	)
	start := w.Clock.Now()
	if result.Plan, err = w.Service.Plan(ctx, r); err != nil {
		return result, err
	}
	if _, err = w.Service.Submit(ctx, service.Submission{Request: r, By: "rehearsal"}); err != nil {
		return result, err
	}
	if result.Rollout, err = w.RunToRest(ctx, r.Name); err != nil {
		return result, err
	}
	for w.approve && result.Rollout.Gate != nil && result.Rollout.State == scheduler.Waiting {
		gate := *result.Rollout.Gate
		result.Approved = append(result.Approved, gate)
		if _, err = w.Service.Steer(ctx, r.Name, service.Steering{Verb: scheduler.Approve, Digest: gate.Digest, By: Approver}); err != nil {
			return result, err
		}
		if result.Rollout, err = w.RunToRest(ctx, r.Name); err != nil {
			return result, err
		}
	}
	result.Elapsed = w.Clock.Now().Sub(start)
	if len(r.Waves) == 0 {
		result.Score, result.Workloads = Score(w.Cloud, r.Target)
	} else {
		result.Score, result.Workloads = fleetScore(w.Cloud, result.Rollout.Targets)
	}
	result.History, err = w.Service.History(ctx, r.Name)
	return result, err
}

// Score returns a fleet's score as it concerns a target. Clusters other than the
// target's own are left out, since their idle nodes would add to its counts, as
// other sets' machines would to the fewest that were healthy.
func Score(c *cloud.Cloud, target resource.ID) (cloud.Score, []cloud.Workload) {
	score := c.Total()
	own := c.Score(target.String())
	score.ClusterScore, score.FewestHealthy = own.ClusterScore, own.FewestHealthy
	return score, c.Workloads(target.String())
}

// fleetScore returns the score of the whole fleet, with the workloads of the
// targets' clusters. If no target is a pool, the clusters' part is left out.
func fleetScore(c *cloud.Cloud, targets []service.Target) (cloud.Score, []cloud.Workload) {
	var workloads []cloud.Workload
	clusters := map[string]bool{}
	for _, t := range targets {
		if cluster := strings.ToLower(t.ID.ClusterPath()); t.ID.Type == resource.NodePool && !clusters[cluster] {
			clusters[cluster], workloads = true, append(workloads, c.Workloads(t.ID.String())...)
		}
	}
	score := c.Total()
	if len(clusters) == 0 {
		score.ClusterScore = cloud.ClusterScore{}
	}
	return score, workloads
}
