package control_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/control"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type ping struct {
	Name string `json:"name"`
}

func (p ping) Valid() bool { return p.Name != "" }

const pingMessage control.Type[ping] = "ping"

var errHandler = errors.New("the handler failed")

// A rig is a router at noon, with what it has sent and handled.
type rig struct {
	control.Router
	sent    []queue.Message
	handled []string
}

func newRig() *rig {
	r := &rig{}
	route := pingMessage.Route(func(_ context.Context, p ping) error {
		r.handled = append(r.handled, p.Name)
		if p.Name == "fail" {
			return errHandler
		}
		return nil
	})
	r.Router = control.Router{Routes: []control.Route{route}, Queue: r, Clock: clock.NewVirtual(noon)}
	return r
}

func (r *rig) Send(_ context.Context, m queue.Message) error {
	r.sent = append(r.sent, m)
	return nil
}

func (r *rig) ping(t *testing.T, name string, due time.Time, serial int64) queue.Message {
	t.Helper()
	if err := pingMessage.Send(t.Context(), r, ping{name}, due, serial); err != nil {
		t.Fatal(err)
	}
	return r.sent[len(r.sent)-1]
}

func TestDeliver(t *testing.T) {
	for _, c := range []struct {
		name, body string
		handled    []string
		err        error
	}{
		{"without a time", `{"azroll_ping":{"name":"a"}}`, []string{"a"}, nil},
		{"on time", `{"azroll_ping":{"name":"a"},"azroll_due":"2026-01-01T12:00:00Z"}`, []string{"a"}, nil},
		{"with a failing handler", `{"azroll_ping":{"name":"fail"}}`, []string{"fail"}, errHandler},
		{"a request", `{"name":"a"}`, nil, nil},
		{"an unknown type", `{"azroll_pong":{"name":"a"}}`, nil, nil},
		{"an invalid body", `{"azroll_ping":{}}`, nil, nil},
		{"a null body", `{"azroll_ping":null}`, nil, nil},
		{"a malformed time", `{"azroll_ping":{"name":"a"},"azroll_due":"soon"}`, nil, nil},
		{"not JSON", `name: a`, nil, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig()
			own, err := r.Deliver(t.Context(), []byte(c.body))
			if own != (c.handled != nil) || !errors.Is(err, c.err) || !slices.Equal(r.handled, c.handled) {
				t.Errorf("got %t and %v having handled %q, want %v and %q", own, err, r.handled, c.err, c.handled)
			}
		})
	}
}

func TestWhatIsSent(t *testing.T) {
	r := newRig()
	if got := string(r.ping(t, "a", time.Time{}, 0).Body); got != `{"azroll_ping":{"name":"a"}}` {
		t.Errorf("without a time, sent %s", got)
	}
	first := r.ping(t, "a", noon, 0)
	if string(first.Body) != `{"azroll_ping":{"name":"a"},"azroll_due":"2026-01-01T12:00:00Z"}` || !first.At.Equal(noon) {
		t.Errorf("sent %s for %s", first.Body, first.At)
	}
	if repeat := r.ping(t, "a", noon.In(time.FixedZone("", 3600)), 0); repeat.ID != first.ID {
		t.Error("a repeat has a new ID, so the queue would keep both")
	}
	for _, other := range []queue.Message{r.ping(t, "b", noon, 0), r.ping(t, "a", noon.Add(time.Second), 0), r.ping(t, "a", noon, 1)} {
		if other.ID == first.ID {
			t.Errorf("the queue would drop %s as a repeat", other.Body)
		}
	}
}

func TestAnEarlyMessageIsPutOffForLongerEachTime(t *testing.T) {
	r := newRig()
	due := noon.Add(time.Second)
	m := r.ping(t, "a", due, 0)
	for _, lag := range []time.Duration{time.Second, 3 * time.Second, 7 * time.Second} {
		if own, err := r.Deliver(t.Context(), m.Body); !own || err != nil {
			t.Fatalf("got %t and %v", own, err)
		}
		again := r.sent[len(r.sent)-1]
		if again.ID == m.ID || again.At.Sub(due) != lag || r.handled != nil {
			t.Fatalf("sent %s with a lag of %s having handled %q, want a new ID and %s", again.ID, again.At.Sub(due), r.handled, lag)
		}
		m = again
	}
}
