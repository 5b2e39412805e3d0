package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/field"
)

const (
	// sendWindow is how long after it is saved an intent may still be sent.
	sendWindow = time.Minute
	// sendMargin covers a call in flight at the deadline and the skew between
	// workers' clocks, before an intent with no receipt is given up.
	sendMargin = 45 * time.Second
	// ReadsLag is how long reads may lag an operation that has ended.
	ReadsLag = 30 * time.Second
	// hungAfter is when an operation that has not ended fails its units.
	hungAfter = 90 * time.Minute
	// maxTries bounds the operations on one unit that fail or have no effect.
	maxTries = 4
)

// An Operation is one call to Azure. It is saved as an intent before it is sent,
// and holds each of its units until it is known to have finished with that unit.
type Operation struct {
	ID        int       `json:"id"`
	Direction Direction `json:"course"`
	Stage     string    `json:"stage"`
	Action    Action    `json:"action"`
	Units     []string  `json:"units"`

	Issued time.Time `json:"issued"`
	Status Status    `json:"status"`
	URL    string    `json:"url,omitempty"`
	PollAt time.Time `json:"poll_at,omitzero"`
	// Begun is true once a unit has shown the operation or its effect.
	Begun bool `json:"begun,omitempty"`
	// Doubted is true while a unit shows neither the operation nor its effect.
	Doubted bool      `json:"doubted,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
	Error   string    `json:"error,omitempty"`
}

// SendBy is the last moment at which the operation may be sent.
func (op *Operation) SendBy() time.Time { return op.Issued.Add(sendWindow) }

// lapsed reports whether an intent can no longer be on its way to Azure.
func (op *Operation) lapsed(now time.Time) bool { return now.After(op.SendBy().Add(sendMargin)) }

// fragile reports whether the operation's disruption would have to be repeated if
// another preempted it. Nothing overlaps it until Azure has shown that overlap works.
func (op *Operation) fragile() bool { return op.Action.Unobservable && op.Action.Cost >= field.Restart }

func (op *Operation) limit() time.Duration { return max(hungAfter, op.Action.Lasts) }

func (op *Operation) hung(now time.Time) bool { return now.Sub(op.Issued) > op.limit() }

// A Status is what is known of an operation.
type Status string

// The statuses.
const (
	// Intended operations may or may not have reached Azure.
	Intended Status = "intended"
	// Deferred operations did nothing, and may work later.
	Deferred Status = "deferred"
	// Rejected operations did nothing, and never will.
	Rejected  Status = "rejected"
	InFlight  Status = "in_flight"
	Completed Status = "completed"
	Errored   Status = "errored"
	// Preempted operations were overtaken by another; their work may still be done.
	Preempted Status = "preempted"
)

// unsuccessful reports whether Azure refused the operation, or it ended in an error.
func (op *Operation) unsuccessful() bool { return op.Status == Rejected || op.Status == Errored }

// serialize makes the run send one operation at a time from now on.
func (r *Run) serialize(now time.Time, why string) {
	if !r.Serial {
		r.Serial = true
		r.log(now, EventNote, "%s, so from now on one runs at a time", why)
	}
}
