package cli

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/service/web"
)

// A showing tells a client where the page is.
type showing struct {
	URL string `json:"url"`
}

func (a *app) uiCommand() *cobra.Command {
	var addr string
	cmd := plainCommand(&cobra.Command{
		Use:   "ui",
		Short: "Serve the web page on loopback",
		Long: `Serve the web page on loopback until Ctrl-C, for the controller if one is set.
Otherwise it shows the state folder or table, and runs the rollouts that you steer from it.`,
	}, func(ctx context.Context) error { return a.ui(ctx, addr) })
	cmd.Flags().StringVar(&addr, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to serve; port 0 picks a free one")
	return cmd
}

func (a *app) ui(ctx context.Context, addr string) error {
	d, err := openDoor(addr)
	if err != nil {
		return err
	}
	defer d.Close()
	b, err := a.open(ctx)
	if err != nil {
		return err
	}
	caller, err := a.caller(ctx, b)
	if err != nil {
		return err
	}
	shown, advice := b.Service, "Ctrl-C stops the page, and the controller carries on."
	if b.drive != nil {
		driver := newDriver(ctx, b, a.say)
		defer driver.stop()
		shown, advice = driver, "A rollout that you steer from it runs in this process, until Ctrl-C."
	}
	err = a.result(showing{d.url()}, func(s render.Screen) string {
		return s.Quote(d.url()) + "\n" + s.Paragraph("Open that address, and share it with nobody: it acts as "+caller.Name+". "+advice)
	})
	if err != nil {
		return err
	}
	page := web.Handler(shown, web.Options{Caller: func(*http.Request) auth.Caller { return caller }})
	server := &http.Server{Handler: d.guard(page), ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(d); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// caller returns who the page acts as. The embedded engine has no roles to withhold.
func (a *app) caller(ctx context.Context, b backend) (auth.Caller, error) {
	if client, remote := b.Service.(*api.Client); remote {
		me, err := client.Me(ctx)
		return me.Caller, err
	}
	return auth.Caller{Name: a.userName(), Roles: auth.Roles()}, nil
}

// A driver is an embedded engine that sees each order through, in the background.
type driver struct {
	service.Service
	// start drives a rollout until it is at rest, or until stop, which waits for it.
	start func(name string)
	stop  func()
}

func newDriver(ctx context.Context, b backend, say func(string, ...any)) driver {
	ctx, cancel := context.WithCancel(ctx)
	var (
		mu      sync.Mutex // keeps a start from racing the stop, and two lines from mixing
		running sync.WaitGroup
	)
	run := func(name string) {
		if err := b.drive(ctx, name); err != nil {
			cause := err.Error()
			if ctx.Err() != nil {
				cause = "it was interrupted"
			}
			mu.Lock()
			defer mu.Unlock()
			say("%s is unfinished: %s. `azroll resume %s` carries on.", name, cause, name)
		}
	}
	return driver{
		Service: b.Service,
		// Several may drive one rollout, as several processes may.
		start: func(name string) {
			mu.Lock()
			defer mu.Unlock()
			if ctx.Err() == nil {
				running.Go(func() { run(name) })
			}
		},
		stop: func() {
			mu.Lock()
			cancel()
			mu.Unlock()
			running.Wait()
		},
	}
}

// Steer implements [service.Service].
func (d driver) Steer(ctx context.Context, name string, s service.Steering) (service.Rollout, error) {
	view, err := d.Service.Steer(ctx, name, s)
	if err == nil {
		d.start(name)
	}
	return view, err
}
