package ideal

import (
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// timeline is a simulator and its clock.
type timeline struct {
	cloud *cloud.Cloud
	now   time.Time
	stuck error // what it means when nothing more will happen
}

func (t *timeline) begin(fleet cloud.Fleet, seed uint64, start time.Time, stuck error) (err error) {
	t.now, t.stuck = start, stuck
	t.cloud, err = cloud.New(fleet, seed, func() time.Time { return t.now })
	return err
}

// sleep moves to the simulator's next event, or to the deadline if there is an earlier one.
func (t *timeline) sleep(deadline time.Time) error {
	next, pending := t.cloud.NextEvent()
	switch {
	case pending && (deadline.IsZero() || next.Before(deadline)):
		t.now = next
	case !deadline.IsZero():
		t.now = deadline
	default:
		return t.stuck
	}
	return nil
}
