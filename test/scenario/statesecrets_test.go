package scenario

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

const markedSecret = "Marked-5ecret-7f3a"

func TestInlineSecretsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	encoded := base64.StdEncoding.EncodeToString([]byte(markedSecret))
	echo := "Bad value " + markedSecret + " in " + encoded
	secrets := fmt.Sprintf("set: {custom_data: %s, extension: {setup: {protected_settings: {token: %s}}}}", encoded, markedSecret)
	single := "target: " + webID + ", " + secrets
	inWave := fmt.Sprintf("waves: [{name: all, targets: [%s, %s], %s}]", webID, setID("api"), secrets)
	create := fmt.Sprintf(`target: %s, action: create, set: {location: eastus, os_type: Linux, sku: Standard_D2s_v5, instances: 1,
		admin_username: azureuser, admin_password: %s, disable_password_authentication: false, os_disk: {storage_account_type: Premium_LRS},
		source_image_reference: {publisher: Canonical, offer: ubuntu, sku: server-gen2, version: 1.0.0},
		network_interface: [{name: nic, ip_configuration: [{name: ip, subnet_id: %s/providers/Microsoft.Network/virtualNetworks/vnet/subnets/default}]}]}`,
		setID("new"), markedSecret, cloud.ResourceGroup{}.ID())
	for name, c := range map[string]struct {
		request, want string
		fault         cloud.Fault
		cancel        bool
	}{
		"success":          {request: single, want: "succeeded"},
		"success_in_wave":  {request: inWave, want: "succeeded"},
		"cancel_in_wave":   {request: inWave, want: "cancelled", cancel: true},
		"refusal":          {request: "target: " + webID + ", set: {admin_password: " + markedSecret + "}", want: "refused"},
		"password":         {request: create, want: "succeeded"},
		"echo_of_password": {request: create, fault: cloud.Fault{Method: "PUT", Count: 99, Status: 400, Code: "InvalidParameter", Message: "Bad value " + markedSecret + " in " + markedSecret}},
		"echo_in_reply":    {request: inWave, fault: cloud.Fault{Method: "PATCH", Count: 99, Status: 400, Code: "InvalidParameter", Message: echo}},
		"echo_in_poll":     {request: single, fault: cloud.Fault{Path: "/reimage", Count: 99, Effect: cloud.OperationFails, Message: echo}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := parseFleet(t, `{scale_sets: [{name: web, instances: 1, extensions: [{name: setup}]},
				{name: api, instances: 1, extensions: [{name: setup}]}], scenario: {boot: {min: 5s, max: 5s}}}`)
			if c.fault.Message != "" {
				fleet.Scenario.Faults = []cloud.Fault{c.fault}
			}
			w, dir, shown := newWorld(t, fleet, 1), filepath.Join(t.TempDir(), "state"), &chapter{partitions: map[string]bool{}}
			keepIn(t, w, dir)
			w.Hook = shown.watch
			ctx := zerolog.New(shown).WithContext(t.Context())
			show := func(v any, err error) { must(t, errors.Join(err, json.NewEncoder(shown).Encode(v))) }
			r := parseRequest(t, "{name: change, strategy: {min_healthy_time: 5s, health_timeout: 30s}, %s}", c.request)
			show(w.Service.Plan(ctx, r))
			show(w.Service.Submit(ctx, service.Submission{Request: r}))
			if lacks(privateFiles(t, dir), []byte(markedSecret)) == nil {
				t.Fatal("the search does not find the secret even while it is stored")
			}
			must(t, w.RunUntil(ctx, func() (bool, error) {
				view, err := w.Service.Status(ctx, r.Name)
				show(view, err)
				return view.AtRest || c.cancel && w.Cloud.Total().Writes > 0, nil
			}))
			if view, _ := w.Service.Status(ctx, r.Name); !view.State.Ended() {
				show(w.Service.Steer(ctx, r.Name, service.Steering{Verb: scheduler.Cancel}))
			}
			view, err := w.RunToRest(ctx, r.Name)
			show(view, err)
			show(w.Service.History(ctx, r.Name))
			show(w.Service.Drift(ctx, nil))
			echoed := bytes.Contains(shown.exposed.Bytes(), []byte("Bad value (secret) in (secret)"))
			if !view.State.Ended() || string(view.State) != c.want && !echoed {
				t.Fatalf("it did not go as meant: %s", histories(ctx, w))
			}
			must(t, lacks(shown.exposed.Bytes(), []byte(markedSecret)))
			must(t, lacks(privateFiles(t, dir), []byte(markedSecret)))
		})
	}
}

// privateFiles returns every byte in a folder, which only its owner may read.
func privateFiles(t *testing.T, dir string) []byte {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	var all []byte
	for _, path := range append(files, dir) {
		info, err := os.Stat(path)
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		if !info.IsDir() {
			data, err := os.ReadFile(path)
			must(t, err)
			all = append(all, data...)
		}
	}
	return all
}

func TestNotifyOfAFailureThatEchoesASecret(t *testing.T) {
	t.Parallel()
	in, ctx := newInbox(t, nil), t.Context()
	encoded := base64.StdEncoding.EncodeToString([]byte(markedSecret))
	in.Hook = func(c rehearsal.Call, do func() error) error {
		if writesToAzure(c) {
			return errors.New("cannot send " + encoded)
		}
		return do()
	}
	must(t, errorOf(in.Apply(ctx, change(t, webID, "custom_data: "+encoded))))
	// The queue refuses an inline secret, and that is news too.
	must(t, in.Send(ctx, queue.Message{ID: "inline", Body: fmt.Appendf(nil, "{name: inline, target: %s, set: {custom_data: %s}}", webID, encoded)}))
	must(t, in.RunFor(ctx, time.Minute))
	posts, err := json.Marshal(in.got("first"))
	must(t, errors.Join(err, lacks(posts, []byte(markedSecret))))
	if !bytes.Contains(posts, []byte("cannot send (secret)")) {
		t.Errorf("no notification quotes the failure: %s", posts)
	}
}
