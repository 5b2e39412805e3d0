package service

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Summary is a rollout's line in a list.
type Summary struct {
	Name  string          `json:"name"`
	State scheduler.State `json:"state"`
	// Reason says what the rollout is doing or waiting for, or how it ended.
	plan.Reason
	// NeedsPerson is true while it is paused or waits for an approval.
	NeedsPerson bool `json:"needs_person,omitempty"`
	// Subject names the targets in a few words.
	Subject   string    `json:"subject"`
	By        string    `json:"by,omitempty"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
}

// A Rollout is all that users see of one.
type Rollout struct {
	Summary
	// AtRest is true once the rollout has ended, or needs a person and has
	// nothing under way. Until then, keep watching.
	AtRest bool `json:"at_rest"`
	// Next lists the commands that would move a rollout that is held up.
	Next    []Suggestion `json:"next,omitempty"`
	Targets []Target     `json:"targets"`
	// Waves is empty for a rollout of one target.
	Waves []Wave `json:"waves,omitempty"`
	// Gate is set while an approval is awaited.
	Gate *Gate `json:"gate,omitempty"`
	// Now is the engine's time when the view was made.
	Now time.Time `json:"now"`
}

// A Suggestion is a command to run and what it would do.
type Suggestion struct {
	Command string `json:"command"`
	Effect  string `json:"effect"`
}

// A Target is a rollout's run on one target.
type Target struct {
	ID    resource.ID     `json:"id"`
	State scheduler.State `json:"state"`
	plan.Reason
	Wave string `json:"wave,omitempty"`
	// Capacity is how many machines were up over time, against the budget.
	Capacity []scheduler.Sample `json:"capacity,omitempty"`
	// Stage is the part of the work that is under way, in words.
	Stage string `json:"stage,omitempty"`
	// Plan is nil until the run has made it.
	Plan     *plan.Target `json:"plan,omitempty"`
	Machines []Machine    `json:"machines"`
	// Finished counts the machines that have had their turn, out of Total.
	Finished int `json:"finished"`
	Total    int `json:"total"`
	// TimeLeft is an estimate, or zero if there is none.
	TimeLeft request.Duration `json:"time_left"`
	// Notes complete the result, such as which machines are on which model.
	Notes []string `json:"notes,omitempty"`
}

// A Machine is one instance, VM or node of a target.
type Machine struct {
	ID    string          `json:"id"`
	Zone  string          `json:"zone,omitempty"`
	Phase scheduler.Phase `json:"phase"`
	// Down is true while it is unhealthy or mid-change.
	Down bool `json:"down,omitempty"`
	// Detail is the action under way, or why it is down, skipped or failed.
	Detail  string    `json:"detail,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}
