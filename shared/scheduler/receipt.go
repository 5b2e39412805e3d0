package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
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
	accepted := op.Status == Intended && (receipt.Status == InFlight || receipt.Status == Completed)
	op.record(receipt, now)
	stage := r.Stage(op.Direction, op.Stage)
	for _, id := range op.Units {
		if p := stage.find(id); p != nil {
			p.record(op, receipt)
			if accepted {
				p.Accepted = now
			}
		}
	}
	if op.Stage == ModelStage && op.unsuccessful() {
		r.Watch.FailedRewrites++
		r.log(now, EventNote, "Azure did not %s %s: %s", op.Action, r.Target.Name, op.Error)
	}
	switch op.Status {
	case Intended:
		r.Setback = plan.Because(plan.AzureUnavailable, "no answer to %s: %s", op.Action, op.Error)
	case Deferred:
		r.Ops = slices.Delete(r.Ops, i, i+1)
		r.retryLater(op, receipt.Wait, now)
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

// retryLater accounts for a deferred operation, which a later step issues afresh.
// One with no error was never sent, and needs no backoff.
func (r *Run) retryLater(op *Operation, wait time.Duration, now time.Time) {
	r.countWrite(op.Action, -1)
	r.FullPollAt = time.Time{}
	if op.Error == "" {
		return
	}
	if r.Deferred != op.Action.Verb {
		r.log(now, EventNote, "the %s must wait, and will be sent again: %s", op.Action, op.Error)
	}
	r.Deferred = op.Action.Verb
	r.Setback = plan.Because(plan.TargetBusy, "%s must wait: %s", op.Action, op.Error)
	r.Postpone(now.Add(max(wait, r.Backoff(now))))
}

func (op *Operation) record(receipt Receipt, now time.Time) {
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
		p.Sent--
		if p.Sent == 0 && op.Status == Deferred {
			*p = Progress{ID: p.ID, Zone: p.Zone, Phase: Pending, Tries: p.Tries}
		}
	}
}
