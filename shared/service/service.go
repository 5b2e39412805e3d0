// Package service is what the CLI and other clients ask of azroll, wherever the
// engine runs. Nothing that it returns holds a secret.
package service

import (
	"context"
	"errors"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Service plans, starts, reports on and steers rollouts. A call that is
// refused returns a *[plan.Reason] as its error and has changed nothing.
type Service interface {
	// Plan only reads. A plan that would be refused is returned with its Refusal.
	Plan(ctx context.Context, r request.Request) (plan.Plan, error)
	// Submit starts a rollout. The same name and content again is the same
	// rollout, which carries on or reports its result, unless it was refused:
	// that wrote nothing, so its name is free again.
	Submit(ctx context.Context, s Submission) (Rollout, error)
	// List returns every rollout, newest first.
	List(ctx context.Context) ([]Summary, error)
	Status(ctx context.Context, name string) (Rollout, error)
	// History returns a rollout's events, oldest first.
	History(ctx context.Context, name string) ([]scheduler.Event, error)
	Steer(ctx context.Context, name string, s Steering) (Rollout, error)
	// Drift compares targets with requests or, given none, with their last applied
	// ones. It returns every target that it checked.
	Drift(ctx context.Context, requests []request.Request) ([]Drift, error)
}

// ErrNotFound reports that no rollout has the name.
var ErrNotFound = errors.New("no such rollout")

// A Submission is a request and who makes it.
type Submission struct {
	Request request.Request
	// Expect, if set, refuses any plan with another digest.
	Expect string
	By     string
}

// Steering is an operator's order to a rollout.
type Steering struct {
	Verb scheduler.Verb
	// Skip, with resume, names machines to leave as they are.
	Skip []string
	// Strategy, with resume, holds KEY=VALUE changes to the strategy.
	Strategy []string
	// Digest, with approve, is that of the plan which the approver has seen.
	Digest string
	// Request, with retry, is the request again, for its inline secrets.
	Request *request.Request
	By      string
}
