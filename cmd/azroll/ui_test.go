package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/cmd/azroll/internal/cli"
	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/service/auth"
)

// A visitor has a browser's cookies, and the address that azroll ui printed.
type visitor struct {
	*testing.T
	client          *http.Client
	printed, origin string
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visitUI serves the page with a rollout, resize, that waits for an approval.
func visitUI(t *testing.T, env func(*sandbox.Sandbox) []string) visitor {
	set := cloud.ScaleSet{Name: "web", Instances: 2, Tags: map[string]string{"azroll": "manage"}}
	box, err := sandbox.Start(t.Context(), sandbox.Options{Fleet: cloud.Fleet{ScaleSets: []cloud.ScaleSet{set}}, Speed: speed})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	p := cli.Process{Out: t.Output(), Err: t.Output(), Getenv: host.Getenv(append(box.Env(), env(box)...))}
	p.In = strings.NewReader("name: resize\nset: {sku: Standard_D4s_v5}\nwaves: [{name: all, approval: true, targets: [" + set.ID() + "]}]\n")
	if code := cli.Run(t.Context(), []string{"apply", "-", "--yes"}, p); code != 5 {
		t.Fatalf("apply exited with %d, and does not wait for a person", code)
	}

	printed, out := io.Pipe()
	p.Out = out
	exited := make(chan int, 1)
	go func() {
		exited <- cli.Run(t.Context(), []string{"ui", "-o", "json"}, p)
		out.Close()
	}()
	t.Cleanup(func() {
		if code := <-exited; code != 0 {
			t.Errorf("ui exited with %d", code)
		}
	})
	var shown struct{ URL string }
	check(t, json.NewDecoder(printed).Decode(&shown))
	go io.Copy(io.Discard, printed) //nolint:errcheck // The pipe only closes.
	jar, err := cookiejar.New(nil)
	check(t, err)
	origin, _, _ := strings.Cut(shown.URL, "/?")
	return visitor{t, &http.Client{Jar: jar}, strings.TrimPrefix(shown.URL, origin), origin}
}

// want makes a call, such as "POST /path form", with headers, and returns the page.
func (v visitor) want(status int, call string, headers ...string) string {
	v.Helper()
	method, rest, _ := strings.Cut(call, " ")
	path, form, _ := strings.Cut(rest, " ")
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, v.origin+path, strings.NewReader(form))
	check(v.T, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	reply, err := v.client.Do(r)
	check(v.T, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	check(v.T, err)
	if reply.StatusCode != status {
		v.Fatalf("%s %q: got %d, want %d\n%s", call, headers, reply.StatusCode, status, page)
	}
	return string(page)
}

func (v visitor) awaitState(state string) {
	v.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if strings.Contains(v.want(200, "GET /"), `class="state `+state+`"`) {
			return
		}
	}
	v.Fatalf("the rollout is never %s", state)
}

func TestUIAdmitsOnlyItsOwnerAndDrives(t *testing.T) {
	t.Parallel()
	v := visitUI(t, func(*sandbox.Sandbox) []string { return []string{"AZROLL_STATE_DIR=" + t.TempDir()} })
	port := v.origin[strings.LastIndex(v.origin, ":")+1:]
	v.want(403, "GET /")
	v.want(403, "GET /?token=wrong")
	v.want(403, "GET /", "Cookie: azroll-"+port+"=")
	v.want(403, "POST /rollouts/resize/cancel")
	for _, name := range []string{"other.example:" + port, "localhost:" + port, "127.0.0.1"} {
		v.want(421, "GET "+v.printed, "Host: "+name)
	}
	v.want(200, "GET "+v.printed)
	v.want(403, "POST /rollouts/resize/cancel", "Sec-Fetch-Site: cross-site")
	v.want(403, "POST /rollouts/resize/cancel", "Sec-Fetch-Site: same-site")
	v.want(403, "POST /rollouts/resize/cancel", "Origin: http://other.example")

	_, digest, _ := strings.Cut(v.want(200, "GET /rollouts/resize/approve"), `name="digest" value="`)
	digest, _, _ = strings.Cut(digest, `"`)
	v.want(200, "POST /rollouts/resize/approve digest="+digest, "Origin: "+v.origin)
	v.awaitState("succeeded")
}

func TestUIHasTheControllersRoles(t *testing.T) {
	t.Parallel()
	v := visitUI(t, func(box *sandbox.Sandbox) []string {
		return append(box.ControllerEnv(), "AZROLL_CONTROLLER_TOKEN="+box.Token("operator@example.com", auth.Operator))
	})
	if page := v.want(200, "GET "+v.printed); !strings.Contains(page, "operator@example.com") {
		t.Errorf("the page does not name its caller:\n%s", page)
	}
	v.want(403, "POST /rollouts/resize/approve")
	v.want(200, "POST /rollouts/resize/cancel")
	v.awaitState("cancelled")
}
