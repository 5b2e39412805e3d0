package azure

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
)

func TestAlertIsForTheStatesThatNeedAPerson(t *testing.T) {
	pattern := regexp.MustCompile(readJSON(t, "alert.json").Get("message").Str)
	for state, want := range map[scheduler.State]bool{
		scheduler.Paused: true, scheduler.Failed: true, scheduler.Partial: true, scheduler.RolledBack: true,
		scheduler.Running: false, scheduler.Waiting: false, scheduler.RollingBack: false, scheduler.Succeeded: false, scheduler.Cancelled: false,
	} {
		if pattern.MatchString(string(state)+": the canary failed: no answer") != want {
			t.Errorf("%s: want an alert: %v", state, want)
		}
	}
}

func TestAlertMatchesTheControllersLog(t *testing.T) {
	rule := readJSON(t, "alert.json")
	pattern := regexp.MustCompile(rule.Get("message").Str)
	for _, c := range []struct {
		change string
		state  scheduler.State
		alerts int
	}{
		{"set: {source_image_reference: {version: 22.04.202612150}}", scheduler.Succeeded, 0},
		{"set: {source_image_reference: {version: 22.04.202612300}}\nstrategy: {health_timeout: 3m}", scheduler.RolledBack, 1},
		{"set: {source_image_reference: {version: 22.04.202612300}}\nstrategy: {health_timeout: 3m, on_failure: pause}", scheduler.Paused, 1},
	} {
		t.Run(string(c.state), func(t *testing.T) {
			t.Parallel()
			log, alerts := logOf(t, c.change, c.state), 0
			for line := range strings.Lines(log) {
				entry := gjson.Parse(line)
				if entry.Get("event").Str == rule.Get("event").Str && pattern.MatchString(entry.Get("message").Str) && entry.Get("rollout").Str == "release" {
					alerts++
				}
			}
			if alerts != c.alerts {
				t.Errorf("%d lines raise the alert, want %d:\n%s", alerts, c.alerts, log)
			}
		})
	}
}

// logOf rolls a change over the examples' scale set until it rests in the state.
func logOf(t *testing.T, change string, state scheduler.State) string {
	data, err := os.ReadFile("../../examples/fleet.yaml")
	check(t, err)
	fleet, err := cloud.ParseFleet(data)
	check(t, err)
	var log bytes.Buffer
	s, err := sandbox.Start(t.Context(), sandbox.Options{Fleet: fleet, Speed: 300, Log: &log})
	check(t, err)
	defer s.Close()
	check(t, s.Queue.Send(t.Context(), queue.Message{ID: "release", Body: []byte("name: release\ntarget: " + s.Targets()[0] + "\n" + change)}))
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		view, err := s.Service.Status(t.Context(), "release")
		if view.AtRest && view.State == state {
			break
		}
		if view.AtRest || time.Now().After(deadline) {
			t.Fatalf("the rollout is %q (%s): %v", view.State, view.Message, err)
		}
	}
	check(t, s.Close())
	return log.String()
}
