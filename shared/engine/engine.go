// Package engine runs rollouts, one short step at a time: observe, decide, save,
// act, and schedule the next step. Any step may run twice, late or beside
// another, so every change to the store is conditional.
package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/alerts"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
)

// A Kind knows one type of target: how to read it, what remains to be done to
// it, and how to send each action.
type Kind interface {
	Type() resource.Type
	Fields() field.Table
	// Azure returns the client that the kind calls through.
	Azure() *azure.Client
	// Plan only reads. What it refuses is in the result, and is no error.
	Plan(ctx context.Context, in plan.Input) (plan.Result, error)
	// Observe reads the target and describes the rest of the run's course.
	// glance allows it to read the machines alone.
	Observe(ctx context.Context, run *scheduler.Run, glance bool) (scheduler.Work, error)
	// Undo says what a rollback of the run would write, without reading anything.
	Undo(run *scheduler.Run) (plan.Undo, error)
	// Send makes an operation's one call.
	Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, secrets field.Secrets) (scheduler.Receipt, error)
	// Poll asks how an operation stands.
	Poll(ctx context.Context, url string) (scheduler.Receipt, error)
}

// Config is what an engine runs on.
type Config struct {
	Store store.Store
	Queue queue.Sender
	Clock clock.Clock
	Kinds []Kind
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
	store    store.Store
	queue    queue.Sender
	clock    clock.Clock
	kinds    map[resource.Type]Kind
	tables   request.Tables
	deployed bool

	inventory     *inventory.Inventory
	subscriptions []string
	keep          time.Duration
	webhooks      []notify.Webhook

	alerts alerts.Monitor
	sizes  preflight.SKUCache

	keyMu sync.Mutex
	key   []byte
}

var _ service.Service = (*Engine)(nil)

// New returns an engine, without touching its store or Azure.
func New(c Config) *Engine {
	e := &Engine{
		store: c.Store, queue: c.Queue, clock: c.Clock, deployed: c.Deployed,
		inventory: c.Inventory, subscriptions: c.Subscriptions, keep: cmp.Or(c.Keep, UsualKeep), webhooks: c.Webhooks,
		kinds: map[resource.Type]Kind{}, tables: request.Tables{},
	}
	for _, kind := range c.Kinds {
		e.kinds[kind.Type()], e.tables[kind.Type()] = kind, kind.Fields()
	}
	return e
}
