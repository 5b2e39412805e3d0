package golden

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/examples"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/test/peers"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compare holds some lines, in any order, to a file in testdata.
func compare(t *testing.T, name string, lines []string) {
	t.Helper()
	slices.Sort(lines)
	got := strings.Join(slices.Compact(lines), "\n") + "\n"
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("stored state or a script may rely on what has changed:\n%s", diff)
	}
}

// inspect visits the product code in shared.
func inspect(t *testing.T, visit func(ast.Node)) {
	t.Helper()
	must(t, filepath.WalkDir(filepath.Join(peers.Root(t), "shared"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
		return nil
	}))
}

// Each line has the tags of one struct, whatever it is called and wherever it is.
func TestJSONTags(t *testing.T) {
	var lines []string
	inspect(t, func(node ast.Node) {
		fields, ok := node.(*ast.StructType)
		if !ok {
			return
		}
		var tags []string
		for _, f := range fields.Fields.List {
			if f.Tag == nil {
				continue
			}
			if tag := reflect.StructTag(strings.Trim(f.Tag.Value, "`")).Get("json"); tag != "" && tag != "-" {
				tags = append(tags, tag)
			}
		}
		if tags != nil {
			slices.Sort(tags)
			lines = append(lines, strings.Join(tags, " "))
		}
	})
	compare(t, "json-tags.txt", lines)
}

func TestStagesAndVerbs(t *testing.T) {
	stored := regexp.MustCompile(`^([sS]tage|[vV]erb)[A-Z]|Stage$`)
	var lines []string
	inspect(t, func(node ast.Node) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 || !stored.MatchString(spec.Names[0].Name) {
			return
		}
		if text, ok := spec.Values[0].(*ast.BasicLit); ok {
			lines = append(lines, text.Value)
		}
	})
	compare(t, "stages-and-verbs.txt", lines)
}

// A pipeline may review a plan with one version of azroll, and apply it with the next.
func TestDigestsOfTheExamples(t *testing.T) {
	text, err := examples.Files.ReadFile("fleet.yaml")
	must(t, err)
	fleet, err := cloud.ParseFleet(text)
	must(t, err)
	w, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Seed: 1})
	must(t, err)
	parser := request.Parser{Tables: kinds.Tables}
	var lines []string
	for _, name := range []string{"bad-image", "create", "delete", "extension", "flexible", "image", "pool-autoscale", "pool-create", "pool-delete", "pool-rename", "pool-resize", "pool-upgrade", "resize", "surge", "vm-resize", "waves", "zones"} {
		text, err := examples.Files.ReadFile(name + ".yaml")
		must(t, err)
		r, err := parser.Parse(text)
		must(t, err)
		p, err := w.Service.Plan(t.Context(), r)
		must(t, err)
		lines = append(lines, fmt.Sprint(name, " ", p.Digest))
	}
	compare(t, "digests.txt", lines)
}
