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

// A withdrawal records that the run has taken its release out of the model, so that
// a scale-out does not boot a release that has failed. It is zero once the release is back.
type withdrawal struct {
	// Verb is that of the last write.
	Verb string `json:"verb"`
	// Proven lists the stages for which such a write has succeeded.
	Proven []string `json:"proven,omitempty"`
}

func (w withdrawal) active() bool { return w.Verb != "" }
func (w withdrawal) out() bool    { return w.Verb == verbWithdraw }

// followWithdrawal records the withdrawal's writes from the run's operations, before the
// scheduler drops those, and ends the withdrawal once the release is back in the model.
func (o observer) followWithdrawal() {
	w := &o.Withdrawal
	pending := false
	for _, op := range o.run.Ops {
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
	wanted := o.run.Direction == scheduler.Forward && !o.run.Watch.Withdraw
	settled := !pending && o.Model != nil
	if wanted && settled && o.nextRewrite(verbReinstate) == nil {
		*w = withdrawal{}
	}
}

// overlookWithdrawal corrects which instances count as stale during a withdrawal. Azure
// then compares them with the previous values, but the roll must compare them with the release.
func (o observer) overlookWithdrawal() {
	if !o.Withdrawal.active() || o.run.Direction != scheduler.Forward || o.Flexible {
		return
	}
	for _, i := range o.Instances {
		if m := o.Members[i.ID]; m.Current == scheduler.Forward {
			m.UpToDate = true
		} else {
			i.stale = true
		}
	}
}

// withdrawal tells the scheduler how to keep the release from a scale-out.
func (o observer) withdrawal(w *scheduler.Work) {
	w.Withdrawn = o.Withdrawal.active()
	if o.Model == nil {
		return
	}
	verb := verbReinstate
	if o.run.Watch.Withdraw {
		verb = verbWithdraw
	}
	if why := o.keepsRelease(); why != "" && !w.Withdrawn {
		w.Boots = "a scale-out would boot " + o.release() + ", since " + why
	} else if action := o.nextRewrite(verb); action != nil && !o.Model.busy() && w.Conflict == nil {
		w.Rewrite = &scheduler.Unit{ID: o.run.Target.Name, Todo: []scheduler.Action{*action}}
	}
}

// keepsRelease says why the release cannot be taken out of the model, or returns "".
func (o observer) keepsRelease() string {
	switch {
	case o.ExternallyManaged:
		return "another tool owns the model"
	case len(o.run.Plan.Irreversible) > 0:
		return "azroll cannot put the previous values back"
	case o.azureRolls():
		return "Azure would roll any change to the model"
	case o.Model.guard(o.Changes) != o.Guard:
		return "someone else has changed the model"
	case o.Unpinned:
		return "automatic OS upgrades need the model to follow latest"
	}
	return ""
}

// release names what the run rolls out, for a message.
func (o observer) release() string {
	if o.Forward.Line != "" && o.Forward.Version != "" {
		return "the image version " + o.Forward.Version
	}
	return "the new values"
}

// nextRewrite returns the next write with a verb that the model needs, or nil.
func (o observer) nextRewrite(verb string) *scheduler.Action {
	phrase := "put the release back into the model of"
	if verb == verbWithdraw {
		phrase = "take the release out of the model of"
	}
	for _, stage := range o.writeStages(scheduler.Forward) {
		action := scheduler.Action{Verb: verb, Phrase: phrase, Arg: stage}
		if (verb == verbWithdraw || o.Withdrawal.active()) && !o.WithdrawalWrite(action, o.Model).Empty() {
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
