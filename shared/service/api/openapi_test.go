package api_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
)

// spec is openapi.yaml, as JSON.
var spec = sync.OnceValue(func() gjson.Result {
	var doc any
	if err := yaml.Unmarshal(must(os.ReadFile("openapi.yaml")), &doc); err != nil {
		panic(err)
	}
	return gjson.ParseBytes(must(json.Marshal(doc)))
})

// operations returns those of the file, by "METHOD PATH".
func operations() map[string]gjson.Result {
	all := map[string]gjson.Result{}
	for path, item := range spec().Get("paths").Map() {
		for method, operation := range item.Map() {
			if method != "parameters" {
				all[strings.ToUpper(method)+" "+path] = operation
			}
		}
	}
	return all
}

// conforms fails the test unless the file describes this reply of this route.
func conforms(t *testing.T, route string, status int, body []byte) {
	t.Helper()
	ref := operations()[route].Get("responses." + strconv.Itoa(status) + ".$ref").String()
	if ref == "" {
		t.Fatalf("%s answered %d, which openapi.yaml does not list: %s", route, status, body)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("openapi.json", spec().Value()); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("openapi.json" + ref + "/content/application~1json/schema"))
	if err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(body)))); err != nil {
		t.Errorf("%s answered %d with %s: %v", route, status, body, err)
	}
}

func TestOpenAPIHasTheRoutesAndTheirRoles(t *testing.T) {
	documented := map[string][]string{}
	for route, operation := range operations() {
		for _, role := range operation.Get("security.#.entra.0").Array() {
			documented[route] = append(documented[route], role.String())
		}
	}
	if diff := cmp.Diff(api.Routes(), documented); diff != "" {
		t.Errorf("(-served +documented):\n%s", diff)
	}
}

// Real replies leave optional members out, so this compares the types themselves.
func TestOpenAPIHasEveryMember(t *testing.T) {
	for name, body := range map[string]any{
		"Caller": api.Caller{}, "Failure": api.Failure{}, "Resumption": api.Resumption{}, "Release": api.Release{}, "Comparison": api.Comparison{},
		"Plan": plan.Plan{}, "Rollout": service.Rollout{}, "Summary": service.Summary{}, "Event": scheduler.Event{}, "Drift": service.Drift{},
	} {
		sameMembers(t, name, reflect.TypeOf(body), spec().Get("components.schemas."+name))
	}
}

func sameMembers(t *testing.T, place string, typ reflect.Type, schema gjson.Result) {
	switch _, isText := reflect.PointerTo(typ).MethodByName("MarshalText"); {
	case isText:
	case typ.Kind() == reflect.Pointer:
		sameMembers(t, place, typ.Elem(), schema)
	case typ.Kind() == reflect.Slice:
		sameMembers(t, place, typ.Elem(), schema.Get("items"))
	case typ.Kind() == reflect.Struct:
		documented := properties(schema)
		for _, f := range reflect.VisibleFields(typ) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if f.Anonymous || !f.IsExported() || name == "-" {
				continue
			}
			if member, ok := documented[name]; ok {
				sameMembers(t, place+"."+name, f.Type, member)
			} else {
				t.Errorf("openapi.yaml lacks %s.%s", place, name)
			}
			delete(documented, name)
		}
		if len(documented) > 0 {
			t.Errorf("%s has no %v", place, slices.Sorted(maps.Keys(documented)))
		}
	}
}

func properties(schema gjson.Result) map[string]gjson.Result {
	if ref, ok := strings.CutPrefix(schema.Get("$ref").String(), "#/"); ok {
		return properties(spec().Get(strings.ReplaceAll(ref, "/", ".")))
	}
	all := schema.Get("properties").Map()
	for _, base := range schema.Get("allOf").Array() {
		maps.Copy(all, properties(base))
	}
	return all
}
