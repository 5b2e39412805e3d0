package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// The verbs that take the release out of the model and put it back. Their
// argument is the stage whose changes they write.
const (
	verbWithdraw  = "withdraw"
	verbReinstate = "reinstate"
)

// A withdrawal is the time for which the model may lack the run's release, so that
// a scale-out does not boot one that has failed. It is zero at any other time.
type withdrawal struct {
	// Verb is that of the last write.
	Verb string `json:"verb"`
	// Proven lists the stages for which such a write has succeeded.
	Proven []string `json:"proven,omitempty"`
}

func (w withdrawal) active() bool { return w.Verb != "" }
func (w withdrawal) out() bool    { return w.Verb == verbWithdraw }

// followWithdrawal learns from the run's operations before the scheduler drops them.
func (s observer) followWithdrawal() {
	w, pending := &s.Withdrawal, false
	for _, op := range s.run.Ops {
		if op.Stage != scheduler.ModelStage || op.Status == scheduler.Rejected {
			continue
		}
		pending = true
		if w.Verb != op.Action.Verb {
			*w = withdrawal{Verb: op.Action.Verb}
		}
		if op.Status == scheduler.Completed && !slices.Contains(w.Proven, op.Action.Arg) {
			w.Proven = append(w.Proven, op.Action.Arg)
		}
	}
	wanted := s.run.Direction == scheduler.Forward && !s.run.Watch.Withdraw
	if wanted && !pending && s.Model != nil && s.nextRewrite(verbReinstate) == nil {
		*w = withdrawal{}
	}
}

// overlookWithdrawal has the roll go on measuring instances against the release,
// where Azure now measures them against the previous values.
func (s observer) overlookWithdrawal() {
	if !s.Withdrawal.active() || s.run.Direction != scheduler.Forward || s.Flexible {
		return
	}
	for _, i := range s.Instances {
		if m := s.Members[i.ID]; m.Current == scheduler.Forward {
			m.UpToDate = true
		} else {
			i.stale = true
		}
	}
}

// withdrawal tells the scheduler how to keep the release from a scale-out.
func (s observer) withdrawal(w *scheduler.Work) {
	w.Withdrawn = s.Withdrawal.active()
	if s.Model == nil {
		return
	}
	verb := verbReinstate
	if s.run.Watch.Withdraw {
		verb = verbWithdraw
	}
	if why := s.keepsRelease(); why != "" && !w.Withdrawn {
		w.Boots = "a scale-out would boot " + s.release() + ", since " + why
	} else if action := s.nextRewrite(verb); action != nil && !s.Model.busy() && w.Conflict == nil {
		w.Rewrite = &scheduler.Unit{ID: s.run.Target.Name, Todo: []scheduler.Action{*action}}
	}
}

// keepsRelease says why the release cannot be taken out of the model, or returns "".
func (s observer) keepsRelease() string {
	switch {
	case s.ExternallyManaged:
		return "another tool owns the model"
	case len(s.run.Plan.Irreversible) > 0:
		return "azroll cannot put the previous values back"
	case s.azureRolls():
		return "Azure would roll any change to the model"
	case s.Model.guard(s.Changes) != s.Guard:
		return "someone else has changed the model"
	case s.Unpinned:
		return "automatic OS upgrades need the model to follow latest"
	}
	return ""
}

// release names what the model has now.
func (s observer) release() string {
	if s.Forward.Line != "" && s.Forward.Version != "" {
		return "the image version " + s.Forward.Version
	}
	return "the new values"
}

// nextRewrite returns the next write with a verb that the model needs, or nil.
func (s observer) nextRewrite(verb string) *scheduler.Action {
	phrase := "put the release back into the model of"
	if verb == verbWithdraw {
		phrase = "take the release out of the model of"
	}
	for _, stage := range s.writeStages(scheduler.Forward) {
		action := scheduler.Action{Verb: verb, Phrase: phrase, Arg: stage}
		if (verb == verbWithdraw || s.Withdrawal.active()) && !s.WithdrawalWrite(action, s.Model).Empty() {
			return &action
		}
	}
	return nil
}

// WithdrawalWrite returns what an action of a withdrawal has yet to write to the model.
func (m *DriverState) WithdrawalWrite(action scheduler.Action, model Model) Write {
	direction := scheduler.Forward
	if action.Verb == verbWithdraw {
		direction = scheduler.Back
	}
	proven := m.Withdrawal.Verb == action.Verb && slices.Contains(m.Withdrawal.Proven, action.Arg)
	g := writeGoal{stage: action.Arg, secretWritten: func(field.Change) bool { return proven }}
	for _, c := range m.changesFor(direction) {
		partOfRelease := reachesMachines(c.Field) || c.Key == pinnedTag
		if partOfRelease && stageOf(c) == action.Arg {
			g.changes = append(g.changes, c)
		}
	}
	return g.remaining(model)
}
