package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/test/peers"
)

// Each wave waits for an approval, so however slow the browser is, it misses
// nothing and there is still a rollout to pause.
const twoWaves = `
name: january
set:
  source_image_reference: {version: %s}
  tags: {note: '<b id="markup">"quoted"</b>'}
strategy: {max_unavailable: 3}
waves:
  - {name: staging, targets: [%s], approval: true}
  - {name: production, targets: [%s], approval: true}
`

// Go test's -artifacts flag keeps the screenshots.
func TestABrowserFollowsAndSteers(t *testing.T) {
	b := openBrowser(t)
	box := startWaves(t)
	const submitter, approver = sandbox.User, sandbox.Approver

	b.do(chromedp.Navigate(box.ControllerURL + "/ui/"))
	b.until(`location.pathname == "/.auth/login/aad"`)

	// Even with every role, the submitter may not approve.
	b.openAs(box, submitter, auth.Roles()...)
	b.click("#do-approve")
	b.until(`document.querySelector("main").textContent.includes('<b id=') && !document.querySelector("#markup")`)
	b.click("#confirm")
	b.until(`document.querySelector("#refusal").textContent.includes("someone other")`)
	b.postFromAnotherSite(box.ControllerURL + "/ui/rollouts/january/cancel")

	// The grid is noted before anything moves, in a variable that a reload would lose.
	const grid = `[...document.querySelectorAll("#wave-1 .grid .cell")].map(cell => cell.className).join()`
	b.openAs(box, submitter, auth.Operator)
	b.until("window.before = " + grid)
	approveElsewhere(t, box)
	b.until("window.before && window.before != " + grid)

	b.press("#do-pause")
	b.until(`document.querySelector("#state .paused")`)
	b.screenshot("paused")
	b.click("#do-resume")
	b.until(`document.querySelector("#do-pause")`)

	b.openAs(box, approver, auth.Approver)
	b.until(`document.querySelector("#do-approve") && !document.querySelector("#do-cancel")`)
	b.press("#do-approve")
	b.screenshot("approve")
	b.press("#confirm")
	b.until(`document.querySelector("#state .succeeded")`)
	b.onADarkPhone()
	b.until(`document.documentElement.scrollWidth <= 390`)
	b.screenshot("phone")

	history, err := box.Service.History(t.Context(), "january")
	check(t, err)
	for word, person := range map[string]string{"pause": submitter, "resume": submitter, "approve": approver} {
		if !slices.ContainsFunc(history, func(e scheduler.Event) bool {
			return strings.Contains(strings.ToLower(e.Message), word) && strings.HasPrefix(e.By, person)
		}) {
			t.Errorf("history has no %s by %s: %+v", word, person, history)
		}
	}
	for _, id := range box.Targets() {
		for _, m := range box.Cloud.Machines(id) {
			if m.ImageVersion != release || !m.Healthy {
				t.Errorf("%s is left with %+v", id, m)
			}
		}
	}
}

func startWaves(t *testing.T) *sandbox.Sandbox {
	staging := cloud.ScaleSet{Name: "staging", Instances: 15, Zones: []string{"1", "2", "3"}, Tags: web.Tags}
	production := cloud.ScaleSet{Name: "production", Instances: 2, Tags: web.Tags}
	box, err := sandbox.Start(t.Context(), sandbox.Options{Fleet: cloud.Fleet{ScaleSets: []cloud.ScaleSet{staging, production}}, Seed: 1, Speed: 150})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	r := parseRequest(t, twoWaves, release, staging.ID(), production.ID())
	by := auth.Caller{Name: sandbox.User, ID: host.ObjectID(sandbox.User)}
	_, err = box.Service.Submit(t.Context(), service.Submission{Request: r, By: by.String()})
	check(t, err)
	return box
}

// approveElsewhere releases the waiting wave, as a third person.
func approveElsewhere(t *testing.T, box *sandbox.Sandbox) {
	view, err := box.Service.Status(t.Context(), "january")
	check(t, err)
	_, err = box.Service.Steer(t.Context(), "january", service.Steering{Verb: scheduler.Approve, Digest: view.Gate.Digest, By: "third@example.com"})
	check(t, err)
}

// A browser is a tab of Chromium, in which a step that fails ends the test.
type browser struct {
	*testing.T
	tab context.Context
}

func openBrowser(t *testing.T) browser {
	tab, cancel := context.WithTimeout(peers.Chromium(t), 2*patience)
	t.Cleanup(cancel)
	return browser{t, tab}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	check(b, chromedp.Do(b.tab, steps...))
}

// holds is false also if the expression fails, as it may between two pages.
func (b browser) holds(expression string) bool {
	holds, err := chromedp.Run(b.tab, chromedp.Evaluate[bool]("Boolean("+expression+")"))
	return err == nil && holds
}

func (b browser) until(expression string) {
	b.Helper()
	for deadline := time.Now().Add(patience); !b.holds(expression); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			text, err := chromedp.Run(b.tab, chromedp.Evaluate[string]("document.body.innerText"))
			b.Fatalf("never true: %s (%v)\n%s", expression, err, text)
		}
	}
}

func (b browser) find(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`document.readyState == "complete" && document.querySelector(%q)`, selector))
}

// leave does what leads to another page, and waits for that page.
func (b browser) leave(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	_, err := chromedp.RunResponse(b.tab, step)
	check(b, err)
}

func (b browser) click(selector string) {
	b.Helper()
	b.find(selector)
	b.leave(chromedp.Click(chromedp.CSS(selector)))
}

// press is click with Tab and Enter alone.
func (b browser) press(selector string) {
	b.Helper()
	b.find(selector)
	for range 30 {
		b.do(chromedp.KeyEvent(kb.Tab))
		if b.holds(fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			b.leave(chromedp.KeyEvent(kb.Enter))
			return
		}
	}
	b.Fatalf("Tab does not reach %s", selector)
}

// openAs signs in, and goes from the list to the rollout.
func (b browser) openAs(box *sandbox.Sandbox, name string, roles ...string) {
	b.Helper()
	b.do(chromedp.Navigate(box.PageURL(name, roles...)))
	b.click("#rollout-january a")
}

// postFromAnotherSite sends a form from another port, to which the session's cookie is no bar.
func (b browser) postFromAnotherSite(action string) {
	b.Helper()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action=%q><button id="send">Send</button></form>`, action)
	}))
	b.Cleanup(func() { other.CloseClientConnections(); other.Close() })
	b.do(chromedp.Navigate(other.URL))
	b.click("#send")
	b.until(`document.querySelector("#error").textContent.includes("another site")`)
}

func (b browser) onADarkPhone() {
	b.Helper()
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile))
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	check(b, err)
}

func (b browser) screenshot(name string) {
	b.Helper()
	png, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
	check(b, err)
	check(b, os.WriteFile(filepath.Join(b.ArtifactDir(), name+".png"), png, 0o644))
}
