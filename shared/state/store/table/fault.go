package table

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
)

// A fault is Table Storage's answer to a call that failed.
type fault struct {
	status int
	code   aztables.TableErrorCode
	cause  error
}

// A failed transaction has status 202, and the real answer in its body.
var (
	innerStatus = regexp.MustCompile(`(?m)^HTTP/1\.1 ([45]\d\d)`)
	innerCode   = regexp.MustCompile(`"code"\s*:\s*"(\w+)"`)
)

// faultOf returns the answer in err, or the zero fault if there was none.
func faultOf(err error) fault {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return fault{}
	}
	f := fault{status: response.StatusCode, code: aztables.TableErrorCode(response.ErrorCode), cause: err}
	if f.status != http.StatusAccepted {
		return f
	}
	body, _ := runtime.Payload(response.RawResponse) // The SDK has already read it.
	if match := innerStatus.FindSubmatch(body); match != nil {
		f.status, _ = strconv.Atoi(string(match[1]))
	}
	if match := innerCode.FindSubmatch(body); match != nil {
		f.code = aztables.TableErrorCode(match[1])
	}
	return f
}

// describe puts one line in place of the SDK's dump of a whole response, and
// leaves out the URL, which may hold a shared access signature.
func describe(err error) error {
	if f := faultOf(err); f.cause != nil {
		return f
	}
	if unanswered, ok := errors.AsType[*url.Error](err); ok {
		return unanswered.Err
	}
	return err
}

func (f fault) Error() string {
	text := fmt.Sprintf("status %d %s", f.status, f.code)
	if f.status == http.StatusForbidden {
		text += " (azroll needs the Storage Table Data Contributor role, and a way through the account's firewall)"
	}
	return text
}

func (f fault) Unwrap() error { return f.cause }

func (f fault) noTable() bool { return f.code == aztables.TableNotFound }

func (f fault) noEntity() bool {
	return f.code == aztables.ResourceNotFound || f.code == aztables.EntityNotFound
}

// conflict reports whether the condition of a write did not hold.
func (f fault) conflict() bool {
	return f.status == http.StatusPreconditionFailed || f.code == aztables.EntityAlreadyExists || f.noEntity()
}

// refused reports whether the call is known to have had no effect.
func (f fault) refused() bool {
	return f.status >= 400 && f.status < 500 && f.status != http.StatusRequestTimeout
}
