package peers

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A ControlPlane is a real Kubernetes API server with its etcd, controller manager
// and scheduler. It has no kubelet, so a test writes the status of nodes and pods.
type ControlPlane struct {
	URL string
	// CA is the PEM that the server's certificate is checked against.
	CA []byte
	// AdminToken may do anything. UserToken is that of [KubernetesUser], who has
	// no rights until the test grants some.
	AdminToken, UserToken string
	// Client trusts the server.
	Client *http.Client
}

// KubernetesUser is the name behind a control plane's UserToken.
const KubernetesUser = "azroll"

// Kubernetes starts an empty cluster.
func Kubernetes(t testing.TB) *ControlPlane {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	ports := freePorts(t, 3)
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	k := &ControlPlane{URL: "https://127.0.0.1:" + ports[2], AdminToken: rand.Text(), UserToken: rand.Text()}
	tokens := write("tokens.csv", fmt.Sprintf("%s,admin,admin,system:masters\n%s,%s,user\n", k.AdminToken, k.UserToken, KubernetesUser))
	// The API server makes this pair for itself, and the key can sign tokens too.
	certificate, key := filepath.Join(dir, "apiserver.crt"), filepath.Join(dir, "apiserver.key")

	daemon(t, Etcd, "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	daemon(t, KubeAPIServer, "--etcd-servers="+etcd, "--cert-dir="+dir, "--secure-port="+ports[2],
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--token-auth-file="+tokens, "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer="+k.URL, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	for deadline := time.Now().Add(startPatience); !k.ready(certificate); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the Kubernetes API server did not start")
		}
	}
	t.Cleanup(k.Client.CloseIdleConnections)

	common := []string{"--leader-elect=false", "--secure-port=0", "--kubeconfig=" + write("kubeconfig", fmt.Sprintf(`
{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}], users: [{name: test, user: {token: %q}}]}`,
		k.URL, certificate, k.AdminToken))}
	// The controller of nodes is left out, since it would miss the kubelets.
	daemon(t, KubeControllerManager, append(common, "--controllers=deployment,replicaset,statefulset,daemonset,disruption")...)
	daemon(t, KubeScheduler, common...)
	return k
}

func (k *ControlPlane) ready(certificate string) bool {
	k.CA, _ = os.ReadFile(certificate)
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(k.CA) {
		return false
	}
	if k.Client != nil {
		k.Client.CloseIdleConnections()
	}
	k.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: time.Minute}
	status, _, _ := k.Call(http.MethodGet, "/readyz", "")
	return status == http.StatusOK
}

// Call makes a call as the administrator. The body of a PATCH is a merge patch,
// and any other is YAML or JSON.
func (k *ControlPlane) Call(method, path, body string) (status int, reply []byte, err error) {
	req, err := http.NewRequest(method, k.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+k.AdminToken)
	req.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := k.Client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

func freePorts(t testing.TB, n int) (ports []string) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close() // Not before the others are chosen, so that they differ.
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// daemon runs a program until the test ends.
func daemon(t testing.TB, p Program, args ...string) {
	t.Helper()
	// The shell ends the program when its input closes, as it does if the test is killed.
	const minder = `"$@" & read -r _; kill -9 $!; wait`
	cmd := exec.Command("sh", append([]string{"-c", minder, "sh", Need(t, p)}, args...)...)
	var log strings.Builder
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait()
		if t.Failed() {
			const tail = 1000
			t.Logf("%s ended with:\n%s", filepath.Base(p.path), log.String()[max(0, log.Len()-tail):])
		}
	})
}
