package azure

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll"
	"github.com/azroll/azroll/handlers"
	"github.com/azroll/azroll/infra/sandbox/host"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
	"github.com/azroll/azroll/test/peers"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readJSON(t *testing.T, path string) gjson.Result {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return gjson.ParseBytes(data)
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s are %q, want %q", what, got, want)
	}
}

// compile fails on any warning. A build runs the linter too.
func compile(t *testing.T, name string) gjson.Result {
	t.Helper()
	bicep, out := peers.Need(t, peers.Bicep), filepath.Join(t.TempDir(), "template.json")
	cmd := exec.CommandContext(t.Context(), peers.OnPath(t, "micromamba"), "run", "--prefix", filepath.Dir(filepath.Dir(bicep)),
		"bicep", "build", "--no-restore", name, "--outfile", out)
	cmd.Env = append(os.Environ(), "DOTNET_ROLL_FORWARD=Major", "DOTNET_CLI_TELEMETRY_OPTOUT=1")
	if printed, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(printed), ".bicep(") {
		t.Fatalf("bicep build %s: %v\n%s", name, err, printed)
	}
	return readJSON(t, out)
}

// resources returns those of one type in a template and its modules.
func resources(template gjson.Result, kind string) (found []gjson.Result) {
	for _, r := range template.Get("resources").ForEach {
		if r.Get("type").Str == kind {
			found = append(found, r)
		}
		found = append(found, resources(r.Get("properties.template"), kind)...)
	}
	return found
}

// appSettings returns the app's settings, with a sample for each value that only Azure knows.
func appSettings(t *testing.T, main gjson.Result) map[string]string {
	const id = "00000000-0000-0000-0000-000000000000"
	samples := map[string]string{
		"tableEndpoint": "https://sample.table.core.windows.net/", "outputs.host": "sample.servicebus.windows.net",
		"clientId": id, "parameters('subscriptions')": id,
	}
	for name, v := range main.Get("variables").Map() {
		samples["[variables('"+name+"')]"] = v.Str
	}
	for name, p := range main.Get("parameters").Map() {
		samples["[parameters('"+name+"')]"] = p.Get("defaultValue").Str
	}
	values := map[string]string{}
	for name, value := range main.Get("resources.app.properties.parameters.settings.value").Map() {
		values[name] = value.Str
		for part, sample := range samples {
			if strings.Contains(value.Str, part) {
				values[name] = sample
			}
		}
	}
	if len(values) == 0 {
		t.Fatal("the template has no app settings")
	}
	return values
}

func TestMainTemplate(t *testing.T) {
	main := compile(t, "main.bicep")
	t.Run("settings", func(t *testing.T) { testSettings(t, main) })
	t.Run("properties", func(t *testing.T) { testProperties(t, main) })
	t.Run("the app may count the queue's messages", func(t *testing.T) {
		const dataOwner = "090c5cfd-751d-490a-894a-3ce6f1109419"
		bus := main.Get("resources.bus.properties.template")
		assigned := resources(bus, "Microsoft.Authorization/roleAssignments")
		if len(assigned) != 1 || !strings.Contains(assigned[0].Get("properties.roleDefinitionId").Str, "variables('dataOwner')") || bus.Get("variables.dataOwner").Str != dataOwner {
			t.Errorf("the roles on Service Bus are %v", assigned)
		}
	})
}

func testSettings(t *testing.T, main gjson.Result) {
	values := appSettings(t, main)
	unread := maps.Clone(values)
	getenv := func(name string) string {
		delete(unread, name)
		return values[name]
	}
	config, err := settings.LoadApp(getenv)
	check(t, err)
	app, err := host.Load(azroll.HostJSON, azroll.Functions(), getenv)
	check(t, err)
	for name := range unread {
		if strings.HasPrefix(name, "AZROLL_") || strings.HasPrefix(name, "AZURE_") {
			t.Errorf("nothing reads the setting %s", name)
		}
	}
	if got := values[handlers.EnvSweepSchedule]; got != handlers.UsualSweepSchedule {
		t.Errorf("the sweep's schedule is %q", got)
	}

	given := func(module, name string) string {
		value := main.Get("resources." + module + ".properties.parameters." + name + ".value").Str
		return main.Get("variables." + strings.TrimSuffix(strings.TrimPrefix(value, "[variables('"), "')]")).Str
	}
	var queues, eventFunctions []string
	for _, f := range app.Functions {
		if f.Queue != "" {
			queues = append(queues, f.Queue)
			binding, err := fs.ReadFile(azroll.Functions(), f.Name+"/function.json")
			check(t, err)
			connection := gjson.GetBytes(binding, "bindings.0.connection").Str
			for _, part := range []string{"__fullyQualifiedNamespace", "__credential", "__clientId"} {
				if values[connection+part] == "" {
					t.Errorf("the function %s needs the setting %s", f.Name, connection+part)
				}
			}
		}
		if f.Events {
			eventFunctions = append(eventFunctions, f.Name)
		}
	}
	wantSame(t, "the queues that the host listens to", queues, []string{given("bus", "queueName")})
	wantSame(t, "the queue and the table that azroll writes", []string{config.QueueName, config.TableName}, []string{given("bus", "queueName"), given("storage", "tableName")})
	wantSame(t, "the functions that take events", eventFunctions, texts(readJSON(t, "filters.json").Get("function")))
}

func testProperties(t *testing.T, main gjson.Result) {
	for _, c := range []struct{ kind, path, want string }{
		{"Microsoft.Storage/storageAccounts", "allowSharedKeyAccess", "false"},
		{"Microsoft.ServiceBus/namespaces", "disableLocalAuth", "true"},
		{"Microsoft.ServiceBus/namespaces/queues", "requiresDuplicateDetection", "true"},
		{"Microsoft.ServiceBus/namespaces/queues", "deadLetteringOnMessageExpiration", "true"},
		{"Microsoft.Insights/components", "DisableLocalAuth", "true"},
		{"Microsoft.Web/sites", "httpsOnly", "true"},
		{"Microsoft.Web/sites/basicPublishingCredentialsPolicies", "allow", "false"},
		{"Microsoft.Web/sites/config", "platform.enabled", "true"},
		{"Microsoft.Web/sites/config", "globalValidation.requireAuthentication", "true"},
		{"Microsoft.Web/sites/config", "globalValidation.unauthenticatedClientAction", `"RedirectToLoginPage"`},
		{"Microsoft.Web/sites/config", "globalValidation.excludedPaths|@ugly", `["/runtime/webhooks/EventGrid","/runtime/webhooks/eventgrid","/admin/host/status"]`},
	} {
		found := resources(main, c.kind)
		if len(found) == 0 {
			t.Errorf("there is no %s", c.kind)
		}
		for _, r := range found {
			if got := r.Get("properties." + c.path).Raw; got != c.want {
				t.Errorf("%s: %s is %s, want %s", c.kind, c.path, got, c.want)
			}
		}
	}
	if strings.Contains(main.Raw, "listKeys(") {
		t.Error("the template reads a key")
	}
}

func TestEveryEventSubscriptionIsFiltered(t *testing.T) {
	template := compile(t, "events.bicep")
	all := append(resources(template, "Microsoft.EventGrid/eventSubscriptions"), resources(template, "Microsoft.EventGrid/systemTopics/eventSubscriptions")...)
	if len(all) != 3 {
		t.Errorf("there are %d event subscriptions, want those of operations, notifications and clusters", len(all))
	}
	for _, r := range all {
		if !r.Get("properties.filter.includedEventTypes").Exists() {
			t.Errorf("this takes every type of event: %s", r.Raw)
		}
	}
}

func TestFiltersPassWhatTheHandlerReads(t *testing.T) {
	filters := readJSON(t, "filters.json")
	wantSame(t, "the event types", texts(filters.Get(`[operations.types,notifications.#.types,clusters.types]|@flatten:{"deep":true}`)), handlers.EventTypes())
	wantSame(t, "the operations", texts(filters.Get("operations.prefixes")), handlers.OperationPrefixes())
}

func TestRegistration(t *testing.T) {
	registration := readJSON(t, "registration.json")
	wantSame(t, "the roles", texts(registration.Get("appRoles.#.value")), []string{auth.Reader, auth.Operator, auth.Approver})
	wantSame(t, "the Azure CLI's scopes", texts(readJSON(t, "registration-cli.json").Get("api.preAuthorizedApplications.0.delegatedPermissionIds")),
		texts(registration.Get("api.oauth2PermissionScopes.#.id")))
	const openID, profile, email = "37f7f235-527c-4136-accd-4a02d197296e", "14dad69e-099b-42c9-810b-d002981feec1", "64a6cdd6-aab1-4aaf-94b8-3cc8405e90d0"
	wantSame(t, "the permissions that an administrator consents to", texts(registration.Get("requiredResourceAccess.#.resourceAccess.#.id|@flatten")), []string{openID, profile, email})
}
