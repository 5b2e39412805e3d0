// Package kube reads and drains an AKS cluster through its Kubernetes API. Like
// package azure it never sleeps or retries a refused call, and it sends a
// credential only to the cluster that it is for.
package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/resource"
)

// keepFor is how long a cluster's credential is used before it is fetched again.
const keepFor = 10 * time.Minute

// Access opens clusters. It is safe for concurrent use.
type Access struct {
	azure *azure.Client

	mu   sync.Mutex
	open map[string]*Client
}

// New returns access to the clusters that c can see, without making any call.
func New(c *azure.Client) *Access { return &Access{azure: c, open: map[string]*Client{}} }

// Open returns a client of a pool's cluster, without calling Kubernetes.
// A refusal by Resource Manager is an [azure.Error].
func (a *Access) Open(ctx context.Context, pool resource.ID) (*Client, error) {
	key := strings.ToLower(pool.ClusterPath())
	a.mu.Lock()
	kept := a.open[key]
	a.mu.Unlock()
	if kept != nil && time.Since(kept.opened) < keepFor && !kept.stale.Load() {
		return kept, nil
	}
	client, err := a.connect(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("open cluster %s: %w", pool.Cluster, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open[key] = client
	return client, nil
}

func (a *Access) connect(ctx context.Context, id resource.ID) (*Client, error) {
	clusters := azure.Typed(a.azure, id.Subscription, armcontainerservice.NewManagedClustersClient)
	cluster, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcontainerservice.ManagedClustersClientGetResponse, error) {
		return clusters.Get(ctx, id.Group, id.Cluster, nil)
	})
	if err != nil {
		return nil, err
	}
	credentials, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcontainerservice.ManagedClustersClientListClusterUserCredentialsResponse, error) {
		return clusters.ListClusterUserCredentials(ctx, id.Group, id.Cluster, nil)
	})
	if err != nil {
		return nil, err
	}
	text, err := base64.StdEncoding.DecodeString(gjson.GetBytes(credentials.Body, "kubeconfigs.0.value").Str)
	if err != nil {
		return nil, errKubeconfig
	}
	config, err := parseKubeconfig(text)
	if err != nil {
		return nil, err
	}
	if err := a.checkServer(config.server, gjson.GetBytes(cluster.Body, "properties")); err != nil {
		return nil, err
	}
	return newClient(id.Cluster, config, a.azure)
}

// checkServer makes sure that a server is the cluster's own. An Entra token for
// AKS is good for every cluster that the caller may use, so it must go nowhere else.
func (a *Access) checkServer(server *url.URL, cluster gjson.Result) error {
	if a.azure.Local() {
		if azure.Loopback(server) && azure.Secure(server) {
			return nil
		}
		return errors.New("its kubeconfig names a server that is not on loopback, though Resource Manager is")
	}
	for _, key := range []string{"fqdn", "privateFQDN"} {
		if server.Scheme == "https" && strings.EqualFold(server.Hostname(), cluster.Get(key).Str) {
			return nil
		}
	}
	return errors.New("its kubeconfig names a server that is not the cluster's own FQDN over https")
}
