package vault_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/vault"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

const prod = "https://prod.vault.azure.net/secrets/"

var table = field.Table{
	{Name: "data", Type: field.Base64, Secret: true, Max: 12},
	{Name: "password", Secret: true},
	{Name: "settings", Type: field.JSON, Secret: true},
}

// A fake is every vault, the network and the credential. Nothing leaves it.
type fake struct {
	client *azure.Client
	calls  []*http.Request
	scopes []string
}

func newFake(t *testing.T, endpoint string) *fake {
	t.Helper()
	f := &fake{}
	f.connect(t, azure.Options{Endpoint: endpoint, Transport: f})
	return f
}

func (f *fake) connect(t *testing.T, o azure.Options) {
	t.Helper()
	o.Credential, o.Services = azure.Token("arm"), f
	var err error
	if f.client, err = azure.New(o); err != nil {
		t.Fatal(err)
	}
}

func (f *fake) GetToken(_ context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	f.scopes = append(f.scopes, o.TenantID+strings.Join(o.Scopes, " "))
	return azcore.AccessToken{Token: "vault", ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func (f *fake) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.calls = append(f.calls, r)
	_, rest, _ := strings.Cut(r.URL.Path, "/secrets/")
	name, version, _ := strings.Cut(rest, "/")
	if version == "" {
		version = "v2"
	}
	value, found := map[string]string{
		"init/v1": "hush-one", "init/v2": "hush-two", "big/v2": "hush-hush-hush", "json/v2": `{ "key": "hush-json" }`, "empty/v2": "",
	}[name+"/"+version]
	if found {
		fmt.Fprintf(w, `{"id":"%s%s/%s","value":%q}`, prod, name, version, value)
		return
	}
	status, known := map[string]int{"off": 403, "denied": 403, "busy": 429, "broken": 500, "challenge": 401, "moved": 302}[name]
	if !known {
		status = http.StatusNotFound
	}
	w.Header().Set("WWW-Authenticate", `Bearer authorization="other", resource="https://azure.net"`)
	w.Header().Set("Retry-After", "7")
	w.Header().Set("Location", "/secrets/init")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"code":"No","message":"Not so.","innererror":{"code":%q}}}`, map[string]string{"off": "SecretDisabled"}[name])
}

func ref(name, link string) field.Setting {
	return field.Setting{Field: name, Value: json.RawMessage(`{"key_vault_secret_id":"` + link + `"}`)}
}

func input(set ...field.Setting) *plan.Input {
	var in plan.Input
	in.Target.Name, in.Request.Set = "web", set
	return &in
}

func (f *fake) pin(t *testing.T, in *plan.Input, tag string) ([]plan.Pin, *plan.Reason) {
	t.Helper()
	tags := plan.InheritTags(gjson.ParseBytes(field.Put(nil, vault.Tag, field.Quote(tag))))
	pins, refusal, err := vault.Pin(t.Context(), f.client, in, tags, table)
	if err != nil {
		t.Fatal(err)
	}
	return pins, refusal
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPinNamesTheVersionOnce(t *testing.T) {
	f := newFake(t, "")
	asked := []field.Setting{ref("data", prod+"init")}
	in := input(asked...)
	pins, _ := f.pin(t, in, "")
	equal(t, pins, []plan.Pin{{Secret: prod + "init", Version: "v2"}})
	equal(t, in.Request.Set, []field.Setting{ref("data", prod+"init/v2")})
	equal(t, asked[0], ref("data", prod+"init"))

	in = input(asked...)
	in.Pins = []plan.Pin{{Secret: prod + "init", Version: "v1"}}
	pins, _ = f.pin(t, in, "")
	equal(t, pins, in.Pins)
	equal(t, in.Request.Set, []field.Setting{ref("data", prod+"init/v1")})
}

func TestTheOwnerListsTheVaults(t *testing.T) {
	for _, c := range []struct {
		tag               string
		deployed, allowed bool
	}{
		{"", false, true},
		{"", true, false},
		{"Prod, other", true, true},
		{"other.vault.azure.net prod.vault.azure.net", true, true},
		{"prod", true, false},
		{"prod", false, false},
		{"prod others", true, false},
	} {
		f := newFake(t, "")
		in := input(ref("data", prod+"init"), ref("settings", "https://other.vault.azure.net/secrets/json"))
		in.Deployed = c.deployed
		_, refusal := f.pin(t, in, c.tag)
		if c.allowed != (refusal == nil) || !c.allowed && (refusal.Code != plan.OwnerLimit || len(f.calls) > 0) {
			t.Errorf("%+v: refusal %v after %d calls", c, refusal, len(f.calls))
		}
	}
}

func TestOnlyTheCloudsVaultsAreCalled(t *testing.T) {
	const government = "https://management.usgovcloudapi.net"
	for _, c := range []struct{ endpoint, link, scope string }{
		{"", "https://PROD.vault.azure.net:443/secrets/init/", "https://vault.azure.net/.default"},
		{government, "https://prod.vault.usgovcloudapi.net/secrets/init", "https://vault.usgovcloudapi.net/.default"},
		{government, prod + "init", ""},
		{"https://management.example", prod + "init", ""},
		{"http://127.0.0.1:1", prod + "init", ""},
		{"", "http://prod.vault.azure.net/secrets/init", ""},
		{"", "https://prod.vault.azure.net.example/secrets/init", ""},
		{"", "https://prod.vault.azure.net@host.example/secrets/init", ""},
		{"", "https://a.prod.vault.azure.net/secrets/init", ""},
		{"", "https://prod.vault.azure.net:8443/secrets/init", ""},
		{"", "https://localhost/secrets/init", ""},
		{"", "https://prod.vault.azure.net/keys/init", ""},
		{"", prod + "../keys", ""},
		{"", prod + "init?x=1", ""},
		{"", "hush", ""},
	} {
		f := newFake(t, c.endpoint)
		_, refusal := f.pin(t, input(ref("data", c.link)), "")
		if refused := c.scope == ""; strings.Join(f.scopes, " ") != c.scope || refused != (refusal != nil) ||
			refused && (len(f.calls) > 0 || strings.Contains(refusal.Message, "hush")) {
			t.Errorf("%+v: refusal %v, tokens for %q, %d calls", c, refusal, f.scopes, len(f.calls))
		}
	}
}

func TestUnusableSecretsAreRefused(t *testing.T) {
	for _, c := range []struct{ field, name, want string }{
		{"data", "gone", "secret_unusable data: the secret gone in the vault prod was not found"},
		{"data", "init/v9", "secret_unusable data: version v9 of the secret init in the vault prod was not found"},
		{"data", "off", "secret_unusable data: the secret off in the vault prod is disabled"},
		{"data", "empty", "secret_unusable data: the secret empty in the vault prod is empty"},
		{"data", "big", "secret_unusable data: the secret big in the vault prod is too large: it has 14 bytes, and the field takes 12"},
		{"settings", "init", "secret_unusable settings: the secret init in the vault prod is not a JSON object"},
		{"data", "denied", "not_authorized data: the secret denied in the vault prod may not be read"},
		{"data", "challenge", "not_authorized data: the secret challenge in the vault prod may not be read"},
	} {
		f := newFake(t, "")
		_, refusal := f.pin(t, input(ref(c.field, prod+c.name)), "")
		if refusal == nil || !strings.HasPrefix(string(refusal.Code)+" "+refusal.Message, c.want) || strings.Contains(refusal.Message, "hush") {
			t.Errorf("got %v, want %s", refusal, c.want)
		}
		equal(t, f.scopes, []string{"https://vault.azure.net/.default"})
	}
	if _, refusal := newFake(t, "").pin(t, input(ref("data", prod+"init"), ref("password", prod+"init/v2")), ""); refusal == nil {
		t.Error("one secret served fields of two types")
	}
}

func TestEarlierReferencesMustStillBeDeliverable(t *testing.T) {
	for link, kept := range map[string]int{prod + "init/v1": 1, prod + "off/v1": 0, "https://other.vault.azure.net/secrets/init/v1": 0} {
		f, in := newFake(t, ""), input(ref("data", prod+"init"))
		in.TargetStatus.Secrets = []field.Setting{ref("data", link), ref("password", prod+"gone/v1")}
		pins, refusal := f.pin(t, in, "prod")
		if refusal != nil || len(pins) != 1+kept || len(in.TargetStatus.Secrets) != 1+kept {
			t.Errorf("%s: refusal %v, pins %v, ledger %s", link, refusal, pins, in.TargetStatus.Secrets)
		}
		for _, call := range f.calls {
			equal(t, call.URL.Host, "prod.vault.azure.net")
		}
	}
}

func (f *fake) open(t *testing.T, s field.Setting) (field.Secrets, error) {
	secrets := field.Secrets{}
	return secrets, vault.Open(t.Context(), f.client, table, []field.Change{{Field: s.Field, To: s.Value}}, secrets)
}

func TestOpenGivesEachFieldItsForm(t *testing.T) {
	f := &fake{}
	server := httptest.NewServer(f)
	defer server.Close()
	f.connect(t, azure.Options{Endpoint: server.URL})
	for _, c := range []struct{ field, name, want string }{
		{"data", "init/v1", `"aHVzaC1vbmU="`}, {"password", "init/v1", `"hush-one"`}, {"settings", "json/v2", `{"key":"hush-json"}`},
	} {
		link := server.URL + "/keyvault/prod/secrets/" + c.name
		secrets, err := f.open(t, ref(c.field, link))
		if err != nil || string(secrets[link]) != c.want {
			t.Errorf("%s: got %s, %v", c.field, secrets[link], err)
		}
	}
	equal(t, f.calls[0].Header.Get("Authorization"), "Bearer vault")
	equal(t, len(f.scopes), 1)
	if _, err := f.open(t, ref("data", server.URL+"/secrets/moved")); err == nil || len(f.calls) != 4 {
		t.Errorf("a redirect gave %v, after %d calls", err, len(f.calls))
	}
}

func TestOpenSaysWhetherToTryAgain(t *testing.T) {
	for name, want := range map[string]scheduler.Status{"off": scheduler.Rejected, "broken": scheduler.Deferred, "busy": scheduler.Deferred} {
		f := newFake(t, "")
		_, err := f.open(t, ref("data", prod+name+"/v1"))
		equal(t, azure.Declined(azure.NotSent{Err: err}).Status, want)
		equal(t, len(f.calls), 1)
		if throttled := azure.Throttle(err); name == "busy" && (throttled == nil || throttled.RetryAfter != 7*time.Second || !throttled.OwnLimit) {
			t.Errorf("throttled: got %+v", throttled)
		}
	}
}

func TestRecall(t *testing.T) {
	f, secrets := newFake(t, ""), field.Secrets{}
	pins := []plan.Pin{{Image: "ubuntu", Version: "1"}, {Secret: prod + "init", Version: "v1"}, {Secret: prod + "json", Version: "v2"}}
	if err := vault.Recall(t.Context(), f.client, pins, secrets); err != nil {
		t.Fatal(err)
	}
	equal(t, secrets.Scrub("hush-one aHVzaC1vbmU= hush-json hush-two"), "(secret) (secret) (secret) hush-two")
}

func TestAVaultsRedirectIsNotFollowed(t *testing.T) {
	f := &fake{}
	server := httptest.NewServer(f)
	defer server.Close()
	f.connect(t, azure.Options{Endpoint: server.URL})
	if _, err := f.open(t, ref("data", server.URL+"/prod/secrets/moved/v1")); !azure.Is(err, http.StatusFound) {
		t.Errorf("got %v, want the redirect as an error", err)
	}
	equal(t, len(f.calls), 1)
}
