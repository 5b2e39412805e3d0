package scheduler

// A State is where a rollout, or its run on one target, stands.
type State string

// The states of an unfinished rollout.
const (
	Queued      State = "queued"
	Waiting     State = "waiting"
	Running     State = "running"
	Paused      State = "paused"
	RollingBack State = "rolling_back"
)

// The states of an ended rollout.
const (
	Succeeded  State = "succeeded"
	Partial    State = "partial"
	Refused    State = "refused"
	RolledBack State = "rolled_back"
	// Stopped is for a rollout that did not succeed, but left its release on some targets.
	Stopped   State = "stopped"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether nothing more happens without a new order.
func (s State) Ended() bool {
	switch s {
	case Succeeded, Partial, Refused, RolledBack, Stopped, Failed, Cancelled:
		return true
	}
	return false
}

// A Phase is where one unit stands.
type Phase string

// The phases of a unit.
const (
	// Pending units have work to do and wait for their turn.
	Pending Phase = "pending"
	// Acting units have an action under way, or are between two.
	Acting Phase = "acting"
	// Verifying units have the new values and must prove healthy.
	Verifying Phase = "verifying"
	// Done units have the new values and proved healthy.
	Done Phase = "done"
	// Unchanged units needed nothing.
	Unchanged Phase = "unchanged"
	// Skipped units needed something that they did not get.
	Skipped Phase = "skipped"
	// Broken units failed their action or the health gate.
	Broken Phase = "failed"
)
