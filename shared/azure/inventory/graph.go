package inventory

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/scheduler"
)

const (
	// maxRows is the most that Resource Graph returns at once.
	maxRows = 1000
	// queriesPerPage is the usual most: the targets, and each of their relations.
	queriesPerPage = 5
	// quotaWindow is the time over which Resource Graph counts a caller's queries.
	quotaWindow = 5 * time.Second
)

// A graph makes the queries of one page, and minds their quota.
type graph struct {
	azure        *azure.Client
	subscription string
	// left is the queries that the quota still allows, and reset when it is
	// renewed. Both are zero until a reply has told of them.
	left  int
	reset time.Duration
	// wait is reset if what is left would not last another page.
	wait time.Duration
}

func newClient(_ string, credential azcore.TokenCredential, options *arm.ClientOptions) (*armresourcegraph.Client, error) {
	return armresourcegraph.NewClient(credential, options)
}

// query returns up to size rows, and the token for those that follow.
func (g *graph) query(ctx context.Context, text, token string, size int) (rows []gjson.Result, next string, err error) {
	if g.reset > 0 && g.left == 0 {
		return nil, "", g.spent()
	}
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armresourcegraph.ClientResourcesResponse, error) {
		return azure.Typed(g.azure, "", newClient).Resources(ctx, armresourcegraph.QueryRequest{
			Query: &text, Subscriptions: []*string{&g.subscription},
			Options: &armresourcegraph.QueryRequestOptions{
				Top: new(int32(size)), SkipToken: azure.IfSet(token), ResultFormat: new(armresourcegraph.ResultFormatObjectArray),
			},
		}, nil)
	})
	g.noteQuota(reply.Header)
	if azure.Throttle(err) != nil && g.reset > 0 && reply.Header.Get("Retry-After") == "" {
		return nil, "", g.spent()
	} else if err != nil {
		return nil, "", err
	}
	body := gjson.ParseBytes(reply.Body)
	data := body.Get("data")
	rows, next = data.Array(), body.Get("$skipToken").Str
	switch {
	case !data.IsArray():
		return nil, "", errors.New("the reply from Resource Graph is not a list")
	case token == "" && next == "" && int64(len(rows)) < body.Get("totalRecords").Int():
		return nil, "", errors.New("the reply from Resource Graph is cut short, with no next page")
	}
	return rows, next, nil
}

// all follows a query to its end.
func (g *graph) all(ctx context.Context, text string) ([]gjson.Result, error) {
	rows, token, err := g.query(ctx, text, "", maxRows)
	for err == nil && token != "" {
		var more []gjson.Result
		more, token, err = g.query(ctx, text, token, maxRows)
		rows = append(rows, more...)
	}
	return rows, err
}

func (g *graph) noteQuota(header http.Header) {
	left, err := strconv.Atoi(header.Get("x-ms-user-quota-remaining"))
	if err != nil {
		return
	}
	g.left, g.reset = left, quotaWindow
	var hours, minutes, seconds time.Duration
	if _, err := fmt.Sscanf(header.Get("x-ms-user-quota-resets-after"), "%d:%d:%d", &hours, &minutes, &seconds); err == nil {
		stated := hours*time.Hour + minutes*time.Minute + seconds*time.Second
		g.reset = min(max(stated, time.Second), scheduler.LongestWait)
	}
	if g.wait = 0; left < queriesPerPage {
		g.wait = g.reset
	}
}

func (g *graph) spent() error {
	return &azure.Error{Status: http.StatusTooManyRequests, Message: "too many queries", RetryAfter: g.reset}
}

// tooLarge reports whether a reply would have passed Resource Graph's 16 MB.
// The code for that is in the error's details, of which only the text is kept.
func tooLarge(err error) bool {
	return azure.Is(err, http.StatusBadRequest) && strings.Contains(strings.ToLower(err.Error()), "payload size")
}
