// Package scheduler decides one target's run. A kind describes the remaining work, and
// [Run.Decide] applies the budget, the health gate and the deadlines to it.
// Nothing here does I/O or reads a clock.
//
// One decision goes through these files in order:
//
//   - decide.go deals with the run as a whole, and picks the stage for step.go.
//   - inflight.go frees the units whose operations have finished.
//   - phase.go and health.go put each unit in its phase.
//   - evidence.go and verdict.go judge the release, and failure.go acts on that.
//   - blocker.go consults the gates of package gate.
//   - budget.go, zone.go, rollback.go and admit.go choose the units to start.
//   - issue.go turns those into operations, whose results reach receipt.go.
//   - await.go says what the run now waits for, and the pace_ files when to poll.
//   - watch.go and result.go end the run after its last stage.
package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A Run is one rollout's progress on one target.
type Run struct {
	Target resource.ID `json:"target"`
	// Action is the request's action, by which the driver picks its work.
	Action request.Action `json:"action,omitempty"`
	State  State          `json:"state"`
	Reason plan.Reason    `json:"reason"`
	// Due is when the run next needs a step. It is zero for a run at rest.
	Due time.Time `json:"due,omitzero"`

	// Plan is nil until the run holds the target and has planned.
	Plan         *plan.Target      `json:"plan,omitempty"`
	Strategy     request.Strategy  `json:"strategy"`
	DriverState  json.RawMessage   `json:"memo,omitempty"`
	TargetStatus plan.TargetStatus `json:"ledger,omitzero"`
	Notes        []string          `json:"notes,omitempty"`

	Direction Direction `json:"course"`
	// Cause is why the run left the forward direction.
	Cause *plan.Reason `json:"cause,omitempty"`
	// Hold is why the run is paused.
	Hold *plan.Reason `json:"hold,omitempty"`
	// Amended holds the operator's changes to the strategy, which outlast a new plan.
	Amended []string `json:"amended,omitempty"`
	// Amending is true until a plan has taken in the last of them.
	Amending bool `json:"amending,omitempty"`
	// Skip lists the machines that the operator told the run to leave.
	Skip []string `json:"skip,omitempty"`

	Stages []*StageProgress `json:"stages,omitempty"`
	Ops    []*Operation     `json:"ops,omitempty"`
	LastOp int              `json:"last_op,omitempty"`
	// Writes counts the operations that Azure may have accepted.
	Writes int `json:"writes,omitempty"`
	// NoteWrites counts those of them that only wrote or removed the undo note.
	NoteWrites int `json:"note_writes,omitempty"`
	// RenoteAt is the earliest time at which an erased note is next put back.
	RenoteAt time.Time `json:"renote_at,omitzero"`
	// ExternallyManaged is the last [Work.ExternallyManaged]. Such a run may move on even from a pause.
	ExternallyManaged bool `json:"yields,omitempty"`
	// Follows is true for a retry whose earlier attempts wrote.
	Follows bool `json:"follows,omitempty"`
	// Behind is the rollout that a queued run waits for.
	Behind string `json:"behind,omitempty"`
	// Serial is true once Azure has shown that operations on this target
	// preempt or queue behind each other, so that overlap only does harm.
	Serial bool `json:"serial,omitempty"`
	// Overlaps is true once Azure has run two of the run's operations at once.
	Overlaps bool `json:"overlaps,omitempty"`

	// Observing is true while a paused run only polls its machines.
	Observing bool `json:"observing,omitempty"`
	// Missed is when Azure first said that the target is gone, until it shows it again.
	Missed time.Time `json:"missed,omitzero"`

	Watch   Watch    `json:"watch,omitzero"`
	Bake    Bake     `json:"bake,omitzero"`
	Samples []Sample `json:"samples,omitempty"`

	// Polled is when the run last saw its target.
	Polled time.Time `json:"looked,omitzero"`
	// Moved is when the run last made progress.
	Moved time.Time `json:"moved,omitzero"`
	// Alive is when Azure last showed that work of the run's was under way.
	Alive time.Time `json:"alive,omitzero"`
	// Setback is the last transient trouble, until the run makes progress again.
	Setback *plan.Reason `json:"setback,omitempty"`
	// Deferred is the verb that Azure keeps deferring. It is kept so as to be logged only once.
	Deferred string `json:"deferred,omitempty"`
	// Throttles counts the polls in a row that Azure has throttled.
	Throttles int `json:"throttles,omitempty"`
	// NotBefore is when Azure may be called again.
	NotBefore time.Time `json:"not_before,omitzero"`
	// FullPollAt is when the run next needs a poll of the whole target.
	FullPollAt time.Time `json:"glance_until,omitzero"`
	Pace       Pace      `json:"pace,omitzero"`

	events []Event
	// verdict is the verdict on the release in the current step.
	verdict Verdict
	// needsRelease is true if that step would have started a machine, had
	// [Watch.Withdraw] not taken the release out of the model.
	needsRelease bool
}

// A Direction is the way that a run is heading.
type Direction string

// The directions. Each ends by restoring what the run suspended.
const (
	Forward Direction = "forward"
	Back    Direction = "back"
	Stop    Direction = "stop"
	// superseded marks the operations that no stage follows: those of a plan or a direction
	// that was given up, and those that put back a note.
	superseded Direction = "superseded"
)

// StageProgress is what a run remembers of one stage.
type StageProgress struct {
	Direction Direction   `json:"course"`
	ID        string      `json:"name"`
	Title     string      `json:"title,omitempty"`
	Noun      string      `json:"noun"`
	Machines  bool        `json:"machines,omitempty"`
	Judged    bool        `json:"judged,omitempty"`
	Passed    bool        `json:"passed,omitempty"`
	Units     []*Progress `json:"units"`
	// Zone is the zone that is being rolled.
	Zone string `json:"zone,omitempty"`
	// MaxUnavailable is how many machines could be down at the last step.
	MaxUnavailable int `json:"window,omitempty"`

	byID map[string]*Progress
}

// Progress is what a run remembers of one unit.
type Progress struct {
	ID     string `json:"id"`
	Zone   string `json:"zone,omitempty"`
	Phase  Phase  `json:"phase"`
	Detail string `json:"detail,omitempty"`
	Down   bool   `json:"down,omitempty"`
	// Added is true for a spare.
	Added bool `json:"added,omitempty"`

	// Started is when the run first acted on the unit, and Ended when it first
	// passed or failed.
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Was is how the unit stood when it started.
	Was Standing `json:"was,omitempty"`
	// Unsound is true if all that was wrong with it then was a failed operation.
	Unsound bool `json:"unsound,omitempty"`
	// Sent counts the operations on it that Azure may have accepted.
	Sent int `json:"sent,omitempty"`
	// Cost is the most disruptive of those.
	Cost field.Action `json:"cost,omitempty"`
	// Accepted is when Azure last said that it had taken one of them.
	Accepted time.Time `json:"accepted_at,omitzero"`
	// Proven lists the verbs whose operations succeeded.
	Proven []string `json:"proven,omitempty"`
	// Token is what the kind asked to keep from the last reply, such as an ETag.
	Token string `json:"token,omitempty"`
	// Tries counts the operations that failed or had no effect.
	Tries int `json:"tries,omitempty"`

	// Gated is true once it has come to the health gate, and Served since when it
	// had been healthy when it first passed.
	Gated  bool      `json:"gated,omitempty"`
	Served time.Time `json:"served,omitzero"`

	HealthySince time.Time `json:"healthy_since,omitzero"`
	Deadline     time.Time `json:"deadline,omitzero"`
	// Failure is why a Broken unit failed.
	Failure plan.Code `json:"failure,omitempty"`
}

// A Standing is how a unit stood before the run acted on it.
type Standing string

// The standings.
const (
	WasServing Standing = ""
	WasBroken  Standing = "broken"
	WasStopped Standing = "stopped"
)

// New returns a run that waits for its turn at the target.
func New(target resource.ID, strategy request.Strategy, now time.Time) Run {
	return Run{
		Target: target, Strategy: strategy, Direction: Forward, Due: now, Moved: now,
		State: Queued, Reason: plan.Reason{Code: plan.Starting, Message: "about to plan"},
	}
}

// Stage returns the progress of a stage, or nil if it has not begun.
func (r *Run) Stage(direction Direction, name string) *StageProgress {
	for _, s := range r.Stages {
		if s.Direction == direction && s.ID == name {
			return s
		}
	}
	return nil
}

// Current returns the stage that is under way, or nil.
func (r *Run) Current() *StageProgress {
	if n := len(r.Stages); n > 0 && !r.Stages[n-1].Passed && r.Stages[n-1].Direction == r.Direction {
		return r.Stages[n-1]
	}
	return nil
}

// String is the stage in words.
func (s *StageProgress) String() string { return cmp.Or(s.Title, s.ID) }

// Over reports whether the stage has begun and been passed.
func (s *StageProgress) Over() bool { return s != nil && s.Passed }

// Unit returns a copy of a unit's progress, which is zero if there is none.
func (s *StageProgress) Unit(id string) Progress {
	if p := s.find(id); p != nil {
		return *p
	}
	return Progress{}
}

func (s *StageProgress) find(id string) *Progress {
	if s == nil {
		return nil
	}
	if s.byID == nil {
		s.byID = make(map[string]*Progress, len(s.Units))
		for _, p := range s.Units {
			s.byID[p.ID] = p
		}
	}
	return s.byID[id]
}

// Proved reports whether an operation with that verb succeeded on the unit.
func (p Progress) Proved(verb string) bool { return slices.Contains(p.Proven, verb) }

// underWay reports whether the run has acted on the unit and awaits its verdict.
func (p Progress) underWay() bool { return !p.Started.IsZero() && p.Ended.IsZero() }

// MayLag reports whether a read could still be from before the unit's last operation.
func (r *Run) MayLag(p Progress) bool { return r.Polled.Sub(p.Accepted) < ReadsLag }

// TakeEvents returns the events since it was last called, to be saved with the run.
func (r *Run) TakeEvents() []Event {
	events := r.events
	r.events = nil
	return events
}

// Note adds a line to the run's history.
func (r *Run) Note(now time.Time, format string, args ...any) { r.log(now, EventNote, format, args...) }

func (r *Run) log(now time.Time, kind EventKind, format string, args ...any) {
	r.events = append(r.events, Event{Time: now, Target: r.Target, Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// setState sets the state and its reason, and logs a change of state.
func (r *Run) setState(now time.Time, state State, reason *plan.Reason) {
	if state != r.State || state == Paused && reason.Code != r.Reason.Code {
		r.log(now, EventState, "%s: %s", state, reason.Message)
	}
	r.State = state
	r.Reason = *reason
}

// markProgress restarts the progress deadline.
func (r *Run) markProgress(now time.Time) {
	r.Moved = now
	r.Setback = nil
	r.Deferred = ""
}
