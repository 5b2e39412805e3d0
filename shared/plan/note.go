package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/request"
)

// NoteTag is the tag that holds the undo note of a scale set or a VM.
const NoteTag = "azroll-undo"

// A Note is what a rollout keeps on its target of all that it has suspended or
// added there, so that it can be undone even if the rollout's state is lost.
type Note struct {
	// Rollout is empty in a note that cannot be read.
	Rollout string `json:"rollout,omitempty"`
	// Suspended names the settings that are switched off.
	Suspended []string `json:"suspended,omitempty"`
	Spares    Spares   `json:"spares,omitzero"`
	// Power is the state that machines must return to: a VM, or the instances of a
	// set that have stopped since the time Since.
	Power string    `json:"power,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Spares are the instances that a rollout has added to a scale set for a while.
type Spares struct {
	// Count of them were added to Beside others, whose IDs have the digest Others.
	// That tells them apart before Azure has given them IDs.
	Count  int    `json:"count,omitempty"`
	Beside int    `json:"beside,omitempty"`
	Others string `json:"others,omitempty"`
	// Asked is when they were asked for.
	Asked time.Time `json:"asked,omitzero"`
	// IDs are theirs, once they are known.
	IDs []string `json:"ids,omitempty"`
}

// longestTag is Azure's limit for a tag's value.
const longestTag = 256

// Tag returns one of a resource's own tags, whose names ignore letter case.
func Tag(tags gjson.Result, name string) gjson.Result {
	for key, value := range tags.ForEach {
		if strings.EqualFold(key.Str, name) {
			return value
		}
	}
	return gjson.Result{}
}

// ReadNote returns the note among a resource's own tags, or nil. It leaves out
// the parts that it cannot read.
func ReadNote(tags gjson.Result) *Note {
	tag := Tag(tags, NoteTag)
	if !tag.Exists() {
		return nil
	}
	n := &Note{}
	for pair := range strings.FieldsSeq(tag.Str) {
		switch key, value, _ := strings.Cut(pair, "="); key {
		case "rollout":
			n.Rollout = NoteOf(value).Rollout
		case "suspended":
			n.Suspended = strings.Split(value, ",")
		case "spares":
			n.Spares.Count, _ = strconv.Atoi(value)
		case "beside":
			count, others, _ := strings.Cut(value, ":")
			n.Spares.Beside, _ = strconv.Atoi(count)
			n.Spares.Others = others
		case "asked":
			n.Spares.Asked, _ = time.Parse(time.RFC3339, value)
		case "ids":
			n.Spares.IDs = strings.Split(value, ",")
		case "power":
			n.Power = value
		case "since":
			n.Since, _ = time.Parse(time.RFC3339, value)
		}
	}
	return n
}

// NoteOf returns a note with only the name of its rollout, as taken from a tag.
func NoteOf(rollout string) *Note {
	if request.CheckName(rollout) != nil {
		return &Note{}
	}
	return &Note{Rollout: rollout}
}

// String is the tag's value, which is empty if there is nothing to undo.
func (n Note) String() string {
	var pairs []string
	if len(n.Suspended) > 0 {
		pairs = append(pairs, "suspended="+strings.Join(n.Suspended, ","))
	}
	if n.Power != "" {
		pairs = append(pairs, "power="+n.Power)
	}
	if n.Power != "" && !n.Since.IsZero() {
		pairs = append(pairs, "since="+n.Since.UTC().Format(time.RFC3339))
	}
	if s := n.Spares; s.Count > 0 {
		pairs = append(pairs, fmt.Sprintf("spares=%d beside=%d:%s asked=%s", s.Count, s.Beside, s.Others, s.Asked.UTC().Format(time.RFC3339)))
	}
	if pairs == nil {
		return ""
	}
	text := "rollout=" + n.Rollout + " " + strings.Join(pairs, " ")
	if named := text + " ids=" + strings.Join(n.Spares.IDs, ","); len(n.Spares.IDs) > 0 && len(named) <= longestTag {
		return named
	}
	return text
}

// Covers reports whether a note, which may be nil, says all that another does.
func (n *Note) Covers(other Note) bool {
	if n == nil {
		return other.String() == ""
	}
	lacksSetting := slices.ContainsFunc(other.Suspended, func(name string) bool { return !slices.Contains(n.Suspended, name) })
	lacksSpares := other.Spares.Count > 0 && n.Spares.Others != other.Spares.Others
	lacksPower := other.Power != "" && n.Power != other.Power
	return other.String() == "" || n.Rollout == other.Rollout && !lacksSetting && !lacksSpares && !lacksPower
}

// Author names the note's rollout for a sentence.
func (n *Note) Author() string {
	if n.Rollout == "" {
		return "an unknown rollout"
	}
	return "rollout " + n.Rollout
}

// Intrudes returns a conflict if the note, which may be nil, is that of none of
// the rollouts: another has begun on the target, from other state.
func (n *Note) Intrudes(target string, rollouts ...string) *Reason {
	if n == nil || slices.Contains(rollouts, n.Rollout) {
		return nil
	}
	return Because(ModelChanged, "%s, which this state does not know, has begun on %s too", n.Author(), target)
}

// Restore lists something that the plan puts back for an earlier rollout.
func (t *Target) Restore(what string) { t.Restores = append(t.Restores, what) }

// CheckTagRoom refuses a plan whose note would not fit among the target's tags.
func (t *Target) CheckTagRoom(tags gjson.Result, names ...string) {
	const most = 50
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return Tag(tags, name).Exists() })
	if over := len(tags.Map()) + len(missing) - most; over > 0 {
		t.Refuse(PreflightFailed, "azroll notes what it suspends in the %s, and %s has no room among Azure's %d tags; remove %s", Name("tag", missing), t.ID.Name, most, Count(over, "tag"))
	}
}
