package terraform_test

import (
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/terraform"
)

func planFile(changes string) string {
	return `{"format_version":"1.2","resource_changes":[` + changes + `]}`
}

func TestPlansAreRefusedByTheLimitOrEncoding(t *testing.T) {
	for want, file := range map[string][]byte{
		"limit of 64 MiB":           make([]byte, 64<<20+1),
		"limit of 200 levels":       []byte(planFile(strings.Repeat("[", 199) + strings.Repeat("]", 199))),
		"limit of 100000 resources": []byte(planFile(strings.Repeat("0,", 100_000) + "0")),
		"not valid UTF-8":           []byte(planFile("{\"address\":\"caf\xe9\"}")),
	} {
		if _, err := terraform.Read(file, kinds.All); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
}

func TestBracketsInTextAreNotNesting(t *testing.T) {
	file := planFile(`{"address":"\"` + strings.Repeat("[", 300) + `\\","change":{"actions":["no-op"]}}`)
	if _, err := terraform.Read([]byte(file), kinds.All); err != nil {
		t.Error(err)
	}
}

// Whatever an import prints must be a request that azroll takes.
func FuzzRead(f *testing.F) {
	for _, c := range []change{
		{actions: "'update'", before: "'sku':'Standard_D2s_v5','tags':{'a':'b'}", after: "'sku':'Standard_D4s_v5','tags':{'a':'1.10'}"},
		{kind: pool, actions: "'update'", before: "'node_labels':null", after: "'node_labels':{'a':'no'}"},
	} {
		f.Add(planFile(c.String()))
	}
	f.Fuzz(func(t *testing.T, file string) {
		p, err := terraform.Read([]byte(file), kinds.All)
		if err != nil || len(p.Targets) == 0 {
			return
		}
		text, err := p.YAML("imported")
		if err != nil {
			return
		}
		if _, err := (request.Parser{Tables: tables}).Parse(text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	})
}
