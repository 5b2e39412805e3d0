package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/service/auth"
)

// A trigger handles one invocation. Its context carries the invocation's logger.
type trigger func(ctx context.Context, e envelope) error

// A function serves a trigger by the host's rules.
type function struct {
	name    string
	trigger trigger
	log     zerolog.Logger
}

// maxEnvelope is far above a message of 256 KB in base64 with its metadata, so
// that it is the engine that refuses a large request, where its sender can see.
const maxEnvelope = 8 << 20

// invocation returns the context of one call of a function, with its deadline and logger.
func invocation(r *http.Request, function string, log zerolog.Logger) (context.Context, context.CancelFunc) {
	log = log.With().Str("function", function).Str("invocation", r.Header.Get("X-Azure-Functions-InvocationId")).Logger()
	return context.WithTimeout(log.WithContext(r.Context()), Deadline)
}

func (f function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := invocation(r, f.name, f.log)
	defer cancel()

	if passedOn(r) {
		zerolog.Ctx(ctx).Warn().Msg("refused a call from outside the host")
		http.NotFound(w, r)
		return
	}
	status := http.StatusOK
	if err := f.invoke(ctx, http.MaxBytesReader(w, r.Body, maxEnvelope)); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("invocation failed")
		status = http.StatusInternalServerError
		if errors.Is(err, errEnvelope) {
			status = http.StatusBadRequest
		}
	}
	// The host fails a reply that is not labelled JSON, and hangs on an empty one.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "{}") // A host that has gone counts the call as failed.
}

// passedOn reports whether a request is a caller's and not the host's own. A host
// that forwards one parses its path anew, which can turn a path below /api into a
// trigger's, and a trigger checks no role. App Service sets these headers.
func passedOn(r *http.Request) bool {
	return r.Header.Get(auth.PrincipalHeader) != "" || r.Header.Get("X-Forwarded-For") != ""
}

func (f function) invoke(ctx context.Context, body io.Reader) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			zerolog.Ctx(ctx).Error().Bytes("stack", debug.Stack()).Msg("panic")
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	var e envelope
	if err := json.NewDecoder(body).Decode(&e); err != nil {
		return fmt.Errorf("%w: %w", errEnvelope, err)
	}
	return f.trigger(ctx, e)
}
