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
	addsInstances := m.Surge > 0 || m.Rounds != nil
	switchesOff := m.Suspended != nil || m.Undo.Power != ""
	return m.Former != nil || switchesOff || addsInstances
}

// suspended returns the settings that the run must switch on again: all that it has
// switched off, except one that the changes in this direction switch off for good.
func (m *DriverState) suspended(direction scheduler.Direction) []suspension {
	return slices.DeleteFunc(slices.Clone(suspensions), func(s suspension) bool {
		return !slices.Contains(m.Suspended, s.path) || slices.ContainsFunc(m.changesFor(direction), func(c field.Change) bool {
			return Fields.Must(c.Field).Path == s.path && !gjson.ParseBytes(c.To).Bool()
		})
	})
}

// suspends reports whether a stage's write switches the suspensions off. The write that
// puts back an erased note does too, since whoever erased it may have switched them on.
func (o observer) suspends(stage string, model Model) bool {
	erased := stage == scheduler.NoteStage && model.Note() == nil && !o.rollOver()
	precedesRoll := stage == stageWrite || stage == stageSurge
	return (precedesRoll || erased) && o.rolls()
}

// rolls reports whether the run changes instances in its direction. A rollback does
// only if this attempt, or an earlier one, may have changed something.
func (o observer) rolls() bool {
	if o.run.Direction != scheduler.Back {
		return o.run.Direction == scheduler.Forward
	}
	return o.run.Follows || o.wrote(scheduler.Forward) || o.run.Stage(scheduler.Forward, stageRoll) != nil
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
		staysOff := stage != s.stage() && !model.get(s.path).Bool()
		if staysOff || (observer{DriverState: m, run: run}).suspends(stage, model) {
			note.Suspended = append(note.Suspended, s.key)
		}
	}
	return note
}

// updateNote keeps track of the spares and the power states that the note must name.
func (o observer) updateNote() {
	o.noteSpares()
	o.notePower()
}

func (o observer) noteSpares() {
	note := &o.Undo
	a := o.Adding
	current := o.run.Current()
	inScaleStage := current != nil && current.ID == a.Stage
	awaited := a.Landed && a.Expected > 0 && inScaleStage
	switch added := ids(o.Instances, o.removable); {
	case len(added) > 0 && a.Count == 0: // They come from an earlier direction or run.
		if note.Spares.Count == 0 && o.Former != nil {
			note.Spares = o.Former.Spares
		}
		note.Spares.IDs = added
	case len(added) > 0, awaited:
		note.Spares = a.Spares
		if a.Expected == 0 {
			note.Spares.IDs = added
		}
	default:
		note.Spares = plan.Spares{}
	}
}

func (o observer) notePower() {
	note := &o.Undo
	rolling := o.Roll && o.rolls() && !o.rollOver()
	deallocates := func(i *Instance) bool { return o.Members[i.ID].Deallocate }
	o.Off = slices.ContainsFunc(o.Instances, o.leftOff)
	switch {
	case o.ExternallyManaged:
	case o.Off, rolling && slices.ContainsFunc(o.Instances, deallocates):
		note.Power = running
	default:
		note.Power = ""
		note.Since = time.Time{}
	}
	// Since keeps moving until the first write, so that an instance which someone else
	// stops before then is not taken for one that azroll must start.
	notBegun := o.run.Writes == 0 && o.Former == nil
	if note.Power != "" && (note.Since.IsZero() || notBegun) {
		note.Since = o.Now
	}
}

// removable reports whether the run has added an instance, and would delete it if it ended now.
func (o observer) removable(i *Instance) bool {
	addedBy := o.Members[i.ID].AddedBy
	return addedBy == stageSurge || slices.ContainsFunc(o.roundNames(), func(round roundName) bool {
		return round.add == addedBy && !o.run.Stage(scheduler.Forward, round.retire).Over()
	})
}

// renote returns the call that puts back a note which someone has erased, or nil.
// Between two stages of machines, the next write does that.
func (o observer) renote() *scheduler.Unit {
	current := o.run.Current()
	inMachineStage := current != nil && current.Machines
	writable := o.Model != nil && !o.Model.busy()
	if !inMachineStage || !writable || o.Unwritten(o.run, scheduler.NoteStage, o.Model).Empty() {
		return nil
	}
	return &scheduler.Unit{ID: o.run.Target.Name, Todo: []scheduler.Action{{Verb: VerbWrite, Note: true}}}
}

// restoreStages switch each suspension on by itself, so that one which Azure
// refuses does not keep the others off, and then take what is left of the note away.
func (o observer) restoreStages() []scheduler.Stage {
	var stages []scheduler.Stage
	for _, suspension := range o.suspended(o.run.Direction) {
		stages = append(stages, o.modelStage(suspension.stage()))
	}
	stages = append(stages, o.modelStage(stageRestore))
	for n := range stages {
		stages[n].Lenient = true
		stages[n].Gating = scheduler.Ungated
	}
	return stages
}
