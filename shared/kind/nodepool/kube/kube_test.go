package kube_test

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/kind/nodepool/kube"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

const fqdn = "shop.hcp.example"

// A fake stands in for the whole network: Resource Manager and one cluster.
type fake struct {
	endpoint, server, user string
	// replies holds "STATUS BODY" by method and path, with any page token after a "#".
	replies map[string]string
	// calls are those to Kubernetes.
	calls []string
}

func (f *fake) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasSuffix(r.URL.Path, "/listClusterUserCredential"):
		config := fmt.Sprintf("clusters: [{cluster: {server: %q}}]\nusers: [{user: {%s}}]", cmp.Or(f.server, "https://"+fqdn+":443"), f.user)
		fmt.Fprintf(w, `{"kubeconfigs":[{"value":%q}]}`, base64.StdEncoding.EncodeToString([]byte(config)))
	case strings.HasPrefix(r.URL.Path, "/subscriptions/"):
		fmt.Fprintf(w, `{"properties":{"fqdn":%q}}`, fqdn)
	default:
		var body []byte
		if r.Body != nil {
			body, _ = io.ReadAll(r.Body)
		}
		key := strings.TrimSuffix(r.Method+" "+r.URL.Path+"#"+r.URL.Query().Get("continue"), "#")
		f.calls = append(f.calls, fmt.Sprint(key, " ", r.Header.Get("Authorization"), " ", string(body)))
		reply := cmp.Or(f.replies[key], `200 {"items":[]}`)
		var status int
		if _, err := fmt.Sscan(reply, &status); err != nil {
			return nil, errors.New(reply)
		}
		w.Header().Set("Retry-After", "600")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, reply[4:])
	}
	return w.Result(), nil
}

func (f *fake) open(t testing.TB) (*kube.Client, error) {
	client, err := azure.New(azure.Options{Endpoint: f.endpoint, Credential: azure.Token("arm"), Services: azure.Token("entra"), Transport: f})
	if err != nil {
		t.Fatal(err)
	}
	return kube.New(client).Open(t.Context(), resource.ID{Subscription: "s", Group: "g", Cluster: "shop"})
}

func serve(t testing.TB, replies map[string]string) (*fake, *kube.Client) {
	f := &fake{replies: replies}
	client, err := f.open(t)
	if err != nil {
		t.Fatal(err)
	}
	return f, client
}

func TestEachTokenGoesOnlyWhereItBelongs(t *testing.T) {
	for name, c := range map[string]struct {
		fake          fake
		token, refuse string
	}{
		"a static token":         {fake: fake{user: "token: secret"}, token: "secret"},
		"a plugin and a file":    {fake: fake{user: "exec: {command: no-such-plugin}, tokenFile: no-such-file"}, token: "entra"},
		"a sandbox":              {fake: fake{endpoint: "http://127.0.0.1:1", server: "http://127.0.0.1:2"}, token: "entra"},
		"another host":           {fake: fake{server: "https://other.example"}, refuse: "own FQDN"},
		"plain http":             {fake: fake{server: "http://" + fqdn}, refuse: "own FQDN"},
		"loopback from Azure":    {fake: fake{server: "https://127.0.0.1"}, refuse: "own FQDN"},
		"Azure from a sandbox":   {fake: fake{endpoint: "http://127.0.0.1:1"}, refuse: "not on loopback"},
		"a malformed kubeconfig": {fake: fake{user: "token: [secret"}, refuse: "not a kubeconfig"},
	} {
		t.Run(name, func(t *testing.T) {
			client, err := c.fake.open(t)
			if c.refuse != "" {
				if err == nil || !strings.Contains(err.Error(), c.refuse) || strings.Contains(err.Error(), "secret") || c.fake.calls != nil {
					t.Fatalf("error = %v after %v, want %q", err, c.fake.calls, c.refuse)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if _, err := client.Read(t.Context()); err != nil || !strings.Contains(c.fake.calls[0], "Bearer "+c.token) {
				t.Errorf("got %v, %v; want the token %q", c.fake.calls, err, c.token)
			}
		})
	}
}

var objects = map[string]string{
	"GET /api/v1/nodes": `200 {"metadata":{"continue":"2"},"items":[]}`,
	"GET /api/v1/nodes#2": `200 {"items":[{"metadata":{"name":"a","annotations":{"azroll/cordoned-by":"me"},
		"labels":{"kubernetes.azure.com/agentpool":"apps","topology.kubernetes.io/zone":"eastus-2"}},
		"spec":{"unschedulable":true},"status":{"conditions":[{"type":"Ready","status":"True"}]}}]}`,
	"GET /api/v1/pods": `200 {"items":[{"metadata":{"name":"web-5d-x","namespace":"shop","uid":"u","labels":{"pod-template-hash":"5d"},
		"annotations":{"note":"secret"},"ownerReferences":[{"kind":"ReplicaSet","name":"web-5d","controller":true}]},
		"spec":{"nodeName":"a","containers":[{"args":["secret"],"env":[{"value":"secret"}]}],
		"volumes":[{"emptyDir":{}},{"persistentVolumeClaim":{"claimName":"data"}}]},
		"status":{"phase":"Pending","conditions":[{"type":"Ready","status":"False","message":"secret"}],
		"containerStatuses":[{"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}]}`,
	"GET /api/v1/persistentvolumeclaims": `200 {"items":[{"metadata":{"name":"data","namespace":"shop"},"spec":{"volumeName":"v"}}]}`,
	"GET /api/v1/persistentvolumes": `200 {"items":[{"metadata":{"name":"v"},"spec":{"csi":{"volumeAttributes":{"key":"secret"}},"nodeAffinity":{"required":
		{"nodeSelectorTerms":[{"matchExpressions":[{"key":"topology.disk.csi.azure.com/zone","operator":"In","values":["eastus-2"]}]}]}}}}]}`,
	"GET /apis/policy/v1/poddisruptionbudgets": `200 {"items":[{"metadata":{"name":"web","namespace":"shop"},
		"spec":{"minAvailable":"80%","selector":{}},"status":{"expectedPods":5,"currentHealthy":5,"disruptionsAllowed":1}}]}`,
	"GET /apis/apps/v1/namespaces/shop/deployments/web/scale": `200 {"spec":{"replicas":5}}`,
}

func TestRead(t *testing.T) {
	_, client := serve(t, objects)
	web := drain.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}
	want := drain.Cluster{
		Nodes: []drain.Node{{Name: "a", Pool: "apps", Zone: "2", Ready: true, Cordoned: true, CordonedBy: "me"}},
		Pods: []drain.Pod{{
			Namespace: "shop", Name: "web-5d-x", UID: "u", Node: "a", Workload: web, Pending: true, Trouble: "ImagePullBackOff",
			EmptyDir: true, Disks: []drain.Disk{{Claim: "data", Zones: []string{"2"}}}, Selector: drain.Selector{},
		}},
		Budgets:  []drain.Budget{{Namespace: "shop", Name: "web", Selector: drain.Selector{}, MinAvailable: "80%", Expected: 5, Healthy: 5, Allowed: 1}},
		Replicas: map[drain.Workload]int{web: 5},
	}
	for range 2 { // The second read decodes nothing.
		got, err := client.Read(t.Context(), web)
		if diff := gocmp.Diff(want, got, cmpopts.IgnoreTypes(map[string]string{})); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	}
}

func TestAFailedReadIsNeverAnEmptyCluster(t *testing.T) {
	for _, reply := range []string{`200 {"items":[{}`, "200 <html>", "200 {}", "307 ", "403 {}", "429 {}", "503 {}", "no route"} {
		f, client := serve(t, map[string]string{"GET /api/v1/pods": reply})
		if _, err := client.Read(t.Context()); err == nil || len(f.calls) != 2 {
			t.Errorf("%s: error = %v after %v", reply, err, f.calls)
		}
	}
}

func TestASnapshotHoldsNoSecret(t *testing.T) {
	_, client := serve(t, objects)
	docs, err := client.Snapshot(t.Context())
	if text := fmt.Sprintf("%s", docs); err != nil || len(docs) != 5 || strings.Contains(text, "secret") || !strings.Contains(text, `"kind":"Pod",`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func status(code int, rest string) string {
	return fmt.Sprintf(`%d {"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,%s}`, code, code, rest)
}

func TestEvictionReceipts(t *testing.T) {
	for reply, want := range map[string]scheduler.Status{
		"201 {}": scheduler.Completed,
		status(429, `"details":{"causes":[{"reason":"DisruptionBudget"}]}`):       scheduler.Completed,
		status(429, `"message":"admission webhook \"k\" denied the request"`):     scheduler.Completed,
		status(404, `"reason":"NotFound"`):                                        scheduler.Completed,
		status(409, `"reason":"Conflict"`):                                        scheduler.Completed,
		status(500, `"message":"This pod has more than one PodDisruptionBudget"`): scheduler.Completed,
		status(429, `"reason":"TooManyRequests"`):                                 scheduler.Deferred,
		status(503, `"reason":"ServiceUnavailable"`):                              scheduler.Deferred,
		status(403, `"reason":"Forbidden"`):                                       scheduler.Rejected,
		"no route":                                                                "",
	} {
		f, client := serve(t, map[string]string{"POST /api/v1/namespaces/shop/pods/web-1/eviction": reply})
		action := scheduler.Action{Verb: drain.VerbEvict, Arg: `[{"namespace":"shop","name":"web-1","uid":"u"}]`}
		got, err := client.Send(t.Context(), &scheduler.Operation{Action: action})
		if got.Status != want || (err != nil) != (want == "") || len(f.calls) != 1 || !strings.Contains(f.calls[0], `"preconditions":{"uid":"u"}`) {
			t.Errorf("%s: got %+v, %v after %v; want %q", reply, got, err, f.calls, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	pod := strings.TrimSuffix(strings.TrimPrefix(objects["GET /api/v1/pods"], `200 {"items":[`), "]}")
	var pods []string
	for i := range 300 {
		pods = append(pods, strings.Replace(pod, "web-5d-x", fmt.Sprint("web-5d-", i), 1))
	}
	_, client := serve(b, map[string]string{"GET /api/v1/pods": `200 {"items":[` + strings.Join(pods, ",") + "]}"})
	for b.Loop() {
		if _, err := client.Read(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
