package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
)

const (
	// entraScope is the application that every AKS API server belongs to.
	entraScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
	// callTimeout bounds one call in real time, so that a step cannot hang on a
	// private cluster that drops packets.
	callTimeout = 15 * time.Second
	// parallel is how many writes are under way at once.
	parallel = 8
	pageSize = "500"
)

// A Client calls one cluster. It is safe for concurrent use.
type Client struct {
	name     string
	rest     *rest.RESTClient
	parallel int
	opened   time.Time
	// stale is set by a failure that a fresh kubeconfig might cure.
	stale atomic.Bool

	// bearer is nil for a cluster that takes a client certificate.
	bearer func(context.Context) (string, error)

	nodes   decodeCache[drain.Node]
	pods    decodeCache[claimant]
	budgets decodeCache[drain.Budget]
	claims  decodeCache[claimObject]
	volumes decodeCache[volumeObject]
}

// content decodes only the Status of a failure. Everything else is read raw.
var content = sync.OnceValue(func() rest.ClientContentConfig {
	klog.SetLogger(klog.Logger{}) // client-go would write to the terminal.
	version := schema.GroupVersion{Version: "v1"}
	scheme := runtime.NewScheme()
	scheme.AddUnversionedTypes(version, &metav1.Status{})
	return rest.ClientContentConfig{
		ContentType: runtime.ContentTypeJSON, AcceptContentTypes: runtime.ContentTypeJSON, GroupVersion: version,
		Negotiator: runtime.NewClientNegotiator(serializer.NewCodecFactory(scheme).WithoutConversion(), version),
	}
})

func newClient(name string, config kubeconfig, az *azure.Client) (*Client, error) {
	c := &Client{name: name, parallel: parallel, opened: time.Now()}
	if config.entra() {
		c.bearer = azure.KeptToken(az.Services(), entraScope, time.Minute)
	} else if config.token != "" {
		c.bearer = func(context.Context) (string, error) { return config.token, nil }
	}
	var network *http.Client
	if transport := az.Transport(); transport != nil {
		network = azure.Network(nil)
		network.Transport = roundTripper{transport}
		network.Timeout = 0
		c.parallel = 1 // A rehearsal repeats exactly only if its calls keep their order.
	} else {
		trust, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: config.tls})
		if err != nil {
			return nil, errors.New("its kubeconfig holds a certificate or key that cannot be read")
		}
		network = azure.Network(trust)
	}
	var err error
	c.rest, err = rest.NewRESTClient(config.server, "", content(), nil, network)
	return c, err
}

type roundTripper struct{ policy.Transporter }

func (t roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return t.Do(r) }

// do makes one call. An answer other than success is an [apierrors.StatusError].
func (c *Client) do(ctx context.Context, r *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if c.bearer != nil {
		token, err := c.bearer(ctx)
		if err != nil {
			return nil, azure.NotSent{Err: fmt.Errorf("no Entra token for cluster %s: %w", c.name, err)}
		}
		r.SetHeader("Authorization", "Bearer "+token)
	}
	result := r.SetHeader("User-Agent", "azroll").MaxRetries(0).WarningHandler(rest.NoWarnings{}).Do(ctx)
	err := result.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok {
		c.stale.Store(true)
		return nil, fmt.Errorf("no answer from cluster %s: %w", c.name, failed.Err)
	}
	if apierrors.IsUnauthorized(err) {
		c.stale.Store(true)
	}
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.name, err)
	}
	return result.Raw()
}

// Overloaded reports whether the API server has answered that it cannot serve a call just now.
func Overloaded(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && (status.ErrStatus.Code == http.StatusTooManyRequests || status.ErrStatus.Code >= http.StatusInternalServerError)
}

// fetch makes one call and decodes its answer.
func fetch[T any](ctx context.Context, c *Client, r *rest.Request) (object T, err error) {
	body, err := c.do(ctx, r)
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	return object, err
}

// post returns a request that creates an object.
func (c *Client) post(path, body string) *rest.Request {
	return c.rest.Post().AbsPath(path).SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(body))
}

// list visits the JSON of each object in a collection, a page at a time.
func (c *Client) list(ctx context.Context, path string, visit func(object string) error) error {
	for next := ""; ; {
		r := c.rest.Get().AbsPath(path).Param("limit", pageSize)
		if next != "" {
			r.Param("continue", next)
		}
		body, err := c.do(ctx, r)
		if err != nil {
			return err
		}
		// A page that is cut short, or comes from a proxy, must not pass for an empty one.
		page := string(body)
		items := gjson.Get(page, "items")
		if !items.Exists() || !gjson.Valid(page) {
			return fmt.Errorf("cluster %s did not answer %s with a list", c.name, path)
		}
		for _, item := range items.Array() {
			if err := visit(item.Raw); err != nil {
				return fmt.Errorf("cluster %s: read %s: %w", c.name, path, err)
			}
		}
		next = gjson.Get(page, "metadata.continue").Str
		if next == "" {
			return nil
		}
	}
}

// each runs n tasks, a few at a time, and starts no more after one has failed.
func (c *Client) each(n int, task func(i int) error) error {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(c.parallel)
	for i := range n {
		group.Go(func() error {
			if failed.Load() {
				return nil
			}
			err := task(i)
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return group.Wait()
}
