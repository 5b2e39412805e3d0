package gate

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// alertsRetry is how soon to ask again about alert rules that are not known to be quiet.
const alertsRetry = 30 * time.Second

// Alerts fails the release when one of the strategy's alert rules fires. Rules
// that cannot be read never count as quiet.
type Alerts struct {
	// Firing names the rules that have fired, or is nil.
	Firing *plan.Reason
	// Unreadable says why the rules could not be read, or is nil.
	Unreadable *plan.Reason
}

// Check implements [Gate].
func (a Alerts) Check(now time.Time) Answer {
	switch {
	case a.Firing != nil:
		return Answer{Status: Fail, Reason: a.Firing, RetryAt: now.Add(alertsRetry)}
	case a.Unreadable != nil:
		return Answer{Status: Wait, Reason: a.Unreadable, RetryAt: now.Add(alertsRetry), BlocksSuccess: true}
	}
	return Answer{}
}
