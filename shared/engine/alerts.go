package engine

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

const (
	// alertsLag is how long after its start an alert may first be listed.
	alertsLag = 15 * time.Minute
	// alertsLast is how long an answer about the alerts is good for.
	alertsLast = 20 * time.Second
)

// alerted is the last answer about a run's alert rules.
type alerted struct {
	At time.Time `json:"at"`
	// Since is the time from which an alert counts even if it has been resolved.
	Since   time.Time    `json:"since,omitzero"`
	Alarm   *plan.Reason `json:"alarm,omitempty"`
	Unheard *plan.Reason `json:"unheard,omitempty"`
}

// listen tells the scheduler of an alert rule that is firing, or that cannot be
// read, which never counts as quiet.
func (e *Engine) listen(ctx context.Context, client *azure.Client, r *run, work *scheduler.Work) error {
	now := e.clock.Now()
	if len(r.Strategy.Alerts) == 0 || r.Direction != scheduler.Forward {
		return nil
	}
	if now.Sub(r.Alerts.At) >= alertsLast {
		since := r.Alerts.Since
		if r.Writes == 0 && !r.Baking() {
			since = never // What is over by the first write is not this run's doing.
		}
		fired, err := e.alerts.Fired(ctx, client, r.Strategy.Alerts, since, now)
		switch r.Alerts = (alerted{At: now, Since: since}); {
		case len(fired) > 0:
			r.Alerts.Alarm = plan.Because(plan.AlertFiring, "%s fired", plan.Name("the alert rule", fired))
			if r.Hold == nil {
				r.Alerts.Since = never // This step answers it, so it must not also undo a resume.
			}
		case azure.Throttle(err) != nil:
			r.Alerts.At = never
			return err
		case err != nil:
			r.Alerts.Unheard = plan.Because(plan.AlertUnreadable, "the alert rules cannot be read: %v", err)
		case since.IsZero():
			r.Alerts.Since = now
		case now.Sub(since) > alertsLag:
			r.Alerts.Since = now.Add(-alertsLag)
		}
	}
	work.Alarm, work.Unheard = r.Alerts.Alarm, r.Alerts.Unheard
	return nil
}
