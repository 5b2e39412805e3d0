package auth_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/service/auth"
)

// principal encodes claims that are written TYPE=VALUE.
func principal(claims ...string) string {
	for i, claim := range claims {
		kind, value, _ := strings.Cut(claim, "=")
		claims[i] = fmt.Sprintf(`{"typ":%q,"val":%q}`, kind, value)
	}
	return base64.StdEncoding.EncodeToString([]byte(`{"name_typ":"alias","role_typ":"rank","claims":[` + strings.Join(claims, ",") + `]}`))
}

// admit returns the caller who got in, or the code of the denial.
func admit(enabled string, principals ...string) (got string) {
	gate := auth.NewGate(func(name string) string { return map[string]string{"WEBSITE_AUTH_ENABLED": enabled}[name] })
	deny := func(_ http.ResponseWriter, _ *http.Request, err error) {
		denial, _ := errors.AsType[*auth.Denial](err)
		got = string(denial.Code)
	}
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header["X-Ms-Client-Principal"] = principals
	gate.Require(deny, auth.Reader)(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got = auth.CallerOf(r.Context()).String()
	})).ServeHTTP(httptest.NewRecorder(), r)
	return got
}

func TestOnlyTrueOpensTheGate(t *testing.T) {
	const in, off = "operator (1)", "authentication_off"
	for enabled, want := range map[string]string{"true": in, "True": in, "": off, "False": off, "1": off} {
		if got := admit(enabled, principal("oid=1", "name=operator", "roles=Rollout.Reader")); got != want {
			t.Errorf("%q: got %s, want %s", enabled, got, want)
		}
	}
}

func TestClaims(t *testing.T) {
	const id, reader = "oid=1", "roles=Rollout.Reader"
	for _, c := range []struct{ header, want string }{
		{principal(id, reader, "name=Operator", "preferred_username=operator@example.com"), "operator@example.com (1)"},
		{principal(id, "alias=operator", "rank=Rollout.Reader"), "operator (1)"},
		{principal(
			"http://schemas.microsoft.com/identity/claims/objectidentifier=1",
			"http://schemas.xmlsoap.org/ws/2005/05/identity/claims/upn=operator",
			"http://schemas.microsoft.com/ws/2008/06/identity/claims/role=Rollout.Reader"), "operator (1)"},
		{principal(id, reader, "appid=a1"), "application a1 (1)"},
		{principal(id, reader, "azp=a2"), "application a2 (1)"},
		{principal(id, reader), "unnamed (1)"},
		{principal(id, reader, "name=oper\nator\u202e"), "operator (1)"},
		{principal(id, "scp=Rollout.Reader", "groups=Rollout.Reader", "roles=Rollout.Readers"), "missing_role"},
		{principal(reader, "name=operator"), "not_signed_in"},
		{"not base64", "not_signed_in"},
		{base64.StdEncoding.EncodeToString([]byte("[]")), "not_signed_in"},
	} {
		if got := admit("true", c.header); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	if got := admit("true", principal(id, reader), principal(id, reader)); got != "not_signed_in" {
		t.Errorf("two principals gave %q", got)
	}
}
