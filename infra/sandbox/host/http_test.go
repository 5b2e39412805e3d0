package host_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/base/clock"
)

// echo answers with what reached it.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.WriteHeader(http.StatusAccepted)
	fmt.Fprintf(w, "%s %s %s %v %v", r.Method, r.URL.RequestURI(), body, r.Header["X-Ms-Client-Principal-Name"], r.Header["X-Ms-Client-Principal-Other"])
}

// visit calls the host with claims of its own to be someone.
func visit(h host.Host, method, path, token string) string {
	r := httptest.NewRequest(method, path, strings.NewReader("body"))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("X-MS-CLIENT-PRINCIPAL-NAME", "someone")
	r.Header.Set("X-MS-CLIENT-PRINCIPAL-OTHER", "something")
	reply := httptest.NewRecorder()
	h.ServeHTTP(reply, r)
	return strings.TrimSpace(fmt.Sprint(reply.Code, " ", reply.Body))
}

func TestHTTPTrigger(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, worker := range []host.Worker{host.InProcess(http.HandlerFunc(echo)), &host.Process{Path: self}} {
		h := host.Host{App: realApp(t), Worker: worker, Queue: host.NewQueue("work", clock.System{}), Clock: clock.System{}, Entra: &host.Entra{}}
		done := make(chan error)
		go func() { done <- h.Run(t.Context()) }()
		t.Cleanup(func() { <-done })
		token, open := h.Entra.Token("operator"), h
		open.Entra = nil
		for _, c := range [][2]string{
			{visit(h, "POST", "/api/a/b?c=d", token), "202 POST /api/a/b?c=d body [operator] []"},
			{visit(open, "POST", "/api/a", token), "202 POST /api/a body [] []"},
			{visit(h, "POST", "/api/a", new(host.Entra).Token("operator")), "401 sign in first"},
			{visit(h, "POST", "/queue", token), "404"},
			{visit(h, "POST", "/api/../queue", token), "404"},
		} {
			if c[0] != c[1] {
				t.Errorf("%T: got %q, want %q", worker, c[0], c[1])
			}
		}
	}
}

func loadHTTP(trigger, rest string) (host.App, error) {
	text := `{"bindings":[{"type":"httpTrigger","direction":"in","name":"req",` + trigger + `}` + rest + `]}`
	return host.Load(azroll.HostJSON, fstest.MapFS{"f/function.json": {Data: []byte(text)}}, appSettings)
}

const httpOutput = `,{"type":"http","direction":"out","name":"res"}`

func TestRoutes(t *testing.T) {
	app, err := loadHTTP(`"authLevel":"anonymous","route":"items/{id}","methods":["get"]`, httpOutput)
	if err != nil {
		t.Fatal(err)
	}
	h := host.Host{App: app, Worker: host.InProcess(http.HandlerFunc(echo))}
	for call, want := range map[string]string{
		"GET /Items/1": "202", "PUT /items/1": "404", "GET /items": "404", "GET /items/1/2": "404", "GET /api/items/1": "404",
	} {
		method, path, _ := strings.Cut(call, " ")
		if got := visit(h, method, path, ""); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %s", call, got, want)
		}
	}
}

func TestLoadRefusesABadHTTPFunction(t *testing.T) {
	for _, c := range [][3]string{{`"authLevel":"function"`, httpOutput, "authLevel"}, {`"authLevel":"anonymous"`, "", `"http" output`}} {
		if _, err := loadHTTP(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("error = %v, want %q", err, c[2])
		}
	}
}

func TestABrowserSignsIn(t *testing.T) {
	h := host.Host{App: realApp(t), Worker: host.InProcess(http.HandlerFunc(echo)), Entra: &host.Entra{}}
	token := h.Entra.Token("operator")
	var cookies []*http.Cookie
	for _, c := range []struct{ agent, path, want string }{
		{"curl/8", "/api/me", "401 "},
		{"Mozilla/5.0", "/ui/drift", "302 /.auth/login/aad?post_login_redirect_uri=%2Fui%2Fdrift"},
		{"Mozilla/5.0", host.SignIn("unknown", "/ui/"), "401 "},
		{"Mozilla/5.0", host.SignIn(token, "//example.com"), "400 "},
		{"Mozilla/5.0", host.SignIn(token, "/ui/"), "302 /ui/"},
		{"Mozilla/5.0", "/ui/", "202 "},
	} {
		r, reply := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		r.Header.Set("User-Agent", c.agent)
		for _, cookie := range cookies {
			r.AddCookie(cookie)
		}
		h.ServeHTTP(reply, r)
		cookies = append(cookies, reply.Result().Cookies()...)
		if got := fmt.Sprint(reply.Code, " ", reply.Header().Get("Location")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}
