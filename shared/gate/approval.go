package gate

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// Approval waits until a person has approved an amended strategy.
type Approval struct {
	// Pending is true while an amendment lacks its approval.
	Pending bool
}

// Check implements [Gate].
func (a Approval) Check(time.Time) Answer {
	if !a.Pending {
		return Answer{}
	}
	return Answer{Status: Wait, Reason: plan.Because(plan.NeedsApproval, "the amended strategy waits for an approval")}
}
