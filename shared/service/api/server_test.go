package api_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
)

const secret = "aHVudGVyMi1ob3JzZQ==" // in base64, as custom data must be

var (
	on  = auth.NewGate(func(string) string { return "True" })
	web = cloud.ScaleSet{Name: "web", Instances: 2, Tags: map[string]string{"azroll": "manage", "azroll-vaults": "prod-secrets"}}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func change(name string, target cloud.ScaleSet, set string) string {
	return fmt.Sprintf("name: %s\ntarget: %s\nset: {%s}\n", name, target.ID(), set)
}

// address turns a route, such as "GET /rollouts/{name}?q", into a method and a path.
func address(route, name string) (method, path string) {
	method, path, _ = strings.Cut(route, " ")
	return method, api.Prefix + strings.Replace(path, "{name}", name, 1)
}

// as returns the header with which App Service describes a caller.
func as(roles ...string) http.Header {
	claims := `{"typ":"oid","val":"id-1"},{"typ":"upn","val":"operator@example.com"}`
	for _, role := range roles {
		claims += `,{"typ":"roles","val":"` + role + `"}`
	}
	return http.Header{"X-Ms-Client-Principal": {base64.StdEncoding.EncodeToString([]byte(`{"claims":[` + claims + `]}`))}}
}

type outcome struct {
	status int
	api.Failure
}

// serve calls a server directly. A nil service panics if it is reached.
func serve(t *testing.T, s service.Service, gate auth.Gate, route, body string, header http.Header) outcome {
	t.Helper()
	method, path := address(route, "r1")
	var log bytes.Buffer
	req := httptest.NewRequestWithContext(zerolog.New(&log).WithContext(t.Context()), method, path, strings.NewReader(body))
	req.Header = header
	reply := httptest.NewRecorder()
	api.NewServer(s, kinds.Tables, gate).ServeHTTP(reply, req)
	if route, _, _ = strings.Cut(route, "?"); api.Routes()[route] != nil {
		conforms(t, route, reply.Code, reply.Body.Bytes())
	}
	if shown := reply.Body.String() + log.String(); strings.Contains(shown, secret) || log.Len() == 0 {
		t.Errorf("%s: want a line in the log, and the secret nowhere: %s", route, shown)
	}
	got := outcome{status: reply.Code}
	if err := json.Unmarshal(reply.Body.Bytes(), &got.Failure); err != nil {
		t.Fatalf("%s: %v", route, err)
	}
	return got
}

func (o outcome) want(t *testing.T, status int, code plan.Code, words string) {
	t.Helper()
	if o.status != status || o.Code != code || !strings.Contains(o.Message, words) {
		t.Errorf("got %d %s %q; want %d %s with %q", o.status, o.Code, o.Message, status, code, words)
	}
}

func TestEveryRouteTurnsAway(t *testing.T) {
	for route, roles := range api.Routes() {
		t.Run(route, func(t *testing.T) {
			body := change("r1", web, "sku: Standard_D4s_v5")
			serve(t, nil, auth.Gate{}, route, body, as(auth.Roles()...)).want(t, 403, auth.Off, "authentication is off")
			serve(t, nil, on, route, body, http.Header{}).want(t, 401, auth.NotSignedIn, "no identity")
			nameAlone := http.Header{"X-Ms-Client-Principal-Name": {"operator"}, "X-Ms-Client-Principal-Id": {"id-1"}}
			serve(t, nil, on, route, body, nameAlone).want(t, 401, auth.NotSignedIn, "no identity")
			serve(t, nil, on, route, body, as()).want(t, 403, auth.MissingRole, "operator@example.com (id-1) has none")
			others := slices.DeleteFunc(append(auth.Roles(), "Other.Admin"), func(role string) bool { return slices.Contains(roles, role) })
			serve(t, nil, on, route, body, as(others...)).want(t, 403, auth.MissingRole, roles[0])
			if strings.HasPrefix(route, "GET ") {
				return
			}
			for key, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://other.example"} {
				browser := as(auth.Roles()...)
				browser.Set(key, value)
				serve(t, nil, on, route, body, browser).want(t, 403, auth.CrossSite, "another site")
			}
		})
	}
}

func TestOnlyOperatorsWriteAndOnlyApproversApprove(t *testing.T) {
	for route, roles := range api.Routes() {
		want := auth.Operator
		if route == approve {
			want = auth.Approver
		}
		if strings.HasPrefix(route, "POST /rollouts") && !slices.Equal(roles, []string{want}) {
			t.Errorf("%s is open to %v", route, roles)
		}
	}
	text := change("r1", web, "custom_data: "+secret)
	for route, body := range map[string]string{"POST /plan": text, "POST /drift": fmt.Sprintf(`{"requests":[%q]}`, text)} {
		serve(t, nil, on, route, body, as(auth.Reader, auth.Approver)).want(t, 403, auth.MissingRole, "with a secret")
	}
}

func TestBadCallsNeverReachTheService(t *testing.T) {
	good := change("r1", web, "custom_data: "+secret)
	for _, c := range []struct {
		route, body string
		status      int
		code        plan.Code
		words       string
	}{
		{"POST /plan", "", 400, plan.InvalidRequest, ""},
		{"POST /plan", change("r1", web, "custom_data_file: openapi.yaml"), 400, plan.InvalidRequest, "custom_data_file"},
		{"POST /rollouts", good + "by: someone\n", 400, plan.InvalidRequest, "line 4"},
		{"POST /rollouts", good + strings.Repeat("#", request.MaxSize), 413, api.TooLarge, "1048576"},
		{"POST /rollouts?by=someone", good, 400, plan.InvalidRequest, `no parameter "by"`},
		{"POST /rollouts?expect=", good, 400, plan.InvalidRequest, "exactly one value"},
		{"POST /rollouts?expect=a&expect=b", good, 400, plan.InvalidRequest, "exactly one value"},
		{"POST /rollouts?expect=%zz", good, 400, plan.InvalidRequest, "malformed"},
		{"POST /rollouts/{name}/resume", `{"by":"someone"}`, 400, plan.InvalidRequest, `"by"`},
		{"POST /rollouts/{name}/resume", `{} {"skip":["1"]}`, 400, plan.InvalidRequest, "not the JSON"},
		{"POST /rollouts/{name}/pause", `{"skip":["1"]}`, 400, plan.InvalidRequest, `"skip"`},
		{"POST /rollouts/{name}/retry", "name: r1", 400, plan.InvalidRequest, "target"},
		{"POST /drift", `{"requests":[]}`, 400, plan.InvalidRequest, "from 1 to 100"},
		{"POST /drift", fmt.Sprintf(`{"requests":[%q,{"name":"r2"}]}`, good), 400, plan.InvalidRequest, "requests[1]"},
		{"POST /rollouts/{name}/forget", "", 404, api.NoSuchRoute, "no route"},
		{"DELETE /rollouts/{name}", "", 405, api.NoSuchRoute, "only GET"},
		{"DELETE /rollouts/{name}/history", "", 405, api.NoSuchRoute, "only GET"},
		{"PUT /rollouts/{name}/history", "[]", 405, api.NoSuchRoute, "only GET"},
		{"POST /rollouts/{name}/history", "[]", 405, api.NoSuchRoute, "only GET"},
	} {
		t.Run(c.route, func(t *testing.T) {
			serve(t, nil, on, c.route, c.body, as(auth.Operator)).want(t, c.status, c.code, c.words)
			serve(t, nil, on, c.route, c.body, http.Header{}).want(t, 401, auth.NotSignedIn, "")
		})
	}
}

type broken struct{ service.Service }

func (broken) List(context.Context) ([]service.Summary, error) {
	return nil, errors.New("the table is down")
}

func TestFaultsAreJSON(t *testing.T) {
	serve(t, broken{}, on, "GET /rollouts", "", as(auth.Reader)).want(t, 500, api.Internal, "the table is down")
	serve(t, broken{}, on, "GET /drift", "", as(auth.Reader)).want(t, 500, api.Internal, "its log describes")
}
