package api

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

const signInAgain = "run `az login` in the controller's tenant, and check that AZROLL_CONTROLLER_SCOPE names " +
	"its app registration or, if you set AZROLL_CONTROLLER_TOKEN, that the token is fresh"

// explain turns a reply that is no success into an error that says what to do.
func (c *Client) explain(reply *http.Response) error {
	var f failure
	err := json.NewDecoder(io.LimitReader(reply.Body, request.MaxSize)).Decode(&f)
	if err != nil || f.Code == "" || reply.StatusCode == http.StatusUnauthorized {
		return c.explainPlatform(reply)
	}
	switch {
	case reply.StatusCode == http.StatusForbidden:
		return &auth.Denial{Code: f.Code, Message: f.Message}
	case f.Code == NoSuchRollout:
		return service.ErrNotFound
	case f.Code == Internal, f.Code == NoSuchRoute:
		return fmt.Errorf("the controller failed: %s", f.Message)
	}
	return &f.Reason
}

// explainPlatform is for what App Service, or something else on the way, answers
// in the controller's place. It shows nothing of the body, which may be a page.
func (c *Client) explainPlatform(reply *http.Response) error {
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized:
		return &auth.Denial{Code: auth.NotSignedIn, Message: fmt.Sprintf("%s did not accept your token; %s", c.origin, signInAgain)}
	case status == http.StatusForbidden:
		return &auth.Denial{Code: auth.MissingRole, Message: fmt.Sprintf("%s turned you away before azroll saw the call; ask its owner "+
			"for a role such as %s, and whether its authentication and network rules allow your client application and address", c.origin, auth.Reader)}
	case status/100 == 3, status == http.StatusOK && mediaType(reply) == "text/html":
		return &auth.Denial{Code: auth.NotSignedIn, Message: fmt.Sprintf("%s answered with a redirect or a page, as for signing in; "+
			"check that it is the controller's URL, then %s", c.origin, signInAgain)}
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return fmt.Errorf("%s answered %d %s; it may be starting or busy, so try again", c.origin, status, http.StatusText(status))
	default:
		return fmt.Errorf("%s answered %d %s, but not as azroll does; check that it is the controller's URL, and that its code is deployed",
			c.origin, status, http.StatusText(status))
	}
}

func mediaType(reply *http.Response) string {
	media, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	return media
}
