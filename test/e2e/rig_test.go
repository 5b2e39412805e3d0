package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/test/peers"
)

const (
	speed     = 20
	queueName = "rollouts"
	// patience is real time, and generous, since no test here is of speed.
	patience = 4 * time.Minute
)

// A rig is a deployed controller and the Azure that it manages.
type rig struct {
	cloud   *cloud.Cloud
	queue   *host.Queue
	process *host.Process
	// sender is the real Service Bus client, as azroll submit uses it.
	sender queue.Sender
	// stored reads rollouts from Table Storage.
	stored service.Service
	// stop ends the host, and returns all that the binary printed.
	stop func() string
	// stopped is closed when the host has ended.
	stopped chan struct{}
	// tap sees the writes that the app makes to Azure and to the table.
	tap tap
}

func deploy(t *testing.T, fleet cloud.Fleet) *rig {
	folder, storage, bus := unpack(t), peers.Azurite(t), peers.ServiceBus(t)
	clk := clock.Scaled{Speed: speed, Start: time.Now().Truncate(time.Second)}
	simulated, err := cloud.New(fleet, 1, clk.Now)
	check(t, err)
	r := &rig{cloud: simulated, queue: host.NewQueue(queueName, clk)}
	arm := httptest.NewServer(r.tap.azure(simulated))
	t.Cleanup(arm.Close)

	r.process = &host.Process{Env: []string{
		"AZROLL_ARM_ENDPOINT=" + arm.URL,
		"AZROLL_ARM_TOKEN=e2e",
		"AZROLL_SANDBOX_CLOCK=" + clk.String(),
		"AZROLL_QUEUE=" + queueName,
		"AZROLL_SWEEP_SCHEDULE=" + handlers.UsualSweepSchedule,
		"AZROLL_STORAGE=" + r.tap.table(t, storage),
		"Bus=" + bus.ConnectionString,
	}}
	r.connect(t)
	r.run(t, folder, bus, clk)
	return r
}

// connect gives the test its own clients of the app's queue and table.
func (r *rig) connect(t *testing.T) {
	config, err := settings.LoadApp(host.Getenv(r.process.Env))
	check(t, err)
	client, clientErr := config.Azure()
	table, tableErr := config.Table()
	sender, senderErr := config.Queue()
	check(t, errors.Join(clientErr, tableErr, senderErr))
	t.Cleanup(func() { sender.Close(context.Background()) })
	r.sender = sender
	r.stored = engine.New(engine.Config{Store: table, Queue: queue.NewMemory(), Clock: config.Clock, Kinds: kinds.All.Connect(client), Deployed: true})
}

// run hosts the app that is unpacked in folder.
func (r *rig) run(t *testing.T, folder string, bus *peers.Bus, clk clock.Clock) {
	hostJSON, err := os.ReadFile(filepath.Join(folder, "host.json"))
	check(t, err)
	app, err := host.Load(string(hostJSON), os.DirFS(folder), host.Getenv(r.process.Env))
	check(t, err)
	r.process.Path = filepath.Join(folder, app.Executable)
	var output bytes.Buffer // Only one process writes to it at a time.
	r.process.Output = &output
	r.stopped = make(chan struct{})
	topic := r.cloud.Subscribe() // Before the test can raise an event.

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.feed(ctx, t, bus) })
	running.Go(func() {
		defer close(r.stopped)
		h := host.Host{App: app, Worker: r.process, Queue: r.queue, Topic: topic, Clock: clk}
		err := h.Run(ctx)
		// A host gives up at its worker's third crash, and the platform starts another.
		for err != nil && strings.HasSuffix(err.Error(), "signal: killed") {
			err = h.Run(ctx)
		}
		if err != nil {
			t.Error(err)
		}
	})
	r.stop = func() string {
		cancel()
		running.Wait()
		return output.String()
	}
	t.Cleanup(func() {
		if printed := r.stop(); t.Failed() {
			t.Log("the function app printed:\n" + printed)
		}
	})
}

// feed moves what clients send over AMQP to the queue that the host listens to.
func (r *rig) feed(ctx context.Context, t *testing.T, bus *peers.Bus) {
	for {
		select {
		case <-ctx.Done():
			return
		case sent, open := <-bus.Messages:
			if !open {
				return
			}
			m := queue.Message{ID: sent.ID, Body: sent.Body}
			if !sent.ScheduledAt.IsZero() {
				m.At = r.queue.FromRealTime(sent.ScheduledAt)
			}
			if err := r.queue.Send(context.WithoutCancel(ctx), m); err != nil || sent.Queue != queueName {
				t.Errorf("message %s to the queue %q: %v", sent.ID, sent.Queue, err)
			}
		}
	}
}

func (r *rig) send(t *testing.T, id, body string) {
	t.Helper()
	check(t, r.sender.Send(t.Context(), queue.Message{ID: id, Body: []byte(body)}))
}

// until waits for something that the running app must bring about.
func (r *rig) until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.After(patience); !done(); {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-r.stopped:
			t.Fatal("the host has stopped")
		case <-deadline:
			t.Fatalf("gave up waiting for %s, with %d messages pending and these unfinished: %+v", what, r.queue.Pending(), r.unfinished(t))
		}
	}
}

func (r *rig) list(t *testing.T) []service.Summary {
	t.Helper()
	all, err := r.stored.List(t.Context())
	check(t, err)
	return all
}

func (r *rig) unfinished(t *testing.T) []service.Summary {
	t.Helper()
	return slices.DeleteFunc(r.list(t), func(s service.Summary) bool { return s.State.Ended() })
}

// result waits until the named rollout is at rest and every message is settled.
func (r *rig) result(t *testing.T, name string) (view service.Rollout) {
	t.Helper()
	r.until(t, name+" to come to rest", func() bool {
		if r.queue.Pending() > 0 {
			return false
		}
		var err error
		if view, err = r.stored.Status(t.Context(), name); !errors.Is(err, service.ErrNotFound) {
			check(t, err)
		}
		return view.AtRest
	})
	// Each kill uses up a delivery of the messages in hand.
	if dead := r.queue.DeadLetters(); len(dead) > 0 && r.process.Starts() == 1 {
		t.Fatalf("message %s was dead-lettered", dead[0].ID)
	}
	return view
}

// A logLine holds the fields of the log that queries rely on.
type logLine struct {
	Time                                  time.Time
	Level, Message                        string
	Function, Invocation, Rollout, Target string
}

func parseLog(t *testing.T, printed string) (lines []logLine) {
	t.Helper()
	for text := range strings.Lines(printed) {
		var line logLine
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Level == "" || line.Time.IsZero() {
			t.Errorf("not a JSON log line (%v): %s", err, text)
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		t.Fatal("the log is empty")
	}
	return lines
}
