package table

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/tidwall/gjson"
)

// ClientOptions returns what the client of a [Store] must be made with.
func ClientOptions(transport policy.Transporter) *aztables.ClientOptions {
	return &aztables.ClientOptions{ClientOptions: policy.ClientOptions{Transport: transport, PerCallPolicies: []policy.Policy{pagePolicy{}}}}
}

// nextPage returns the entities of a query's next page. It takes them past the
// SDK, which spends most of a listing's time decoding each and encoding it again.
func nextPage(ctx context.Context, pager *runtime.Pager[aztables.ListEntitiesResponse]) ([]gjson.Result, error) {
	var body []byte
	if _, err := pager.NextPage(context.WithValue(ctx, pageKey{}, &body)); err != nil {
		return nil, err
	}
	entities := gjson.GetBytes(body, "value")
	if !entities.IsArray() || !gjson.ValidBytes(body) {
		return nil, errors.New("the reply is not a list of entities")
	}
	return entities.Array(), nil
}

type pageKey struct{}

// pagePolicy is the pipeline's half of [nextPage].
type pagePolicy struct{}

func (pagePolicy) Do(req *policy.Request) (*http.Response, error) {
	response, err := req.Next()
	body, wanted := req.Raw().Context().Value(pageKey{}).(*[]byte)
	if err != nil || !wanted || response.StatusCode != http.StatusOK {
		return response, err
	}
	*body, err = runtime.Payload(response)
	response.Body = io.NopCloser(strings.NewReader("{}"))
	return response, err
}
