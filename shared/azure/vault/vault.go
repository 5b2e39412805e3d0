// Package vault resolves references to secrets in Key Vault. A plan pins each
// to a version, and the value is read only to be checked, sent or scrubbed: it
// is never stored.
package vault

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// Open adds to secrets the value of each reference in changes, in its field's
// form. [azure.Declined] tells from its error whether another try may work.
func Open(ctx context.Context, c *azure.Client, table field.Table, changes []field.Change, secrets field.Secrets) error {
	for _, change := range changes {
		row := table.Must(change.Field)
		link, ok := linkIn(row, change.To)
		if !ok {
			continue
		}
		r, err := parse(c, link)
		if err != nil {
			return azure.Refused{Err: fmt.Errorf("%s: %w", change.Label(), err)}
		}
		value, _, err := r.value(ctx, c, row)
		if errors.As(err, new(*plan.Reason)) {
			return azure.Refused{Err: fmt.Errorf("%s: %w", change.Label(), err)}
		} else if err != nil {
			return azure.NotSent{Err: err}
		}
		secrets[link] = value
	}
	return nil
}

// Recall adds to secrets the values of those pins that are Key Vault secrets,
// so that they can be scrubbed from a message.
func Recall(ctx context.Context, c *azure.Client, pins []plan.Pin, secrets field.Secrets) error {
	for _, pin := range pins {
		if pin.Secret == "" {
			continue
		}
		r, err := parse(c, pin.Secret)
		if err != nil {
			return err
		}
		if r.version = pin.Version; secrets[r.String()] != nil {
			continue
		}
		text, _, err := r.read(ctx, c)
		if err != nil {
			return err
		}
		// Use a separate key, so that the value prepared for sending is not overwritten.
		secrets["recalled "+r.String()] = encode(text)
	}
	return nil
}

func linkIn(row field.Row, value json.RawMessage) (string, bool) {
	link, ok := field.VaultRef(value)
	return link, ok && row.Secret
}

func encode(text string) json.RawMessage {
	return field.Quote(base64.StdEncoding.EncodeToString([]byte(text)))
}

// value reads the secret as a field's value.
func (r reference) value(ctx context.Context, c *azure.Client, row field.Row) (value json.RawMessage, version string, err error) {
	text, version, err := r.read(ctx, c)
	switch {
	case err != nil:
		return nil, "", err
	case text == "":
		return nil, "", plan.Because(plan.SecretUnusable, "%s is empty", r.words())
	case row.Max > 0 && len(text) > row.Max:
		return nil, "", plan.Because(plan.SecretUnusable, "%s is too large: it has %d bytes, and the field takes %d", r.words(), len(text), row.Max)
	case row.Type == field.Base64:
		return encode(text), version, nil
	case row.Type != field.JSON:
		return field.Quote(text), version, nil
	case !gjson.Valid(text) || !gjson.Parse(text).IsObject():
		return nil, "", plan.Because(plan.SecretUnusable, "%s is not a JSON object", r.words())
	}
	return json.RawMessage(gjson.Get(text, "@ugly").Raw), version, nil
}

// read returns the secret's text and version. An error that waiting will not
// cure is a [plan.Reason].
func (r reference) read(ctx context.Context, c *azure.Client) (text, version string, err error) {
	endpoint, options := c.Service(r.endpoint, "https://"+r.domain+"/.default")
	client, err := azsecrets.NewClient(endpoint, c.Services(), &azsecrets.ClientOptions{ClientOptions: options})
	if err != nil {
		return "", "", err
	}
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (azsecrets.GetSecretResponse, error) {
		return client.GetSecret(ctx, r.name, r.version, nil)
	})
	if err != nil {
		return "", "", r.explain(err, reply)
	}
	secret := gjson.ParseBytes(reply.Body)
	id := secretPath.FindStringSubmatch("/secrets/" + r.name + "/" + path.Base(secret.Get("id").Str))
	if id == nil || id[3] == "" || secret.Get("value").Type != gjson.String {
		return "", "", fmt.Errorf("the reply for %s is not a secret", r.words())
	}
	return secret.Get("value").Str, id[3], nil
}

func (r reference) explain(err error, reply azure.Reply) error {
	unknown, _ := errors.AsType[*net.DNSError](err)
	switch {
	case unknown != nil && unknown.IsNotFound && unknown.Name == r.endpoint.Hostname():
		return plan.Because(plan.SecretUnusable, "the vault %s was not found: there is no host %s", r.vault, unknown.Name)
	case gjson.GetBytes(reply.Body, "error.innererror.code").Str == "SecretDisabled":
		return plan.Because(plan.SecretUnusable, "%s is disabled", r.words())
	case azure.Is(err, http.StatusNotFound):
		return plan.Because(plan.SecretUnusable, "%s was not found", r.words())
	case azure.Is(err, http.StatusBadRequest):
		return plan.Because(plan.SecretUnusable, "%s cannot be read: %v", r.words(), err)
	case azure.Is(err, http.StatusForbidden, http.StatusUnauthorized):
		return plan.Because(plan.NotAuthorized, "%s may not be read, which takes the role Key Vault Secrets User and a way through the vault's firewall: %v", r.words(), err)
	}
	if throttled := azure.Throttle(err); throttled != nil {
		throttled.OwnLimit = true // A vault's limit holds up no other run.
	}
	return fmt.Errorf("read %s: %w", r.words(), err)
}
