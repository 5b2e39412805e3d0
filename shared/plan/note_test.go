package plan

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func tagged(name, value string) gjson.Result {
	return gjson.Parse(fmt.Sprintf("{%q: %q}", name, value))
}

func TestNoteIsReadAsWritten(t *testing.T) {
	since := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	tests := []struct {
		text string
		note Note
	}{
		{"rollout=web suspended=repairs,os-upgrades", Note{Rollout: "web", Suspended: []string{"repairs", "os-upgrades"}}},
		{"rollout=db power=running since=2027-01-04T09:00:00Z", Note{Rollout: "db", Power: "running", Since: since}},
		{"rollout=web spares=2 beside=4:abc asked=2027-01-04T09:00:00Z ids=4,5", Note{Rollout: "web", Spares: Spares{Count: 2, Beside: 4, Others: "abc", Asked: since, IDs: []string{"4", "5"}}}},
	}
	for _, test := range tests {
		if got := test.note.String(); got != test.text {
			t.Errorf("wrote %q, want %q", got, test.text)
		}
		if diff := cmp.Diff(&test.note, ReadNote(tagged("Azroll-Undo", test.text))); diff != "" {
			t.Errorf("%s:\n%s", test.text, diff)
		}
	}
}

func TestNoteFitsATag(t *testing.T) {
	n := Note{Rollout: "web", Spares: Spares{Count: 200, Beside: 800, Others: "abc"}}
	for id := range n.Spares.Count {
		n.Spares.IDs = append(n.Spares.IDs, strconv.Itoa(id))
	}
	if text := n.String(); len(text) > longestTag || ReadNote(tagged(NoteTag, text)).Spares.Count != 200 {
		t.Errorf("the note is %q", text)
	}
}

func TestGarbledNoteNamesNoRollout(t *testing.T) {
	for _, text := range []string{"", "hello", "rollout=$(reboot) power=running"} {
		if got := ReadNote(tagged(NoteTag, text)).Author(); got != "an unknown rollout" {
			t.Errorf("the author of %q is %s", text, got)
		}
	}
}
