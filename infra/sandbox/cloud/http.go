package cloud

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxBodyBytes is Resource Manager's limit on a request.
const maxBodyBytes = 4 << 20

// ErrReplyLost is what Do returns when a fault loses the reply to a call that took effect.
var ErrReplyLost = errors.New("simulated Azure: connection reset before the reply")

// ServeHTTP serves Resource Manager's protocol, Key Vault's and each cluster's Kubernetes API. It accepts any bearer token.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := c.exchange(r)
	if answer.lost != nil {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a client that has gone needs no answer
}

// Do answers a request in process, as the Azure SDK's transport.
func (c *Cloud) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	answer := c.exchange(r)
	if answer.lost != nil {
		return nil, answer.lost
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", answer.status, http.StatusText(answer.status)), StatusCode: answer.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: answer.header, Request: r,
		Body: responseBody{bytes.NewReader(answer.body)}, ContentLength: int64(len(answer.body)),
	}, nil
}

type responseBody struct{ *bytes.Reader }

func (responseBody) Close() error { return nil }

func (c *Cloud) exchange(raw *http.Request) reply {
	r := newRequest(raw)
	if c.scenario.ConflictOnArrival && r.writes() && !r.forKubernetes() {
		resource := r.prefix(8)
		r.collided = c.arrivals.add(resource, 1) > 1
		defer c.arrivals.add(resource, -1)
		// Answers are otherwise so quick that calls sent together would seldom meet.
		time.Sleep(time.Millisecond)
	}
	if raw.Body != nil {
		r.body, r.bodyErr = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(raw.Body), maxBodyBytes))
	}

	defer c.enter()()
	answer := c.answer(r)
	if r.fault != nil && r.fault.Effect == LostReply {
		answer.lost = ErrReplyLost
	}
	if r.fault != nil && r.fault.Effect == EmptyList && !r.writes() {
		answer.body = []byte(`{"value": []}`)
	}
	c.logCall(r, answer)
	answer = answer.with("Date", c.now.Format(http.TimeFormat)).
		with("X-Ms-Request-Id", c.guid("", "request", c.total.Calls)).
		with("Content-Length", strconv.Itoa(len(answer.body)))
	if len(answer.body) > 0 {
		answer = answer.with("Content-Type", "application/json; charset=utf-8")
	}
	if r.remaining != "" {
		answer = answer.with("X-Ms-Ratelimit-Remaining-Resource", r.remaining)
	}
	return answer
}

func (c *Cloud) answer(r *request) reply {
	c.noteToken(r)
	if name, path := r.vault(); name != "" {
		return c.answerVault(r, c.vaults[name], path)
	}
	if r.forKubernetes() {
		return c.answerKubernetes(r)
	}
	if err := r.check(); err != nil {
		return err.reply()
	}
	c.fireTriggers(r)
	route := r.match()
	if route == nil {
		return notSimulated(r.method + " " + r.path).reply()
	}
	var missing *apiError
	if route.find != nil {
		missing = route.find(c, r)
	}
	if r.fault = c.faultFor(r); r.fault != nil && r.fault.Status != 0 {
		return c.faultReply(r.fault)
	}
	if err := cmp.Or(c.checkRight(r), missing); err != nil {
		return err.reply()
	}
	if refused, isThrottled := c.throttle(r, route.limit); isThrottled {
		return refused
	}
	if r.collided {
		return refusal(http.StatusConflict, "Conflict", "The request failed due to conflict with a concurrent request.").reply()
	}
	return c.serveWitnessed(r)
}

// arrivals counts the writes to each resource that have arrived and are not yet answered.
type arrivals struct {
	mu    sync.Mutex
	count map[string]int
}

func (a *arrivals) add(resource string, n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.count == nil {
		a.count = map[string]int{}
	}
	if a.count[resource] += n; a.count[resource] == 0 {
		delete(a.count, resource)
	}
	return a.count[resource]
}

// Call is one request that the simulator answered.
type Call struct {
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	Path   string    `json:"path"`
	// Query leaves out the signature of an operation's URL.
	Query  string `json:"query,omitempty"`
	Body   string `json:"body,omitempty"`
	Status int    `json:"status"`
	// Lost says that the client never saw the reply.
	Lost bool `json:"lost,omitempty"`
}

const maxCallLogBytes = 32 << 20

type callLog struct {
	calls []Call
	bytes int
}

func (call Call) size() int { return 128 + len(call.Path) + len(call.Query) + len(call.Body) }

func (c *Cloud) logCall(r *request, answer reply) {
	note := func(s *Score) {
		s.Calls++
		if r.writes() {
			s.Writes++
		}
		// Kubernetes also says 429 when a budget refuses an eviction.
		if answer.status == http.StatusTooManyRequests && (!r.forKubernetes() || r.fault != nil) {
			s.Throttled++
		}
	}
	c.count(r.set, note)
	if k := r.cluster; k != nil {
		note(&k.score)
		k.score.KubernetesCalls += step(false, r.forKubernetes())
	}
	query := r.rawQuery
	if r.op != nil {
		query, _, _ = strings.Cut(query, "&t=")
	}
	// The strings are cloned so that they do not keep the whole request line alive.
	call := Call{c.now, strings.Clone(r.method), strings.Clone(r.path), strings.Clone(query), string(r.body), answer.status, answer.lost != nil}
	log := &c.calls
	log.calls, log.bytes = append(log.calls, call), log.bytes+call.size()
	for log.bytes > maxCallLogBytes {
		log.bytes -= log.calls[0].size()
		log.calls[0] = Call{}
		log.calls = log.calls[1:]
	}
}

// Calls returns the latest 32 MB of calls, about 100,000 of them, oldest first.
func (c *Cloud) Calls() []Call {
	defer c.enter()()
	return append([]Call(nil), c.calls.calls...)
}
