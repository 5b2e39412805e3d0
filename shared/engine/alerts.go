package engine

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/state"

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

// listen tells the scheduler of an alert rule that is firing, or that cannot be
// read, which never counts as quiet.
func (e *Engine) listen(ctx context.Context, client *azure.Client, r *state.Run, work *scheduler.Work) error {
	now := e.clock.Now()
	if len(r.Strategy.Alerts) == 0 || r.Direction != scheduler.Forward {
		return nil
	}
	if now.Sub(r.Alerts.At) >= alertsLast {
		since := r.Alerts.Since
		if r.Writes == 0 && !r.Baking() {
			since = time.Time{} // What is over by the first write is not this run's doing.
		}
		fired, err := e.alerts.Fired(ctx, client, r.Strategy.Alerts, since, now)
		switch r.Alerts = (state.AlertReading{At: now, Since: since}); {
		case len(fired) > 0:
			r.Alerts.Alarm = plan.Because(plan.AlertFiring, "%s fired", plan.Name("the alert rule", fired))
			if r.Hold == nil {
				r.Alerts.Since = time.Time{} // This step answers it, so it must not also undo a resume.
			}
		case azure.Throttle(err) != nil:
			r.Alerts.At = time.Time{}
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
