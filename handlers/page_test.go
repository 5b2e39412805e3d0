package handlers_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/service/auth"
)

// There is no engine, so a call that got as far as one would fail with a 500.
func TestThePageTurnsAwayWhomTheAPIWould(t *testing.T) {
	app, err := host.Load(azroll.HostJSON, azroll.Functions(), host.Getenv([]string{
		"AZROLL_QUEUE=work", "Bus=sample", handlers.EnvSweepSchedule + "=" + handlers.UsualSweepSchedule,
	}))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ enabled, role, method, path, site, want string }{
		{"False", auth.Operator, "GET", "/ui/", "none", "authentication is off"},
		{"True", "Other.Role", "GET", "/ui", "none", "needs the role"},
		{"True", auth.Reader, "POST", "/ui/rollouts/a/pause", "same-origin", auth.Operator},
		{"True", auth.Operator, "POST", "/ui/rollouts/a/approve", "same-origin", auth.Approver},
		{"True", auth.Operator, "POST", "/ui/rollouts/a/pause", "cross-site", "another site"},
	} {
		gate := auth.NewGate(func(string) string { return c.enabled })
		h := host.Host{App: app, Worker: host.InProcess(handlers.New(struct{ handlers.Engine }{}, gate, handlers.NewLogger(io.Discard))), Entra: &host.Entra{}}
		r, reply := httptest.NewRequest(c.method, c.path, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+h.Entra.Token("operator", c.role))
		r.Header.Set("Sec-Fetch-Site", c.site)
		h.ServeHTTP(reply, r)
		if reply.Code != http.StatusForbidden || !strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%+v: got %d", c, reply.Code)
		}
	}
}
