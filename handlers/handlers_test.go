package handlers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/drift"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

// These are written out by hand, as a check on the stand-in host.
const (
	message = `{"Data":{"msg":"eyJyb2xsb3V0IjoicjQyIn0="},
	 "Metadata":{"MessageId":"\"r42-7\"","DeliveryCount":"2","SequenceNumber":"17",
	  "LockToken":"\"5b0c6f0e-3c1d-4a52-9d55-0e6a1c2b7f10\"","ContentType":"\"application/json\"",
	  "EnqueuedTimeUtc":"2026-03-01T10:00:00","ExpiresAtUtc":"2026-03-15T10:00:00",
	  "ApplicationProperties":{"attempt":2},"UserProperties":{"attempt":2},"Client":{},
	  "sys":{"MethodName":"queue","UtcNow":"2026-03-01T10:00:00.1234567Z","RandGuid":"8d1f3a52-6b7e-4c09-a1d4-2f9e0b6c5a33"}}}`
	tick = `{"Data":{"timer":{"Schedule":{"AdjustForDST":true},"ScheduleStatus":null,"IsPastDue":false}},"Metadata":{"sys":{}}}`
)

// engine records its calls, and ends each with do.
type engine struct {
	service.Service
	messages []queue.Message
	revivals int
	sweeps   int
	hints    []drift.Hint
	do       func(context.Context) error
}

func (e *engine) Receive(ctx context.Context, m queue.Message) error {
	e.messages = append(e.messages, m)
	return e.do(ctx)
}

func (e *engine) Revive(ctx context.Context) error {
	e.revivals++
	return e.do(ctx)
}

func (e *engine) Notice(ctx context.Context, h drift.Hint) error {
	e.hints = append(e.hints, h)
	return e.do(ctx)
}

func (e *engine) Sweep(ctx context.Context) error {
	e.sweeps++
	return e.do(ctx)
}

func (e *engine) List(ctx context.Context) ([]service.Summary, error) { return nil, e.do(ctx) }

func succeed(context.Context) error { return nil }

func invoke(t *testing.T, e *engine, function, body string) (status int, log string) {
	t.Helper()
	var logged bytes.Buffer
	req := httptest.NewRequest(http.MethodPost, "/"+function, strings.NewReader(body))
	req.Header.Set("X-Azure-Functions-InvocationId", "i1")
	reply := httptest.NewRecorder()
	handlers.New(e, auth.Gate{}, handlers.NewLogger(&logged)).ServeHTTP(reply, req)
	if got := reply.Header().Get("Content-Type"); got != "application/json" || reply.Body.String() != "{}" {
		t.Errorf("the reply is %q, labelled %q", reply.Body, got)
	}
	if log = logged.String(); strings.Contains(log, "eyJyb2") || strings.Contains(log, `r42\"`) {
		t.Errorf("the log holds the message's body: %s", log)
	}
	return reply.Code, log
}

func TestMessage(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want queue.Message
	}{
		"whole":        {message, queue.Message{ID: "r42-7", Body: []byte(`{"rollout":"r42"}`)}},
		"quoted ID":    {`{"Data":{"msg":"/wA="},"Metadata":{"MessageId":"\"a\\\"b\""}}`, queue.Message{ID: `a"b`, Body: []byte{0xff, 0}}},
		"nothing sent": {`{"Data":{"msg":null},"Metadata":{"SequenceNumber":"17"}}`, queue.Message{ID: "sequence-17"}},
	} {
		e := &engine{do: succeed}
		status, _ := invoke(t, e, "queue", c.body)
		if diff := cmp.Diff([]queue.Message{c.want}, e.messages); status != http.StatusOK || diff != "" {
			t.Errorf("%s: status %d, messages (-want +got):\n%s", name, status, diff)
		}
	}
}

func TestTimer(t *testing.T) {
	e := &engine{do: succeed}
	if status, _ := invoke(t, e, "revive", tick); status != http.StatusOK || e.revivals != 1 {
		t.Errorf("status %d after %d revivals", status, e.revivals)
	}
	if status, _ := invoke(t, e, "sweep", tick); status != http.StatusOK || e.sweeps != 1 || e.revivals != 1 {
		t.Errorf("status %d after %d sweeps and %d revivals", status, e.sweeps, e.revivals)
	}
}

func TestEngineLogsWithTheInvocation(t *testing.T) {
	_, log := invoke(t, &engine{do: func(ctx context.Context) error {
		zerolog.Ctx(ctx).Info().Msg("step")
		return nil
	}}, "queue", message)
	type line struct {
		Function, Invocation, Message string
		MessageID                     string `json:"message_id"`
		Delivery                      int
	}
	var got line
	if err := json.Unmarshal([]byte(log), &got); err != nil || got != (line{"queue", "i1", "step", "r42-7", 2}) {
		t.Errorf("log = %s (%v)", log, err)
	}
}

func TestFailureFailsTheInvocation(t *testing.T) {
	for name, do := range map[string]func(context.Context) error{
		"error": func(context.Context) error { return errors.New("boom") },
		"panic": func(context.Context) error { panic("boom") },
	} {
		for function, body := range map[string]string{"queue": message, "revive": tick, "sweep": tick, "events": posted(written)} {
			status, log := invoke(t, &engine{do: do}, function, body)
			if status != http.StatusInternalServerError || !strings.Contains(log, "boom") {
				t.Errorf("%s in %s: status %d, log %s", name, function, status, log)
			}
		}
	}
}

func TestMalformedEnvelope(t *testing.T) {
	for _, body := range []string{
		``,
		`[]`,
		`{"Data":{"other":"e30="},"Metadata":{}}`,
		`{"Data":{"msg":"\"{}\""},"Metadata":{}}`,
		`{"Data":{"msg":"e30="},"Metadata":{"MessageId":"encoded once"}}`,
	} {
		e := &engine{do: succeed}
		if status, _ := invoke(t, e, "queue", body); status != http.StatusBadRequest || e.messages != nil {
			t.Errorf("%s: status %d, messages %v", body, status, e.messages)
		}
	}
}

func TestEveryFunctionEndsBeforeTheHostsTimeout(t *testing.T) {
	app, err := host.Load(azroll.HostJSON, azroll.Functions(), func(string) string { return handlers.UsualSweepSchedule })
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range app.Functions {
		value := "null"
		if f.Events {
			value = written
		}
		var deadline time.Time
		e := &engine{do: func(ctx context.Context) error {
			deadline, _ = ctx.Deadline()
			return nil
		}}
		if f.Route != nil {
			list(t, app, e)
		} else {
			invoke(t, e, f.Name, `{"Data":{"`+f.Binding+`":`+value+`},"Metadata":{}}`)
		}
		if deadline.IsZero() || time.Until(deadline) > app.Timeout/2 {
			t.Errorf("%s has the deadline %v; the host's time-out is %v", f.Name, deadline, app.Timeout)
		}
	}
}

// list calls the API as a reader, through the app's own route.
func list(t *testing.T, app host.App, e *engine) {
	t.Helper()
	var log bytes.Buffer
	gate := auth.NewGate(host.Getenv([]string{host.EnvAuthEnabled + "=True"}))
	h := host.Host{App: app, Worker: host.InProcess(handlers.New(e, gate, handlers.NewLogger(&log))), Entra: &host.Entra{}}
	req := httptest.NewRequest(http.MethodGet, "/api/rollouts", nil)
	req.Header.Set("Authorization", "Bearer "+h.Entra.Token("operator", auth.Reader))
	h.ServeHTTP(httptest.NewRecorder(), req)
	for _, want := range []string{`"function":"api"`, `"caller":"operator (`, `"status":200`} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %s: %s", want, &log)
		}
	}
}

func TestOnlyTheHostRaisesATrigger(t *testing.T) {
	for _, header := range []string{"X-MS-CLIENT-PRINCIPAL", "X-Forwarded-For"} {
		for _, function := range []string{"queue", "events", "revive", "sweep"} {
			e := &engine{do: func(context.Context) error {
				t.Errorf("a call with %s reached the engine through %s", header, function)
				return nil
			}}
			req := httptest.NewRequest(http.MethodPost, "/"+function, strings.NewReader(message))
			req.Header.Set(header, "someone")
			reply := httptest.NewRecorder()
			handlers.New(e, auth.Gate{}, zerolog.Nop()).ServeHTTP(reply, req)
			if reply.Code != http.StatusNotFound {
				t.Errorf("%s with %s: status %d", function, header, reply.Code)
			}
		}
	}
}
