package auth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// PrincipalHeader is where App Service describes the caller.
const PrincipalHeader = "X-MS-CLIENT-PRINCIPAL"

// App Service may rename a token's claims to URIs that begin with these.
const (
	identityClaims = "http://schemas.microsoft.com/identity/claims/"
	soapClaims     = "http://schemas.xmlsoap.org/ws/2005/05/identity/claims/"
	roleClaim      = "http://schemas.microsoft.com/ws/2008/06/identity/claims/role"
)

// A principal is App Service's account of a verified token.
type principal struct {
	NameType string `json:"name_typ"`
	RoleType string `json:"role_typ"`
	Claims   []struct {
		Type  string `json:"typ"`
		Value string `json:"val"`
	} `json:"claims"`
}

// decodePrincipal reads the header's values. The platform sets exactly one.
func decodePrincipal(values []string) (Caller, bool) {
	if len(values) != 1 {
		return Caller{}, false
	}
	var p principal
	data, err := base64.StdEncoding.DecodeString(values[0])
	if err != nil || json.Unmarshal(data, &p) != nil {
		return Caller{}, false
	}
	caller := Caller{Name: p.name(), ID: p.first("oid", identityClaims+"objectidentifier")}
	held := p.all("roles", roleClaim, p.RoleType)
	caller.Roles = slices.DeleteFunc(Roles(), func(role string) bool { return !slices.Contains(held, role) })
	return caller, caller.ID != ""
}

// name prefers a sign-in name to a display name, which need not be unique. An
// application's token has neither.
func (p principal) name() string {
	user := p.first("upn", soapClaims+"upn", "preferred_username", "unique_name", soapClaims+"name", p.NameType, "name")
	if app := p.first("appid", "azp"); user == "" && app != "" {
		return "application " + app
	}
	return cmp.Or(user, "unnamed")
}

// all returns the values of the claims of these types, in the order of the types.
func (p principal) all(types ...string) []string {
	var values []string
	for _, t := range types {
		for _, c := range p.Claims {
			if c.Type == t && t != "" && c.Value != "" {
				values = append(values, c.Value)
			}
		}
	}
	return values
}

// first returns one such value, fit to store and to show on one line.
func (p principal) first(types ...string) string {
	const longest = 256
	runes := slices.DeleteFunc([]rune(cmp.Or(p.all(types...)...)), func(r rune) bool { return !unicode.IsGraphic(r) })
	return strings.TrimSpace(string(runes[:min(len(runes), longest)]))
}
