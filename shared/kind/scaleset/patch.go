package scaleset

import (
	"slices"
	"strconv"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Write is what a stage has yet to write.
type Write struct {
	// Changes have their secrets sealed.
	Changes []field.Change
	// Extension names the one that the changes are for, if any.
	Extension string
	// Outrun is true if someone else has scaled the set since the write was decided.
	Outrun bool
	// values are written beside the changes: suspensions, and a scale-out.
	values []value
	// tags are azroll's own. One with no text is removed.
	tags []tag
}

type (
	value struct{ path, json string }
	tag   struct{ name, text string }
)

// Empty reports whether the model needs nothing.
func (w Write) Empty() bool { return len(w.Changes)+len(w.values)+len(w.tags) == 0 }

// restores reports whether a stage's write puts something back.
func restores(stage string) bool {
	return stage == stageRestore || slices.ContainsFunc(suspensions, func(s suspension) bool { return s.stage() == stage })
}

// Unwritten returns what a stage has yet to write to the model.
func (m *DriverState) Unwritten(run *scheduler.Run, stage string, model Model) Write {
	o := observer{DriverState: m, run: run}
	w := o.stageGoal(stage, model).remaining(model)
	if strings.HasPrefix(stage, stageExtension) {
		return w
	}
	if a := m.Adding; a.writtenBy(run, stage) && !a.landed(model) {
		w.Outrun = model.capacity() != a.From
		w.values = append(w.values, value{"sku.capacity", strconv.Itoa(a.From + a.Count)})
		w.tags = append(w.tags, tag{addedTag, a.Mark})
	}
	for _, suspended := range m.suspended(run.Direction) {
		switch on := model.get(suspended.path).Bool(); {
		case on && o.suspends(stage, model):
			w.values = append(w.values, value{suspended.path, "false"})
		case !on && stage == suspended.stage():
			w.values = append(w.values, value{suspended.path, "true"})
		}
	}
	// A stage that switches a setting back on leaves the note alone if the setting is already on.
	writesNote := len(w.values) > 0 || stage == stageRestore || !restores(stage)
	if writesNote && !m.ExternallyManaged {
		w.tags = append(w.tags, m.noteTags(run, stage, model)...)
	}
	return w
}

// writingStage names the stage that writes a change.
func (m *DriverState) writingStage(c field.Change, direction scheduler.Direction) string {
	switch {
	case c.Field != capacity || direction != scheduler.Forward:
	case m.GrowLast:
		return stageGrow
	case m.ShrinkLast:
		return stageShrink
	}
	return stageOf(c)
}

// noteTags returns what a stage's write changes of azroll's own tags. The
// model's write and those that restore bring the note up to date. Any other only
// adds what it lacks.
func (m *DriverState) noteTags(run *scheduler.Run, stage string, model Model) []tag {
	has := model.Note()
	wanted := m.noteAfter(run, stage, model)
	onlyAdds := stage != stageWrite && !restores(stage)
	if has.Intrudes("", m.authors()...) != nil || onlyAdds && has.Covers(wanted) {
		return nil
	}
	tags := []tag{{plan.NoteTag, wanted.String()}, {CreatingTag, ""}}
	if restores(stage) {
		tags = append(tags, tag{addedTag, ""})
	}
	return slices.DeleteFunc(tags, func(t tag) bool {
		now := plan.Tag(model.Tags(), t.name)
		return now.Str == t.text && now.Exists() == (t.text != "")
	})
}

// stageGoal returns the changes that a stage writes in the run's direction.
func (o observer) stageGoal(stage string, model Model) writeGoal {
	direction := o.run.Direction
	g := writeGoal{stage: stage, overwrite: direction != scheduler.Back}
	for _, c := range o.changesFor(direction) {
		if o.writingStage(c, direction) == stage {
			g.changes = append(g.changes, c)
		}
	}
	g.secretWritten = func(c field.Change) bool {
		inherited := slices.Contains(o.Inherited, c.Label())
		if direction == scheduler.Back { // The old secret is still there unless an attempt sent the new one.
			return !inherited && o.onSet(scheduler.Forward, stageOf(c)).Sent == 0
		}
		return inherited || Fields.Shows(c, model)
	}
	return g
}

// Patch returns the body for the set, given the changes with their secrets unsealed.
func (w Write) Patch(changes []field.Change, model Model) ([]byte, error) {
	body, err := Fields.Patch(changes, model)
	for _, v := range w.values {
		body = field.Put(body, v.path, []byte(v.json))
	}
	for _, t := range w.tags {
		body = machine.PatchTag(body, model.Tags(), t.name, t.text)
	}
	return body, err
}
