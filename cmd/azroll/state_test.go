package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/azroll/azroll/cmd/azroll/internal/cli"
	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/sqlite"
)

// A terminal runs commands against a sandbox, and keeps all that they print.
// Its tests are not parallel, since each command sets a global of cobra's.
type terminal struct {
	*testing.T
	env []string
	// dir holds the request, the state folder and the logs.
	dir, request string
	printed      *os.File
}

func newTerminal(t *testing.T, controller bool, set string, faults ...cloud.Fault) *terminal {
	dir := t.TempDir()
	printed, err := os.Create(filepath.Join(dir, "printed.log"))
	check(t, err)
	t.Cleanup(func() { check(t, printed.Close()) })
	web := cloud.ScaleSet{Name: "web", Instances: 1, Tags: map[string]string{"azroll": "manage"}}
	box, err := sandbox.Start(t.Context(), sandbox.Options{
		Fleet: cloud.Fleet{ScaleSets: []cloud.ScaleSet{web}, Scenario: cloud.Scenario{Faults: faults}},
		Speed: speed, StateDir: filepath.Join(dir, "state"), Log: printed,
	})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	term := &terminal{T: t, env: box.Env(), dir: dir, printed: printed, request: fmt.Sprintf("{name: change, target: %s, set: {%s}}", web.ID(), set)}
	if controller {
		term.env = append(term.env, box.ControllerEnv()...)
	}
	return term
}

// run returns a command's exit code and what it printed. Its file "-" is the request.
func (t *terminal) run(args ...string) (int, string) {
	out, err := os.CreateTemp(t.dir, "*.log") // Unlike a buffer, it takes writers in parallel.
	check(t.T, err)
	code := cli.Run(t.Context(), args, cli.Process{In: strings.NewReader(t.request), Out: out, Err: out, Getenv: host.Getenv(t.env)})
	check(t.T, out.Close())
	text, err := os.ReadFile(out.Name())
	check(t.T, err)
	return code, string(text)
}

// browse runs azroll ui until the test ends.
func (t *terminal) browse() visitor {
	printed, out := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		exited <- cli.Run(t.Context(), []string{"ui", "-o", "json"}, cli.Process{Out: out, Err: t.printed, Getenv: host.Getenv(t.env)})
		out.Close()
	}()
	t.Cleanup(func() { <-exited })
	var shown struct{ URL string }
	check(t.T, json.NewDecoder(printed).Decode(&shown))
	go io.Copy(io.Discard, printed) //nolint:errcheck // The pipe only closes.
	jar, err := cookiejar.New(nil)
	check(t.T, err)
	origin, _, _ := strings.Cut(shown.URL, "/?")
	v := visitor{t.T, &http.Client{Jar: jar}, strings.TrimPrefix(shown.URL, origin), origin}
	v.want(http.StatusOK, "GET "+v.printed)
	return v
}

func TestAnEchoedSecretIsInNoOutputPageOrFile(t *testing.T) {
	const secret = "Marked-5ecret-7f3a"
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	for name, controller := range map[string]bool{"embedded": false, "controller": true} {
		t.Run(name, func(t *testing.T) {
			term := newTerminal(t, controller, "custom_data: "+encoded,
				cloud.Fault{Method: http.MethodPatch, Count: 99, Status: 400, Code: "InvalidParameter", Message: "Bad " + secret + " in " + encoded})
			const scrubbed = "Bad (secret) in (secret)"
			report := filepath.Join(term.dir, "report.html")
			if code, out := term.run("simulate", "-", "--report", report); code != 0 {
				t.Fatalf("simulate exited with %d: %s", code, out)
			}
			if _, out := term.run("apply", "-", "--yes"); !strings.Contains(out, scrubbed) {
				t.Fatalf("apply does not quote Azure: %s", out)
			}
			for _, command := range []string{"cancel change", "plan -", "drift -", "status change", "history change", "list"} {
				for _, format := range []string{"", " -o json"} {
					if _, out := term.run(strings.Fields(command + format)...); !strings.Contains(out, "change") && !strings.Contains(out, "web") {
						t.Errorf("%s%s printed: %s", command, format, out)
					}
				}
			}
			v := term.browse()
			pages := v.want(http.StatusOK, "GET /") + v.want(http.StatusOK, "GET /rollouts/change")
			if !strings.Contains(pages, scrubbed) {
				t.Error("the page does not quote Azure")
			}
			check(t, os.WriteFile(filepath.Join(term.dir, "pages.html"), []byte(pages), 0o600))
			files, _ := filepath.Glob(filepath.Join(term.dir, "*.*"))
			for _, file := range append(files, filepath.Join(term.dir, "state", "azroll.db"), filepath.Join(term.dir, "state", "azroll.db-journal")) {
				data, err := os.ReadFile(file)
				check(t, err)
				if bytes.Contains(data, []byte(secret)) || bytes.Contains(data, []byte(encoded)) {
					t.Errorf("the secret is in %s:\n%.2000q", file, data)
				}
			}
		})
	}
}

func TestUnusableStateStopsApply(t *testing.T) {
	for want, spoil := range map[string]func(t *testing.T, dir string){
		"cannot keep state in the folder": func(t *testing.T, dir string) { check(t, os.WriteFile(dir, nil, 0o600)) },
		// Permissions would not bind root, so a folder stands where SQLite must write.
		"cannot be written": func(t *testing.T, dir string) { check(t, os.MkdirAll(filepath.Join(dir, "azroll.db"), 0o700)) },
		"a newer azroll wrote this state": func(t *testing.T, dir string) {
			s, err := sqlite.Open(t.Context(), dir)
			check(t, err)
			check(t, s.Commit(t.Context(), "rollouts", store.Write{Row: "rollout:change", Value: []byte(`{"format": 999, "value": []}`)}))
			check(t, s.Close())
		},
	} {
		t.Run(want, func(t *testing.T) {
			term := newTerminal(t, false, "sku: Standard_D4s_v5")
			usable := term.env
			dir := filepath.Join(term.dir, "spoilt")
			spoil(t, dir)
			term.env = append(term.env, "AZROLL_STATE_DIR="+dir)
			if code, out := term.run("apply", "-", "--yes"); code != 1 || !strings.Contains(out, want) {
				t.Errorf("apply exited with %d: %s", code, out)
			}
			term.env = usable
			if _, out := term.run("plan", "-"); !strings.Contains(out, "Standard_D2s_v5") {
				t.Errorf("the size is no longer the old one: %s", out)
			}
		})
	}
}
