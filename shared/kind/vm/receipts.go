package vm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// readReceipts records the outcome of the run's operations, before the scheduler
// drops them.
func (o *observation) readReceipts() {
	if o.progress.Phase != scheduler.Acting {
		o.Failure = ""
	}
	for _, op := range o.run.Ops {
		verb := op.Action.Verb
		if verb == VerbStart || verb == VerbStop || op.Action.Note {
			continue
		}
		if verb != VerbDeallocate && op.Status != scheduler.Rejected {
			o.recordWrite(verb, op.Status)
		}
		if op.Direction == o.run.Direction && o.wouldPause() && o.powerPending() {
			o.Failure = cmp.Or(o.Failure, o.failure(op))
		}
	}
}

// recordWrite notes whether a write that Azure may have accepted is known to have succeeded.
func (o *observation) recordWrite(verb string, status scheduler.Status) {
	o.Unproven = slices.DeleteFunc(o.Unproven, func(other string) bool { return other == verb })
	switch {
	case status != scheduler.Completed:
		o.Unproven = append(o.Unproven, verb)
	case verb == VerbWrite && o.changesSize():
		o.Size = o.vm.Size()
		o.FailedResize = nil
	}
}

// failure says how an operation failed, or returns "". A write is observable
// only when it repeats one that succeeded, so by then Azure should show the change.
func (o *observation) failure(op *scheduler.Operation) string {
	switch verb := op.Action.Verb; {
	case op.Status == scheduler.Rejected, op.Status == scheduler.Errored:
		return fmt.Sprintf("its %s failed: %s", verb, op.Error)
	case op.Status == scheduler.Completed && !op.Action.Unobservable && len(o.unwritten(verb, op.Direction, o.vm)) > 0:
		return fmt.Sprintf("Azure reported that its %s succeeded, but does not show the change", verb)
	}
	return ""
}

// wouldPause reports whether a failure now would wait for a person, with no
// rollback to bring the VM up again.
func (o *observation) wouldPause() bool {
	return o.run.Direction == scheduler.Back || o.run.Strategy.OnFailure == request.Pause || len(o.run.Plan.Irreversible) > 0
}
