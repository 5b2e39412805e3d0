package web_test

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/service/web"
)

const january = "/ui/rollouts/january"

// gated returns a world whose rollout has done one wave and waits for an approval.
func gated(t *testing.T) (*rehearsal.World, service.Rollout) {
	t.Helper()
	w := newWorld(t, scaleSet("first", 3)+scaleSet("second", 3))
	submit(t, w, "name: january\n"+newImage+"waves:\n"+
		"- {name: staging, targets: ["+sets+"first]}\n"+
		"- {name: production, approval: true, targets: ["+sets+"second]}\n")
	return w, rest(t, w, scheduler.Waiting)
}

func rest(t *testing.T, w *rehearsal.World, state scheduler.State) service.Rollout {
	t.Helper()
	r, err := w.RunToRest(t.Context(), "january")
	check(t, err)
	if r.State != state {
		t.Fatalf("the rollout is %s (%s), want %s", r.State, r.Message, state)
	}
	return r
}

func TestSteering(t *testing.T) {
	w, r := gated(t)
	h := as(w.Service, auth.Roles()...)
	want(t, h, get(january), 200, "Needs a person", "needs approval", `class="cell done"`, `class="floor"`, `<rect class="done"`, "2 scale sets")
	asked := want(t, h, get(january+"/approve"), 200, `name="digest" value="`+r.Gate.Digest+`"`, "prod/second", "22.04.202612150")
	if strings.Contains(asked, "prod/first") || strings.Contains(asked, "<script") {
		t.Error("the approval shows another wave's plan, or could change under its reader")
	}
	want(t, h, post(january+"/approve", "digest=stale"), 409, `id="refusal"`, "review it")
	want(t, h, post(january+"/approve", "digest="+r.Gate.Digest), 303)
	check(t, w.RunFor(t.Context(), time.Minute))
	want(t, h, get(january), 200, `class="cell acting down"`)

	want(t, h, post(january+"/pause", ""), 303)
	rest(t, w, scheduler.Paused)
	want(t, h, get(january), 200, `id="do-resume"`, "on-call@example.com (2)")
	want(t, h, post(january+"/resume", ""), 303)
	want(t, h, post(january+"/cancel", ""), 303)
	rest(t, w, scheduler.Cancelled)
	want(t, h, post(january+"/retry", ""), 303)
	want(t, h, post(january+"/approve", "digest="+rest(t, w, scheduler.Waiting).Gate.Digest), 409, "must be someone other")
	want(t, h, get(january+"/rollback"), 200, `id="confirm"`)
	rest(t, w, scheduler.Waiting)
	want(t, h, post(january+"/rollback", ""), 303)
	rest(t, w, scheduler.RolledBack)
	want(t, h, get(january+"/approve"), 409, "there is nothing to approve")
}

func TestRights(t *testing.T) {
	w, _ := gated(t)
	for role, buttons := range map[string][]string{
		auth.Reader: nil, auth.Approver: {"approve"}, auth.Operator: {"pause", "rollback", "cancel"},
	} {
		var got []string
		for _, m := range regexp.MustCompile(`id="do-(\w+)"`).FindAllStringSubmatch(want(t, as(w.Service, role), get(january), 200), -1) {
			got = append(got, m[1])
		}
		if !slices.Equal(got, buttons) {
			t.Errorf("%s sees %v, want %v", role, got, buttons)
		}
	}
	for _, verb := range []string{"pause", "resume", "cancel", "rollback", "retry"} {
		want(t, as(w.Service, auth.Reader, auth.Approver), post(january+"/"+verb, ""), 403, auth.Operator)
	}
	want(t, as(w.Service, auth.Reader, auth.Operator), post(january+"/approve", ""), 403, auth.Approver)
	for _, path := range []string{"/ui/", "/ui/drift", january, january + "/approve"} {
		want(t, web.Handler(w.Service, web.Options{Prefix: "/ui"}), get(path), 403)
	}
	rest(t, w, scheduler.Waiting)
}

func TestCrossSitePostsAreRefused(t *testing.T) {
	w, _ := gated(t)
	send := func(header, value string, status int) {
		r := post(january+"/cancel", "")
		r.Header.Set(header, value)
		want(t, as(w.Service, auth.Operator), r, status)
	}
	send("Sec-Fetch-Site", "cross-site", 403)
	send("Sec-Fetch-Site", "same-site", 403)
	send("Origin", "https://other.example", 403)
	send("Origin", "null", 403)
	rest(t, w, scheduler.Waiting)
	send("Sec-Fetch-Site", "same-origin", 303)
	rest(t, w, scheduler.Cancelled)
}

func TestUnknownAddresses(t *testing.T) {
	h := as(newWorld(t, scaleSet("first", 1)).Service, auth.Roles()...)
	want(t, h, get("/ui"), 200, "No rollouts yet")
	for _, r := range []*http.Request{get("/ui/other"), get(january), post(january+"/pause", ""), post(january+"/other", "")} {
		want(t, h, r, 404, `id="error"`)
	}
}

func TestThePolicyAdmitsOnlyThePagesOwnCode(t *testing.T) {
	w := httptest.NewRecorder()
	as(fixed{}, auth.Reader).ServeHTTP(w, get("/ui/"))
	parts := []string{"default-src 'none'", "frame-ancestors 'none'", "form-action 'self'"}
	for _, tag := range []string{"style", "script"} {
		_, code, _ := strings.Cut(w.Body.String(), "<"+tag+">")
		code, _, _ = strings.Cut(code, "</"+tag+">")
		sum := sha256.Sum256([]byte(code))
		parts = append(parts, tag+"-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"';")
	}
	for _, part := range parts {
		if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, part) {
			t.Errorf("%q lacks %q", policy, part)
		}
	}
}

func TestAReportStandsAlone(t *testing.T) {
	w, r := gated(t)
	history, err := w.Service.History(t.Context(), r.Name)
	check(t, err)
	var report strings.Builder
	check(t, web.Report(&report, r, history))
	for _, part := range []string{"This is a rehearsal", "Content-Security-Policy", "<style>", `class="cell done"`, `id="event-0"`} {
		if !strings.Contains(report.String(), part) {
			t.Errorf("the report lacks %q", part)
		}
	}
	if found := regexp.MustCompile(`<form|<script|src=|url\(|href="[^#d]`).FindString(report.String()); found != "" {
		t.Errorf("the report depends on something else: %s", found)
	}
}
