package engine

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/gate"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
)

const (
	// alertsLag is how long after its start an alert may first be listed.
	alertsLag = 15 * time.Minute
	// alertsTTL is how long an answer about the alerts is good for.
	alertsTTL = 20 * time.Second
)

// gates reads what a run's gates depend on, and returns them. The scheduler adds
// the window, which is part of the plan.
func (e *Engine) gates(ctx context.Context, client *azure.Client, r *state.Run) ([]gate.Gate, error) {
	gates := []gate.Gate{approvalGate(r)}
	if len(r.Strategy.Alerts) > 0 && r.Direction == scheduler.Forward {
		alerts, err := e.alertsGate(ctx, client, r)
		if err != nil {
			return nil, err
		}
		gates = append(gates, alerts)
	}
	return gates, nil
}

// alertsGate reads the run's alert rules, unless it has a recent answer.
func (e *Engine) alertsGate(ctx context.Context, client *azure.Client, r *state.Run) (gate.Alerts, error) {
	now := e.clock.Now()
	if now.Sub(r.Alerts.At) >= alertsTTL {
		if err := e.readAlerts(ctx, client, r, now); err != nil {
			return gate.Alerts{}, err
		}
	}
	return gate.Alerts{Firing: r.Alerts.Firing, Unreadable: r.Alerts.Unreadable}, nil
}

// approvalGate holds a run whose amended strategy waits for its approval. A rollback
// goes on under the strategy that was approved.
func approvalGate(r *state.Run) gate.Approval {
	return gate.Approval{Pending: r.Proposed != nil && r.Direction == scheduler.Forward}
}

// readAlerts asks Azure Monitor about the run's alert rules, and keeps the answer
// in the run. It returns an error only if Azure throttled the call.
func (e *Engine) readAlerts(ctx context.Context, client *azure.Client, r *state.Run, now time.Time) error {
	since := r.Alerts.Since
	if r.Writes == 0 && !r.Baking() {
		since = time.Time{} // An alert that was resolved before the first write is not this run's doing.
	}
	fired, err := e.alerts.Fired(ctx, client, r.Strategy.Alerts, since, now)
	r.Alerts = state.AlertReading{At: now, Since: since}
	switch {
	case len(fired) > 0:
		r.Alerts.Firing = plan.Because(plan.AlertFiring, "%s fired", plan.Name("the alert rule", fired))
		if r.Hold == nil {
			// This step acts on the alert. Once resolved, it must not fail the run again after a resume.
			r.Alerts.Since = time.Time{}
		}
	case azure.Throttle(err) != nil:
		r.Alerts.At = time.Time{}
		return err
	case err != nil:
		r.Alerts.Unreadable = plan.Because(plan.AlertUnreadable, "the alert rules cannot be read: %v", err)
	case since.IsZero():
		r.Alerts.Since = now
	case now.Sub(since) > alertsLag:
		r.Alerts.Since = now.Add(-alertsLag)
	}
	return nil
}
