package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// setRows are the rows of a scale set and of its blocks, by their full names.
var setRows = flatten("", scaleset.Fields)

func flatten(block string, table field.Table) map[string]field.Row {
	rows := map[string]field.Row{}
	for _, row := range table {
		rows[block+row.Name] = row
		if changeable(row) {
			maps.Copy(rows, flatten(block+row.Name+".", row.Items))
		}
	}
	return rows
}

func changeable(row field.Row) bool { return row.Refused == "" && row.CreateOnly == "" }

// variantsFor lists the kinds of set that have the row, with Windows only where it must be.
func variantsFor(row field.Row) []setVariant {
	var variants []setVariant
	for _, flexible := range []bool{false, true} {
		if v := (setVariant{!row.Only.Allows(false, flexible), flexible}); row.Only.Allows(v.windows, v.flexible) {
			variants = append(variants, v)
		}
	}
	return variants
}

// nest writes a row's value inside its blocks, naming those of a [furnishedSet].
func nest(row, value string) string {
	names := strings.Split(row, ".")
	set := names[len(names)-1] + ": " + expandIDs(value)
	for _, block := range slices.Backward(names[:len(names)-1]) {
		format := map[string]string{
			"data_disk": "[{lun: 0, %s}]", "network_interface": "[{name: nic, %s}]", "ip_configuration": "[{name: ip, %s}]",
			"public_ip_address": "[{name: public, %s}]", "extension": "{logs: {%s}}",
		}[block]
		switch {
		case block == "extension" && strings.Contains(row, "from_key_vault"):
			format = "{vaulted: {%s}}"
		case format == "":
			format = "{%s}"
		}
		set = block + ": " + fmt.Sprintf(format, set)
	}
	return set
}

// TestEverySetField changes each field alone, on Uniform and Flexible sets. It
// compares the whole model and all that each machine runs with what they were,
// and again after a rollback.
func TestEverySetField(t *testing.T) {
	t.Parallel()
	untested := maps.Clone(setRows)
	maps.DeleteFunc(untested, func(_ string, row field.Row) bool { return !changeable(row) })
	for _, c := range setCases {
		names := strings.Fields(c.row)
		for _, name := range names {
			if _, ok := untested[name]; !ok {
				t.Errorf("%s has two cases, or is no field that can change", name)
			}
			delete(untested, name)
		}
		c.row = names[0]
		for _, v := range variantsFor(setRows[c.row]) {
			t.Run(fmt.Sprintf("%s/flexible=%t", c.row, v.flexible), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, v.fleet(t), 1)
				if err := errors.Join(c.play(t, w), alwaysTrue(w)); err != nil {
					t.Errorf("%v%.3000s", err, histories(t.Context(), w))
				}
			})
		}
	}
	if len(untested) > 0 {
		t.Errorf("no case changes %v", slices.Sorted(maps.Keys(untested)))
	}
}

func (c setCase) play(t *testing.T, w *rehearsal.World) error {
	if c.prior != "" {
		prior := change(t, webID, nest(c.row, c.prior))
		prior.Name = "prior"
		if _, err := applied(t, w, prior); err != nil {
			return err
		}
	}
	before, calls := snapshot(t, w), len(w.Cloud.Calls())
	r := change(t, webID, nest(c.row, c.value))
	planned, err := applied(t, w, r)
	if err != nil {
		return err
	}
	if err := errors.Join(
		snapshot(t, w).compare(t, before.edited(t, c.edits)),
		c.checkCost(w, planned, before, calls),
	); err != nil {
		return err
	}
	if again, err := w.Service.Plan(t.Context(), r); err != nil || !again.Empty() || again.Refusal() != nil {
		return errors.Join(err, fmt.Errorf("want nothing left to do, got %+v", again.Targets))
	}
	if c.oneWay {
		return expect(planned, []string{"irreversible.#>0"})
	}
	if err := errors.Join(
		expect(planned, []string{"irreversible="}),
		expect(order(t, w, scheduler.Rollback).Summary, []string{"state=rolled_back"}),
		snapshot(t, w).compare(t, before),
	); err != nil {
		return fmt.Errorf("rollback: %w", err)
	}
	return nil
}

func applied(t *testing.T, w *rehearsal.World, r request.Request) (plan.Target, error) {
	result, err := w.Apply(t.Context(), r)
	if err != nil {
		return plan.Target{}, err
	}
	return result.Plan.Targets[0], expect(result.Rollout.Summary, []string{"state=succeeded"})
}

// checkCost judges the plan, the calls from the given one on, and what happened to machines since before.
func (c setCase) checkCost(w *rehearsal.World, planned plan.Target, before setState, from int) error {
	machines := machinesOf(w, webID)
	for i, was := range before.machines {
		machines[i].Reboots -= was.Reboots
		machines[i].Wipes -= was.Wipes
	}
	var writes []call
	for _, made := range w.Cloud.Calls()[from:] {
		writes = append(writes, call{Method: made.Method, Path: made.Path})
	}
	return errors.Join(
		expect(planned, []string{"action=" + c.cost.action}),
		expect(w.Cloud.Total(), []string{"max_down<=1"}),
		expectRows(machines, every, strings.Fields(c.cost.machine+" "+c.truth)),
		expectRows(writes, some, strings.Fields(c.cost.someWrite)),
		expectRows(writes, func(passed, _ int) bool { return passed == 0 || c.cost.noWrite == "" }, strings.Fields(c.cost.noWrite)),
	)
}

// A setState is a set's model, and the truth about its machines.
type setState struct {
	model    json.RawMessage
	machines []machine
}

func snapshot(t *testing.T, w *rehearsal.World) setState {
	model, err := modelOf(t.Context(), w, webID)
	must(t, err)
	return setState{model, machinesOf(w, webID)}
}

func (s setState) edited(t *testing.T, edits string) setState {
	s.machines = slices.Clone(s.machines)
	for edit := range strings.Lines(expandIDs(edits)) {
		path, value, _ := strings.Cut(strings.TrimSpace(edit), "=")
		apply := func(doc *json.RawMessage, path string) {
			changed, err := sjson.SetRawBytes(*doc, path, []byte(value))
			must(t, err)
			*doc = changed
		}
		if hidden := strings.HasSuffix(path, ".customData") || strings.HasSuffix(path, ".protectedSettings"); !hidden {
			apply(&s.model, path)
		}
		// The API version concerns only how later members are made.
		if inner, ok := strings.CutPrefix(path, inProfile); ok && !strings.HasSuffix(path, ".networkApiVersion") {
			for i := range s.machines {
				apply(&s.machines[i].Profile, inner)
			}
		}
	}
	return s
}

func (s setState) compare(t *testing.T, want setState) error {
	errs := []error{
		differs(t, "the model", want.model, s.model),
		expectRows(s.machines, every, strings.Fields("healthy=true power=running data_disks_intact=true")),
	}
	for i, m := range want.machines {
		errs = append(errs, differs(t, "machine "+m.ID, m.Profile, s.machines[i].Profile))
	}
	return errors.Join(errs...)
}

func differs(t *testing.T, what string, want, got []byte) error {
	if diff := cmp.Diff(leaves(t, want), leaves(t, got)); diff != "" {
		return fmt.Errorf("%s differs (-want +got):\n%s", what, diff)
	}
	return nil
}

// leaves lists a document's values by path. It leaves out what Azure writes by
// itself, and what it takes to be the same as nothing.
func leaves(t *testing.T, doc []byte) map[string]any {
	var root any
	must(t, json.Unmarshal(doc, &root))
	found := map[string]any{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, value := range node {
				switch {
				case strings.HasSuffix(path, ".userAssignedIdentities"):
					found[path+"."+key] = true
				case key != "etag" && key != "provisioningState":
					walk(path+"."+key, value)
				}
			}
		case []any:
			for i, value := range node {
				walk(fmt.Sprint(path, ".", i), value)
			}
		default:
			if !slices.Contains([]any{nil, false, "", "None", "UTC", "ImageDefault"}, node) {
				found[path] = node
			}
		}
	}
	walk("", root)
	return found
}

// TestFixedSetFieldsAreRefused asks for a change of each field that cannot have one.
func TestFixedSetFieldsAreRefused(t *testing.T) {
	t.Parallel()
	for name, row := range setRows {
		if changeable(row) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, variantsFor(row)[0].fleet(t), 1)
			said := refusalOf(t, w, nest(name, otherValue(name, row)))
			if !strings.Contains(said, name[strings.LastIndex(name, ".")+1:]) || !strings.Contains(said, row.Refused+row.CreateOnly) {
				t.Errorf("want a refusal with the field and the way forward, got %q", said)
			}
			must(t, expect(w.Cloud.Total(), []string{"writes=0"}))
		})
	}
}

// refusalOf returns why a change is refused, whether as it is read or as it runs.
func refusalOf(t *testing.T, w *rehearsal.World, set string) string {
	r, err := request.Parser{Tables: kinds.Tables}.Parse(fmt.Appendf(nil, "{name: change, target: %q, set: {%s}}", webID, set))
	if err != nil {
		return err.Error()
	}
	result, err := w.Apply(t.Context(), r)
	must(t, err)
	must(t, expect(result.Rollout.Summary, []string{"state=refused"}))
	return result.Rollout.Message
}

// otherValue returns a valid value that a [furnishedSet] does not have.
func otherValue(name string, row field.Row) string {
	switch {
	case fixedValues[name] != "":
		return fixedValues[name]
	case len(row.Enum) > 0:
		return row.Enum[len(row.Enum)-1]
	case row.Type == field.Bool:
		return fmt.Sprint(row.Default != "true")
	case row.Type == field.Int:
		return "2"
	case row.Type == field.ID:
		return "$COMPUTE/things/other"
	}
	return "other"
}
