package gate

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// noOverlapRetry is how long to wait when no opening is in sight.
const noOverlapRetry = 24 * time.Hour

// Window is open while the request's maintenance window and the owner's both are.
type Window struct {
	Plan     *plan.Target
	Strategy request.Strategy
}

// Check implements [Gate].
func (w Window) Check(now time.Time) Answer {
	opens := w.Plan.Opens(w.Strategy, now)
	switch {
	case opens.IsZero():
		reason := plan.Because(plan.OutsideWindow, "the request's window and the owner's are not open together in the next two weeks")
		return Answer{Status: Wait, Reason: reason, RetryAt: now.Add(noOverlapRetry)}
	case opens.After(now):
		return Answer{Status: Wait, Reason: WindowOpens(opens), RetryAt: opens}
	}
	return Answer{}
}

// WindowOpens is the reason of a run that waits for a window.
func WindowOpens(at time.Time) *plan.Reason {
	return plan.Because(plan.OutsideWindow, "waiting for the window, which opens at %s", at.UTC().Format("2006-01-02 15:04 MST"))
}
