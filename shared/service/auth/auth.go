// Package auth says who is calling the function app, and whether they may.
//
// App Service authentication checks a caller's Entra token before the request
// reaches the app, and describes the caller in a header. Only while it is on does
// the platform keep outsiders from setting that header, so without it nobody is let in.
package auth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
)

// The app roles, which Entra assigns to users, groups and applications.
const (
	Reader   = "Rollout.Reader"
	Operator = "Rollout.Operator"
	Approver = "Rollout.Approver"
)

// Roles lists every role. Each of them may read.
func Roles() []string { return []string{Reader, Operator, Approver} }

// Why a caller is turned away.
const (
	Off         plan.Code = "authentication_off"
	NotSignedIn plan.Code = "not_signed_in"
	MissingRole plan.Code = "missing_role"
	CrossSite   plan.Code = "cross_site"
)

// A Denial is the error for a caller who is turned away.
type Denial struct {
	Code    plan.Code
	Message string
}

func (d *Denial) Error() string { return d.Message }

// Status is the HTTP status that goes with the denial.
func (d *Denial) Status() int {
	if d.Code == NotSignedIn {
		return http.StatusUnauthorized
	}
	return http.StatusForbidden
}

// A Caller is a user or an application that Entra has verified.
type Caller struct {
	Name string `json:"name"`
	// ID is the Entra object ID, which outlasts a change of name.
	ID string `json:"id"`
	// Roles holds only azroll's own.
	Roles []string `json:"roles"`
}

// String is how history names the caller.
func (c Caller) String() string { return c.Name + " (" + c.ID + ")" }

// Need returns a *[Denial] unless the caller has one of the roles. Its message
// begins with what the caller was doing.
func (c Caller) Need(doing string, roles ...string) error {
	if slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(c.Roles, role) }) {
		return nil
	}
	has := "none"
	if len(c.Roles) > 0 {
		has = "only " + strings.Join(c.Roles, " and ")
	}
	return &Denial{MissingRole, fmt.Sprintf("%s needs the role %s, and %s has %s; ask an owner of the controller's "+
		"enterprise application in Entra to assign it, then sign in again for a token that carries it", doing, strings.Join(roles, " or "), c, has)}
}

// EnvEnabled is set by App Service while its authentication is on.
const EnvEnabled = "WEBSITE_AUTH_ENABLED"

// A Gate verifies callers. Its zero value refuses them all.
type Gate struct{ open bool }

// NewGate returns the gate of an app with these settings.
func NewGate(getenv func(string) string) Gate {
	return Gate{open: strings.EqualFold(getenv(EnvEnabled), "true")}
}

// Enabled reports whether anyone can get in.
func (g Gate) Enabled() bool { return g.open }

// Require returns middleware that admits only verified callers with one of the
// roles, and leaves it to deny to answer the rest, in JSON or as a page.
func (g Gate) Require(deny func(http.ResponseWriter, *http.Request, error), roles ...string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			caller, err := g.verify(r)
			if err == nil {
				r = r.WithContext(context.WithValue(r.Context(), callerKey{}, caller))
				err = caller.Need("this call", roles...)
			}
			if err != nil {
				deny(w, r, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// sameOrigin guards writes, since a browser sends its sign-in cookie with a form
// that any site posts.
var sameOrigin = http.NewCrossOriginProtection()

func (g Gate) verify(r *http.Request) (Caller, error) {
	if !g.open {
		return Caller{}, &Denial{Off, "the controller refuses every call, since App Service authentication is off " +
			"and callers cannot be verified; deploy it again, or turn on Authentication for the function app"}
	}
	caller, ok := decodePrincipal(r.Header.Values(PrincipalHeader))
	if !ok {
		return Caller{}, &Denial{NotSignedIn, "the call carries no identity that Entra has verified"}
	}
	if sameOrigin.Check(r) != nil {
		return Caller{}, &Denial{CrossSite, "a browser may not send this call from another site"}
	}
	return caller, nil
}

type callerKey struct{}

// CallerOf returns the caller whom [Gate.Require] verified, or else one with no roles.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
