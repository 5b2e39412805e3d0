package host_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
)

// serve runs the real app's triggers against h. Inside a synctest bubble, its
// clock starts at the beginning of 2000 and runs at 10 times the bubble's speed.
func serve(t *testing.T, h http.HandlerFunc) (*host.Queue, clock.Clock) {
	clk := clock.Scaled{Speed: 10, Start: time.Now()}
	q := host.NewQueue("work", clk)
	app := realApp(t)
	go func() {
		if err := (host.Host{App: app, Worker: host.InProcess(h), Queue: q, Clock: clk}).Run(t.Context()); err != nil {
			t.Error(err)
		}
	}()
	return q, clk
}

func send(t *testing.T, q *host.Queue, m queue.Message) {
	t.Helper()
	if err := q.Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
}

func pass(clk clock.Clock, d time.Duration) {
	time.Sleep(clk.Real(d))
	synctest.Wait()
}

func succeed(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "{}")
}

// A recorder is a handler that keeps the envelopes of one function.
type recorder struct {
	function string
	mu       sync.Mutex
	calls    []call
}

type call struct{ Data, Metadata map[string]json.RawMessage }

func (rec *recorder) handle(w http.ResponseWriter, r *http.Request) {
	var c call
	if r.URL.Path == "/"+rec.function && r.Header.Get("X-Azure-Functions-InvocationId") != "" && json.NewDecoder(r.Body).Decode(&c) == nil {
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.calls = append(rec.calls, c)
	}
	succeed(w)
}

// values returns the value of key, as it was on the wire, in each call so far.
func (rec *recorder) values(key string) (values []string) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	for _, c := range rec.calls {
		values = append(values, string(c.Data[key])+string(c.Metadata[key]))
	}
	return values
}

func (rec *recorder) want(t *testing.T, key string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, rec.values(key)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", key, diff)
	}
}

func TestMessagesComeWhenDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := &recorder{function: "queue"}
		q, clk := serve(t, rec.handle)
		send(t, q, queue.Message{ID: "later", Body: []byte("b"), At: clk.Now().Add(time.Minute)})
		send(t, q, queue.Message{ID: "now", Body: []byte("a")})
		pass(clk, 59*time.Second)
		rec.want(t, "MessageId", `"\"now\""`)
		pass(clk, time.Second)
		rec.want(t, "msg", `"YQ=="`, `"Yg=="`)
		rec.want(t, "DeliveryCount", `"1"`, `"1"`)
		rec.want(t, "SequenceNumber", `"2"`, `"1"`)
		rec.want(t, "EnqueuedTimeUtc", `"2000-01-01T00:00:00"`, `"2000-01-01T00:01:00"`)
	})
}

func TestDuplicatesVanishForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := &recorder{function: "queue"}
		q, clk := serve(t, rec.handle)
		for _, body := range []string{"a", "b", "c"} {
			send(t, q, queue.Message{ID: "same", Body: []byte(body)})
			pass(clk, 6*time.Minute)
		}
		rec.want(t, "msg", `"YQ=="`, `"Yw=="`)
	})
}

func TestTimerTicksOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := &recorder{function: "revive"}
		_, clk := serve(t, rec.handle)
		pass(clk, 150*time.Second)
		const head = `{"IsPastDue":false,"Schedule":{"AdjustForDST":true},"ScheduleStatus":`
		rec.want(t, "timer", head+`null}`,
			head+`{"Last":"2000-01-01T00:01:00+00:00","LastUpdated":"2000-01-01T00:01:00+00:00","Next":"2000-01-01T00:02:00+00:00"}}`)
	})
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		status            int
		contentType, body string
		deliveries        int
	}{
		"empty object": {200, "application/json", `{}`, 1},
		"full result":  {202, "application/json; charset=utf-8", `{"Outputs":{},"Logs":["a"],"ReturnValue":1}`, 1},
		"error":        {500, "application/json", `{}`, 10},
		"empty":        {200, "application/json", ``, 10},
		"null":         {200, "application/json", `null`, 10},
		"text":         {200, "text/plain", `{}`, 10},
		"not a result": {200, "application/json", `{"Logs":"a"}`, 10},
		"panic":        {0, "", "", 10},
	} {
		synctest.Test(t, func(t *testing.T) {
			deliveries := 0
			q, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				deliveries++
				w.Header().Set("Content-Type", c.contentType)
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			send(t, q, queue.Message{ID: "m"})
			synctest.Wait()
			if dead := len(q.DeadLetters()) == 1; deliveries != c.deliveries || dead != (c.deliveries == 10) || q.Pending() != 0 {
				t.Errorf("%s: %d deliveries, dead-lettered: %v", name, deliveries, dead)
			}
		})
	}
}

func TestMaxConcurrentCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		q, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			started.Add(1)
			<-release
			succeed(w)
		})
		for i := range 40 {
			send(t, q, queue.Message{ID: strconv.Itoa(i)})
		}
		synctest.Wait()
		if n := started.Load(); n != 16 {
			t.Errorf("%d calls at once, want 16", n)
		}
		close(release)
		synctest.Wait()
		if n := q.Pending(); n != 0 {
			t.Errorf("%d messages are left", n)
		}
	})
}

func TestRESTSend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := &recorder{function: "queue"}
		q, clk := serve(t, rec.handle)
		for _, c := range []struct {
			path, properties, body string
			want                   int
		}{
			{"/work/messages", `{"MessageId":"m","ScheduledEnqueueTimeUtc":"Sat, 01 Jan 2000 00:00:03 GMT"}`, "a", 201},
			{"/other/messages", ``, "a", 404},
			{"/work/messages", `{`, "a", 400},
			{"/work/messages", `{"MessageId":"` + strings.Repeat("x", 129) + `"}`, "a", 400},
			{"/work/messages", ``, strings.Repeat("x", 256<<10+1), 413},
		} {
			req := httptest.NewRequest(http.MethodPost, c.path, strings.NewReader(c.body))
			req.Header.Set("BrokerProperties", c.properties)
			reply := httptest.NewRecorder()
			if q.ServeHTTP(reply, req); reply.Code != c.want {
				t.Errorf("%s %.40s: status %d, want %d", c.path, c.properties, reply.Code, c.want)
			}
		}
		pass(clk, time.Minute)
		rec.want(t, "MessageId", `"\"m\""`)
		rec.want(t, "EnqueuedTimeUtc", `"2000-01-01T00:00:30"`)
	})
}
