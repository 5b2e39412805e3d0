package scenario

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/service"
)

func TestReceiptsAreSavedBeforeAThrottleIsShared(t *testing.T) {
	t.Parallel()
	fleet := webFleet(2, usualAzure)
	fleet.Scenario.Faults = []cloud.Fault{{Method: http.MethodPatch, Status: http.StatusTooManyRequests}}
	w := newWorld(t, fleet, 1)
	var commits []string
	throttled := false
	w.Hook = func(c rehearsal.Call, do func() error) error {
		if throttled && c.Kind == rehearsal.StoreCommit {
			commits = append(commits, c.Name)
		}
		throttled = throttled || strings.HasPrefix(c.Name, http.MethodPatch)
		return do()
	}
	_, err := w.Service.Submit(t.Context(), service.Submission{Request: change(t, webID, toVersion(newVersion))})
	must(t, errors.Join(err, w.RunUntil(t.Context(), func() (bool, error) { return len(commits) >= 2, nil })))
	if !strings.HasPrefix(commits[0], "target:") || commits[1] != "engine" {
		t.Errorf("after a throttled write the commits went to %v, want the run's partition and then the engine's", commits)
	}
}
