package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
)

// A call is a request to Azure, as scripts see it.
type call struct {
	At     float64         `json:"at"`
	Method string          `json:"method"`
	Status int             `json:"status"`
	Path   string          `json:"path"`
	Body   json.RawMessage `json:"body,omitempty"`
}

// asks reports whether the call only asks a question, as three kinds of POST do.
func (c call) asks() bool {
	return c.Method == http.MethodGet || strings.HasSuffix(c.Path, "/listClusterUserCredential") || strings.HasSuffix(c.Path, "/selfsubjectaccessreviews") ||
		strings.HasSuffix(c.Path, "/Microsoft.ResourceGraph/resources")
}

// calls returns the engine's calls since the mark.
func (s *story) calls() []call {
	var calls []call
	for i, c := range s.Cloud.Calls() {
		if i >= s.markedCalls && !s.ownCalls[i] {
			calls = append(calls, call{c.Time.Sub(s.marked).Seconds(), c.Method, c.Status, c.Path, json.RawMessage(c.Body)})
		}
	}
	return calls
}

// modelOf reads a target as Azure returns it.
func modelOf(ctx context.Context, w *rehearsal.World, target string) (json.RawMessage, error) {
	return callAzure(ctx, w, http.MethodGet, target+"?api-version=2025-04-01&$expand=userData", "")
}

// callAzure makes a call of the test's own, as the owner.
func callAzure(ctx context.Context, w *rehearsal.World, method, path, body string) (json.RawMessage, error) {
	r, err := http.NewRequestWithContext(ctx, method, "https://azure.invalid"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+cloud.OwnerToken)
	r.Header.Set("Content-Type", "application/json")
	response, err := w.Cloud.Do(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func callsOf(w *rehearsal.World) []call {
	return (&story{chapter: &chapter{World: w, marked: rehearsal.Epoch}}).calls()
}

func changesAzure(c cloud.Call) bool { return !call{Method: c.Method, Path: c.Path}.asks() }
