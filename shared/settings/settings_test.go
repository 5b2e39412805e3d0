package settings

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/base/clock"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func (e env) with(more env) env {
	both := maps.Clone(e)
	maps.Copy(both, more)
	return both
}

var (
	home    = env{"HOME": "/home/u", "LOCALAPPDATA": "/local"}
	sandbox = env{EnvARMEndpoint: "http://127.0.0.1:8080", EnvARMToken: "t"}
)

func load(t *testing.T, e env) Settings {
	t.Helper()
	s, err := Load(home.with(e).get)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("error = %v, want one with %q", err, want)
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error repeats a secret: %v", err)
	}
}

func TestDefaults(t *testing.T) {
	s := load(t, nil)
	if s.Controller != "" || s.ARMEndpoint != "" || s.Simulated || s.Clock != (clock.System{}) || s.QueueName != "azroll" || s.TableName != "azroll" {
		t.Errorf("settings = %+v", s)
	}
}

func TestSandbox(t *testing.T) {
	for _, host := range []string{"127.0.0.1:80", "127.9.9.9", "[::1]:80", "localhost:80"} {
		s := load(t, env{EnvARMEndpoint: "http://" + host + "/", EnvARMToken: "t\n", EnvSandboxClock: "20@1798761600"})
		want := clock.Scaled{Speed: 20, Start: time.Unix(1798761600, 0).UTC()}
		if s.ARMEndpoint != "http://"+host || !s.Simulated || s.Clock != want || s.armToken != "t" {
			t.Errorf("%s: settings = %+v", host, s)
		}
	}
}

func TestBadValues(t *testing.T) {
	for _, c := range []struct {
		env  env
		want string
	}{
		{env{EnvARMEndpoint: "http://management.example"}, "AZROLL_ARM_ENDPOINT: must use https"},
		{env{EnvARMEndpoint: "http://127.0.0.1.example"}, "AZROLL_ARM_ENDPOINT: must use https"},
		{env{EnvARMEndpoint: "http://0.0.0.0:80"}, "AZROLL_ARM_ENDPOINT: must use https"},
		{env{EnvARMEndpoint: "management.example"}, "AZROLL_ARM_ENDPOINT: must be a URL"},
		{env{EnvARMEndpoint: "https://u:hunter2@management.example"}, "AZROLL_ARM_ENDPOINT: must be a URL"},
		{env{EnvARMEndpoint: "http://127.0.0.1:8080"}, "AZROLL_ARM_TOKEN: not set"},
		{env{EnvARMEndpoint: "https://localhost"}, "AZROLL_ARM_TOKEN: not set"},
		{env{EnvARMToken: "Bearer hunter2"}, "AZROLL_ARM_TOKEN: must be the token alone"},
		{env{EnvController: "http://controller.example"}, "AZROLL_CONTROLLER: must use https"},
		{env{EnvController: "https://controller.example?code=hunter2"}, "AZROLL_CONTROLLER: must be a URL"},
		{env{EnvSandboxClock: "20@1798761600"}, "AZROLL_SANDBOX_CLOCK: needs AZROLL_ARM_ENDPOINT on loopback"},
		{env{EnvSandboxClock: "20@1798761600", EnvARMEndpoint: "https://management.example"}, "AZROLL_SANDBOX_CLOCK: needs"},
		{sandbox.with(env{EnvSandboxClock: "20"}), `AZROLL_SANDBOX_CLOCK: "20" is not SPEED@START`},
		{env{EnvQueue: "a b"}, `AZROLL_QUEUE: "a b" is not a queue name`},
		{env{EnvTable: "az-roll"}, `AZROLL_TABLE: "az-roll" is not a table name`},
		{env{EnvBus: "contoso"}, "AZROLL_BUS: must be a namespace's host name"},
		{env{EnvBus: "SharedAccessKey=hunter2"}, "AZROLL_BUS: must be a namespace's host name"},
		{env{EnvBus: "http://bus.example"}, "AZROLL_BUS: must use https"},
		{env{EnvBus: "127.0.0.1"}, "AZROLL_BUS: needs a connection string"},
		{env{EnvBus: "Endpoint=sb://bus.example;SharedAccessKey=hunter2;UseDevelopmentEmulator=true"}, "AZROLL_BUS: UseDevelopmentEmulator"},
		{env{EnvStorage: "https://127.0.0.1/account"}, "AZROLL_STORAGE: needs a connection string"},
		{env{EnvStorage: "https://tables.example?sig=hunter2"}, "AZROLL_STORAGE: must be a URL"},
		{env{EnvStorage: "AccountKey=hunter2;TableEndpoint=http://tables.example"}, "TableEndpoint: must use https"},
		{env{EnvStorage: "DefaultEndpointsProtocol=http;AccountName=a;AccountKey=hunter2"}, "AZROLL_STORAGE: must use https"},
		{env{EnvQueue: "-", EnvTable: "-"}, "at each end\nAZROLL_TABLE"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Load(home.with(c.env).get)
			wantError(t, err, c.want)
		})
	}
}

func TestStateDir(t *testing.T) {
	absolute := t.TempDir()
	for _, c := range []struct {
		goos string
		env  env
		want string
	}{
		{"linux", nil, "/home/u/.local/state/azroll"},
		{"linux", env{"XDG_STATE_HOME": absolute}, absolute + "/azroll"},
		{"linux", env{"XDG_STATE_HOME": "relative"}, "/home/u/.local/state/azroll"},
		{"linux", env{EnvStateDir: "state"}, "state"},
		{"darwin", nil, "/home/u/Library/Application Support/azroll"},
		{"windows", nil, "/local/azroll"},
	} {
		r := reader{getenv: home.with(c.env).get}
		if got := r.stateDir(c.goos); got != filepath.FromSlash(c.want) || r.problems != nil {
			t.Errorf("%s %v: got %q, %v; want %q", c.goos, c.env, got, r.problems, c.want)
		}
	}
	_, err := Load(env{}.get)
	wantError(t, err, "AZROLL_STATE_DIR: not set")
}

func TestApp(t *testing.T) {
	_, err := LoadApp(env{EnvBus: "cli.example"}.get)
	wantError(t, err, "Bus__fullyQualifiedNamespace: not set")
	wantError(t, err, "AZROLL_STORAGE: not set")

	app := env{EnvHostBusNamespace: "bus.example", EnvStorage: "https://tables.example"}
	s, err := LoadApp(app.get)
	if err != nil || s.bus.address != "bus.example" || !s.identity.managed {
		t.Errorf("got %+v, %v", s, err)
	}
	const secret = "Endpoint=sb://other.example;SharedAccessKeyName=n;SharedAccessKey=k"
	s, err = LoadApp(app.with(env{EnvHostBus: secret}).get)
	if err != nil || s.bus.secret != secret || s.bus.address != "" {
		t.Errorf("Bus must override the namespace, as it does for the host: got %+v, %v", s.bus, err)
	}
}
