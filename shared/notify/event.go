// Package notify tells webhooks what has happened, as CloudEvents or as messages
// for Slack and Teams. Its [Outbox] keeps each event until it is delivered.
package notify

import (
	"strings"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Kind is what an event is about.
type Kind string

// The kinds of event.
const (
	Started Kind = "rollout.started"
	Waiting Kind = "rollout.waiting"
	Paused  Kind = "rollout.paused"
	Ended   Kind = "rollout.ended"
	Drifted Kind = "drift.found"
)

// An Event is one piece of news. Its ID is the same in every delivery.
type Event struct {
	ID   string    `json:"id"`
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"`
	Data Data      `json:"data"`
}

// Data is what an event says. Any of its text may be a user's.
type Data struct {
	Rollout string          `json:"rollout,omitempty"`
	State   scheduler.State `json:"state,omitempty"`
	Code    plan.Code       `json:"reason_code,omitempty"`
	Message string          `json:"reason"`
	// Subject names the targets in a few words.
	Subject string `json:"subject,omitempty"`
	// By is who submitted the rollout, or who last wrote to the drifted target.
	By string `json:"by,omitempty"`
	// Target is the resource ID of what has drifted, and Drift the kinds that are new.
	Target string       `json:"target,omitempty"`
	Drift  []plan.Drift `json:"drift,omitempty"`
}

// title says what happened in one line.
func (e Event) title() string {
	name := "Rollout " + e.Data.Rollout
	switch {
	case e.Kind == Drifted:
		return "Drift on " + e.Data.Subject
	case e.Data.Rollout == "":
		return "A request on the queue did not start"
	case e.Kind == Started:
		return name + " started"
	case e.Kind == Paused:
		return name + " is paused"
	case e.Kind == Ended:
		return name + " ended: " + strings.ReplaceAll(string(e.Data.State), "_", " ")
	case e.Data.Code == plan.NeedsApproval:
		return name + " waits for an approval"
	}
	return name + " waits for its window"
}

// footer says whom and what the event concerns, and which command comes next.
func (e Event) footer() string {
	var parts []string
	if e.Kind != Drifted && e.Data.Subject != "" {
		parts = append(parts, e.Data.Subject)
	}
	if e.Data.By != "" {
		parts = append(parts, "by "+e.Data.By)
	}
	command := "azroll status " + e.Data.Rollout
	switch {
	case e.Kind == Drifted:
		command = "azroll drift"
	case e.Data.Rollout == "":
		command = "azroll list"
	case e.Kind == Waiting && e.Data.Code == plan.NeedsApproval:
		command = "azroll approve " + e.Data.Rollout
	}
	return strings.Join(append(parts, command), " · ")
}
