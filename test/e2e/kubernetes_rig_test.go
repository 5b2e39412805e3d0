package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/test/peers"
)

// A cluster is a real control plane, for which the test plays the kubelets.
type cluster struct {
	*peers.ControlPlane
	t *testing.T
}

// newCluster gives azroll's user the role in the manual, and nothing more.
func newCluster(t *testing.T) cluster {
	k := cluster{peers.Kubernetes(t), t}
	manual, err := os.ReadFile(filepath.Join(peers.Root(t), "docs", "draining.md"))
	check(t, err)
	_, role, _ := strings.Cut(string(manual), "```yaml\n")
	role, _, _ = strings.Cut(role, "```")
	k.must(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterroles", role)
	k.must(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		"metadata: {name: azroll}\nroleRef: {kind: ClusterRole, name: azroll}\nsubjects: [{kind: User, name: "+peers.KubernetesUser+"}]")
	k.must(http.MethodPost, "/api/v1/namespaces", "metadata: {name: shop}")
	return k
}

// must makes a call that may fail only because its object has just gone.
func (k cluster) must(method, path, body string) gjson.Result {
	k.t.Helper()
	status, reply, err := k.Call(method, path, body)
	if err != nil || status >= http.StatusMultipleChoices && (status != http.StatusNotFound || method == http.MethodPost) {
		k.t.Fatalf("%s %s: %d %s %v", method, path, status, reply, err)
	}
	return gjson.ParseBytes(reply)
}

func (k cluster) list(path string) []gjson.Result {
	return k.must(http.MethodGet, path, "").Get("items").Array()
}

const (
	shopPods    = "/api/v1/namespaces/shop/pods"
	shopBudgets = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets"
)

// deploy creates a Deployment, or another workload, whose pods are labelled with its name.
func (k cluster) deploy(collection, name, spec string) {
	k.must(http.MethodPost, "/apis/apps/v1/namespaces/shop/"+collection, fmt.Sprintf(`
metadata: {name: %[1]s}
spec:
  %[2]s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: app}]}`, name, spec))
}

func (k cluster) guard(name, app, rule string) {
	k.must(http.MethodPost, shopBudgets, fmt.Sprintf("metadata: {name: %s}\nspec: {%s, selector: {matchLabels: {app: %s}}}", name, rule, app))
}

func nameOf(object gjson.Result) string { return object.Get("metadata.name").Str }

func isReady(object gjson.Result) bool {
	return object.Get(`status.conditions.#(type=="Ready").status`).Str == "True"
}

func isTerminating(pod gjson.Result) bool { return pod.Get("metadata.deletionTimestamp").Exists() }

func (k cluster) setPod(name, phase, ready string) {
	k.must(http.MethodPatch, shopPods+"/"+name+"/status", fmt.Sprintf(`{"status":{"phase":%q,"conditions":[{"type":"Ready","status":%q}]}}`, phase, ready))
}

// join gives the cluster the nodes that are Ready in the simulator, and takes
// away those that it has deleted. It returns the names of those.
func (k cluster) join(simulated []gjson.Result) (deleted []string) {
	present := map[string]bool{}
	for _, node := range k.list("/api/v1/nodes") {
		present[nameOf(node)] = true
	}
	for _, node := range simulated {
		if !present[nameOf(node)] && isReady(node) {
			k.must(http.MethodPost, "/api/v1/nodes", fmt.Sprintf(`{"metadata":{"name":%q,"labels":%s},
"status":{"capacity":{"cpu":"4","memory":"16Gi","pods":"30"},"conditions":[{"type":"Ready","status":"True"}]}}`,
				nameOf(node), node.Get("metadata.labels").Raw))
		}
		delete(present, nameOf(node))
	}
	for name := range present {
		k.must(http.MethodDelete, "/api/v1/nodes/"+name, "")
		deleted = append(deleted, name)
	}
	return deleted
}

// kubeconfig is that of azroll's user.
func (k cluster) kubeconfig() string {
	return fmt.Sprintf("clusters: [{cluster: {server: %q, certificate-authority-data: %q}}]\nusers: [{user: {token: %q}}]",
		k.URL, base64.StdEncoding.EncodeToString(k.CA), k.UserToken)
}

// An aks is a simulated Azure with one cluster, served on loopback.
type aks struct {
	*cloud.Cloud
	client *azure.Client
	// api is the simulator's own Kubernetes API.
	api http.Handler
}

func serveAKS(t *testing.T, fleet cloud.Fleet, now func() time.Time) aks {
	simulated, err := cloud.New(fleet, 1, now)
	check(t, err)
	server := httptest.NewServer(simulated)
	t.Cleanup(server.Close)
	client, err := azure.New(azure.Options{Endpoint: server.URL, Credential: azure.Token("e2e")})
	check(t, err)
	api, err := simulated.Kubernetes("")
	check(t, err)
	return aks{simulated, client, api}
}

// Call is [peers.ControlPlane.Call] for the simulator's API.
func (a aks) Call(method, path, body string) (status int, reply []byte, err error) {
	req, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/json")
	a.api.ServeHTTP(w, req)
	return w.Code, w.Body.Bytes(), nil
}

func (a aks) nodes() []gjson.Result {
	_, reply, _ := a.Call(http.MethodGet, "/api/v1/nodes", "")
	return gjson.GetBytes(reply, "items").Array()
}

// watch calls see with every change to the shop's pods from now on, in order.
// The function that it returns ends the watch.
func (k cluster) watch(see func(deleted bool, pod gjson.Result)) (stop func()) {
	req, err := http.NewRequestWithContext(k.t.Context(), http.MethodGet, k.URL+shopPods+"?watch=true&resourceVersion=0", nil)
	check(k.t, err)
	req.Header.Set("Authorization", "Bearer "+k.AdminToken)
	resp, err := (&http.Client{Transport: k.Client.Transport}).Do(req) //nolint:bodyclose // stop closes it.
	check(k.t, err)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var event json.RawMessage
		for events := json.NewDecoder(resp.Body); events.Decode(&event) == nil; {
			see(gjson.GetBytes(event, "type").Str == "DELETED", gjson.GetBytes(event, "object"))
		}
	}()
	return func() {
		resp.Body.Close()
		<-ended
	}
}
