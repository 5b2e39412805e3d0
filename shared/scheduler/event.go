package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/resource"
)

// An Event is one line of a rollout's history.
type Event struct {
	Time time.Time `json:"time"`
	// Target is zero for an event of the rollout as a whole.
	Target resource.ID `json:"target,omitzero"`
	Kind   EventKind   `json:"kind"`
	// Message is a whole sentence for people, which names the machines.
	Message string `json:"message"`
	// By is the person behind the event, if there is one.
	By string `json:"by,omitempty"`
}

// An EventKind sorts events for programs.
type EventKind string

// The kinds of event.
const (
	EventSubmitted EventKind = "submitted"
	EventPlanned   EventKind = "planned"
	EventOrder     EventKind = "order"
	EventState     EventKind = "state"
	EventAction    EventKind = "action"
	EventHealthy   EventKind = "healthy"
	EventFailure   EventKind = "failure"
	EventWatch     EventKind = "watch"
	EventNote      EventKind = "note"
)
