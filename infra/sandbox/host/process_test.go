package host_test

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
)

// TestMain makes the test binary a custom handler when a host starts it.
func TestMain(m *testing.M) {
	if port := os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"); port != "" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(obey)))
	}
	os.Exit(m.Run())
}

// obey does what a message's body says, and echoes a call to the API.
func obey(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/api/") {
		echo(w, r)
		return
	}
	var e struct {
		Data     struct{ Msg []byte }
		Metadata struct{ DeliveryCount string }
	}
	_ = json.NewDecoder(r.Body).Decode(&e) // The host's probe has no body.
	switch order, first := string(e.Data.Msg), e.Metadata.DeliveryCount == "1"; {
	case order == "crash", order == "crash once" && first:
		os.Exit(1)
	case order == "exit 0":
		os.Exit(0)
	case order == "hang once" && first:
		time.Sleep(time.Hour)
	}
	succeed(w)
}

// launch runs a host with this binary as its worker, and returns its result to come.
func launch(t *testing.T, timeout time.Duration) (*host.Process, *host.Queue, <-chan error) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	process := &host.Process{Path: self}
	h := host.Host{App: realApp(t), Worker: process, Queue: host.NewQueue("work", clock.System{}), Clock: clock.System{}}
	h.App.Timeout = timeout
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		result <- h.Run(ctx)
		close(result)
	}()
	t.Cleanup(func() {
		stop()
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
	return process, h.Queue, result
}

func deliver(t *testing.T, q *host.Queue, order string) {
	t.Helper()
	send(t, q, queue.Message{Body: []byte(order)})
	for deadline := time.Now().Add(time.Minute); q.Pending() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if q.Pending() > 0 || q.DeadLetters() != nil {
		t.Fatalf("%q was not completed", order)
	}
}

func TestProcessIsRestarted(t *testing.T) {
	process, q, _ := launch(t, time.Minute)
	deliver(t, q, "crash once")
	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	deliver(t, q, "succeed")
	if n := process.Starts(); n != 3 {
		t.Errorf("%d starts, want 3", n)
	}
}

func TestTimeoutReplacesTheProcess(t *testing.T) {
	process, q, _ := launch(t, time.Second)
	deliver(t, q, "hang once")
	if n := process.Starts(); n < 2 {
		t.Errorf("%d starts, want a second", n)
	}
}

func TestHostGivesUp(t *testing.T) {
	for order, want := range map[string]string{"crash": "crashed 3 times", "exit 0": "does not restart"} {
		_, q, result := launch(t, time.Minute)
		send(t, q, queue.Message{Body: []byte(order)})
		if err := <-result; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", order, err, want)
		}
	}
}
