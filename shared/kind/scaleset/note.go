package scaleset

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// CreatingTag marks a set from its creation until it has proved healthy. It holds
// the rollout's name, a space and a time.
const CreatingTag = "azroll-rollout"

// A suspension is something that Azure does to instances by itself, and that
// would spread an unproven model or take machines down outside the budget.
type suspension struct {
	// key is its name in an undo note.
	key, name, path string
}

var (
	repairs     = suspension{"repairs", "automatic repairs", "properties.automaticRepairsPolicy.enabled"}
	osUpgrades  = suspension{"os-upgrades", "automatic OS upgrades", "properties.upgradePolicy.automaticOSUpgradePolicy.enableAutomaticOSUpgrade"}
	suspensions = []suspension{repairs, osUpgrades}
)

// stage is the one that switches it on again.
func (s suspension) stage() string { return "restoring " + s.name }

// Note returns the set's undo note, or nil.
func (m Model) Note() *plan.Note {
	if creating := plan.Tag(m.Tags(), CreatingTag); creating.Exists() {
		name, _, _ := strings.Cut(creating.Str, " ")
		return plan.NoteOf(name)
	}
	return plan.ReadNote(m.Tags())
}

// authors names the rollouts whose notes the run may replace.
func (m *DriverState) authors() []string {
	if m.Former == nil {
		return []string{m.Rollout}
	}
	return []string{m.Rollout, m.Former.Rollout}
}

// notes reports whether the run writes or removes an undo note.
func (m *DriverState) notes() bool {
	return m.Former != nil || m.Suspended != nil || m.Undo.Power != "" || m.Surge > 0 || m.Rounds != nil
}

// suspended returns the settings that the run must switch on again: all that it
// has switched off, but for one that the direction itself leaves so.
func (m *DriverState) suspended(direction scheduler.Direction) []suspension {
	return slices.DeleteFunc(slices.Clone(suspensions), func(s suspension) bool {
		return !slices.Contains(m.Suspended, s.path) || slices.ContainsFunc(m.changesFor(direction), func(c field.Change) bool {
			return Fields.Must(c.Field).Path == s.path && !gjson.ParseBytes(c.To).Bool()
		})
	})
}

// suspends reports whether a stage's write switches the suspensions off.
// They may have been restored along with the removal of the note.
func (s observer) suspends(stage string, model Model) bool {
	erased := stage == scheduler.NoteStage && model.Note() == nil && !s.run.Stage(s.run.Direction, stageRoll).Over()
	return (stage == stageWrite || stage == stageSurge || erased) && s.rolls()
}

// rolls reports whether the direction changes instances, which the rollback of nothing does not.
func (s observer) rolls() bool {
	forward := s.run.Direction == scheduler.Forward
	return forward || s.run.Direction == scheduler.Back && (s.run.Follows || s.wrote(scheduler.Forward) || s.run.Stage(scheduler.Forward, stageRoll) != nil)
}

// noteAfter returns the note that the set needs once a stage has made its write.
func (m *DriverState) noteAfter(run *scheduler.Run, stage string, model Model) plan.Note {
	note := m.Undo
	note.Rollout = m.Rollout
	if restores(stage) && !m.Off {
		note.Power = ""
	}
	if a := m.Adding; a.writtenBy(run, stage) {
		note.Spares = a.Spares
	}
	for _, s := range m.suspended(run.Direction) {
		if (observer{DriverState: m, run: run}).suspends(stage, model) || stage != s.stage() && !model.get(s.path).Bool() {
			note.Suspended = append(note.Suspended, s.key)
		}
	}
	return note
}

// updateNote keeps track of the spares and the power states that the note must name.
func (s observer) updateNote() {
	note, a := &s.Undo, s.Adding
	switch added := ids(s.Instances, s.removable); {
	case len(added) > 0 && a.Count == 0: // An earlier direction added them, or an earlier run.
		if note.Spares.Count == 0 && s.Former != nil {
			note.Spares = s.Former.Spares
		}
		note.Spares.IDs = added
	case len(added) > 0, a.Landed && a.Expected > 0 && s.run.Current() != nil && s.run.Current().ID == a.Stage:
		note.Spares = a.Spares
		if a.Expected == 0 {
			note.Spares.IDs = added
		}
	default:
		note.Spares = plan.Spares{}
	}
	rolling := s.Roll && s.rolls() && !s.run.Stage(s.run.Direction, stageRoll).Over()
	deallocates := func(i *Instance) bool { return s.Members[i.ID].Deallocate }
	switch s.Off = slices.ContainsFunc(s.Instances, s.leftOff); {
	case s.ExternallyManaged:
	case s.Off, rolling && slices.ContainsFunc(s.Instances, deallocates):
		note.Power = running
	default:
		note.Power, note.Since = "", time.Time{}
	}
	// An instance that someone stops while the run still waits is theirs.
	if note.Power != "" && (note.Since.IsZero() || s.run.Writes == 0 && s.Former == nil) {
		note.Since = s.Now
	}
}

// removable reports whether the run has added an instance, and would delete it if it ended now.
func (s observer) removable(i *Instance) bool {
	addedBy := s.Members[i.ID].AddedBy
	return addedBy == stageSurge || slices.ContainsFunc(s.roundNames(), func(round roundName) bool {
		return round.add == addedBy && !s.run.Stage(scheduler.Forward, round.retire).Over()
	})
}

// renote returns the call that puts back a note which someone has erased, or nil.
// Between two stages of machines, the next write does that.
func (s observer) renote() *scheduler.Unit {
	current := s.run.Current()
	if s.Model == nil || s.Model.busy() || current == nil || !current.Machines || s.Unwritten(s.run, scheduler.NoteStage, s.Model).Empty() {
		return nil
	}
	return &scheduler.Unit{ID: s.run.Target.Name, Todo: []scheduler.Action{{Verb: VerbWrite, Note: true}}}
}

// restoreStages switch each suspension on by itself, so that one which Azure
// refuses does not keep the others off, and then take what is left of the note away.
func (s observer) restoreStages() []scheduler.Stage {
	var stages []scheduler.Stage
	for _, suspension := range s.suspended(s.run.Direction) {
		stages = append(stages, s.modelStage(suspension.stage()))
	}
	stages = append(stages, s.modelStage(stageRestore))
	for n := range stages {
		stages[n].Lenient, stages[n].Gating = true, scheduler.Ungated
	}
	return stages
}
