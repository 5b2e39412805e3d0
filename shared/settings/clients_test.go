package settings

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/state/store"
)

// login gives a token of its own, or fails.
type login struct{ err error }

func (l login) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "login"}, l.err
}

var errWall = errors.New("failed to acquire a token\nand a line for each credential that was tried")

func TestARMTokenIsNotForTheQueueOrTable(t *testing.T) {
	credential, err := load(t, env{EnvARMToken: "arm"}).withLogin(login{}).dataCredential()
	if err != nil {
		t.Fatal(err)
	}
	if token, err := credential.GetToken(t.Context(), policy.TokenRequestOptions{}); err != nil || token.Token != "login" {
		t.Errorf("got %q, %v; want the login's token", token.Token, err)
	}
}

func TestInterruptedLoginIsNotCalledAMissingOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := identity{credential: login{errWall}}.advising(adviceARM).GetToken(ctx, policy.TokenRequestOptions{})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestClientsRefused(t *testing.T) {
	for _, c := range []struct {
		env        env
		bus, table string
	}{
		{nil, "AZROLL_BUS: not set", "AZROLL_STORAGE: not set"},
		{
			sandbox.with(env{EnvBus: "bus.example", EnvStorage: "https://tables.example"}),
			"AZROLL_BUS: needs an Azure login", "AZROLL_STORAGE: needs an Azure login",
		},
		{
			env{EnvBus: "Endpoint=sb://bus.example;hunter2", EnvStorage: "AccountName=a;hunter2"},
			"AZROLL_BUS: the connection string needs", "AZROLL_STORAGE: the connection string needs",
		},
	} {
		s := load(t, c.env).withLogin(login{})
		_, err := s.Queue()
		wantError(t, err, c.bus)
		_, err = s.Table()
		wantError(t, err, c.table)
	}
}

func TestSandboxQueue(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("Authorization") != "":
			t.Error("the queue was sent a credential")
		case r.URL.Path != "/azroll/messages":
			http.Error(w, "no such queue", http.StatusNotFound)
		case r.Header.Get("BrokerProperties") == `{"MessageId":"m1"}` && string(body) == "{}":
			w.WriteHeader(http.StatusCreated)
		}
	}))
	defer server.Close()
	send := func(name string) error {
		sender, err := load(t, sandbox.with(env{EnvBus: server.URL, EnvQueue: name})).Queue()
		if err != nil {
			t.Fatal(err)
		}
		defer sender.Close(t.Context())
		return sender.Send(t.Context(), queue.Message{ID: "m1", Body: []byte("{}")})
	}
	if err := send(""); err != nil {
		t.Error(err)
	}
	wantError(t, send("other"), `status 404: "no such queue"`)
}

func TestTheTableAndTheQueueFollowNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was redirected, with the credential %q", r.Method, r.Header.Get("Authorization"))
	}))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	s := load(t, sandbox.with(env{EnvBus: server.URL, EnvStorage: "AccountName=a;AccountKey=a2V5;TableEndpoint=" + server.URL}))
	table, tableErr := s.Table()
	sender, senderErr := s.Queue()
	if err := errors.Join(tableErr, senderErr); err != nil {
		t.Fatal(err)
	}
	_, err := table.Get(t.Context(), "p", "r")
	wantError(t, err, "status 307")
	wantError(t, table.Commit(t.Context(), "p", store.Write{Row: "r"}), "status 307")
	wantError(t, sender.Send(t.Context(), queue.Message{ID: "m1"}), "status 307")
}

func TestASignatureIsNotSentToAnotherCloud(t *testing.T) {
	const signed = "AccountName=a;SharedAccessSignature=sv=1&sig=hunter2"
	for _, place := range []string{";TableEndpoint=https://tables.example", ";EndpointSuffix=cloud.example"} {
		_, err := Load(home.with(env{EnvStorage: signed + place}).get)
		wantError(t, err, "needs an AccountKey")
	}
}
