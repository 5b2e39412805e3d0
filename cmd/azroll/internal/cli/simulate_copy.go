package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/settings"
)

const (
	copyCaveat = "Only the targets were copied. Sizes, images, quotas, rights and Key Vault secrets are made up; `azroll plan` checks the real ones."
	// standInSecret suits every secret field: it is a JSON object, and a strong password.
	standInSecret = `{"Stand-in": 1}`
)

// copyFleet reads a request's real targets, and makes up what else it names.
func (a *app) copyFleet(ctx context.Context, r request.Request) (cloud.Fleet, error) {
	s, err := settings.Load(a.Getenv)
	if err != nil {
		return cloud.Fleet{}, err
	}
	client, err := s.Azure()
	if err != nil {
		return cloud.Fleet{}, err
	}
	resources, err := kinds.Snapshot(ctx, client, r)
	if err != nil {
		return cloud.Fleet{}, fmt.Errorf("cannot copy %s (--fleet rehearses without Azure): %w", subject(r), err)
	}
	fleet := cloud.Fleet{Resources: resources}
	makeUp(&fleet, r.Set)
	for _, w := range r.Waves {
		for _, set := range w.Sets {
			makeUp(&fleet, set)
		}
	}
	return fleet, nil
}

// makeUp gives a fleet the sizes and Key Vault secrets that a set names.
func makeUp(fleet *cloud.Fleet, set []field.Setting) {
	for _, s := range set {
		if link, ok := field.VaultRef(s.Value); ok {
			makeUpSecret(fleet, link)
		} else if slices.Contains([]string{"sku", "size", "vm_size"}, s.Field) {
			fleet.Sizes = append(fleet.Sizes, cloud.Size{Name: gjson.ParseBytes(s.Value).Str})
		}
	}
}

func makeUpSecret(fleet *cloud.Fleet, link string) {
	u, err := url.Parse(strings.ToLower(link))
	if err != nil {
		return // The plan refuses it.
	}
	vault, _, _ := strings.Cut(u.Hostname(), ".")
	_, secret, _ := strings.Cut(u.Path, "/secrets/")
	name, version, _ := strings.Cut(secret, "/")
	i := slices.IndexFunc(fleet.Vaults, func(v cloud.Vault) bool { return v.Name == vault })
	if i < 0 {
		i, fleet.Vaults = len(fleet.Vaults), append(fleet.Vaults, cloud.Vault{Name: vault})
	}
	fleet.Vaults[i].Secrets = append(fleet.Vaults[i].Secrets, cloud.Secret{Name: name, Version: version, Value: standInSecret})
}
