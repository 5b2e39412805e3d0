package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
)

var untagged = cloud.ScaleSet{Name: "batch", Instances: 2}

// A controller is the real engine and handlers in a sandbox, under the stand-in host.
type controller struct {
	*sandbox.Sandbox
	t *testing.T
}

func start(t *testing.T) controller {
	t.Parallel()
	var log bytes.Buffer
	box := must(sandbox.Start(t.Context(), sandbox.Options{Speed: 100, Log: &log, Fleet: cloud.Fleet{
		ScaleSets: []cloud.ScaleSet{web, untagged},
		Vaults:    []cloud.Vault{{Name: "payroll", Secrets: []cloud.Secret{{Name: "init", Value: secret}}}},
	}}))
	t.Cleanup(func() {
		if err := box.Close(); err != nil || strings.Contains(log.String(), secret) {
			t.Errorf("closing gave %v, and the log must hold no secret: %s", err, &log)
		}
	})
	return controller{box, t}
}

func fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func (c controller) client(name string, roles ...string) *api.Client {
	return must(api.NewClient(c.ControllerURL, fixed(c.Token(name, roles...))))
}

func parse(text string) request.Request {
	return must(request.Parser{Tables: kinds.Tables}.Parse([]byte(text)))
}

// call is an operator's or an approver's, whose reply must have the status and fit openapi.yaml.
func (c controller) call(route, name, body string, status int) []byte {
	c.t.Helper()
	method, path := address(route, name)
	req := must(http.NewRequestWithContext(c.t.Context(), method, c.ControllerURL+path, strings.NewReader(body)))
	token := c.Token("operator@example.com", auth.Operator)
	if route == approve {
		token = c.Token("approver@example.com", auth.Approver)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	defer reply.Body.Close()
	data := must(io.ReadAll(reply.Body))
	if reply.StatusCode != status || bytes.Contains(data, []byte(secret)) {
		c.t.Fatalf("%s answered %d, want %d and no secret: %s", route, reply.StatusCode, status, data)
	}
	conforms(c.t, route, status, data)
	return data
}

// until polls a rollout, as a reader, until it is as wanted.
func (c controller) until(name string, wanted func(service.Rollout) bool) service.Rollout {
	c.t.Helper()
	reader := c.client("reader@example.com", auth.Reader)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		view := must(reader.Status(c.t.Context(), name))
		if wanted(view) {
			return view
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %+v", view)
		}
	}
}

func (c controller) await(name string, state scheduler.State) service.Rollout {
	c.t.Helper()
	view := c.until(name, func(r service.Rollout) bool { return r.AtRest })
	if view.State != state {
		c.t.Fatalf("%s is %s, want %s: %s", name, view.State, state, view.Message)
	}
	return view
}

func TestEveryRouteAnswersAsDocumentedAndKeepsHistory(t *testing.T) {
	c := start(t)
	text := change("r1", web, "sku: Standard_D4s_v5") + "strategy: {min_healthy_time: 1h, health_timeout: 2h}\n"
	var history []scheduler.Event
	unvisited := api.Routes()
	step := func(route, body string) {
		t.Helper()
		c.call(route, "r1", body, 200)
		delete(unvisited, route)
		now := must(c.Service.History(t.Context(), "r1"))
		rest := now // A run's event may be saved just after a later one of the rollout's.
		for _, e := range history {
			i := slices.Index(rest, e)
			if i < 0 {
				t.Fatalf("after %s, history lost or moved %+v", route, e)
			}
			rest = rest[i+1:]
		}
		history = now
	}
	step("POST /rollouts", text)
	step("POST /rollouts/{name}/pause", "")
	c.await("r1", scheduler.Paused)
	step("GET /rollouts/{name}", "")
	step("POST /rollouts/{name}/cancel", "{}")
	c.await("r1", scheduler.Cancelled)
	step("POST /rollouts/{name}/retry", text)
	c.until("r1", func(r service.Rollout) bool { return r.Targets[0].Plan != nil })
	step("POST /rollouts/{name}/pause", "")
	c.await("r1", scheduler.Paused)
	step("POST /plan", text)
	step("POST /drift", fmt.Sprintf(`{"requests":[%q]}`, text))
	step("POST /rollouts/{name}/resume", `{"strategy":["min_healthy_time=0s"]}`)
	c.await("r1", scheduler.Succeeded)
	step("POST /rollouts", text)
	step("POST /rollouts/{name}/rollback", "")
	c.await("r1", scheduler.RolledBack)
	c.call("POST /rollouts", "", gated, 200)
	c.call(approve, "gated", fmt.Sprintf(`{"digest":%q}`, c.await("gated", scheduler.Waiting).Gate.Digest), 200)
	delete(unvisited, approve)
	c.await("gated", scheduler.Succeeded)
	c.call("GET /rollouts/{name}", "gated", "", 200)
	c.call("POST /plan", "", gated, 200)
	for route := range api.Routes() {
		if strings.HasPrefix(route, "GET ") {
			step(route, "")
		}
	}
	if len(unvisited) > 0 {
		t.Errorf("no real reply was checked for %v", unvisited)
	}
	c.call("POST /rollouts/{name}/pause", "r1", "", 409)
	c.call("POST /rollouts", "", change("r1", web, "custom_data: "+secret), 409)
	c.call("GET /rollouts/{name}/history", "r2", "", 404)
}

const approve = "POST /rollouts/{name}/approve"

var gated = fmt.Sprintf("name: gated\nset: {tags: {a: b}}\nwaves: [{name: all, targets: [%s], approval: true, bake: 5s}]", web.ID())

func TestAnApprovalNeedsASecondPersonAndTheDigest(t *testing.T) {
	c, ctx := start(t), t.Context()
	submitter, approver := c.client("submitter@example.com", auth.Operator, auth.Approver), c.client("approver@example.com", auth.Approver)
	must(submitter.Submit(ctx, service.Submission{Request: parse(gated)}))
	order := service.Steering{Verb: scheduler.Approve, Digest: c.await("gated", scheduler.Waiting).Gate.Digest, By: "someone else"}
	if _, err := submitter.Steer(ctx, "gated", order); err == nil || !strings.Contains(err.Error(), "someone other than") {
		t.Errorf("the submitter's approval gave %v", err)
	}
	for body, status := range map[string]int{"": 400, "{}": 400, `{"digest":"a","by":"b"}`: 400, `{"digest":"another"}`: 409} {
		c.call(approve, "gated", body, status)
	}
	c.await("gated", scheduler.Waiting)
	must(approver.Steer(ctx, "gated", order))
	if got := c.await("gated", scheduler.Succeeded).Waves[0].Approved; got == nil || !strings.HasPrefix(got.By, "approver@") || got.Digest != order.Digest {
		t.Errorf("the approval is %+v", got)
	}
}

func TestHistoryNamesTheVerifiedCaller(t *testing.T) {
	c, ctx := start(t), t.Context()
	submitter, operator := c.client("submitter@example.com", auth.Operator), c.client("operator@example.com", auth.Operator)
	r := parse(change("r1", web, "custom_data: "+secret) + "strategy: {min_healthy_time: 1h, health_timeout: 2h}\n")
	must(submitter.Submit(ctx, service.Submission{Request: r, Expect: must(submitter.Plan(ctx, r)).Digest, By: "someone else"}))
	must(operator.Steer(ctx, "r1", service.Steering{Verb: scheduler.Cancel, By: "someone else"}))
	c.await("r1", scheduler.Cancelled)
	must(submitter.Steer(ctx, "r1", service.Steering{Verb: scheduler.Retry, Request: &r}))

	var got []string
	for _, e := range must(c.client("approver@example.com", auth.Approver).History(ctx, "r1")) {
		if e.Kind == scheduler.EventSubmitted || e.Kind == scheduler.EventOrder {
			got = append(got, e.By)
		}
	}
	by := func(name string) string { return name + " (" + host.ObjectID(name) + ")" }
	if diff := cmp.Diff([]string{by("submitter@example.com"), by("operator@example.com"), by("submitter@example.com")}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheOwnersRulesBindTheAPI(t *testing.T) {
	c := start(t)
	for name, want := range map[string]struct {
		target cloud.ScaleSet
		set    string
		code   plan.Code
	}{
		"untagged": {untagged, "sku: Standard_D4s_v5", plan.NotOptedIn},
		"vault":    {web, `custom_data: {key_vault_secret_id: "` + c.URL + `/keyvault/payroll/secrets/init"}`, plan.OwnerLimit},
	} {
		text := change(name, want.target, want.set)
		c.call("POST /plan", "", text, 200)
		c.call("POST /rollouts", "", text, 200)
		if view := c.await(name, scheduler.Refused); view.Code != want.code {
			t.Errorf("%s was refused as %s: %s", name, view.Code, view.Message)
		}
		c.call("GET /rollouts/{name}", name, "", 200)
	}
	for _, tag := range []string{"azroll: manage", "AZROLL-vaults: payroll", "azroll: null"} {
		var f api.Failure
		err := json.Unmarshal(c.call("POST /rollouts", "", change("tag", web, "tags: {"+tag+"}"), 400), &f)
		if err != nil || len(f.Problems) != 1 || f.Problems[0].Line != 3 || !strings.Contains(f.Problems[0].Message, "target's owner") {
			t.Errorf("%s: got %+v, %v", tag, f, err)
		}
	}
	c.call("GET /rollouts/{name}", "tag", "", 404)
	for _, call := range c.Cloud.Calls() {
		query := strings.Contains(call.Path, "Microsoft.ResourceGraph")
		if call.Method != http.MethodGet && !query || strings.Contains(call.Path, "/secrets/") {
			t.Errorf("Azure was called with %s %s", call.Method, call.Path)
		}
	}
}

func TestTheClientAnswersAsTheEngineDoes(t *testing.T) {
	c, ctx := start(t), t.Context()
	client := c.client("submitter@example.com", auth.Operator)
	if me := must(client.Me(ctx)); me.Name != "submitter@example.com" || !slices.Equal(me.Roles, []string{auth.Operator}) || me.Version == "" {
		t.Errorf("me = %+v", me)
	}
	r := parse(change("r1", web, "sku: Standard_D4s_v5"))
	if got, want := must(json.Marshal(must(client.Plan(ctx, r)))), must(json.Marshal(must(c.Service.Plan(ctx, r)))); !bytes.Equal(got, want) {
		t.Errorf("the plan is %s, want %s", got, want)
	}
	if report := must(client.Drift(ctx, slices.Repeat([]request.Request{r}, 101))); len(report) != 101 {
		t.Errorf("%d targets were checked", len(report))
	}
	for _, name := range []string{"r1", "", "..", "a/history", "a?b"} {
		_, got := client.Status(ctx, name)
		if _, want := c.Service.Status(ctx, name); !errors.Is(got, service.ErrNotFound) || got.Error() != want.Error() {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	must(client.Submit(ctx, service.Submission{Request: r, Expect: "another plan"}))
	if view := c.await("r1", scheduler.Refused); view.Code != plan.PlanChanged {
		t.Errorf("refused as %s", view.Code)
	}
	_, err := client.Steer(ctx, "r1", service.Steering{Verb: scheduler.Pause})
	if reason, ok := errors.AsType[*plan.Reason](err); !ok || reason.Code != plan.WrongState {
		t.Errorf("pausing gave %v", err)
	}
	_, err = c.client("reader@example.com", auth.Reader).Submit(ctx, service.Submission{Request: r})
	if denial, ok := errors.AsType[*auth.Denial](err); !ok || denial.Code != auth.MissingRole {
		t.Errorf("a reader's submission gave %v", err)
	}
}
