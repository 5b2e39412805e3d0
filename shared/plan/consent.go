package plan

import (
	"fmt"
	"slices"

	"github.com/azroll/azroll/shared/field"
)

// Imply says that the request consents to an action, unless max_disruption says otherwise.
func (t *Target) Imply(action field.Action) { t.implied = max(t.implied, action) }

// Lose lists something that the plan takes for good, with the request's consent.
func (t *Target) Lose(format string, args ...any) {
	if loss := fmt.Sprintf(format, args...); !slices.Contains(t.Losses, loss) {
		t.Losses = append(t.Losses, loss)
	}
}

// Destroy lists a loss that nothing but max_disruption: replace consents to.
func (t *Target) Destroy(cause, loss string) {
	t.Lose("%s", loss)
	if t.destroys == "" {
		t.destroys = cause + " would destroy " + loss
	}
}

// Remove says that a lower count has Azure delete machines of its own choice,
// to which that count consents.
func (t *Target) Remove(n int, noun string) {
	t.Removes, t.Action = n, field.Replace
	t.Imply(field.Replace)
	t.Lose("%s, which Azure chooses", Count(n, noun))
}

// Rolled is the most that is done to a machine which a lower count does not delete.
func (t *Target) Rolled() field.Action {
	if t.Removes == 0 {
		return t.Action
	}
	action := field.None
	for _, m := range t.Machines {
		if !m.Skipped {
			action = max(action, m.Action)
		}
	}
	return action
}

// MayDestroy reports whether both the request and the owner allow a loss of data.
func (t *Target) MayDestroy() bool {
	stated := t.Strategy.MaxDisruption
	return stated != nil && *stated == field.Replace && t.Owner.Allows(field.Replace)
}

// CheckConsent refuses a plan that does more than the owner's tags or the request allow.
func (t *Target) CheckConsent() {
	allowed := t.implied
	if stated := t.Strategy.MaxDisruption; stated != nil {
		allowed = *stated
	}
	switch owner := t.Owner; {
	case owner.Garbled != nil:
		t.Refuse(owner.Garbled.Code, "%s", owner.Garbled.Message)
	case t.destroys != "" && !owner.Allows(field.Replace):
		t.Refuse(OwnerLimit, "%s, but the owner's tag azroll-max-disruption allows only %s", t.destroys, *owner.MaxDisruption)
	case !owner.Allows(t.Action):
		t.Refuse(OwnerLimit, "%s, but the owner's tag azroll-max-disruption allows only %s", t.worst(), *owner.MaxDisruption)
	case t.destroys != "" && !t.MayDestroy():
		t.Refuse(TooDisruptive, "%s; set strategy.max_disruption: replace to allow it", t.destroys)
	case t.Action > allowed:
		t.Refuse(TooDisruptive, "%s, but max_disruption is %s; set strategy.max_disruption: %s to allow it", t.worst(), allowed, t.Action)
	}
}

// worst says what calls for the plan's most disruptive action.
func (t *Target) worst() string {
	if t.Removes > 0 {
		return fmt.Sprintf("the lower count deletes %s, which is the action %s", Count(t.Removes, "machine"), t.Action)
	}
	for _, m := range t.Machines {
		if m.Action == t.Action && !m.Skipped {
			return fmt.Sprintf("%s needs the action %s", m.Why, t.Action)
		}
	}
	return "the change needs the action " + t.Action.String()
}
