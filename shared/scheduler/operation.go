package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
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
// and holds its units' slots until each is known to be through.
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

// fragile reports whether the operation's disruption would have to be repeated
// if another preempted it, so that it is not the one to try overlap on.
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

// A Receipt is what sending or polling an operation showed.
type Receipt struct {
	Status Status
	URL    string
	Token  string
	// Error says what went wrong, in words without secrets.
	Error string
	// Wait is Azure's Retry-After.
	Wait time.Duration
}

// Record notes what sending or polling an operation showed.
func (r *Run) Record(id int, receipt Receipt, now time.Time) {
	i := slices.IndexFunc(r.Ops, func(op *Operation) bool { return op.ID == id })
	if i < 0 {
		return // A later step has already given the operation up.
	}
	op := r.Ops[i]
	receipt.Wait = min(receipt.Wait, LongestWait)
	stage := r.Stage(op.Direction, op.Stage)
	accepted := op.Status == Intended && (receipt.Status == InFlight || receipt.Status == Completed)
	op.Status = receipt.Status
	op.Error = receipt.Error
	op.PollAt = now.Add(max(receipt.Wait, opPollInterval))
	if receipt.URL != "" {
		op.URL = receipt.URL
	}
	if op.Status != InFlight && op.Status != Intended {
		op.Ended = now
		op.URL = ""
	}
	for _, id := range op.Units {
		if p := stage.find(id); p != nil {
			if p.record(op, receipt); accepted {
				p.Accepted = now
			}
		}
	}
	if op.Stage == ModelStage && (op.Status == Rejected || op.Status == Errored) {
		r.Watch.FailedRewrites++
		r.log(now, EventNote, "Azure did not %s %s: %s", op.Action, r.Target.Name, op.Error)
	}
	switch op.Status {
	case Intended:
		r.Setback = plan.Because(plan.AzureUnavailable, "no answer to %s: %s", op.Action, op.Error)
	case Deferred:
		r.countWrite(op.Action, -1)
		r.Ops = slices.Delete(r.Ops, i, i+1)
		r.FullPollAt = time.Time{}
		if op.Error != "" {
			if r.Deferred != op.Action.Verb {
				r.log(now, EventNote, "the %s must wait, and will be sent again: %s", op.Action, op.Error)
			}
			r.Deferred = op.Action.Verb
			r.Setback = plan.Because(plan.TargetBusy, "%s must wait: %s", op.Action, op.Error)
			r.Postpone(now.Add(max(receipt.Wait, r.Backoff(now))))
		}
	case InFlight:
		r.Setback = nil
		r.Deferred = ""
	case Rejected:
		r.countWrite(op.Action, -1)
		if op.Stage == NoteStage {
			r.RenoteAt = now.Add(refusedNoteRetry)
			r.log(now, EventNote, "Azure refused the undo note: %s", op.Error)
		}
	case Completed:
		if op.Action.Repeat {
			r.Ops = slices.Delete(r.Ops, i, i+1)
			r.markProgress(now)
		}
	case Preempted:
		r.serialize(now, "Azure preempted an operation")
	}
}

func (p *Progress) record(op *Operation, receipt Receipt) {
	if receipt.Token != "" {
		p.Token = receipt.Token
	}
	switch op.Status {
	case Completed:
		if !p.Proved(op.Action.Verb) {
			p.Proven = append(p.Proven, op.Action.Verb)
		}
	case Deferred, Rejected:
		if p.Sent--; p.Sent == 0 && op.Status == Deferred {
			*p = Progress{ID: p.ID, Zone: p.Zone, Phase: Pending, Tries: p.Tries}
		}
	}
}

func (r *Run) serialize(now time.Time, why string) {
	if !r.Serial {
		r.Serial = true
		r.log(now, EventNote, "%s, so from now on one runs at a time", why)
	}
}

// freeFinishedUnits frees each unit of an operation that is known to be through with it.
func (s *step) freeFinishedUnits(op *Operation) {
	op.Doubted = false
	op.Units = slices.DeleteFunc(op.Units, func(id string) bool {
		u, ok := s.byID[id]
		if !ok {
			return true
		}
		shown := !op.Action.Unobservable && !slices.ContainsFunc(u.Todo, op.Action.same)
		if op.Status == Intended && !op.Begun && (u.Busy || shown) {
			s.Setback = nil // It arrived, although no answer did.
		}
		op.Begun = op.Begun || u.Busy || shown
		return s.isFinishedWith(op, u, shown)
	})
	// An operation that is still at work on some units has no news for the others.
	op.Doubted = op.Doubted && !slices.ContainsFunc(op.Units, func(id string) bool { return s.byID[id].Busy && op.Action.Unobservable })
	s.Overlaps = s.Overlaps || op.Begun && op != s.Ops[0] && len(s.Ops[0].Units) > 0
	const queuedAfter = 10 * time.Second
	if !op.Begun && len(op.Units) > 0 && op.Status == InFlight && op != s.Ops[0] && s.now.Sub(op.Issued) > queuedAfter {
		s.serialize(s.now, "Azure queued an operation behind another")
	}
}

func (s *step) isFinishedWith(op *Operation, u unit, shown bool) bool {
	verb := op.Action.String()
	switch {
	case u.Verdict != "" && (op.Status == Rejected || op.Status == Errored) && !slices.ContainsFunc(u.Todo, op.Action.same):
		// The verdict tells of this failure, once the harm is undone.
	case op.Status == Rejected:
		s.fail(u, plan.ActionFailed, "its %s was refused: %s", verb, op.Error)
	case op.hung(s.now) && (u.Busy || op.Status == InFlight && !shown):
		s.fail(u, plan.ActionFailed, "its %s has not ended after %s", verb, formatDuration(op.limit()))
	case u.Busy:
		return false
	case op.Status == Errored && u.Was == WasBroken && len(u.Todo) > 0 && !u.Todo[0].same(op.Action):
		// What broke the unit fails each operation until a later action cures it.
	case op.Status == Errored && u.Faulted:
		s.fail(u, plan.ActionFailed, "its %s failed: %s", verb, op.Error)
	case shown && !u.Faulted, op.Status == Completed && (shown || op.Action.Unobservable):
		s.markProgress(s.now)
	case op.Status == Errored:
		s.tryAgain(u, "its %s failed: %s", verb, op.Error)
	case op.Status == Completed:
		if s.now.Sub(op.Ended) < ReadsLag {
			return false
		}
		s.tryAgain(u, "Azure reported that its %s succeeded, but does not show the change", verb)
	case op.Status == Preempted:
		s.Setback = plan.Because(plan.TargetBusy, "another operation preempted the %s", verb)
	case op.Status == Intended:
		return op.lapsed(s.now)
	default:
		op.Doubted = true
		return false
	}
	return true
}

func (s *step) tryAgain(u unit, format string, args ...any) {
	if u.Tries++; u.Tries >= maxTries {
		s.fail(u, plan.ActionFailed, format, args...)
	}
}

// awaitsEarlierOps reports whether operations of an earlier direction are still running.
// No stage describes their units, so only Azure's word or time ends them.
func (r *Run) awaitsEarlierOps(now time.Time) bool {
	r.Ops = slices.DeleteFunc(r.Ops, func(op *Operation) bool {
		switch {
		case op.Direction == r.Direction:
			return false
		case op.Status == Intended:
			return op.lapsed(now)
		case op.Status == Completed && r.unseenWrite(op):
			return now.Sub(op.Ended) >= ReadsLag
		default:
			return op.Status != InFlight || op.hung(now)
		}
	})
	return slices.ContainsFunc(r.Ops, func(op *Operation) bool { return op.Direction != r.Direction })
}

// unseenWrite reports whether an operation wrote something that no read has shown
// yet. A direction that trusted a read from before it would leave that write standing.
func (r *Run) unseenWrite(op *Operation) bool {
	stage := r.Stage(op.Direction, op.Stage)
	return op.Stage == ModelStage || stage != nil && !stage.Machines && !op.Begun
}
