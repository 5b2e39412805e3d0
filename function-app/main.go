// The function app is azroll's deployed controller: a custom handler that the
// Azure Functions host starts, and to which it posts queue messages, events,
// timer ticks and calls to the API and the web page.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
)

// The status is never 0, after which the host would not start the handler again.
const (
	exitFailed  = 1
	exitStopped = 128 + int(syscall.SIGTERM) // as shells report that signal
)

// grace is how long the invocations under way have to end once told to stop.
// One that is cut short is delivered again.
const grace = 10 * time.Second

func main() {
	logger := handlers.NewLogger(os.Stdout) // The host takes all of standard error for errors.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, logger)
	stop()
	if err != nil {
		logger.Error().Err(err).Msg("the function app cannot run")
		os.Exit(exitFailed)
	}
	logger.Info().Msg("stopped")
	os.Exit(exitStopped)
}

// run serves until ctx ends. It first calls Azure inside an invocation, so the
// host finds it listening even when Azure is slow.
func run(ctx context.Context, logger zerolog.Logger) error {
	s, err := settings.LoadApp(os.Getenv)
	if err != nil {
		return err
	}
	client, clientErr := s.Azure()
	table, tableErr := s.Table()
	sender, senderErr := s.Queue()
	if err := errors.Join(clientErr, tableErr, senderErr); err != nil {
		return err
	}
	controller := engine.New(engine.Config{
		Store: table, Queue: sender, Clock: s.Clock, Kinds: kinds.All.Connect(client), Deployed: true,
		Inventory: inventory.New(client), Subscriptions: s.Subscriptions, Keep: s.Keep, Webhooks: s.Webhooks,
	})

	gate := auth.NewGate(os.Getenv)
	if !gate.Enabled() {
		logger.Warn().Msg("App Service authentication is off, so the API and the page refuse every call")
	}

	listener, err := listen(os.Getenv(envPort))
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handlers.New(controller, gate, logger),
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          log.New(logger, "", 0),
	}
	logger.Info().Stringer("address", listener.Addr()).Str("queue", s.QueueName).Str("table", s.TableName).Msg("listening")
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := errors.Join(server.Shutdown(ctx), sender.Close(ctx)); err != nil {
		logger.Warn().Err(err).Msg("stopping with work under way")
	}
	return nil
}

const envPort = "FUNCTIONS_CUSTOMHANDLER_PORT"

// listen binds loopback only: the host's calls carry no credential, so whoever
// can reach the port is trusted.
func listen(port string) (net.Listener, error) {
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, fmt.Errorf("%s: %q is not a port; the Functions host sets it when it starts this program", envPort, port)
	}
	return net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
}
