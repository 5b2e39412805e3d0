package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A Client is a [service.Service] that asks a controller. A refusal comes back as
// a *[plan.Reason], and a caller who is turned away gets an *auth.Denial. The By
// of a submission or an order is not sent: the controller records whom it verified.
type Client struct {
	origin string
	token  func(context.Context) (string, error)
	http   *http.Client
}

var _ service.Service = (*Client)(nil)

// timeout outlasts a cold start and the controller's own deadline for a call.
const timeout = 3 * time.Minute

// NewClient returns a client of the controller at a URL, which it does not yet
// call. It asks token for a bearer token at each call, and sends it nowhere else.
func NewClient(controllerURL string, token func(context.Context) (string, error)) (*Client, error) {
	u, err := url.Parse(controllerURL)
	switch { // These do not quote the URL, in case it holds a key.
	case err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" || (u.Path != "" && u.Path != "/"):
		return nil, errors.New("the controller's URL must be the site's alone, such as https://NAME.azurewebsites.net")
	case !azure.Secure(u):
		return nil, errors.New("the controller's URL must use https, or http on loopback")
	}
	return &Client{origin: u.Scheme + "://" + u.Host, token: token, http: &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Me returns who the controller takes the caller to be.
func (c *Client) Me(ctx context.Context) (Caller, error) {
	return call[Caller](ctx, c, http.MethodGet, "/me", nil)
}

// Plan implements [service.Service].
func (c *Client) Plan(ctx context.Context, r request.Request) (plan.Plan, error) {
	return call[plan.Plan](ctx, c, http.MethodPost, "/plan", request.Encode(r))
}

// Submit implements [service.Service].
func (c *Client) Submit(ctx context.Context, s service.Submission) (service.Rollout, error) {
	path := "/rollouts"
	if s.Expect != "" {
		path += "?expect=" + url.QueryEscape(s.Expect)
	}
	return call[service.Rollout](ctx, c, http.MethodPost, path, request.Encode(s.Request))
}

// List implements [service.Service].
func (c *Client) List(ctx context.Context) ([]service.Summary, error) {
	return call[[]service.Summary](ctx, c, http.MethodGet, "/rollouts", nil)
}

// Status implements [service.Service].
func (c *Client) Status(ctx context.Context, name string) (service.Rollout, error) {
	return callOn[service.Rollout](ctx, c, http.MethodGet, name, "", nil)
}

// History implements [service.Service].
func (c *Client) History(ctx context.Context, name string) ([]scheduler.Event, error) {
	return callOn[[]scheduler.Event](ctx, c, http.MethodGet, name, "/history", nil)
}

// Steer implements [service.Service].
func (c *Client) Steer(ctx context.Context, name string, s service.Steering) (service.Rollout, error) {
	var body []byte
	switch {
	case s.Verb == scheduler.Approve:
		body, _ = json.Marshal(approval{s.Digest}) // A string always encodes.
	case s.Request != nil:
		body = request.Encode(*s.Request)
	case len(s.Skip)+len(s.Strategy) > 0:
		body, _ = json.Marshal(resumption{s.Skip, s.Strategy}) // Strings always encode.
	}
	return callOn[service.Rollout](ctx, c, http.MethodPost, name, "/"+url.PathEscape(string(s.Verb)), body)
}

// Drift implements [service.Service].
func (c *Client) Drift(ctx context.Context, requests []request.Request) ([]service.Drift, error) {
	if len(requests) == 0 {
		return call[[]service.Drift](ctx, c, http.MethodGet, "/drift", nil)
	}
	var report []service.Drift
	for len(requests) > 0 {
		batch := firstBatch(requests)
		body, err := json.Marshal(batch)
		if err != nil {
			return nil, err
		}
		part, err := call[[]service.Drift](ctx, c, http.MethodPost, "/drift", body)
		if err != nil {
			return nil, err
		}
		report, requests = append(report, part...), requests[len(batch.Requests):]
	}
	return report, nil
}

// firstBatch takes as many requests as surely fit in one call.
func firstBatch(requests []request.Request) comparison {
	var batch comparison
	size := 0
	for _, r := range requests[:min(len(requests), maxCompared)] {
		text := request.Encode(r)
		batch.Requests = append(batch.Requests, text)
		if size += len(text); size > maxComparison/2 {
			break
		}
	}
	return batch
}

// callOn calls a route of one rollout. A name that no rollout can have, such as
// "..", never becomes a path.
func callOn[T any](ctx context.Context, c *Client, method, name, below string, body []byte) (result T, err error) {
	if request.CheckName(name) != nil {
		err = service.ErrNotFound
	} else {
		result, err = call[T](ctx, c, method, "/rollouts/"+url.PathEscape(name)+below, body)
	}
	if errors.Is(err, service.ErrNotFound) {
		err = fmt.Errorf("%w: %q", err, name)
	}
	return result, err
}

func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (result T, err error) {
	token, err := c.token(ctx)
	if err != nil {
		return result, fmt.Errorf("get a token for the controller: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.origin+Prefix+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return result, fmt.Errorf("reach the controller: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK || mediaType(reply) != "application/json" {
		return result, c.explain(reply)
	}
	if err := json.NewDecoder(reply.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("read the reply of %s: %w", c.origin, err)
	}
	return result, nil
}
