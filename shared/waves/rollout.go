// Package waves decides a rollout as a whole: which target's turn it is, what each
// run must do, and where the rollout stands. It does no I/O and reads no clock.
package waves

import (
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A Rollout is the record of a rollout: what was asked, and every order since.
type Rollout struct {
	Summary service.Summary `json:"summary"`
	RolloutSpec
	// Attempt rises with each retry. A run of an earlier attempt starts anew.
	Attempt int `json:"attempt"`
	// Orders are those of the current attempt.
	Orders []scheduler.Order `json:"orders,omitempty"`
	// Entries are the targets, fixed at submission, in the order in which they roll.
	Entries   []Entry    `json:"slots,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	RetriedBy string     `json:"retried_by,omitempty"`
	// Matched is true once its first plans were those that the submitter expected.
	Matched bool `json:"matched,omitempty"`
	// Refusal is why a rollout whose targets were all planned does not start.
	Refusal *plan.Reason `json:"refusal,omitempty"`
	// Load is what the rollout last told each subscription of its runs there.
	Load map[LoadKey]int `json:"load,omitempty"`
	// Former are the targets of refused requests that had this name.
	Former []resource.ID `json:"former,omitempty"`
	// Pruned is true once the rollout is being forgotten.
	Pruned bool `json:"pruned,omitempty"`
	// Notified is what the webhooks have been sent about it.
	Notified Notified `json:"told,omitzero"`
	// Logged counts the rows of history.
	Logged int `json:"logged"`
}

// A RolloutSpec is what all of a rollout's runs go by.
type RolloutSpec struct {
	// Request has its secrets sealed. It is zero for a message that was no request.
	Request  request.Request `json:"request"`
	Expect   string          `json:"expect,omitempty"`
	Deployed bool            `json:"deployed,omitempty"`
	Origin   Origin          `json:"origin,omitempty"`
	// TrustsAgent is true of a rollout from format 1, which needed no health signal.
	TrustsAgent bool `json:"trusts_agent,omitempty"`
	// Pins are the versions that every target gets.
	Pins []plan.Pin `json:"pins,omitempty"`
}

// Targets returns the rollout's targets, in the order in which they roll.
func (r *Rollout) Targets() []resource.ID {
	ids := make([]resource.ID, len(r.Entries))
	for i, e := range r.Entries {
		ids[i] = e.Target
	}
	return ids
}

func (r *Rollout) entryOf(id resource.ID) Entry {
	for _, e := range r.Entries {
		if e.Target == id {
			return e
		}
	}
	return Entry{Target: id}
}

// Begin starts an attempt on the entries. A rollout of one target needs no plan
// ahead of its turn, which is now.
func (r *Rollout) Begin(entries []Entry) {
	r.Entries = nil
	r.Orders = nil
	r.Approvals = nil
	r.Refusal = nil
	for _, e := range entries {
		r.Entries = append(r.Entries, Entry{Target: e.Target, Wave: e.Wave})
	}
	if len(entries) == 1 {
		r.Entries[0].Spec.Turn = 1
	}
}

// Successor starts the record that takes over a refused one's name.
func (r *Rollout) Successor() Rollout {
	former := slices.Clone(r.Former)
	for _, id := range r.Targets() {
		if !slices.Contains(former, id) {
			former = append(former, id)
		}
	}
	return Rollout{Attempt: r.Attempt + 1, Logged: r.Logged, Former: former}
}

// RequestFor returns the request as it applies to one target.
func (r *Rollout) RequestFor(id resource.ID) request.Request {
	return r.Request.For(r.entryOf(id).Wave, id)
}

// An Origin says why a rollout began, where no person asked for it.
type Origin string

// The origins: a roll after another tool changed the model, and a repair of drift.
const (
	Followed Origin = "follow"
	Repaired Origin = "repair"
)

// Notified records the notifications of a rollout, so that none is sent twice.
type Notified struct {
	// Started is the last attempt whose start was announced.
	Started int `json:"started,omitempty"`
	// Standing identifies the pause, the wait for an approval or the end that it is in.
	Standing string `json:"standing,omitempty"`
	// Window is the last wait for a window, which many targets may meet in turn.
	Window string `json:"window,omitempty"`
	Events int    `json:"events,omitempty"`
}

// A LoadKey is a subscription and a type of target, which share limits.
type LoadKey string

// Cannot returns the error with which an order is refused.
func (r *Rollout) Cannot(verb scheduler.Verb, why *plan.Reason) error {
	return plan.Because(why.Code, "cannot %s %s: %s", verb, r.Summary.Name, why.Message)
}

// QueueSender stands in history for whoever sent a message: Service Bus does not say.
const QueueSender = "an unknown sender, through the queue"
