package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/memory"
)

// A World is an engine with a simulated Azure, a store, a queue and a timer.
// Time stands still except inside its Run methods, which do one execution at a
// time. One goroutine drives a World.
type World struct {
	Cloud *cloud.Cloud
	Clock *clock.Virtual
	// Service is the engine. A restart replaces it.
	Service service.Service
	// Observer is a second engine on the same store, for reading rollouts. Its
	// calls are neither hooked nor counted.
	Observer service.Service
	// Store is the engine's store, without hooks or counting.
	Store store.Store

	// Hook, if set, stands between the engine and all that is outside it.
	Hook Hook
	// Redeliver, if set, is asked about each message that the engine has
	// handled, and says whether the queue delivers it once more, and how late.
	Redeliver func(queue.Message) (after time.Duration, again bool)
	// Stale, if set, is asked about each read of Azure that has been answered
	// before, and says whether it gets that answer again.
	Stale func(c Call, age time.Duration) bool
	// Skew is how far ahead the clock of each engine that starts from now on is.
	Skew time.Duration
	// DeadLetters are the messages that failed all their deliveries.
	DeadLetters []DeadLetter

	approve  bool
	deployed bool
	webhooks []notify.Webhook
	engine   *engine.Engine
	queue    *queue.Memory
	// sent holds when each message ID was last accepted.
	sent       map[string]time.Time
	deliveries map[string]int
	handling   *queue.Message // nil between deliveries
	nextRevive time.Time
	topic      *cloud.Topic // nil unless events are on
	events     []delivery   // soonest first

	mu      sync.Mutex // guards the rest, since the engine may make calls in parallel
	counts  Counts
	crashed bool
	answers map[string]answer // by URL, while Stale is set
}

// Counts say how much work the engine has made for the platform.
type Counts struct {
	// Executions are the deliveries of a message, and Revivals the timer's ticks.
	Executions int `json:"executions"`
	Revivals   int `json:"revivals"`
	// Events are the deliveries of an event.
	Events int `json:"events"`
	// Failures are the executions, revivals and events that returned an error or crashed.
	Failures int `json:"failures"`
	Crashes  int `json:"crashes"`
	// Messages are those that the engine sent.
	Messages     int `json:"messages"`
	StoreReads   int `json:"store_reads"`
	StoreCommits int `json:"store_commits"`
	AzureCalls   int `json:"azure_calls"`
}

// New returns a world in which nothing has happened yet.
func New(o Options) (*World, error) {
	if o.Events && !o.Deployed {
		return nil, errors.New("only a deployed engine is sent events")
	}
	if o.Start.IsZero() {
		o.Start = Epoch
	}
	w := &World{
		Clock:      clock.NewVirtual(o.Start),
		Store:      memory.New(),
		approve:    o.Approve,
		deployed:   o.Deployed,
		webhooks:   o.Webhooks,
		queue:      queue.NewMemory(),
		sent:       map[string]time.Time{},
		deliveries: map[string]int{},
		answers:    map[string]answer{},
		nextRevive: o.Start.Add(reviveEvery),
	}
	o.Fleet.Role = cmp.Or(o.Fleet.Role, o.Role)
	var err error
	if w.Cloud, err = cloud.New(o.Fleet, o.Seed, w.Clock.Now); err != nil {
		return nil, fmt.Errorf("load the fleet: %w", err)
	}
	if o.Events {
		w.topic = w.Cloud.Subscribe()
	}
	if w.Observer, err = w.newEngine(w.Store, w.queue, w.Cloud); err != nil {
		return nil, err
	}
	return w, w.Restart()
}

func (w *World) newEngine(s store.Store, q queue.Sender, t policy.Transporter) (*engine.Engine, error) {
	client, err := azure.New(azure.Options{Credential: azure.Token("rehearsal"), Transport: t})
	if err != nil {
		return nil, err
	}
	return engine.New(engine.Config{
		Store: s, Queue: q, Clock: skewed{w.Clock, w.Skew}, Kinds: kinds.All.Connect(client), Deployed: w.deployed,
		Inventory: inventory.New(client), Subscriptions: w.Cloud.Subscriptions(), Webhooks: w.webhooks,
	}), nil
}

// A skewed clock is ahead of another.
type skewed struct {
	clock.Clock
	by time.Duration
}

func (c skewed) Now() time.Time { return c.Clock.Now().Add(c.by) }

// Restart replaces the engine with a new one, which knows only what the store
// and the queue hold.
func (w *World) Restart() error {
	e, err := w.newEngine(hookedStore{w}, hookedQueue{w}, hookedTransport{w})
	if err != nil {
		return err
	}
	w.engine, w.Service = e, e
	w.mu.Lock()
	defer w.mu.Unlock()
	w.crashed = false
	return nil
}

// LoseState replaces the engine with one whose store and queue are empty, as on a
// new CI runner. Azure goes on as it was.
func (w *World) LoseState() (err error) {
	w.Store, w.queue, w.sent = memory.New(), queue.NewMemory(), map[string]time.Time{}
	if w.Observer, err = w.newEngine(w.Store, w.queue, w.Cloud); err != nil {
		return err
	}
	return w.Restart()
}

// Counts returns the counts so far.
func (w *World) Counts() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts
}

func (w *World) count(n *int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*n++
}
