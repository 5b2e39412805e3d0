package bench

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/memory"
)

// runFunctionApp puts the request on the queue of the stand-in host, which runs the
// real handlers by the app's own configuration. The time package itself is virtual.
func runFunctionApp(t *testing.T, tr trial, seed uint64) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(rehearsal.Epoch))
		clk := clock.System{}
		simulated, err := cloud.New(tr.fleet(), seed, clk.Now)
		must(t, err)
		client, err := azure.New(azure.Options{Credential: azure.Token("bench"), Transport: simulated})
		must(t, err)
		app, err := host.Load(azroll.HostJSON, azroll.Functions(), host.Getenv([]string{
			settings.EnvHostBus + "=bench", settings.EnvQueue + "=" + settings.DefaultName, handlers.EnvSweepSchedule + "=" + handlers.UsualSweepSchedule,
		}))
		must(t, err)

		bus := host.NewQueue(settings.DefaultName, clk)
		b := &bill{Store: memory.New(), queue: bus, invoked: make(chan struct{}, 1)}
		observer := engine.New(engine.Config{Store: b.Store, Queue: bus, Clock: clk, Kinds: kinds.All.Connect(client)})
		b.handler = handlers.New(engine.New(engine.Config{
			Store: b, Queue: b, Clock: clk, Kinds: kinds.All.Connect(client), Deployed: true,
			Inventory: inventory.New(client), Subscriptions: simulated.Subscriptions(),
		}), auth.Gate{}, zerolog.Nop())
		h := host.Host{App: app, Worker: host.InProcess(b), Queue: bus, Topic: simulated.Subscribe(), Clock: clk}
		stopped := make(chan error)
		go func() { stopped <- h.Run(t.Context()) }()
		t.Cleanup(func() { must(t, <-stopped) })

		must(t, b.Send(t.Context(), queue.Message{ID: "request", Body: request.Encode(tr.request(t))}))
		for range b.invoked {
			list, err := observer.List(t.Context())
			must(t, err)
			elapsed := time.Since(rehearsal.Epoch)
			if elapsed > 24*time.Hour {
				t.Fatalf("after a day, the rollouts are %+v", list)
			}
			if len(list) > 0 && (list[0].State.Ended() || list[0].NeedsPerson) {
				synctest.Wait()
				tr.wantEnded(t, list[0])
				o = tr.judge(t, simulated, elapsed).lessWatch(t, observer)
				b.add(func(c *cost) { o.cost = *c })
				return
			}
		}
	})
	if t.Failed() {
		t.FailNow()
	}
	return o
}

// A cost is what the platform charges for.
type cost struct {
	// executions include those for events.
	executions, events int
	messages           int
	reads, commits     int
}

// A bill stands between the function app and its host, queue and store, and counts.
type bill struct {
	store.Store
	queue   queue.Sender
	handler http.Handler
	// invoked is signalled after an execution.
	invoked chan struct{}

	mu   sync.Mutex
	cost cost
}

func (b *bill) add(change func(*cost)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.cost)
}

func (b *bill) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.add(func(c *cost) {
		c.executions++
		if r.URL.Path == "/events" {
			c.events++
		}
	})
	b.handler.ServeHTTP(w, r)
	select {
	case b.invoked <- struct{}{}:
	default:
	}
}

func (b *bill) Send(ctx context.Context, m queue.Message) error {
	b.add(func(c *cost) { c.messages++ })
	return b.queue.Send(ctx, m)
}

func (b *bill) Get(ctx context.Context, partition, row string) (store.Record, error) {
	b.add(func(c *cost) { c.reads++ })
	return b.Store.Get(ctx, partition, row)
}

func (b *bill) List(ctx context.Context, partition, prefix string) ([]store.Record, error) {
	b.add(func(c *cost) { c.reads++ })
	return b.Store.List(ctx, partition, prefix)
}

func (b *bill) Commit(ctx context.Context, partition string, writes ...store.Write) error {
	b.add(func(c *cost) { c.commits++ })
	return b.Store.Commit(ctx, partition, writes...)
}
