package cli

import (
	"context"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/embedded"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/sqlite"
)

// A backend is where rollouts run.
type backend struct {
	service.Service
	clock clock.Clock
	// drive moves a rollout on until it is at rest. It is nil where another
	// process does that.
	drive func(ctx context.Context, name string) error
	// remote is true for a deployed controller, where each call crosses a network.
	remote bool
}

// open returns the controller if one is set, and else the embedded engine. It
// calls nothing, so a command that only reads the store never needs a login.
func (a *app) open(ctx context.Context) (backend, error) {
	s, err := settings.Load(a.Getenv)
	if err != nil {
		return backend{}, err
	}
	if s.Controller != "" {
		return openController(s)
	}
	return a.openEmbedded(ctx, s)
}

func openController(s settings.Settings) (backend, error) {
	client, err := api.NewClient(s.Controller, s.ControllerToken())
	return backend{Service: client, clock: s.Clock, remote: true}, err
}

func (a *app) openEmbedded(ctx context.Context, s settings.Settings) (backend, error) {
	client, err := s.Azure()
	if err != nil {
		return backend{}, err
	}
	db, err := a.openStore(ctx, s)
	if err != nil {
		return backend{}, err
	}
	runner := embedded.New(db, s.Clock, kinds.All.Connect(client))
	runner.Keep = s.Keep
	return backend{Service: runner, clock: s.Clock, drive: runner.Drive}, nil
}

// openStore returns the table that pipelines share if one is set, and else the state folder.
func (a *app) openStore(ctx context.Context, s settings.Settings) (store.Store, error) {
	if s.HasTable() {
		return s.Table()
	}
	db, err := sqlite.Open(ctx, s.StateDir)
	if err == nil {
		a.atExit(db.Close)
	}
	return db, err
}
