// Package admission makes every plan that azroll carries out. It plans a request, an
// amendment or a rollback, and checks each against the owner's tags, the request's
// consent, newer rollouts and the need for an approval.
package admission

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/azroll/azroll/shared/azure/alerts"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// An Admitter plans and checks. It only reads Azure, and is safe for concurrent use.
type Admitter struct {
	db    state.DB
	clock clock.Clock
	kinds kind.Set
	// deployed is true for the controller, which acts with its own identity.
	deployed bool
	alerts   *alerts.Monitor
	sizes    preflight.SKUCache

	keyMu sync.Mutex
	key   []byte
}

// New returns an admitter.
func New(db state.DB, clk clock.Clock, kinds kind.Set, monitor *alerts.Monitor, deployed bool) *Admitter {
	return &Admitter{db: db, clock: clk, kinds: kinds, alerts: monitor, deployed: deployed}
}

// Request plans a run's request. It sets in.Target and in.Request.
func (a *Admitter) Request(ctx context.Context, b waves.Brief, r *state.Run, t *state.Target, in plan.Input) (plan.Result, error) {
	return a.admit(ctx, proposal{Brief: b, run: r, target: t, draft: a.draftRequest(in)})
}

// Amendment plans the rest of a run that has begun, under its amended strategy.
func (a *Admitter) Amendment(ctx context.Context, b waves.Brief, r *state.Run, t *state.Target) (plan.Result, error) {
	return a.admit(ctx, proposal{Brief: b, run: r, target: t, draft: a.draftAmendment})
}

// Rollback plans a run's way back.
func (a *Admitter) Rollback(ctx context.Context, b waves.Brief, r *state.Run, t *state.Target) (plan.Result, error) {
	return a.admit(ctx, proposal{Brief: b, run: r, target: t, draft: a.draftRollback})
}

// A proposal is anything that would write to a target: a request, whether it is
// applied, retried or begun by a repair; an amended strategy; or a rollback.
type proposal struct {
	waves.Brief
	// run is nil for a request that is only previewed.
	run *state.Run
	// target is what azroll remembers of the target.
	target *state.Target
	draft  drafter
}

// A drafter makes the plan that a proposal's checks are applied to.
type drafter func(context.Context, kind.Kind, proposal) (draft, error)

// asked is the request as it applies to the proposal's target.
func (p proposal) asked() request.Request { return p.Request.For(p.Entry.Wave, p.Entry.Target) }

// A draft is a plan before its checks.
type draft struct {
	plan.Result
	// subjects are what it would overwrite.
	subjects []string
	// ungated is true of a rollback that waits for no approval and no window.
	ungated bool
	// approval is true if it needs one, whatever the owner's tags say.
	approval bool
}

// admit plans a proposal and checks it. Every write follows from a plan that has
// come through here.
func (a *Admitter) admit(ctx context.Context, p proposal) (plan.Result, error) {
	k, err := a.kinds.Of(p.Entry.Target)
	if err != nil {
		return plan.Result{}, err
	}
	d, err := p.draft(a.sizes.Lend(ctx, a.clock.Now()), k, p)
	if err != nil {
		return plan.Result{}, err
	}
	t := &d.Target
	t.Wave = p.Request.AsWaves()[p.Entry.Wave].Name
	// A failed preflight check, such as a lack of quota, is set aside, so that a
	// refusal of the change itself is the one reported.
	failedCheck := t.Refusal
	if failedCheck != nil && failedCheck.Code == plan.PreflightFailed {
		t.Refusal = nil
	}
	if err := a.checkNewer(ctx, p, t, d.subjects); err != nil {
		return plan.Result{}, err
	}
	t.CheckConsent()
	if !p.TrustsAgent {
		t.CheckSignal(p.Alone)
	}
	t.Approval = false
	if !d.ungated {
		a.checkGates(t, p.Deployed, d.approval)
	}
	t.Refusal = cmp.Or(t.Refusal, failedCheck)
	return d.Result, nil
}

// checkGates says whether the plan needs an approval, and refuses one that could
// never get it, or never meet its windows.
func (a *Admitter) checkGates(t *plan.Target, deployed, approval bool) {
	if t.Owner.Approval && !deployed {
		t.Refuse(plan.NeedsApproval, "%s is tagged azroll-approval=required, and only the controller can verify an approver; set AZROLL_CONTROLLER", t.ID.Name)
	}
	t.Approval = (approval || t.Owner.Approval) && !t.Empty() // An empty plan needs no approval.
	if t.Refusal == nil {
		t.CheckWindows(a.clock.Now())
	}
}

// needsApproval reports whether a request asks for an approval, or is a delete,
// which the controller never does without one.
func (p proposal) needsApproval() bool {
	return p.Request.AsWaves()[p.Entry.Wave].Approval || p.Deployed && p.Request.Action == request.Delete
}

// draftRequest returns the drafter of a request, under the run's amendments.
func (a *Admitter) draftRequest(in plan.Input) drafter {
	return func(ctx context.Context, k kind.Kind, p proposal) (draft, error) {
		in.Target = p.Entry.Target
		in.Request = p.asked()
		in.Deployed = p.Deployed
		var err error
		if p.run != nil {
			in.Request.Strategy, err = in.Request.Strategy.With(p.run.Amended)
			if err != nil {
				return refused(in, plan.Because(plan.InvalidRequest, "%v", err)), nil
			}
		}
		d := draft{approval: p.needsApproval()}
		d.Result, err = k.Plan(ctx, in)
		if err != nil {
			return draft{}, err
		}
		t := &d.Target
		d.subjects = subjectsOf(in.Request.Action, t, d.Pins)
		// A plan that failed one check, as for a caller who may only read, still shows the others.
		if t.Refusal == nil || len(t.Checks) > 0 {
			err = a.alerts.Check(ctx, k.Azure(), t, a.clock.Now())
		}
		if in.Request.Action != request.Delete {
			t.ExplainWatch()
		}
		return d, err
	}
}

func refused(in plan.Input, reason *plan.Reason) draft {
	t := plan.New(in, "")
	t.Refusal = reason
	return draft{Result: plan.Result{Target: t}}
}

// reread returns a copy of a run's plan under the owner's tags as they are now.
func (a *Admitter) reread(ctx context.Context, k kind.Kind, p proposal) (plan.Result, error) {
	now, err := a.readOwner(ctx, k, p, p.Entry.Target)
	if renamed := p.Request.RenameTo; err == nil && renamed != "" && notFound(now.Target) {
		id := p.Entry.Target
		id.Name = renamed
		now, err = a.readOwner(ctx, k, p, id)
	}
	t := copyPlan(p.run.Plan, now.Target.Owner)
	if !notFound(now.Target) { // A target that has gone is left for the run to report.
		t.Refusal = now.Target.Refusal
	}
	return plan.Result{Target: t, Note: now.Note}, err
}

func notFound(t plan.Target) bool { return t.Refusal != nil && t.Refusal.Code == plan.TargetNotFound }

func (a *Admitter) readOwner(ctx context.Context, k kind.Kind, p proposal, id resource.ID) (plan.Result, error) {
	return k.Plan(ctx, plan.Input{Target: id, Request: BareRequest(id), Deployed: p.Deployed, TargetStatus: p.target.Status, Audit: true})
}

// copyPlan returns a plan that was admitted before, to be checked again. What it
// does has the request's consent.
func copyPlan(admitted *plan.Target, owner plan.Owner) plan.Target {
	t := *admitted
	t.Notes = slices.Clone(t.Notes)
	t.Owner = owner
	t.OwnerWindow = owner.Window
	t.Imply(t.Action)
	return t
}

// BareRequest returns the request that brings a target's machines to its model, whatever that is.
func BareRequest(id resource.ID) request.Request {
	return request.Request{Target: id, Action: request.Update, Roll: true, Strategy: request.DefaultStrategy()}
}
