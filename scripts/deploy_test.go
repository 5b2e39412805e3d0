package scripts

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/azroll/azroll/test/peers"
)

const (
	home    = "11111111-1111-1111-1111-111111111111"
	other   = "22222222-2222-2222-2222-222222222222"
	foreign = "99999999-9999-9999-9999-999999999999"
	appID   = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"
	cluster = "/subscriptions/" + other + "/resourceGroups/prod/providers/Microsoft.ContainerService/managedClusters/aks"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tenant is a folder with the stand-in's state. It is also the script's whole
// PATH, so that a real az cannot be found.
type tenant string

func newTenant(t *testing.T) tenant {
	dir := t.TempDir()
	for name, path := range map[string]string{
		"az":      filepath.Join(peers.Root(t), "scripts", "testdata", "az"),
		"bash":    peers.OnPath(t, "bash"),
		"dirname": peers.OnPath(t, "dirname"),
		"sleep":   peers.OnPath(t, "true"),
	} {
		check(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	check(t, os.WriteFile(filepath.Join(dir, "the app.zip"), []byte("PK"), 0o644))
	return tenant(dir)
}

type outcome struct {
	err            error
	stdout, stderr string
	// writes are the calls of az that change something.
	writes []string
}

var read = regexp.MustCompile(`^(bicep build|[a-z ]+ (show|exists|list[a-z-]*)) --`)

func (dir tenant) deploy(t *testing.T, env ...string) outcome {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "./deploy.sh")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Env = append([]string{
		"PATH=" + string(dir), "STATE=" + string(dir), "DEPLOY_PACKAGE=" + filepath.Join(string(dir), "the app.zip"),
		"DEPLOY_SUBSCRIPTION=" + home, "DEPLOY_LOCATION=eastus",
	}, env...)
	err := cmd.Run()
	o := outcome{err: err, stdout: stdout.String(), stderr: stderr.String()}

	record := filepath.Join(string(dir), "calls")
	calls, err := os.ReadFile(record)
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, errors.Join(err, os.Remove(record)))
	}
	o.writes = slices.DeleteFunc(slices.Collect(strings.Lines(string(calls))), read.MatchString)
	return o
}

// want holds the writes, in order, to one pattern each.
func (o outcome) want(t *testing.T, patterns ...string) {
	t.Helper()
	matches := func(call, pattern string) bool { return regexp.MustCompile(pattern).MatchString(call) }
	if o.err != nil || !slices.EqualFunc(o.writes, patterns, matches) {
		t.Errorf("%v\n%s\nwrote:\n%s\nwant:\n%s", o.err, o.stderr, strings.Join(o.writes, ""), strings.Join(patterns, "\n"))
	}
}

func TestDeployTwice(t *testing.T) {
	const (
		inGroup       = ".* --subscription " + home + " --resource-group azroll"
		subscriptions = `subscriptions=\["` + home + `","` + other + `"\]`
	)
	register := []string{"^group update --set tags.entraAppId=" + appID + inGroup, "PATCH.*/registration.json", "PATCH.*/registration-cli.json", "PATCH.*api://" + appID}
	deploy := []string{
		"^ad sp update.*appRoleAssignmentRequired=true",
		"main.bicep.*appId=" + appID + " " + subscriptions + `.* sweepSchedule=0 \*/30 \* \* \* \* keep=30d` + inGroup,
		`PATCH.*"redirectUris": \["https://azroll-x.example/.auth/login/aad/callback"\].*"enableIdTokenIssuance": true`,
		"config-zip --name azroll-x --src .*/the app.zip" + inGroup,
		"events.bicep.*site=azroll-x .*" + subscriptions + ` clusters=\["` + cluster + `"\]` + inGroup,
	}
	const printed = `export AZROLL_CONTROLLER=https://azroll-x.example
export AZROLL_CONTROLLER_SCOPE=api://` + appID + `/.default
export AZROLL_BUS=azroll-x.bus.example
export AZROLL_QUEUE=azroll
`
	dir := newTenant(t)
	for _, writes := range [][]string{
		slices.Concat([]string{"^group create" + inGroup, "POST.*/applications "}, register, []string{"^ad sp create"}, deploy),
		slices.Concat(register, deploy),
	} {
		o := dir.deploy(t, "DEPLOY_MANAGE="+home+","+other, "DEPLOY_CLUSTERS="+cluster, "DEPLOY_KEEP=30d")
		o.want(t, writes...)
		if o.stdout != printed {
			t.Errorf("it printed:\n%s", o.stdout)
		}
		if !strings.Contains(o.stderr, "admin-consent --id "+appID) {
			t.Errorf("it did not say how to let browsers sign in:\n%s", o.stderr)
		}
	}
}

func TestAFailedStepStopsAndTheNextRunFinishes(t *testing.T) {
	for _, step := range []string{"group create", "PATCH", "sp create", "--name azroll --template-file", "config-zip", "function show", "events.bicep"} {
		dir := newTenant(t)
		first := dir.deploy(t, "FAIL="+step)
		subscribed := strings.Contains(strings.Join(first.writes, ""), "events.bicep")
		if first.err == nil || first.stdout != "" || subscribed != (step == "events.bicep") {
			t.Errorf("it went on after %q failed: %+v", step, first)
		}
		second := dir.deploy(t)
		if registered := strings.Count(strings.Join(slices.Concat(first.writes, second.writes), ""), "POST"); second.err != nil || registered != 1 {
			t.Errorf("after %q failed, there are %d registrations: %+v", step, registered, second)
		}
	}
}

func TestAGivenRegistrationIsReused(t *testing.T) {
	o := newTenant(t).deploy(t, "DEPLOY_APP_ID="+other)
	if o.err != nil || strings.Contains(strings.Join(o.writes, ""), "POST") || !strings.Contains(o.stdout, "api://"+other) {
		t.Errorf("%+v", o)
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	for env, want := range map[string]string{
		"DEPLOY_SUBSCRIPTION=":                 "DEPLOY_SUBSCRIPTION",
		"DEPLOY_LOCATION=East US":              "DEPLOY_LOCATION",
		"DEPLOY_LOCATION=east":                 "no Flex Consumption",
		`DEPLOY_NAME=a"b`:                      "DEPLOY_NAME",
		"DEPLOY_GROUP=--help":                  "DEPLOY_GROUP",
		"DEPLOY_MANAGE=" + home + ",":          "DEPLOY_MANAGE",
		"DEPLOY_MANAGE=" + other + "," + other: "twice",
		"DEPLOY_MANAGE=" + foreign:             "not in the current tenant",
		"DEPLOY_CLUSTERS=aks":                  "DEPLOY_CLUSTERS",
		"DEPLOY_ALERT_EMAIL=operator":          "DEPLOY_ALERT_EMAIL",
		"DEPLOY_SWEEP_SCHEDULE=*/30 * * * *":   "six fields",
		"DEPLOY_KEEP=0d":                       "DEPLOY_KEEP",
		"DEPLOY_NOTIFICATIONS=no":              "DEPLOY_NOTIFICATIONS",
		"DEPLOY_APP_ID=azroll":                 "DEPLOY_APP_ID",
		"DEPLOY_PACKAGE=missing.zip":           "make package",
		"FAIL=account show":                    "az login",
		"FAIL=bicep build":                     "cannot compile",
	} {
		if o := newTenant(t).deploy(t, env); o.err == nil || len(o.writes) > 0 || !strings.Contains(o.stderr, want) {
			t.Errorf("%s: want a refusal with %q and no write: %+v", env, want, o)
		}
	}
}

func TestParametersAreThoseOfTheTemplates(t *testing.T) {
	call := regexp.MustCompile(`--template-file (.*\.bicep) .*--parameters(.*)`)
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		slices.Sort(found)
		return found
	}
	deployments := call.FindAllStringSubmatch(strings.Join(newTenant(t).deploy(t).writes, ""), -1)
	if len(deployments) != 2 {
		t.Fatalf("the deployments are %q", deployments)
	}
	for _, d := range deployments {
		template, err := os.ReadFile(d[1])
		check(t, err)
		if got, want := names(` (\w+)=`, d[2]), names(`(?m)^param (\w+)`, string(template)); !slices.Equal(got, want) {
			t.Errorf("%s is given %v, and takes %v", d[1], got, want)
		}
	}
}

func TestShellCheck(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), peers.Need(t, peers.ShellCheck), "deploy.sh", "testdata/az", "../.ci/run")
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, printed)
	}
}
