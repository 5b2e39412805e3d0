// Package sandbox serves a simulated Azure on loopback, with azroll's controller
// running against it: the real handlers, under a stand-in Functions host.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/shared/state/store/sqlite"
)

// Options describe a sandbox. Only Fleet is needed.
type Options struct {
	Fleet cloud.Fleet
	Seed  uint64
	// Speed is how many times as fast as real time the clock runs; default 1.
	Speed float64
	// Addr is the HOST:PORT to serve, on loopback; default, any free port.
	Addr string
	// StateDir holds the controller's state, and should be empty, since each
	// sandbox starts its fleet and clock afresh. The default is a new folder, which
	// Close removes.
	StateDir string
	// Log takes the controller's JSON log; default, nowhere.
	Log io.Writer
}

// MaxSpeed keeps a clock that runs for a week within what a time.Duration holds.
const MaxSpeed = 10_000

const anyPort = "127.0.0.1:0"

// busPath is where the queue is served, beside Resource Manager.
const busPath = "/servicebus"

// A Sandbox is a running simulated Azure and controller.
type Sandbox struct {
	// URL is that of the simulated Resource Manager.
	URL   string
	Clock clock.Scaled
	Cloud *cloud.Cloud
	// Queue is the controller's queue.
	Queue queue.Sender
	// Service is the controller's engine.
	Service service.Service
	// ControllerURL is where the controller's API is served, on a port of its own.
	ControllerURL string

	entra    host.Entra
	token    string // of a caller with every role
	stateDir string
	closers  []func() error
	close    sync.Once
}

// Start returns a sandbox that is already serving, and runs until it is closed.
func Start(ctx context.Context, o Options) (*Sandbox, error) {
	speed := cmp.Or(o.Speed, 1)
	if usable := speed > 0 && speed <= MaxSpeed; !usable {
		return nil, fmt.Errorf("the speed is %v; it must be above 0 and at most %d", speed, MaxSpeed)
	}
	s := &Sandbox{Clock: clock.Scaled{Speed: speed, Start: time.Now().Truncate(time.Second).UTC()}}
	if err := s.start(ctx, o); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, o Options) (err error) {
	if s.Cloud, err = cloud.New(o.Fleet, o.Seed, s.Clock.Now); err != nil {
		return fmt.Errorf("load the fleet: %w", err)
	}
	bus := host.NewQueue(settings.DefaultName, s.Clock)
	s.Queue = bus
	mux := http.NewServeMux()
	mux.Handle("/", s.Cloud)
	mux.Handle(busPath+"/", http.StripPrefix(busPath, bus))
	if s.URL, err = s.serve(cmp.Or(o.Addr, anyPort), mux); err != nil {
		return err
	}
	if err := s.useStateDir(o.StateDir); err != nil {
		return err
	}
	controller, err := s.newEngine(ctx)
	if err != nil {
		return err
	}
	s.Service = controller
	return s.runHost(ctx, controller, bus, cmp.Or(o.Log, io.Discard))
}

// serve serves h until the sandbox is closed, and returns its URL.
func (s *Sandbox) serve(addr string, h http.Handler) (string, error) {
	if name, _, err := net.SplitHostPort(addr); err != nil || !settings.Loopback(name) {
		return "", fmt.Errorf("the address %q is not HOST:PORT on loopback, such as 127.0.0.1:7071", addr)
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", fmt.Errorf("serve the sandbox: %w", err)
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: 30 * time.Second}
	s.background(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}, func() { server.Close() })
	return "http://" + listener.Addr().String(), nil
}

func (s *Sandbox) useStateDir(dir string) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "azroll-sandbox-"); err != nil {
			return err
		}
		s.closers = append(s.closers, func() error { return os.RemoveAll(dir) })
	}
	s.stateDir, err = filepath.Abs(dir) // A CLI may run in another folder.
	return err
}

// newEngine wires the controller from the settings that a CLI is given, so that
// either can follow an operation that the other started.
func (s *Sandbox) newEngine(ctx context.Context) (*engine.Engine, error) {
	config, err := settings.Load(host.Getenv(s.Env()))
	if err != nil {
		return nil, err
	}
	client, err := config.Azure()
	if err != nil {
		return nil, err
	}
	state, err := sqlite.Open(ctx, config.StateDir)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, state.Close)
	return engine.New(engine.Config{
		Store: state, Queue: s.Queue, Clock: config.Clock, Kinds: kinds.All.Connect(client), Deployed: true,
		Inventory: inventory.New(client), Subscriptions: s.Cloud.Subscriptions(),
	}), nil
}

func (s *Sandbox) runHost(ctx context.Context, controller handlers.Engine, bus *host.Queue, log io.Writer) error {
	getenv := host.Getenv(append(s.Env(), settings.EnvHostBus+"="+s.URL+busPath,
		handlers.EnvSweepSchedule+"="+handlers.UsualSweepSchedule, host.EnvAuthEnabled+"=True"))
	app, err := host.Load(azroll.HostJSON, azroll.Functions(), getenv)
	if err != nil {
		return err
	}
	logger := handlers.NewLogger(log)
	worker := host.InProcess(handlers.New(controller, auth.NewGate(getenv), logger))
	h := host.Host{App: app, Worker: worker, Queue: bus, Topic: s.Cloud.Subscribe(), Entra: &s.entra, Clock: s.Clock, Log: logger}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.background(func() error { return h.Run(ctx) }, stop)
	s.token = s.Token(User, auth.Roles()...)
	s.ControllerURL, err = s.serve(anyPort, h)
	return err
}

// background starts run, which Close will stop and wait for.
func (s *Sandbox) background(run func() error, stop func()) {
	done := make(chan error, 1)
	go func() { done <- run() }()
	s.closers = append(s.closers, func() error {
		stop()
		return <-done
	})
}

// Targets lists the IDs of the scale sets, and then those of the pools.
func (s *Sandbox) Targets() []string {
	targets := s.Cloud.Targets()
	for _, cluster := range s.Cloud.Clusters() {
		for _, pool := range s.Cloud.Pools(cluster) {
			targets = append(targets, pool.ID)
		}
	}
	return targets
}

// Env returns the settings, as NAME=VALUE, that point a CLI at the sandbox. They
// override each one that could otherwise lead it to a real controller.
func (s *Sandbox) Env() []string {
	return []string{
		settings.EnvARMEndpoint + "=" + s.URL,
		settings.EnvARMToken + "=sandbox",
		settings.EnvSandboxClock + "=" + s.Clock.String(),
		settings.EnvStateDir + "=" + s.stateDir,
		settings.EnvBus + "=" + s.URL + busPath,
		settings.EnvQueue + "=" + settings.DefaultName,
		settings.EnvController + "=",
		settings.EnvStorage + "=",
	}
}

// User is the caller whose token [Sandbox.ControllerEnv] holds.
const User = "sandbox@example.com"

// ControllerEnv returns the settings that, after those of [Sandbox.Env], make a
// CLI call the controller's API, as a caller with every role.
func (s *Sandbox) ControllerEnv() []string {
	return []string{settings.EnvController + "=" + s.ControllerURL, settings.EnvControllerToken + "=" + s.token}
}

// Token returns a bearer token that the controller accepts, for a caller with these roles.
func (s *Sandbox) Token(name string, roles ...string) string { return s.entra.Token(name, roles...) }

// Approver is a second person, since nobody may approve what they submitted.
const Approver = "approver@example.com"

// PageURL returns an address that signs a browser in to the controller's page, as
// a caller with these roles.
func (s *Sandbox) PageURL(name string, roles ...string) string {
	return s.ControllerURL + host.SignIn(s.Token(name, roles...), handlers.PagePrefix+"/")
}

// Close stops the controller and the simulated Azure, and waits for them.
func (s *Sandbox) Close() (err error) {
	s.close.Do(func() {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer())
		}
	})
	return err
}
