package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

type server struct {
	service service.Service
	// parser has no ReadFile, so that no request can name a file of the controller's.
	parser request.Parser
}

// NewServer returns the handler of every path under [Prefix]. It logs each call,
// but never its body, to the zerolog logger in the request's context.
func NewServer(s service.Service, tables request.Tables, gate auth.Gate) http.Handler {
	mux := http.NewServeMux()
	allowed := map[string][]string{}
	for _, route := range (server{s, request.Parser{Tables: tables}}).routes() {
		mux.Handle(route.method+" "+Prefix+route.path, gate.Require(fail, route.roles...)(route.serve))
		allowed[Prefix+route.path] = append(allowed[Prefix+route.path], route.method)
	}
	// A stranger learns nothing, not even which routes there are.
	anyRole := gate.Require(fail, auth.Roles()...)
	for path, methods := range allowed {
		mux.Handle(path, anyRole(wrongMethod(strings.Join(methods, ", "))))
	}
	mux.Handle("/", anyRole(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fail(w, r, plan.Because(NoSuchRoute, "the controller has no route %q; it may be older than the client", r.URL.Path))
	})))
	return mux
}

func wrongMethod(allowed string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", allowed)
		refuse(w, r, http.StatusMethodNotAllowed, failure{Reason: *plan.Because(NoSuchRoute, "this route takes only %s", allowed)})
	}
}

// answer serves what a call returns as JSON, having read at most limit bytes.
func answer[T any](limit int64, call func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				zerolog.Ctx(r.Context()).Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", cause)
				fail(w, r, errors.New("the controller has a fault, which its log describes"))
			}
		}()
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		result, err := call(r)
		if err != nil {
			fail(w, r, err)
			return
		}
		logCall(r, zerolog.InfoLevel, http.StatusOK).Msg("answered")
		reply(w, http.StatusOK, result)
	}
}

// fail answers with the status and the reason that an error stands for.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, body := http.StatusInternalServerError, failure{Reason: plan.Reason{Code: Internal, Message: err.Error()}}
	var (
		denial   *auth.Denial
		tooLarge *http.MaxBytesError
		reason   *plan.Reason
	)
	switch {
	case errors.As(err, &denial):
		status, body.Code = denial.Status(), denial.Code
	case errors.As(err, &tooLarge):
		status, body.Code = http.StatusRequestEntityTooLarge, TooLarge
		body.Message = fmt.Sprintf("the body is larger than the %d bytes that this route takes", tooLarge.Limit)
	case errors.As(err, &body.Problems):
		status, body.Code = http.StatusBadRequest, plan.InvalidRequest
		if body.Problems.Unsupported() {
			body.Code = plan.Unsupported
		}
	case errors.As(err, &reason):
		status, body.Code = statusOf(reason.Code), reason.Code
	case errors.Is(err, service.ErrNotFound):
		status, body.Code = http.StatusNotFound, NoSuchRollout
	}
	refuse(w, r, status, body)
}

func statusOf(code plan.Code) int {
	switch code {
	case plan.InvalidRequest, plan.Unsupported:
		return http.StatusBadRequest
	case NoSuchRoute:
		return http.StatusNotFound
	default:
		return http.StatusConflict
	}
}

func refuse(w http.ResponseWriter, r *http.Request, status int, body failure) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if body.Code == Internal {
		logCall(r, zerolog.ErrorLevel, status).Str(zerolog.ErrorFieldName, body.Message).Msg("the call failed")
	} else { // The message may quote the request, so only its code is logged.
		logCall(r, zerolog.WarnLevel, status).Str("reason_code", string(body.Code)).Msg("refused")
	}
	reply(w, status, body)
}

func logCall(r *http.Request, level zerolog.Level, status int) *zerolog.Event {
	line := zerolog.Ctx(r.Context()).WithLevel(level).Str("route", r.Pattern).Int("status", status)
	if caller := auth.CallerOf(r.Context()); caller.ID != "" {
		line = line.Stringer("caller", caller)
	}
	return line
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has gone.
}
