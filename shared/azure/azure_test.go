package azure_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/scheduler"
)

func serve(t *testing.T, handler http.HandlerFunc) (*azure.Client, string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := azure.New(azure.Options{Endpoint: server.URL, Credential: azure.Token("t")})
	if err != nil {
		t.Fatal(err)
	}
	return client, server.URL
}

func TestTheTokenGoesOnlyToResourceManager(t *testing.T) {
	_, elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another server was called") })
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
			return
		}
		_, _ = fmt.Fprintf(w, `{"value":[],"nextLink":%q}`, elsewhere)
	})
	_, pageErr := client.All(t.Context(), func(ctx context.Context) (azure.Reply, error) { return client.Get(ctx, "/list", "1") })
	_, pollErr := client.Poll(t.Context(), elsewhere)
	_, movedErr := client.Get(t.Context(), "/moved", "1")
	if pageErr == nil || pollErr == nil || movedErr == nil {
		t.Errorf("want three errors, got %v; %v; %v", pageErr, pollErr, movedErr)
	}
	if _, err := azure.New(azure.Options{Endpoint: "http://management.example"}); err == nil {
		t.Error("plain http was accepted off loopback")
	}
}

func TestAReplyThatIsNoListIsNeverAnEmptyOne(t *testing.T) {
	for _, body := range []string{``, `{}`, `{"value":[{"name":`, `<html>`} {
		client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })
		list, err := client.All(t.Context(), func(ctx context.Context) (azure.Reply, error) { return client.Get(ctx, "/list", "1") })
		if err == nil {
			t.Errorf("%q was read as a list of %d", body, len(list.Items))
		}
	}
}

func TestOnlyAzuresOwnRefusalShowsThatAWriteDidNothing(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   scheduler.Status
	}{
		{409, `{"error":{"code":"Conflict","message":"a conflict with a concurrent request"}}`, scheduler.Deferred},
		{409, `{"code":"OperationNotAllowed","message":"another operation is in progress"}`, scheduler.Deferred},
		{409, `{"error":{"code":"OperationNotAllowed","message":"No.","details":[{"message":"It exceeds the quota."}]}}`, scheduler.Rejected},
		{409, `{"code":"OperationNotAllowed","message":"Operation is not allowed because there's an in-progress create node pool operation"}`, scheduler.Deferred},
		{400, `{"code":"OperationNotAllowed","message":"The managed cluster c is in Updating state, please wait for it to succeed."}`, scheduler.Deferred},
		{400, `{"code":"OperationNotAllowed","message":"There has to be at least one system agent pool."}`, scheduler.Rejected},
		{412, `{}`, scheduler.Deferred},
		{429, `{}`, scheduler.Deferred},
		{403, `{}`, scheduler.Rejected},
		{500, `{}`, scheduler.Intended},
		{504, `gateway time-out`, scheduler.Intended},
	} {
		client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "900")
			w.WriteHeader(c.status)
			_, _ = fmt.Fprint(w, c.body)
		})
		_, err := client.Get(t.Context(), "/x", "1")
		got := azure.Declined(err)
		if got.Status != c.want || (got.Wait == 900*time.Second) != (c.status == 429) || strings.Contains(got.Error, "quota") != strings.Contains(c.body, "quota") {
			t.Errorf("%d %s: got %+v, want %s", c.status, c.body, got, c.want)
		}
	}
}

func TestAPollEndsAnOperationOnlyWhenAzureSaysHow(t *testing.T) {
	const unknown = scheduler.Status("")
	for _, c := range []struct {
		status int
		body   string
		want   scheduler.Status
	}{
		{200, `{"status":"InProgress"}`, scheduler.InFlight},
		{200, `{"status":"ProvisionControlPlane"}`, scheduler.InFlight},
		{200, `{"status":"Succeeded"}`, scheduler.Completed},
		{200, `{"status":"Completed"}`, scheduler.Completed},
		{200, `{"status":"Failed","error":{"code":"AllocationFailed"}}`, scheduler.Errored},
		{200, `{"status":"Canceled"}`, scheduler.Errored},
		{200, `{"status":"Cancelled"}`, scheduler.Errored},
		{200, `{"status":"Canceled","error":{"code":"OperationPreempted"}}`, scheduler.Preempted},
		{200, `{"name":"no status"}`, unknown},
		{404, ``, scheduler.Errored},
		{403, `{}`, unknown},
		{500, `{}`, unknown},
		// A Location URL.
		{202, ``, scheduler.InFlight},
		{200, ``, scheduler.Completed},
		{204, ``, scheduler.Completed},
		{200, `{"properties":{"provisioningState":"Updating"}}`, scheduler.InFlight},
		{200, `{"properties":{"provisioningState":"Failed"}}`, scheduler.Errored},
		{409, `{"error":{"code":"AllocationFailed"}}`, scheduler.Errored},
	} {
		client, link := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = fmt.Fprint(w, c.body)
		})
		if got, err := client.Poll(t.Context(), link); got.Status != c.want || (err != nil) != (c.want == unknown) {
			t.Errorf("%d %s: got %+v (%v), want %q", c.status, c.body, got, err, c.want)
		}
	}
}

func TestANextLinkMayHoldSpaces(t *testing.T) {
	const filter = "'virtualMachineScaleSet/id' eq '/set'"
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.Query().Get("$filter"); got != "" {
			_, _ = fmt.Fprintf(w, `{"value":[%q]}`, got)
			return
		}
		_, _ = fmt.Fprintf(w, `{"value":[],"nextLink":"http://%s/list?$filter=%s"}`, r.Host, filter)
	})
	list, err := client.All(t.Context(), func(ctx context.Context) (azure.Reply, error) { return client.Get(ctx, "/list", "1") })
	if err != nil || len(list.Items) != 1 || list.Items[0].Str != filter {
		t.Errorf("got %v, %v", list.Items, err)
	}
}
