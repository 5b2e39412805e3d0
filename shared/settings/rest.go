package settings

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
)

// A restSender uses Service Bus's REST send, with no credential. It is for a
// queue on loopback, which Go alone can serve over HTTP but not over AMQP.
type restSender struct {
	url   string
	clock clock.Clock
}

// restClient follows no redirect, which could lead a request off loopback.
var restClient = azure.Network(nil)

func (s restSender) Send(ctx context.Context, m queue.Message) error {
	return s.post(ctx, m.Body, s.properties(m), http.StatusCreated)
}

// Probe posts unreadable properties: a queue that exists rejects them with 400.
func (s restSender) Probe(ctx context.Context) error {
	return s.post(ctx, nil, "probe", http.StatusBadRequest)
}

func (s restSender) post(ctx context.Context, body []byte, properties string, want int) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("BrokerProperties", properties)
	reply, err := restClient.Do(req)
	if err != nil {
		return fmt.Errorf("send to the sandbox's queue: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != want {
		reason, _ := io.ReadAll(io.LimitReader(reply.Body, 512)) // The status is the error; this adds to it.
		return fmt.Errorf("send to the sandbox's queue: status %d: %q", reply.StatusCode, bytes.TrimSpace(reason))
	}
	return nil
}

func (s restSender) properties(m queue.Message) string {
	properties := struct {
		MessageID               string `json:"MessageId"`
		ScheduledEnqueueTimeUtc string `json:",omitempty"`
	}{MessageID: m.ID}
	if now := s.clock.Now(); m.At.After(now) {
		// The format drops what is below a second, and a message must not come early.
		due := time.Now().Add(s.clock.Real(m.At.Sub(now)) + time.Second)
		properties.ScheduledEnqueueTimeUtc = due.UTC().Format(http.TimeFormat)
	}
	text, _ := json.Marshal(properties) // Strings always encode.
	return string(text)
}

func (restSender) Close(context.Context) error { return nil }
