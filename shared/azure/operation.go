package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/scheduler"
)

// NotSent wraps an error that came before a write could leave.
type NotSent struct{ Err error }

func (e NotSent) Error() string { return e.Err.Error() }
func (e NotSent) Unwrap() error { return e.Err }

// Refused wraps an error that kept a write from leaving, and would do so again.
type Refused struct{ Err error }

func (e Refused) Error() string { return e.Err.Error() }
func (e Refused) Unwrap() error { return e.Err }

// A Poller is what the SDK's Begin methods return. azroll never runs one, since it sleeps.
type Poller[T any] = runtime.Poller[T]

// IfSet returns an optional parameter for the SDK, which is nil for "".
func IfSet(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

// Write is [Raw] for a call that starts an operation.
func Write[T any](ctx context.Context, body []byte, call func(context.Context) (T, error)) (scheduler.Receipt, error) {
	reply, err := Raw(ctx, body, call)
	if err != nil {
		return scheduler.Receipt{}, err
	}
	receipt := scheduler.Receipt{Status: scheduler.Completed, Token: reply.Header.Get("ETag"), Wait: reply.RetryAfter()}
	if receipt.URL = reply.Header.Get("Azure-AsyncOperation"); receipt.URL == "" && reply.Status == http.StatusAccepted {
		receipt.URL = reply.Header.Get("Location")
	}
	if receipt.URL != "" {
		receipt.Status = scheduler.InFlight
	}
	return receipt, nil
}

// Declined turns the failure of a write into a receipt. Only Azure's own
// refusal shows that nothing happened; after anything else it is unknown.
func Declined(err error) scheduler.Receipt {
	receipt := scheduler.Receipt{Status: scheduler.Intended, Error: err.Error()}
	e, answered := errors.AsType[*Error](err)
	if answered {
		receipt.Wait = e.RetryAfter
	}
	switch {
	case errors.As(err, new(Refused)):
		receipt.Status = scheduler.Rejected
	case errors.As(err, new(NotSent)), answered && e.transient():
		receipt.Status = scheduler.Deferred
	case answered && e.Status < http.StatusInternalServerError && e.Status != http.StatusRequestTimeout:
		receipt.Status = scheduler.Rejected
	}
	return receipt
}

// busy matches the ways in which Compute and AKS say that other work is in the way.
var busy = regexp.MustCompile(`(?i)concurrent request|\bin[ -]progress\b|wait for it to (finish|succeed)|not an active virtual machine scale set vm`)

// transient reports whether a refused write may work after a new read. Azure gives
// one code to both lasting and transient conflicts, so the message decides.
func (e *Error) transient() bool {
	switch e.Status {
	case http.StatusTooManyRequests, http.StatusPreconditionFailed, http.StatusUnauthorized:
		return true
	case http.StatusConflict:
		return strings.Contains(e.Code, "Conflict") || e.Code == "EtagMismatch" || busy.MatchString(e.Message)
	case http.StatusBadRequest:
		return busy.MatchString(e.Message)
	}
	return false
}

// Poll asks once how an operation stands.
func (c *Client) Poll(ctx context.Context, link string) (scheduler.Receipt, error) {
	reply, err := c.follow(ctx, link)
	if Is(err, http.StatusNotFound) {
		return scheduler.Receipt{Status: scheduler.Errored, Error: "Azure no longer knows the operation"}, nil
	} else if err != nil && !Is(err, http.StatusConflict) {
		return scheduler.Receipt{}, err
	}
	body := gjson.ParseBytes(reply.Body)
	receipt := scheduler.Receipt{Status: scheduler.InFlight, Wait: reply.RetryAfter()}
	switch status, code := statusOf(reply), body.Get("error.code").Str; {
	case status == "":
		return scheduler.Receipt{}, errors.New("the reply from Azure gives the operation no status")
	case status == "succeeded", status == "completed":
		receipt.Status = scheduler.Completed
	case strings.Contains(code, "Preempted"):
		receipt.Status = scheduler.Preempted
	case status == "failed", status == "canceled", status == "cancelled":
		receipt.Status = scheduler.Errored
		receipt.Error = fmt.Sprintf("%s (%s)", cmp.Or(explain(body.Get("error")), "no cause given"), cmp.Or(code, status))
	}
	return receipt, nil
}

// statusOf returns an operation's status in lower case, or "". A Location URL
// gives it by the HTTP status, or by the state of the resource that it returns.
func statusOf(reply Reply) string {
	body := gjson.ParseBytes(reply.Body)
	switch stated := cmp.Or(body.Get("status").Str, body.Get("properties.provisioningState").Str); {
	case stated != "":
		return strings.ToLower(stated)
	case reply.Status == http.StatusAccepted:
		return "inprogress"
	case reply.Status == http.StatusConflict:
		return "failed"
	case len(reply.Body) == 0:
		return "succeeded"
	}
	return ""
}
