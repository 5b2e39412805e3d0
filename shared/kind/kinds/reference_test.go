package kinds_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/resource"
)

var update = flag.Bool("update", false, "rewrite docs/fields.md from the field tables")

const referenceHead = `# Fields

<!-- Generated from the field tables: go test ./shared/kind/kinds -update -->

Fields under ` + "`set`" + ` are named as in Terraform's azurerm provider. The action is the least that makes a new value take effect on a machine.

## Where azroll does less than Terraform

| Change | Terraform | azroll | Why |
|---|---|---|---|
| A set's user data, extensions, data disks or boot diagnostics | Updates and reimages | Updates, with no reboot | None of them lives on the OS disk |
| A set's size | Updates and reimages | Restarts | A resize keeps the disk |
| A set's image | Updates and reimages | Reimages only if the update left the old version | The update usually replaces the disk |
| A pool's FIPS mode | Rotates the pool | Lets AKS reimage the nodes | AKS can change it in place on Linux |
| A pool's size, with ` + "`rename_to`" + ` | Builds two pools | Builds one | Pods move once |
`

func TestTheReferencePageIsCurrent(t *testing.T) {
	const path = "../../../docs/fields.md"
	page := referenceHead
	for _, kind := range []struct {
		title string
		of    resource.Type
	}{{"Scale sets", resource.ScaleSet}, {"VMs", resource.VM}, {"Node pools", resource.NodePool}} {
		page += "\n## " + kind.title + "\n\n| Field | Value | Action | Notes |\n|---|---|---|---|\n" + rows("", kinds.Tables[kind.of], field.Row{})
	}
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page {
		t.Errorf("docs/fields.md is out of date (%v); run go test ./shared/kind/kinds -update", err)
	}
}

func rows(prefix string, table field.Table, parent field.Row) string {
	var lines strings.Builder
	for _, row := range table {
		row.Action, row.Deallocate = max(row.Action, parent.Action), row.Deallocate || parent.Deallocate
		fmt.Fprintf(&lines, "| `%s%s` | %s | %s | %s |\n", prefix, row.Name, value(row), action(row), strings.ReplaceAll(notes(row), "|", `\|`))
		lines.WriteString(rows(prefix+row.Name+".", row.Items, row))
	}
	return lines.String()
}

func value(row field.Row) string {
	if row.Refused != "" {
		return ""
	}
	name := map[field.Type]string{
		field.ID: "resource ID", field.Base64: "base64", field.Int: "whole number", field.Number: "number",
		field.Bool: "true or false", field.Map: "map", field.Block: "block", field.JSON: "JSON",
	}[row.Type]
	name = cmp.Or(strings.Join(row.Enum, ", "), name, "text")
	if row.Shape != field.Single && !row.Lone {
		return "list: " + name
	}
	return name
}

func action(row field.Row) string {
	switch {
	case row.Refused != "":
		return "refused"
	case row.CreateOnly != "":
		return "create only"
	case row.Deallocate:
		return "restart, deallocated"
	}
	return row.Action.String()
}

func notes(row field.Row) string {
	parts := []string{row.Doc}
	note := func(applies bool, text string) {
		if applies {
			parts = append(parts, strings.ToUpper(text[:1])+strings.TrimSuffix(text[1:], ".")+".")
		}
	}
	reason := cmp.Or(row.Refused, row.CreateOnly)
	note(reason != "", reason)
	note(row.Only != 0, "only "+row.Only.String())
	note(row.Secret, "a secret")
	note(row.OneWay || row.Grows, "cannot be taken back")
	note(len(row.Aliases) > 0, "also `"+strings.Join(row.Aliases, "`, `")+"`")
	return strings.TrimSpace(strings.Join(parts, " "))
}
