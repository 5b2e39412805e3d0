package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/scheduler"
)

// An Error is a call that Azure answered with a failure.
type Error struct {
	Status  int
	Code    string
	Message string
	// RetryAfter is how long a throttled caller must wait.
	RetryAfter time.Duration
	// OwnLimit is true if the limit that throttled the call is the resource's
	// own, and not one that the whole subscription shares.
	OwnLimit bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s)", e.Message, cmp.Or(e.Code, fmt.Sprint("HTTP ", e.Status)))
}

func newError(reply Reply) *Error {
	body := gjson.ParseBytes(reply.Body)
	if wrapped := body.Get("error"); wrapped.IsObject() { // AKS leaves the wrapper off.
		body = wrapped
	}
	e := &Error{Status: reply.Status, Code: body.Get("code").Str, Message: cmp.Or(explain(body), http.StatusText(reply.Status))}
	if e.Status == http.StatusTooManyRequests {
		const unstated = time.Minute
		e.Message = "too many calls"
		e.RetryAfter = min(cmp.Or(reply.RetryAfter(), unstated), scheduler.LongestWait)
		e.OwnLimit = strings.HasSuffix(body.Get("details.0.target").Str, "Resource")
	}
	return e
}

// explain joins an error's message to those of its details, where the cause often is.
func explain(failure gjson.Result) string {
	message := failure.Get("message").Str
	for _, detail := range failure.Get("details").Array() {
		if more := detail.Get("message").Str; !strings.Contains(message, more) {
			message += " " + more
		}
	}
	return strings.Join(strings.Fields(message), " ")
}

// unanswered drops the URL from a network error: it can hold 3 KB of signature.
func unanswered(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from Azure: %w", failed.Err)
	}
	return err
}

// Is reports whether err is Azure's answer with one of the statuses.
func Is(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	for _, status := range statuses {
		if ok && e.Status == status {
			return true
		}
	}
	return false
}

// Throttle returns err if it is Azure's demand to wait, and otherwise nil.
func Throttle(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok && e.Status == http.StatusTooManyRequests {
		return e
	}
	return nil
}
