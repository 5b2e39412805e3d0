// Package handlers adapts the triggers of Azure Functions to the engine. It is a
// custom handler: the Functions host posts each invocation to it over HTTP.
package handlers

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/azroll/azroll/shared/drift"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/service/web"
)

// An Engine does the work that the triggers ask for.
type Engine interface {
	service.Service
	// Receive takes one queue message. An error means "deliver it again".
	Receive(ctx context.Context, m queue.Message) error
	// Revive wakes the runs that are overdue.
	Revive(ctx context.Context) error
	// Notice takes word of a target. An error means "deliver the event again".
	Notice(ctx context.Context, h drift.Hint) error
	// Sweep starts a search for drift.
	Sweep(ctx context.Context) error
}

// Deadline bounds an invocation. It is well short of host.json's functionTimeout,
// at which the host would kill the process with every other call in flight.
const Deadline = 2 * time.Minute

// PagePrefix begins every path of the web page, as in the route of the function ui.
const PagePrefix = "/ui"

// New returns the handler of every function. A function's path is the name of
// the folder that holds its function.json, or an HTTP function's own route.
func New(e Engine, gate auth.Gate, log zerolog.Logger) http.Handler {
	mux := http.NewServeMux()
	// The host asks for this until the process answers.
	mux.HandleFunc("GET /{$}", func(http.ResponseWriter, *http.Request) {})
	for _, f := range []function{
		{"queue", onMessage(e), log},
		{"events", onEvent(e), log},
		{"revive", onTimer(e.Revive), log},
		{"sweep", onTimer(e.Sweep), log},
	} {
		mux.Handle("POST /"+f.name, f)
	}
	mux.Handle(api.Prefix+"/", proxied("api", api.NewServer(e, kinds.Tables, gate), log))
	page := web.Handler(e, web.Options{Prefix: PagePrefix})
	page = proxied("ui", gate.Require(web.Deny, auth.Roles()...)(page), log)
	mux.Handle(PagePrefix, page)
	mux.Handle(PagePrefix+"/", page)
	return mux
}

// NewLogger returns the function app's log: one JSON object a line, from info up.
func NewLogger(w io.Writer) zerolog.Logger {
	return zerolog.New(zerolog.SyncWriter(w)).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}
