package table_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
	"github.com/azroll/azroll/shared/state/store/storetest"
	"github.com/azroll/azroll/shared/state/store/table"
	"github.com/azroll/azroll/test/peers"
)

// A network stands between the SDK and Azurite.
type network func(*http.Request) (*http.Response, error)

func (n network) Do(r *http.Request) (*http.Response, error) { return n(r) }

var direct network = http.DefaultTransport.RoundTrip

// once lets trouble handle the first request whose path has the given text.
func once(path string, trouble network) network {
	happened := false
	return func(r *http.Request) (*http.Response, error) {
		if happened || !strings.Contains(r.URL.Path, path) {
			return direct(r)
		}
		happened = true
		return trouble(r)
	}
}

func answer(r *http.Request, status int, header http.Header, body string) (*http.Response, error) {
	return &http.Response{Request: r, StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, account, name string, n network) *aztables.Client {
	t.Helper()
	service, err := aztables.NewServiceClientFromConnectionString(account, table.ClientOptions(n))
	must(t, err)
	return service.NewClient(name)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, table.New(connect(t, peers.Azurite(t), "azroll", direct)))
}

func TestTroubledNetwork(t *testing.T) {
	account, ctx := peers.Azurite(t), t.Context()
	through := func(n network) *table.Store { return table.New(connect(t, account, "azroll", n)) }
	s := through(direct)
	must(t, s.Commit(ctx, "p", store.Write{Row: "first"}))
	// deliver passes a request on and drops its answer.
	deliver := func(r *http.Request) {
		if response, err := direct(r); err == nil {
			response.Body.Close()
		}
	}

	for name, trouble := range map[string]network{
		"the answer is lost": func(r *http.Request) (*http.Response, error) {
			deliver(r)
			return nil, io.ErrUnexpectedEOF
		},
		"the service is busy": func(r *http.Request) (*http.Response, error) { return answer(r, 503, nil, "") },
		"the service claims to be busy after saving": func(r *http.Request) (*http.Response, error) {
			deliver(r)
			return answer(r, 503, nil, "")
		},
	} {
		t.Run("a commit succeeds although "+name, func(t *testing.T) {
			row := strings.ReplaceAll(name, " ", "-")
			must(t, through(once("$batch", trouble)).Commit(ctx, "p", store.Write{Row: row}))
			_, err := s.Get(ctx, "p", row)
			must(t, err)
		})
	}

	t.Run("a commit that was saved and then overwritten is no conflict", func(t *testing.T) {
		err := through(once("$batch", func(r *http.Request) (*http.Response, error) {
			deliver(r)
			must(t, s.Commit(ctx, "p", store.Write{Row: "raced", If: store.Any}))
			return answer(r, 503, nil, "")
		})).Commit(ctx, "p", store.Write{Row: "raced"})
		if err == nil || errors.Is(err, store.ErrConflict) || !strings.Contains(err.Error(), "may or may not") {
			t.Errorf("got %v, want an unknown outcome", err)
		}
	})

	t.Run("a refused read is not an absent row", func(t *testing.T) {
		_, err := through(func(r *http.Request) (*http.Response, error) { return answer(r, 403, nil, "") }).Get(ctx, "p", "first")
		if err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), "Storage Table Data Contributor") {
			t.Errorf("got %v, want the role to grant", err)
		}
	})

	t.Run("a listing goes on after an empty page", func(t *testing.T) {
		records, err := through(once("azroll()", func(r *http.Request) (*http.Response, error) {
			// Azurite's tokens are keys in base64: here "p" and "a".
			next := http.Header{"X-Ms-Continuation-Nextpartitionkey": {"cA=="}, "X-Ms-Continuation-Nextrowkey": {"YQ=="}}
			return answer(r, 200, next, `{"value":[]}`)
		})).List(ctx, "p", "first")
		if err != nil || len(records) != 1 {
			t.Errorf("got %d records and %v", len(records), err)
		}
	})

	t.Run("a broken page is not a short listing", func(t *testing.T) {
		for _, page := range []string{"", "{}", "<html>", `{"value":[`, `{"value":[]`} {
			_, err := through(func(r *http.Request) (*http.Response, error) { return answer(r, 200, nil, page) }).List(ctx, "p", "")
			if err == nil {
				t.Errorf("the page %q was taken for a listing", page)
			}
		}
	})

	t.Run("a value is replaced between the reads of its parts", func(t *testing.T) {
		write := func(seed byte) []byte {
			value := storetest.Noise(seed, limits.PartSize)
			must(t, s.Commit(ctx, "p", store.Write{Row: "large", Value: value, If: store.Any}))
			return value
		}
		want := write(1)
		got, err := through(once("~", func(r *http.Request) (*http.Response, error) {
			want = write(2)
			return direct(r)
		})).Get(ctx, "p", "large")
		if err != nil || !bytes.Equal(got.Value, want) {
			t.Errorf("got %d bytes and %v, want the new value", len(got.Value), err)
		}
	})
}

func TestOldPartsAreRemoved(t *testing.T) {
	client, ctx := connect(t, peers.Azurite(t), "azroll", direct), t.Context()
	s := table.New(client)
	wantEntities := func(want int) {
		t.Helper()
		page, err := client.NewListEntitiesPager(&aztables.ListEntitiesOptions{Select: new("RowKey")}).NextPage(ctx)
		if err != nil || len(page.Entities) != want {
			t.Fatalf("got %d entities and %v, want %d", len(page.Entities), err, want)
		}
	}
	large := store.Write{Row: "row0", Value: storetest.Noise(1, limits.PartSize), If: store.Any}
	must(t, s.Commit(ctx, "p", large))
	must(t, s.Commit(ctx, "p", large))
	wantEntities(2)

	record, err := s.Get(ctx, "p", large.Row)
	must(t, err)
	must(t, s.Commit(ctx, "p", store.Write{Row: large.Row, If: record.Version, Delete: true}))
	wantEntities(0)

	must(t, s.Commit(ctx, "p", large))
	full := make([]store.Write, limits.MaxOperations)
	for i := range full {
		full[i] = store.Write{Row: fmt.Sprint("row", i), If: store.Any}
	}
	must(t, s.Commit(ctx, "p", full...))
	wantEntities(len(full))
}

func TestASignatureIsInNoError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	client, err := aztables.NewClientWithNoCredential(server.URL+"/azroll?sv=1&sig=hunter2", table.ClientOptions(direct))
	must(t, err)
	s, ctx := table.New(client), policy.WithRetryOptions(t.Context(), policy.RetryOptions{MaxRetries: -1})
	_, getErr := s.Get(ctx, "p", "r")
	_, listErr := s.List(ctx, "p", "")
	for _, err := range []error{getErr, listErr, s.Commit(ctx, "p", store.Write{Row: "r"})} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error without the signature", err)
		}
	}
}
