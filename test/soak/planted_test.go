package soak

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var planted = flag.Bool("planted", false, "check that the simulation catches planted bugs, which takes a build for each")

// A bug is one edit to a file in shared. It is laid over the file for one build,
// and never written to it.
type bug struct{ name, file, right, wrong string }

var bugs = []bug{
	{"budget_off_by_one", "scheduler/budget.go", "running) + c.healthySpares", "running) + c.healthySpares + 1"},
	{"no_watch", "scheduler/watch.go", "if !now.Before(until) && r.settled(w) {", "if true {"},
	{"zones_together", "scheduler/admit.go", "return zoneIsFree && s.inCurrentZone(u)", "return true"},
	{"no_health_gate", "scheduler/health.go", "healthy := u.serves()", "healthy := !u.Busy"},
	{"skips_count_as_success", "scheduler/result.go", "\tcase unfinished != \"\":", "\tcase false:"},
	{"protection_ignored", "kind/scaleset/plan.go", "case i.protected:", "case false:"},
	{"stopped_machines_started", "kind/scaleset/plan.go", "case i.view.Stopped() && action >= field.Restart:", "case false:"},
	{"data_disks_reimaged", "kind/scaleset/driver/send.go", "case scaleset.VerbReimage:", `case scaleset.VerbReimage:
		return only(sets.BeginReimageAll(ctx, id.Group, id.Name, &compute.VirtualMachineScaleSetsClientBeginReimageAllOptions{VMInstanceIDs: optional}))
		case "never":`},
	{"foreign_pool_deleted", "kind/nodepool/driver/driver.go", "return pools.BeginDelete(ctx,", `_, _ = pools.BeginDelete(ctx, id.Group, id.Cluster, "other", nil)
		return pools.BeginDelete(ctx,`},
	{"repairs_not_restored", "kind/scaleset/patch.go", "case !on && stage == suspended.stage():", "case false:"},
	{"undo_note_left_behind", "kind/scaleset/patch.go", "tags := []tag{{plan.NoteTag, wanted.String()}, {CreatingTag, \"\"}}", "tags := []tag{{plan.NoteTag, \"rollout=\" + m.Rollout}}"},
	{"undo_note_not_read", "plan/note.go", `case "suspended":`, `case "never":`},
	{"owners_limit_ignored", "plan/consent.go", "case !owner.Allows(t.Action):", "case false:"},
	{"amendment_not_approved", "engine/review.go", "case t.Approval:", "case false:"},
	{"newer_rollout_overwritten", "admission/claims.go", "} else if newer {", "} else if newer && false {"},
	{"their_change_rolled", "kind/scaleset/guard.go", "m.Breached = model.guard(m.Changes) != m.Guard", "m.Breached = false"},
	{"lock_ignored", "engine/prepare.go", "if l.Value.Position(r) > 0 && !r.Baking() {", "if false {"},
	{"timer_revives_nothing", "engine/messages.go", "e.reconcile(ctx, name, wakeOverdue)", "e.reconcile(ctx, name, wakeNone)"},
	{"acting_without_saving", "engine/step.go", "\tif err != nil || r == nil {", "\tif r == nil || err != nil && len(sends) == 0 {"},
}

func TestPlantedBugs(t *testing.T) {
	if !*planted {
		t.Skip("make planted runs this")
	}
	violation := regexp.MustCompile(`make soak SEEDS=1 FIRST=.{1,200}`)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", b.overlay(t), "-run", "TestSeeds", ".", "-stop", "-seeds", "2000").CombinedOutput()
			if !violation.Match(out) {
				t.Fatalf("no seed caught it:\n%s", out)
			}
			t.Logf("caught by %s", violation.Find(out))
		})
	}
}

// overlay returns a file for go test -overlay that plants the bug.
func (b bug) overlay(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", "shared", b.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if n := strings.Count(string(source), b.right); err != nil || n != 1 {
		t.Fatalf("%s has %q %d times: %v", b.file, b.right, n, err)
	}
	write := func(name string, data []byte) string {
		file := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	edited := write("bug.go", []byte(strings.Replace(string(source), b.right, b.wrong, 1)))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: edited}})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", overlay)
}
