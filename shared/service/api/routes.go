package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

type route struct {
	method, path string
	// roles lists those of which the caller needs one.
	roles []string
	serve http.Handler
}

// maxOrder is the size of a resume that skips thousands of machines.
const maxOrder = 64 << 10

func (s server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	anyRole, operator := auth.Roles(), []string{auth.Operator}
	return []route{
		{get, "/me", anyRole, answer(0, me)},
		{post, "/plan", anyRole, answer(request.MaxSize, s.plan)},
		{get, "/rollouts", anyRole, answer(0, s.list)},
		{post, "/rollouts", operator, answer(request.MaxSize, s.submit)},
		{get, "/rollouts/{name}", anyRole, answer(0, s.status)},
		{get, "/rollouts/{name}/history", anyRole, answer(0, s.history)},
		{post, "/rollouts/{name}/pause", operator, answer(maxOrder, s.steer(scheduler.Pause))},
		{post, "/rollouts/{name}/resume", operator, answer(maxOrder, s.steer(scheduler.Resume))},
		{post, "/rollouts/{name}/cancel", operator, answer(maxOrder, s.steer(scheduler.Cancel))},
		{post, "/rollouts/{name}/rollback", operator, answer(maxOrder, s.steer(scheduler.Rollback))},
		{post, "/rollouts/{name}/retry", operator, answer(request.MaxSize, s.steer(scheduler.Retry))},
		{post, "/rollouts/{name}/approve", []string{auth.Approver}, answer(maxOrder, s.approve)},
		{get, "/drift", anyRole, answer(0, s.drift)},
		{post, "/drift", anyRole, answer(maxComparison, s.compare)},
	}
}

func me(r *http.Request) (Caller, error) {
	caller := Caller{Caller: auth.CallerOf(r.Context()), Version: "(devel)"}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		caller.Version = info.Main.Version
	}
	return caller, nil
}

func (s server) plan(r *http.Request) (plan.Plan, error) {
	body, _, err := read(r)
	if err != nil {
		return plan.Plan{}, err
	}
	req, err := s.parse(r, body)
	if err != nil {
		return plan.Plan{}, err
	}
	return s.service.Plan(r.Context(), req)
}

func (s server) submit(r *http.Request) (service.Rollout, error) {
	body, query, err := read(r, "expect")
	if err != nil {
		return service.Rollout{}, err
	}
	req, err := s.parse(r, body)
	if err != nil {
		return service.Rollout{}, err
	}
	return s.service.Submit(r.Context(), service.Submission{Request: req, Expect: query.Get("expect"), By: auth.CallerOf(r.Context()).String()})
}

func (s server) list(r *http.Request) ([]service.Summary, error) {
	return s.service.List(r.Context())
}

func (s server) status(r *http.Request) (service.Rollout, error) {
	return s.service.Status(r.Context(), r.PathValue("name"))
}

func (s server) history(r *http.Request) ([]scheduler.Event, error) {
	return s.service.History(r.Context(), r.PathValue("name"))
}

func (s server) steer(verb scheduler.Verb) func(*http.Request) (service.Rollout, error) {
	return func(r *http.Request) (service.Rollout, error) {
		order := service.Steering{Verb: verb, By: auth.CallerOf(r.Context()).String()}
		if err := s.readOrder(r, &order); err != nil {
			return service.Rollout{}, err
		}
		return s.service.Steer(r.Context(), r.PathValue("name"), order)
	}
}

func (s server) approve(r *http.Request) (service.Rollout, error) {
	body, _, err := read(r)
	if err != nil {
		return service.Rollout{}, err
	}
	given, err := decode[approval](body)
	if err != nil || given.Digest == "" {
		return service.Rollout{}, plan.Because(plan.InvalidRequest, `the body must be {"digest": DIGEST}, with the digest of the rollout's gate`)
	}
	order := service.Steering{Verb: scheduler.Approve, Digest: given.Digest, By: auth.CallerOf(r.Context()).String()}
	return s.service.Steer(r.Context(), r.PathValue("name"), order)
}

// readOrder completes an order from the body, which is optional.
func (s server) readOrder(r *http.Request, order *service.Steering) error {
	body, _, err := read(r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	switch order.Verb {
	case scheduler.Retry:
		again, err := s.parse(r, body)
		order.Request = &again
		return err
	case scheduler.Resume:
		with, err := decode[resumption](body)
		order.Skip, order.Strategy = with.Skip, with.Strategy
		return err
	default:
		_, err := decode[struct{}](body)
		return err
	}
}

func (s server) drift(r *http.Request) ([]service.Drift, error) {
	return s.service.Drift(r.Context(), nil)
}

func (s server) compare(r *http.Request) ([]service.Drift, error) {
	body, _, err := read(r)
	if err != nil {
		return nil, err
	}
	c, err := decode[comparison](body)
	if err != nil {
		return nil, err
	}
	if n := len(c.Requests); n == 0 || n > maxCompared {
		return nil, plan.Because(plan.InvalidRequest, "requests holds %d; it takes from 1 to %d", n, maxCompared)
	}
	requests := make([]request.Request, len(c.Requests))
	for i, raw := range c.Requests {
		if text := ""; json.Unmarshal(raw, &text) == nil {
			raw = []byte(text)
		}
		if requests[i], err = s.parse(r, raw); err != nil {
			return nil, fmt.Errorf("requests[%d]: %w", i, err)
		}
	}
	return s.service.Drift(r.Context(), requests)
}

// parse keeps inline secrets to operators, since a plan shows whether a value is
// the one in use, and so would let a reader test guesses.
func (s server) parse(r *http.Request, text []byte) (request.Request, error) {
	req, err := s.parser.Parse(text)
	if err == nil && len(req.InlineSecrets(s.parser.Tables)) > 0 {
		err = auth.CallerOf(r.Context()).Need("a request with a secret", auth.Operator)
	}
	return req, err
}

// read returns the body and the query, which may hold only these parameters, once
// each and with a value: a misspelt or empty expect must not pass for none.
func read(r *http.Request, parameters ...string) ([]byte, url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, nil, plan.Because(plan.InvalidRequest, "the query is malformed: %v", err)
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		switch {
		case !slices.Contains(parameters, key):
			return nil, nil, plan.Because(plan.InvalidRequest, "this route has no parameter %q", key)
		case len(query[key]) > 1 || query.Get(key) == "":
			return nil, nil, plan.Because(plan.InvalidRequest, "the parameter %s takes exactly one value", key)
		}
	}
	body, err := io.ReadAll(r.Body)
	return body, query, err
}

// decode refuses unknown members, so that nothing a caller asks for is ignored.
func decode[T any](body []byte) (T, error) {
	var v T
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := json.Unmarshal(body, new(json.RawMessage)) // The decoder alone would stop at the first value.
	if err == nil {
		err = decoder.Decode(&v)
	}
	if err != nil {
		return v, plan.Because(plan.InvalidRequest, "the body is not the JSON that this route takes: %v", err)
	}
	return v, nil
}
