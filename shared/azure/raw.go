package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/tidwall/gjson"
)

// A Reply is Azure's answer, as it came.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Raw makes one call of an SDK client and returns the reply undecoded. If body
// is not nil it is sent in place of the typed one. The SDK's structs drop null
// and unknown fields, which would lose a user's settings.
func Raw[T any](ctx context.Context, body []byte, call func(context.Context) (T, error)) (Reply, error) {
	ex := &exchange{body: body}
	_, err := call(context.WithValue(ctx, exchangeKey{}, ex))
	switch {
	case !errors.Is(err, errTaken):
		return Reply{}, unanswered(err)
	case ex.reply.Status >= http.StatusMultipleChoices:
		return ex.reply, newError(ex.reply)
	case len(ex.reply.Body) > 0 && !gjson.ValidBytes(ex.reply.Body):
		return Reply{}, errors.New("the reply from Azure is not JSON")
	}
	return ex.reply, nil
}

// Get reads a path below the endpoint, for what no typed client is linked for.
func (c *Client) Get(ctx context.Context, path, apiVersion string) (Reply, error) {
	return c.Query(ctx, path, url.Values{"api-version": {apiVersion}})
}

// Query is [Client.Get] with further parameters beside api-version.
func (c *Client) Query(ctx context.Context, path string, query url.Values) (Reply, error) {
	u := c.endpoint.JoinPath(path)
	u.RawQuery = query.Encode()
	return c.follow(ctx, u.String())
}

// follow reads a URL that a reply gave.
func (c *Client) follow(ctx context.Context, link string) (Reply, error) {
	return Raw(ctx, nil, func(ctx context.Context) (Reply, error) {
		req, err := runtime.NewRequest(ctx, http.MethodGet, link)
		if err == nil {
			_, err = c.plain.Pipeline().Do(req) //nolint:bodyclose // rawPolicy has taken the response.
		}
		return Reply{}, err
	})
}

// A List is every page of a listing.
type List struct {
	Items []gjson.Result
	Pages int
	// Last is the reply that held the last page.
	Last Reply
}

// All follows a listing from its first page to its end. A page may be empty
// and still have a next one.
func (c *Client) All(ctx context.Context, first func(context.Context) (Reply, error)) (List, error) {
	var list List
	reply, err := first(ctx)
	for err == nil {
		list.Pages, list.Last = list.Pages+1, reply
		link, listed := "", false
		gjson.ParseBytes(reply.Body).ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "value":
				listed = value.IsArray()
				list.Items = append(list.Items, value.Array()...)
			case "nextLink":
				link = value.Str
			}
			return true
		})
		switch {
		case !listed:
			return List{}, errors.New("the reply from Azure is not a list")
		case link == "":
			return list, nil
		}
		reply, err = c.follow(ctx, link)
	}
	return List{}, err
}

// First returns the first page of an SDK pager, for [Client.All].
func First[T any](pager *runtime.Pager[T]) func(context.Context) (Reply, error) {
	return func(ctx context.Context) (Reply, error) { return Raw(ctx, nil, pager.NextPage) }
}

// Date is Azure's time when it replied, or zero.
func (r Reply) Date() time.Time {
	date, _ := http.ParseTime(r.Header.Get("Date"))
	return date
}

// Remaining is what the tightest of the call's rate limits has left, or -1.
func (r Reply) Remaining() int {
	left := -1
	for pair := range strings.SplitSeq(strings.Join(r.Header.Values("x-ms-ratelimit-remaining-resource"), ","), ",") {
		_, count, _ := strings.Cut(pair, ";")
		if n, err := strconv.Atoi(count); err == nil && (left < 0 || n < left) {
			left = n
		}
	}
	return left
}

// RetryAfter is how long the reply asks the caller to wait, or zero.
func (r Reply) RetryAfter() time.Duration {
	value := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil && !r.Date().IsZero() {
		return max(0, at.Sub(r.Date()))
	}
	return 0
}

type exchangeKey struct{}

type exchange struct {
	body  []byte
	reply Reply
}

// errTaken stops the SDK from decoding a reply that rawPolicy has taken.
var errTaken = errors.New("reply taken")

// rawPolicy is the pipeline's half of [Raw]. It runs before a token is added.
type rawPolicy struct{ endpoint *url.URL }

func (p rawPolicy) Do(req *policy.Request) (*http.Response, error) {
	to := req.Raw().URL
	if to.Scheme != p.endpoint.Scheme || !strings.EqualFold(origin(to), origin(p.endpoint)) {
		return nil, fmt.Errorf("a reply points to %s, which is not Resource Manager", to.Host)
	}
	ex, ok := req.Raw().Context().Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, errors.New("an SDK client was called outside azure.Raw")
	}
	if ex.body != nil {
		if err := req.SetBody(streaming.NopCloser(bytes.NewReader(ex.body)), "application/json"); err != nil {
			return nil, err
		}
	}
	runtime.SkipBodyDownload(req) // The SDK would grow its buffer from nothing.
	resp, err := req.Next()
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	const mostTrusted = 16 << 20
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), mostTrusted)+bytes.MinRead))
	if _, err := body.ReadFrom(resp.Body); err != nil {
		return nil, err
	}
	ex.reply = Reply{Status: resp.StatusCode, Header: resp.Header, Body: body.Bytes()}
	return nil, errTaken
}

// origin drops the default port, which Azure writes in some of its links.
func origin(u *url.URL) string { return strings.TrimSuffix(u.Host, ":443") }
