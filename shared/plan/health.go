package plan

import (
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// LacksSignal says that nothing checks the target's application, and how many
// running machines the plan changes all the same.
func (t *Target) LacksSignal(changed int) { t.NoSignal, t.unchecked = true, changed }

// CheckSignal refuses a plan that could break several machines without anything
// noticing. alone is false if the rollout has other targets too.
func (t *Target) CheckSignal(alone bool) {
	several := t.unchecked > 1 || t.unchecked == 1 && !alone
	if !several || t.Strategy.TrustsAgent() || t.Owner.TrustsAgent {
		return
	}
	t.Refuse(NoHealthSignal, "nothing reports the health of the application on %s, so a bad release would reach every machine unnoticed; "+
		"add the Application Health extension, or accept a running machine with a ready agent by strategy.health: agent or the tag azroll-health=agent", t.ID.Name)
}

// ExplainWatch says how long the rollout watches a release that reaches machines.
func (t *Target) ExplainWatch() {
	switch watch := t.Strategy.WatchTime(); {
	case t.Rolled() == field.None || watch == 0:
	case t.AlertDelay > 0:
		t.Note("It succeeds once the release has run for %s, and the alert rules have had %s after the last machine to fire.", request.Duration(watch), t.AlertDelay)
	default:
		t.Note("It succeeds once the release has run for %s.", request.Duration(watch))
	}
}

// AllowForAlert makes the watch outlast an alert rule that may take so long to fire.
func (t *Target) AllowForAlert(delay time.Duration) {
	t.AlertDelay = max(t.AlertDelay, request.Duration(delay))
}
