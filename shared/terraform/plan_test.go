package terraform_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/terraform"
)

var tables = kinds.Tables

const (
	group = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/prod/providers/"
	setID = group + "Microsoft.Compute/virtualMachineScaleSets/web"

	linuxSet  = "azurerm_linux_virtual_machine_scale_set"
	flexible  = "azurerm_orchestrated_virtual_machine_scale_set"
	extension = "azurerm_virtual_machine_scale_set_extension"
	linuxVM   = "azurerm_linux_virtual_machine"
	pool      = "azurerm_kubernetes_cluster_node_pool"
	cluster   = "azurerm_kubernetes_cluster"
)

var ids = map[string]string{
	linuxVM: group + "Microsoft.Compute/virtualMachines/db",
	cluster: group + "Microsoft.ContainerService/managedClusters/aks",
	pool:    group + "Microsoft.ContainerService/managedClusters/aks/agentPools/work",
}

// A change is one entry of resource_changes. Its objects are written without
// their braces, and with ' for ".
type change struct{ kind, actions, before, after, unknown, sensitive string }

func quoted(text string) string { return strings.ReplaceAll(text, "'", `"`) }

func (c change) String() string {
	kind := cmp.Or(c.kind, linuxSet)
	side := func(arguments string) string {
		switch {
		case arguments == "":
			return "null"
		case kind == extension:
			return fmt.Sprintf("{'virtual_machine_scale_set_id':'%s',%s}", strings.ToLower(setID), arguments)
		}
		return fmt.Sprintf("{'id':'%s',%s}", cmp.Or(ids[kind], setID), arguments)
	}
	return quoted(fmt.Sprintf(`{'address':'%s.x','mode':'managed','type':'%[1]s','name':'x','change':
		{'actions':[%s],'before':%s,'after':%s,'after_unknown':{%s},'before_sensitive':{},'after_sensitive':{%s}}}`,
		kind, cmp.Or(c.actions, "'update'"), side(c.before), side(c.after), c.unknown, c.sensitive))
}

func planOf(changes ...change) []byte {
	list := field.Each(changes, func(c change) json.RawMessage { return json.RawMessage(c.String()) })
	return fmt.Appendf(nil, `{"format_version":"1.2","planned_values":{},"resource_changes":%s}`, list)
}

// imported returns the set of a plan's request, and its notes. No test's secret
// may be in anything that is printed.
func imported(t *testing.T, data []byte) (set string, notes []terraform.Note) {
	t.Helper()
	p, err := terraform.Read(data, kinds.All)
	if err != nil {
		t.Fatal(err)
	}
	printed := fmt.Sprint(p.Notes)
	if len(p.Targets) > 0 {
		doc, jsonErr := p.JSON("")
		text, yamlErr := p.YAML("")
		if jsonErr != nil || yamlErr != nil {
			t.Fatal(jsonErr, yamlErr)
		}
		fromJSON, _ := request.Parser{Tables: tables}.Parse(doc)
		fromYAML, _ := request.Parser{Tables: tables}.Parse(text)
		if string(request.Encode(fromJSON)) != string(request.Encode(fromYAML)) {
			t.Errorf("the two forms differ:\n%s\n%s", doc, text)
		}
		set, printed = gjson.GetBytes(doc, "set|@ugly").Raw, printed+string(doc)+string(text)
	}
	if strings.Contains(printed, "hush") {
		t.Errorf("a secret is printed: %s", printed)
	}
	return set, p.Notes
}

func TestChanges(t *testing.T) {
	for name, tt := range changeCases {
		t.Run(name, func(t *testing.T) {
			set, notes := imported(t, planOf(tt.change))
			if want := quoted(tt.set); set != want {
				t.Errorf("set is\n%s, want\n%s", set, want)
			}
			if len(notes) != len(tt.notes) {
				t.Fatalf("notes are %q, want %q", notes, tt.notes)
			}
			for i, n := range notes {
				if !strings.Contains(n.String(), tt.notes[i]) {
					t.Errorf("note %q lacks %q", n, tt.notes[i])
				}
			}
		})
	}
}

func TestExtensionJoinsItsSet(t *testing.T) {
	ext := change{kind: extension, before: `'name':'app','force_update_tag':''`, after: `'name':'app','force_update_tag':'2'`}
	set, _ := imported(t, planOf(change{before: `'sku':'A'`, after: `'sku':'B'`}, ext))
	if want := quoted(`{'sku':'B','extension':{'app':{'force_update_tag':'2'}}}`); set != want {
		t.Errorf("set is %s, want %s", set, want)
	}
	if set, notes := imported(t, planOf(ext, change{actions: `'delete'`, before: `'sku':'A'`})); set != "" || len(notes) != 2 {
		t.Errorf("the extension of a deleted set gives %s and %q", set, notes)
	}
}

func TestMissed(t *testing.T) {
	for c, want := range map[change]bool{
		{before: `'novel':1`, after: `'novel':2`}:                       true,
		{before: `'custom_data':'AAAA'`, after: `'custom_data':'hush'`}: true,
		{before: `'tags':{}`, after: `'tags':{'azroll':'manage'}`}:      false,
		{actions: `'create'`, after: `'sku':'B'`}:                       false,
	} {
		if _, notes := imported(t, planOf(c)); len(notes) != 1 || notes[0].Missed != want {
			t.Errorf("%s gives %q; want one note with Missed %t", c.after, notes, want)
		}
	}
}

func TestNameFollowsThePlan(t *testing.T) {
	nameAt := func(time string) string {
		p, _ := terraform.Read(field.Put(planOf(change{before: `'sku':'A'`, after: `'sku':'B'`}), "timestamp", field.Quote(time)), kinds.All)
		doc, _ := p.JSON("")
		return gjson.GetBytes(doc, "name").Str
	}
	first, again, later := nameAt("2027-01-02T10:00:00Z"), nameAt("2027-01-02T10:00:00Z"), nameAt("2027-01-09T10:00:00Z")
	if !strings.HasPrefix(first, "web-tf-") || first != again || first == later {
		t.Errorf("names are %q, %q and %q", first, again, later)
	}
}

func TestEncodings(t *testing.T) {
	text := planOf(change{before: `'tags':null`, after: `'tags':{'city':'Zürich'}`})
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	for _, data := range [][]byte{wide, append([]byte("\ufeff"), text...)} {
		if set, _ := imported(t, data); set != `{"tags":{"city":"Zürich"}}` {
			t.Errorf("set is %s", set)
		}
	}
}

func TestNotPlans(t *testing.T) {
	for text, want := range map[string]string{
		"PK\x03\x04\x14": "binary plan file; run `terraform show -json",
		" \n":            "empty file",
		"{\n\"a\": hush": "not valid JSON, at line 2",
		`[]`:             "not a Terraform plan",

		`{"version":4,"lineage":"x"}`:                                 "a state, not a plan; run",
		`{"format_version":"1.0","values":{}}`:                        "a state, not a plan; run",
		"{\"@level\":\"info\"}\n{\"@level\":\"info\"}":                "the log of",
		`{"format_version":"2.0","planned_values":{}}`:                "unsupported plan format version",
		`{"format_version":"1.2","planned_values":{},"errored":true}`: "ended in an error",
		`{"format_version":"1.2","resource_changes":[null]}`:          "holds no change",
	} {
		if _, err := terraform.Read([]byte(text), kinds.All); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
