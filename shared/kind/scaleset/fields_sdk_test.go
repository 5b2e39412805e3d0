package scaleset_test

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/request"
)

// sampleOf returns a valid value of the row that is not its default. Blocks get
// every argument, or only those that an update may change.
func sampleOf(t *testing.T, row field.Row, fixedToo bool) json.RawMessage {
	t.Helper()
	if row.Shape != field.Single {
		row.Shape = field.Single
		return json.RawMessage("[" + string(sampleOf(t, row, fixedToo)) + "]")
	}
	switch row.Type {
	case field.Block:
		var block []byte
		for _, item := range row.Items {
			if fixedToo || item.CreateOnly == "" {
				block = field.Put(block, item.Name, sampleOf(t, item, fixedToo))
			}
		}
		return block
	case field.Bool:
		return field.Truth(row.Default != "true")
	case field.Int:
		return json.RawMessage(strconv.Itoa(row.Min + 1))
	case field.Number:
		return json.RawMessage("0.5")
	case field.JSON, field.Map:
		return json.RawMessage(`{"a":"b"}`)
	case field.ID:
		return field.Quote(thing + "a")
	}
	texts := row.Enum
	if texts == nil {
		texts = []string{"YWJj", "2", "2.1", "PT15M", "https://example.com/a", "ssh-ed25519 AAAA", "2022-11-01"}
	}
	for _, text := range texts {
		if value := field.Quote(text); string(value) != row.Default && (row.Pattern == nil || row.Pattern.MatchString(text)) {
			return value
		}
	}
	t.Fatalf("no sample fits %s", row.Name)
	return nil
}

// throughSDK fails if Azure's own model M drops or alters any part of doc.
func throughSDK[M any](t *testing.T, doc []byte) {
	t.Helper()
	var model M
	if err := json.Unmarshal(doc, &model); err != nil {
		t.Fatal(err)
	}
	if back, err := json.Marshal(model); err != nil || !reflect.DeepEqual(gjson.ParseBytes(doc).Value(), gjson.ParseBytes(back).Value()) {
		t.Errorf("%T turns\n%s\ninto\n%s (%v)", model, doc, back, err)
	}
}

func TestEveryRowRoundTripsThroughTheSDK(t *testing.T) {
	for _, row := range scaleset.Fields {
		if row.Refused != "" || row.Name == field.Extension {
			continue
		}
		t.Run(row.Name, func(t *testing.T) {
			setting := field.Setting{Field: row.Name}
			if row.Child != "" {
				setting.Key = "one"
			}
			changes := func(fixedToo bool) []field.Change {
				r := parseSet(t, string(field.Put(nil, strings.Join(setting.Place(), "."), sampleOf(t, row, fixedToo))))
				if again, err := setParser.Parse(request.Encode(r)); err != nil || !reflect.DeepEqual(again, r) {
					t.Errorf("encoded and parsed again, it is %v (%v)", again.Set, err)
				}
				return scaleset.Fields.Diff(r.Set, nil, nil)
			}
			doc, err := scaleset.Fields.Build(changes(true), []byte("{}"))
			if err != nil || string(doc) == "{}" {
				t.Fatalf("built %s (%v)", doc, err)
			}
			throughSDK[armcompute.VirtualMachineScaleSet](t, doc)
			for _, c := range changes(true) {
				if !row.Secret && !scaleset.Fields.Shows(c, doc) {
					t.Errorf("%s does not show %s", doc, c.Label())
				}
			}
			if row.CreateOnly == "" && row.Child == "" {
				patch, err := scaleset.Fields.Patch(changes(false), nil)
				if err != nil {
					t.Fatal(err)
				}
				throughSDK[armcompute.VirtualMachineScaleSetUpdate](t, patch)
			}
			if path := row.OnMachine; path != "" && row.Child == "" && row.Name != "sku" {
				throughSDK[armcompute.VirtualMachineScaleSetVM](t, field.Put(nil, path, json.RawMessage(gjson.GetBytes(doc, row.Path).Raw)))
			}
		})
	}
}

func TestEveryTerraformArgumentHasARow(t *testing.T) {
	page, err := os.ReadFile("../../../../shared/azure/terraform.md")
	if err != nil {
		t.Skipf("the list of Terraform's arguments is not here: %v", err)
	}
	_, section, _ := strings.Cut(string(page), "## Scale sets")
	section, _, _ = strings.Cut(section, "## Single VMs")
	known := namesIn(scaleset.Fields)
	// Arguments are the cells' snake_case words, and whatever precedes an arrow.
	argument := regexp.MustCompile(`\b([a-z0-9]+(?:_[a-z0-9]+)+)\b|\b([a-z]+) →`)
	var checked int
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) == 4 {
			for _, match := range argument.FindAllStringSubmatch(cells[2], -1) {
				checked++
				if name := match[1] + match[2]; !slices.Contains(known, name) {
					t.Errorf("%s has no row", name)
				}
			}
		}
	}
	if checked < 70 {
		t.Errorf("found only %d arguments to check", checked)
	}
}

func namesIn(table field.Table) []string {
	var names []string
	for _, row := range table {
		for _, name := range slices.Concat([]string{row.Name}, row.Aliases) {
			names = append(names, strings.Split(name, ".")...)
		}
		names = append(names, namesIn(row.Items)...)
	}
	return names
}
