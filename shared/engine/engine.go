// Package engine runs rollouts, one short step at a time: observe, decide, save,
// act, and schedule the next step. Any step may run twice, late or beside
// another, so every change to the store is conditional.
//
// A message enters in receive.go. A request is stored by submit.go, and an order by
// steer.go. reconcile.go then starts one run for each target, and keeps the runs and
// the rollout's record in sync. Each wake-up of a run is handled by step.go, which
// gets its plan from prepare.go and review.go, and its writes sent by act.go.
package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/azure/alerts"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/drift"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
)

// UsualKeep is how long an ended rollout is kept, unless [Config] says otherwise.
const UsualKeep = 90 * 24 * time.Hour

// Config is what an engine runs on.
type Config struct {
	Store store.Store
	Queue queue.Sender
	Clock clock.Clock
	Kinds kind.Set
	// Deployed is true for the controller, which acts with its own identity and
	// so only on targets that have opted in.
	Deployed bool
	// Inventory lists the targets of the Subscriptions, which are those that
	// [Engine.Sweep] covers.
	Inventory     *inventory.Inventory
	Subscriptions []string
	// Keep is how long a sweep leaves ended rollouts. Zero means [UsualKeep].
	Keep time.Duration
	// Webhooks are told of rollouts and of new drift.
	Webhooks []notify.Webhook
}

// An Engine is a [service.Service] that does the work itself. It logs to the
// zerolog logger in each call's context.
type Engine struct {
	db       state.DB
	queue    queue.Sender
	clock    clock.Clock
	kinds    kind.Set
	deployed bool
	keep     time.Duration

	alerts    *alerts.Monitor
	admission *admission.Admitter
	outbox    *notify.Outbox
	drift     *drift.Monitor
	router    control.Router
}

var _ service.Service = (*Engine)(nil)

// New returns an engine, without touching its store or Azure.
func New(c Config) *Engine {
	e := &Engine{
		db: state.DB{Store: c.Store}, queue: c.Queue, clock: c.Clock, kinds: c.Kinds,
		deployed: c.Deployed, keep: cmp.Or(c.Keep, UsualKeep), alerts: &alerts.Monitor{},
	}
	e.admission = admission.New(e.db, c.Clock, e.kinds, e.alerts, c.Deployed)
	e.outbox = &notify.Outbox{DB: e.db, Queue: c.Queue, Clock: c.Clock, Webhooks: c.Webhooks}
	e.drift = &drift.Monitor{
		DB: e.db, Queue: c.Queue, Clock: c.Clock, Kinds: e.kinds, Admission: e.admission, Outbox: e.outbox, Rollouts: e,
		Deployed: c.Deployed, Inventory: c.Inventory, Subscriptions: c.Subscriptions,
	}
	e.router = control.Router{Routes: e.routes(), Queue: c.Queue, Clock: c.Clock}
	return e
}

// Plan implements [service.Service].
func (e *Engine) Plan(ctx context.Context, r request.Request) (plan.Plan, error) {
	return e.admission.Plan(ctx, r)
}

// Drift implements [service.Service].
func (e *Engine) Drift(ctx context.Context, requests []request.Request) ([]service.Drift, error) {
	return e.drift.Drift(ctx, requests)
}

// Notice handles a hint that something may have happened to a target.
func (e *Engine) Notice(ctx context.Context, h drift.Hint) error { return e.drift.Notice(ctx, h) }

// Sweep starts a sweep for drift, and prunes old rollouts.
func (e *Engine) Sweep(ctx context.Context) error {
	return errors.Join(e.drift.Sweep(ctx), e.Prune(ctx, e.keep))
}

// Prune forgets rollouts that ended longer ago than keep.
func (e *Engine) Prune(ctx context.Context, keep time.Duration) error {
	return e.db.Prune(ctx, e.clock.Now().Add(-keep))
}
