package render

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

var (
	web   = resource.ID{Group: "prod", Name: "web", Type: resource.ScaleSet}
	start = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
)

func equal(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// running returns a rollout of n machines in three zones, with the phases given
// to the first of them.
func running(n int, phases ...scheduler.Phase) service.Rollout {
	target := service.Target{ID: web, State: scheduler.Running, Total: n, TimeLeft: request.Duration(754 * time.Second)}
	for i := range n {
		m := service.Machine{ID: strconv.Itoa(i), Zone: strconv.Itoa(i%3 + 1), Phase: scheduler.Pending}
		if i < len(phases) {
			m.Phase = phases[i]
		}
		if m.Phase == scheduler.Done {
			target.Finished++
		}
		target.Machines = append(target.Machines, m)
	}
	return service.Rollout{
		Summary: service.Summary{
			Name: "web-image", State: scheduler.Running, Subject: "prod/web", Submitted: start,
			Reason: plan.Reason{Message: "Waiting for instance 4 to prove healthy."},
		},
		Targets: []service.Target{target}, Now: start.Add(95 * time.Second),
	}
}

func TestPlanGroupsMachines(t *testing.T) {
	target := plan.Target{
		ID: web, Kind: "scale set", Action: field.Reimage, Strategy: request.DefaultStrategy(), MaxUnavailable: 200,
		Changes: []plan.Change{
			{Field: "sku", From: "D2", To: "D4", Action: field.Restart},
			{Field: "tags.team", To: "web"},
			{Field: "tags.old", From: "yes"},
		},
		Inherited:    []plan.Change{{Field: "version", From: "1", To: "2", Action: field.Reimage}},
		Health:       "the health extension",
		Checks:       []plan.Check{{Name: "size", Outcome: plan.Passed, Detail: "offered"}, {Name: "quota", Outcome: plan.Unchecked}},
		Irreversible: []string{"Wiped disks."},
		Estimate:     request.Duration(41*time.Minute + 10*time.Second),
	}
	for i := range 1000 {
		target.Machines = append(target.Machines, plan.Machine{ID: strconv.Itoa(i), Zone: strconv.Itoa(i % 3), Action: field.Restart, Why: "sku"})
	}
	target.Machines[7].Skipped, target.Machines[7].Why = true, "protected"
	target.Machines[500].Action, target.Machines[500].Why = field.Reimage, "version"
	equal(t, Screen{}.Plan(plan.Plan{Name: "resize", Digest: "abc123", Targets: []plan.Target{target}}), `
Plan resize for scale set prod/web

Changes
  ~ sku        D2 → D4  (restart)
  + tags.team  web
  - tags.old   yes

Inherited by machines that lag the model
  ~ version  1 → 2  (reimage)

Machines
  reimage  1 machine     500: version; wipes the OS disk
  restart  998 machines  0-6, 8-499, 501-999: sku; keeps the OS disk
  skip     1 machine     7: protected

Safety
  budget   at most 200 down at once (max_unavailable 20%)
  order    a canary of 1 first, then one zone at a time
  health   the health extension
  gate     healthy for 30s, within 10m
  failure  pauses when a machine fails

Checks
  ✓ size   offered
  ? quota  unchecked

Cannot be undone
  ! Wiped disks.

Estimate  about 41m
Digest    abc123
`)
}

func TestFrameIsLegibleWithoutColour(t *testing.T) {
	r := running(12, scheduler.Done, scheduler.Done, scheduler.Done, scheduler.Acting, scheduler.Verifying, scheduler.Broken, scheduler.Skipped)
	r.Targets[0].Machines[11].Down = true
	events := []scheduler.Event{{Time: start, Message: "Submitted.", By: "ops"}}
	equal(t, Screen{Width: 60, Height: 24}.Frame(r, events), `
web-image  running  prod/web, 1m35s so far
Waiting for instance 4 to prove healthy.

  ████░░░░░░░░░░░░░░  3/12, about 13m left

  zone 1  ■ ▲ ~ ·
  zone 2  ■ ○ · ·
  zone 3  ■ ✗ · !
  ■ 3 done  ▲ 1 changing  ○ 1 verifying  · 4 to do
  ~ 1 skipped  ! 1 down  ✗ 1 failed

09:00:00  Submitted. (by ops)
`)
}

func TestFrameFitsTheScreenAndHidesNoFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Screen{Width: rapid.IntRange(40, 200).Draw(t, "width"), Height: rapid.IntRange(14, 60).Draw(t, "height"), Colour: true}
		r := running(rapid.IntRange(1, 1000).Draw(t, "machines"))
		machines := r.Targets[0].Machines
		machines[rapid.IntRange(0, len(machines)-1).Draw(t, "failed")].Phase = scheduler.Broken
		frame := s.Frame(r, nil)
		if width, height := lipgloss.Size(frame); width > s.Width || height > s.Height {
			t.Fatalf("the frame is %dx%d:\n%s", width, height, frame)
		}
		if strings.Count(frame, "✗") != 2 {
			t.Fatalf("want the failure in the grid and in the legend:\n%s", frame)
		}
	})
}

func TestFrameKeepsTheNewestEvent(t *testing.T) {
	long := scheduler.Event{Message: strings.Repeat("word ", 100)}
	frame := Screen{Width: 80, Height: 24}.Frame(running(1000), []scheduler.Event{long, long, long, {Message: "newest"}})
	if !strings.HasSuffix(frame, "newest\n") {
		t.Errorf("the newest event is missing:\n%s", frame)
	}
}

func TestHeldUpRolloutSaysWhatToDo(t *testing.T) {
	r := running(3, scheduler.Broken)
	r.State, r.Message, r.AtRest = scheduler.Paused, "Instance 0 failed.", true
	r.Targets[0].State, r.Targets[0].Machines[0].Detail = scheduler.Paused, "unhealthy for 10m"
	r.Next = []service.Suggestion{{Command: "azroll resume web-image --skip 0", Effect: "Goes on without it."}}
	equal(t, Screen{}.Rollout(r), `
web-image  paused  prod/web, 1m35s so far
Instance 0 failed.

  0/3
  · 2 to do  ✗ 1 failed

Needs attention
  failed  0: unhealthy for 10m

Next
  azroll resume web-image --skip 0
      Goes on without it.
`)
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	const evil = "a\x1b]0;title\x07\x1b[2J\u009b31m\u202e\r\nforged\x9b"
	r := running(2, scheduler.Broken)
	r.Name, r.Message, r.Subject, r.By, r.State = evil, evil, evil, evil, evil
	r.Next = []service.Suggestion{{Command: evil, Effect: evil}}
	target := &r.Targets[0]
	target.Stage, target.Notes = evil, []string{evil}
	target.Machines[0] = service.Machine{ID: evil, Zone: evil, Detail: evil, Phase: scheduler.Broken}
	events := []scheduler.Event{{Message: evil, By: evil}}
	p := plan.Plan{Name: evil, Digest: evil, Targets: []plan.Target{{
		Kind: evil, Action: field.Update, Health: evil, Notes: []string{evil}, Irreversible: []string{evil},
		Changes:  []plan.Change{{Field: evil, From: evil, To: evil}},
		Machines: []plan.Machine{{ID: evil, Why: evil}},
		Checks:   []plan.Check{{Name: evil, Detail: evil}},
	}}}
	for _, s := range []Screen{{}, {Width: 300, Height: 50}} {
		text := s.Plan(p) + s.Rollout(r) + s.Frame(r, events) + s.History(events) +
			s.List([]service.Summary{r.Summary}, start) + s.Paragraph(evil)
		if strings.ContainsFunc(strings.ReplaceAll(text, "\n", ""), Unsafe) || strings.Contains(text, "\nforged") {
			t.Errorf("control characters got through:\n%q", text)
		}
	}
}

func TestRanges(t *testing.T) {
	for ids, want := range map[string]string{
		"":         "",
		"10 9 8 3": "3, 8-10",
		"aks-a-1-vmss00000a aks-a-1-vmss000009 aks-a-1-vmss00000c aks-b-2-vmss00000d": "aks-a-1-vmss000009-00000a, 00000c, aks-b-2-vmss00000d",
		"akswin000001 akswin000000":            "akswin000000-000001",
		"vm-b vm-a":                            "vm-a, vm-b",
		"0 2 4 6 8 10 12 14 16 18 20 22 24 25": "0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22 and 2 more",
	} {
		equal(t, ranges(strings.Fields(ids)), want)
	}
}
