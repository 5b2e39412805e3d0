package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/service/web"
)

const (
	sets   = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/prod/providers/Microsoft.Compute/virtualMachineScaleSets/"
	images = `
images: [{versions: [22.04.202611010, 22.04.202612150, 22.04.202612300]}]
scenario: {releases: [{image_version: 22.04.202612300, never_healthy: true}]}
`
	newImage = "set: {source_image_reference: {version: 22.04.202612150}}\n"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func scaleSet(name string, instances int) string {
	return fmt.Sprintf("- {name: %s, resource_group: prod, instances: %d, zones: ['1', '2', '3'], "+
		"image: {version: 22.04.202611010}, tags: {azroll: manage}}\n", name, instances)
}

// newWorld returns a controller on a simulated Azure with these scale sets.
func newWorld(tb testing.TB, scaleSets string) *rehearsal.World {
	tb.Helper()
	fleet, err := cloud.ParseFleet([]byte("scale_sets:\n" + scaleSets + images))
	check(tb, err)
	w, err := rehearsal.New(rehearsal.Options{Fleet: fleet, Seed: 1, Deployed: true})
	check(tb, err)
	return w
}

// submit starts a rollout as the operator.
func submit(tb testing.TB, w *rehearsal.World, text string) {
	tb.Helper()
	r, err := request.Parser{Tables: kinds.Tables}.Parse([]byte(text))
	check(tb, err)
	_, err = w.Service.Submit(tb.Context(), service.Submission{Request: r, By: "operator@example.com (7c1e4b52-90d3-4f6a-8a27-5be0c3d91f48)"})
	check(tb, err)
}

// as returns the pages as the on-call engineer sees them with these roles.
func as(s service.Service, roles ...string) http.Handler {
	return web.Handler(s, web.Options{Prefix: "/ui", Caller: func(*http.Request) auth.Caller {
		return auth.Caller{Name: "on-call@example.com", ID: "2", Roles: roles}
	}})
}

func get(path string) *http.Request { return httptest.NewRequest(http.MethodGet, path, nil) }

func post(path, form string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// want returns the answer, which must have the status and hold the parts.
func want(tb testing.TB, h http.Handler, r *http.Request, status int, parts ...string) string {
	tb.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	body := w.Body.String()
	shown := body[strings.Index(body, "</head>")+1:]
	if w.Code != status {
		tb.Fatalf("%s %s: status %d, want %d\n%s", r.Method, r.URL, w.Code, status, shown)
	}
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			tb.Fatalf("%s %s lacks %q\n%s", r.Method, r.URL, part, shown)
		}
	}
	return body
}
