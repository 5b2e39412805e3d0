package servicebus_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/servicebus"
	"github.com/azroll/azroll/test/peers"
)

func connect(t *testing.T, connectionString string, clk clock.Clock) *servicebus.Sender {
	t.Helper()
	client, err := azservicebus.NewClientFromConnectionString(connectionString, &azservicebus.ClientOptions{
		RetryOptions: azservicebus.RetryOptions{RetryDelay: time.Millisecond},
	})
	if err != nil {
		t.Fatal(err)
	}
	sender, err := servicebus.New(client, "requests", clk)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return sender
}

func TestSend(t *testing.T) {
	bus := peers.ServiceBus(t)
	clk := clock.Scaled{Speed: 60, Start: time.Now().Add(-time.Hour)}
	sender := connect(t, bus.ConnectionString, clk)
	deliver := func(t *testing.T, m queue.Message) peers.Message {
		t.Helper()
		if err := sender.Send(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		return <-bus.Messages
	}

	t.Run("at once", func(t *testing.T) {
		for _, at := range []time.Time{{}, clk.Now().Add(-time.Minute)} {
			got := deliver(t, queue.Message{ID: "one", Body: []byte(`{"a":"é"}`), At: at})
			if got.Queue != "requests" || got.ID != "one" || got.ContentType != "application/json" ||
				string(got.Body) != `{"a":"é"}` || !got.ScheduledAt.IsZero() {
				t.Errorf("sent for %v, got %+v", at, got)
			}
		}
	})

	t.Run("an hour at 60 times the speed is a real minute", func(t *testing.T) {
		earliest := time.Now().Add(time.Minute - time.Millisecond)
		got := deliver(t, queue.Message{ID: "later", At: clk.Now().Add(time.Hour)})
		latest := time.Now().Add(time.Minute + time.Millisecond)
		if got.ScheduledAt.Before(earliest) || got.ScheduledAt.After(latest) {
			t.Errorf("scheduled for %v, want %v to %v", got.ScheduledAt, earliest, latest)
		}
	})

	t.Run("the largest message fits", func(t *testing.T) {
		m := queue.Message{
			ID:   strings.Repeat("€", servicebus.MaxID),
			Body: bytes.Repeat([]byte{0, 0xff}, servicebus.MaxBody/2),
			At:   clk.Now().Add(time.Hour),
		}
		if got := deliver(t, m); got.ID != m.ID || !bytes.Equal(got.Body, m.Body) {
			t.Errorf("got ID %q and %d bytes", got.ID, len(got.Body))
		}
	})

	t.Run("what cannot fit is refused", func(t *testing.T) {
		for want, m := range map[string]queue.Message{
			"has no ID":      {},
			"129 characters": {ID: strings.Repeat("x", 129)},
			"256 KB":         {ID: "big", Body: make([]byte, servicebus.MaxBody+1)},
		} {
			if err := sender.Send(t.Context(), m); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
		if got := deliver(t, queue.Message{ID: "next"}); got.ID != "next" {
			t.Errorf("refused message %q was sent", got.ID)
		}
	})

	t.Run("from many goroutines", func(t *testing.T) {
		const count = 1200 // more than the link's first credit
		var senders errgroup.Group
		senders.SetLimit(8)
		for i := range count {
			senders.Go(func() error { return sender.Send(t.Context(), queue.Message{ID: fmt.Sprint(i)}) })
		}
		if err := senders.Wait(); err != nil {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		for range count {
			seen[(<-bus.Messages).ID] = true
		}
		if len(seen) != count {
			t.Errorf("got %d different messages, want %d", len(seen), count)
		}
	})
}

func TestSendGivesUpOnABrokenBus(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	sender := connect(t, fmt.Sprintf("Endpoint=sb://%s;SharedAccessKeyName=a;SharedAccessKey=b;UseDevelopmentEmulator=true", listener.Addr()), clock.System{})
	if err := sender.Send(t.Context(), queue.Message{ID: "lost"}); err == nil || !strings.Contains(err.Error(), `queue "requests"`) {
		t.Errorf("got %v, want an error that names the queue", err)
	}
}
