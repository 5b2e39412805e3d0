package vault

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/azure"
)

// domains holds each cloud's Key Vault domain, by the host of its Resource Manager.
var domains = map[string]string{
	"management.azure.com":         "vault.azure.net",
	"management.usgovcloudapi.net": "vault.usgovcloudapi.net",
	"management.chinacloudapi.cn":  "vault.azure.cn",
}

var (
	vaultName = regexp.MustCompile(`^[a-z0-9-]{3,24}$`)
	// secretPath has a prefix for sandboxes, which may serve many vaults on one port.
	secretPath = regexp.MustCompile(`^((?:/[\w-]+)*?)/secrets/([0-9A-Za-z-]{1,127})(?:/([0-9A-Za-z]+))?/?$`)
)

// A reference locates a secret in a vault that may be sent a token.
type reference struct {
	endpoint *url.URL
	// domain is the token's audience.
	domain string
	vault  string
	name   string
	// version is empty for the current one.
	version string
}

// parse reads a secret's URL. Its errors leave the text out, since someone may
// have pasted the secret itself.
func parse(c *azure.Client, text string) (reference, error) {
	domain := domains[c.Host()]
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" || !secretPath.MatchString(u.Path) {
		return reference{}, errors.New("key_vault_secret_id must look like https://VAULT.vault.azure.net/secrets/NAME, with or without /VERSION")
	}
	parts := secretPath.FindStringSubmatch(u.Path)
	r := reference{
		endpoint: &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(strings.ToLower(u.Host), ":443"), Path: parts[1]},
		domain:   cmp.Or(domain, "vault.azure.net"), name: parts[2], version: parts[3],
	}
	host, prefix := r.endpoint.Host, r.endpoint.Path
	r.vault = strings.TrimSuffix(host, "."+r.domain)
	switch {
	case c.Local() && azure.Loopback(u) && azure.Secure(u):
		r.vault = strings.ToLower(path.Base(host + prefix))
	case c.Local():
		return reference{}, fmt.Errorf("%s is not on loopback, where Resource Manager is; a sandbox serves this secret at AZROLL_ARM_ENDPOINT/keyvault/%s%s", host, r.vault, u.Path)
	case domain == "":
		return reference{}, fmt.Errorf("azroll does not know the Key Vault domain of the cloud at %s", c.Host())
	case u.Scheme != "https" || prefix != "" || r.vault == host || !vaultName.MatchString(r.vault):
		return reference{}, fmt.Errorf("%s is not a Key Vault of this cloud, whose vaults are at https://VAULT.%s", r.endpoint, domain)
	}
	return r, nil
}

func (r reference) String() string { return r.endpoint.JoinPath("secrets", r.name, r.version).String() }

// words names the secret in a sentence.
func (r reference) words() string {
	if r.version == "" {
		return fmt.Sprintf("the secret %s in the vault %s", r.name, r.vault)
	}
	return fmt.Sprintf("version %s of the secret %s in the vault %s", r.version, r.name, r.vault)
}

// listedIn reports whether a tag's value names the vault or its host.
func (r reference) listedIn(tag string) bool {
	listed := strings.Fields(strings.ReplaceAll(strings.ToLower(tag), ",", " "))
	return slices.Contains(listed, r.vault) || slices.Contains(listed, r.endpoint.Host)
}
