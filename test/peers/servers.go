package peers

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const (
	// startPatience allows for a machine that is busy compiling other tests.
	startPatience = 2 * time.Minute
	// backlog is how many unread messages a Bus holds before senders must wait.
	backlog = 10_000
)

// Azurite starts an empty Table Storage account, and returns its connection string.
func Azurite(t testing.TB) (connectionString string) {
	t.Helper()
	const account = "devstoreaccount1"
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	address, _ := start(t, "azurite.js", "AZURITE_ACCOUNTS="+account+":"+key)
	return fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;TableEndpoint=http://%s/%s;",
		account, key, address, account)
}

// A Bus stands in for a Service Bus namespace that has every queue.
type Bus struct {
	// ConnectionString is for azservicebus.NewClientFromConnectionString.
	ConnectionString string
	// Messages yields each message as it is sent, whenever it is due. It is
	// closed when the test ends.
	Messages <-chan Message
}

// A Message is what a client sent to a [Bus].
type Message struct {
	Queue       string `json:"queue"`
	ID          string `json:"id"`
	ContentType string `json:"contentType"`
	Body        []byte `json:"body"`
	// ScheduledAt is in real time, and zero for a message that is due at once.
	ScheduledAt time.Time `json:"scheduledAt"`
}

// ServiceBus starts an AMQP listener that the real Service Bus client can send to.
func ServiceBus(t testing.TB) *Bus {
	t.Helper()
	address, reports := start(t, "servicebus.js")
	messages := make(chan Message, backlog)
	ended := make(chan struct{})
	t.Cleanup(func() { close(ended) })
	go func() {
		defer close(messages)
		for {
			var m Message
			if reports.Decode(&m) != nil {
				return
			}
			select {
			case messages <- m:
			case <-ended:
				return
			}
		}
	}()
	return &Bus{
		ConnectionString: "Endpoint=sb://" + address + ";SharedAccessKeyName=test;SharedAccessKey=test;UseDevelopmentEmulator=true",
		Messages:         messages,
	}
}

// start runs a script from the node folder until the test ends. It returns the
// address that the script listens on, and the rest of what it reports.
func start(t testing.TB, script string, env ...string) (address string, reports *json.Decoder) {
	t.Helper()
	cmd := exec.Command(OnPath(t, "node"), filepath.Join(Root(t), "test", "peers", "node", script))
	cmd.Env = append(append(os.Environ(), env...), "NODE_PATH="+Need(t, NodeModules))
	cmd.Dir = t.TempDir()
	var log bytes.Buffer
	cmd.Stderr = &log
	// The script ends when this pipe closes, as it does if the test is killed.
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = cmd.Process.Kill() }
	t.Cleanup(func() {
		kill()
		_ = cmd.Wait()
		if t.Failed() && log.Len() > 0 {
			t.Logf("%s said:\n%s", script, &log)
		}
	})

	defer time.AfterFunc(startPatience, kill).Stop()
	reports = json.NewDecoder(stdout)
	var listening struct {
		Port int `json:"port"`
	}
	if err := reports.Decode(&listening); err != nil {
		t.Fatalf("%s did not start: %v", script, err)
	}
	return fmt.Sprintf("127.0.0.1:%d", listening.Port), reports
}
