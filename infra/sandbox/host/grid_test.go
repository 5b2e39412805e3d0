package host_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/base/clock"
)

type topic []json.RawMessage

func (t *topic) Take() (due []json.RawMessage) {
	due, *t = *t, nil
	return due
}

const event = `{"id":"e1","data":{"status":"Succeeded"}}`

func serveEvent(t *testing.T, handler http.HandlerFunc) clock.Clock {
	clk := clock.Scaled{Speed: 10, Start: time.Now()}
	h := host.Host{App: realApp(t), Worker: host.InProcess(handler), Queue: host.NewQueue("work", clk), Topic: &topic{json.RawMessage(event)}, Clock: clk}
	go func() {
		if err := h.Run(t.Context()); err != nil {
			t.Error(err)
		}
	}()
	return clk
}

func TestAnEventTravelsOnceAsAnObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := &recorder{function: "events"}
		pass(serveEvent(t, rec.handle), time.Hour)
		if len(rec.calls) != 1 || string(rec.calls[0].Data["event"]) != event || string(rec.calls[0].Metadata["data"]) != `{"status":"Succeeded"}` {
			t.Errorf("calls = %s", rec.calls)
		}
	})
}

func TestAFailedEventIsRetriedForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := make(chan struct{}, 100)
		clk := serveEvent(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/events" {
				tries <- struct{}{}
			}
			w.WriteHeader(http.StatusInternalServerError)
		})
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{5 * time.Second, 1}, {10 * time.Second, 2}, {30 * time.Second, 3}, {24 * time.Hour, 11}, {24 * time.Hour, 11}} {
			if pass(clk, step.after); len(tries) != step.want {
				t.Fatalf("%d tries by %v, want %d", len(tries), clk.Now(), step.want)
			}
		}
	})
}
