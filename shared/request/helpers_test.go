package request_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

const (
	group  = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod"
	target = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/web"
	image  = group + "/providers/Microsoft.Compute/images/base"
	// head is the first two lines of a request for a scale set.
	head = "name: web\ntarget: " + target + "\n"
	// poolHead is the same for the made-up table below.
	poolHead = "name: web\ntarget: " + group + "/providers/Microsoft.ContainerService/managedClusters/aks/agentPools/work\n"
)

// madeUp has the kinds of row that a scale set's table lacks.
var madeUp = field.Table{
	{Name: "note", Type: field.Text, Doc: "Text.", Clearable: true},
	{Name: "mode", Type: field.Name, Doc: "An enum.", Enum: []string{"System", "User"}},
	{Name: "os.disk.encrypted", Type: field.Bool, Doc: "Two blocks deep.", Clearable: true},
	{Name: "os.disk.size", Type: field.Int, Doc: "Unbounded.", Clearable: true},
	{Name: "labels", Type: field.Map, Doc: "A map that is not tags."},
}

var files = fstest.MapFS{
	"init.yaml":  {Data: []byte("\xef\xbb\xbfa\r\n\xff")},
	"utf16.yaml": {Data: []byte("\xff\xfe#\x00c\x00l\x00o\x00u\x00d\x00-\x00c\x00")},
	"marked.sh":  {Data: []byte("\xef\xbb\xbf#!/bin/sh\n")},
	"empty.txt":  {},
	"big.bin":    {Data: make([]byte, 64<<10+1)},
}

var parser = request.Parser{
	Tables:   request.Tables{resource.ScaleSet: scaleset.Fields, resource.NodePool: madeUp},
	ReadFile: func(name string) ([]byte, error) { return fs.ReadFile(files, name) },
}

func parse(t *testing.T, text string) request.Request {
	t.Helper()
	r, err := parser.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func problems(t *testing.T, text string) request.Problems {
	t.Helper()
	_, err := parser.Parse([]byte(text))
	ps, ok := err.(request.Problems) //nolint:errorlint // Parse promises this very type
	if !ok || len(ps) == 0 {
		t.Fatalf("got %v, want problems", err)
	}
	return ps
}

func settings(r request.Request) string {
	var all []string
	for _, s := range r.Set {
		all = append(all, s.Label()+"="+string(s.Value))
	}
	return strings.Join(all, " ")
}
