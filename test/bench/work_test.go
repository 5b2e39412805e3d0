package bench

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/test/ideal"
)

const (
	oldVersion = "1.0.0"
	newVersion = "2.0.0"
	badVersion = "6.6.6"
	badData    = "bad"
	newSize    = "Standard_D4s_v5"
)

var (
	zones   = []string{"1", "2", "3"}
	managed = map[string]string{"azroll": "manage"}
)

// A kind is a type of target.
type kind struct {
	id    string
	fleet func(instances int) cloud.Fleet
	// config is the provider's configuration, in testdata.
	config string
}

var (
	uniform  = &kind{cloud.ScaleSet{Name: "web"}.ID(), func(n int) cloud.Fleet { return setFleet(n, false) }, "set"}
	flexible = &kind{id: uniform.id, fleet: func(n int) cloud.Fleet { return setFleet(n, true) }}
	singleVM = &kind{id: cloud.VM{Name: "db"}.ID(), fleet: vmFleet}
	pool     = &kind{cloud.Cluster{Name: "aks"}.PoolID("apps"), poolFleet, "pool"}
)

func setFleet(instances int, flexible bool) cloud.Fleet {
	return cloud.Fleet{ScaleSets: []cloud.ScaleSet{{
		Name: "web", Instances: instances, Zones: zones, Flexible: flexible, Tags: managed,
		Image: cloud.ImageRef{Version: oldVersion}, UserData: "old",
	}}}
}

func vmFleet(int) cloud.Fleet {
	return cloud.Fleet{VMs: []cloud.VM{{Name: "db", Health: "extension", Tags: managed}}}
}

const podsPerNode, replicas = 10, 30

func poolFleet(nodes int) cloud.Fleet {
	cluster := cloud.Cluster{Name: "aks", Tags: managed, Pools: []cloud.AgentPool{{Name: "apps", Nodes: nodes, Size: cloud.DefaultSize, Zones: zones}}}
	for i := range nodes * podsPerNode / replicas {
		cluster.Workloads = append(cluster.Workloads, cloud.Application{
			Name: fmt.Sprint("app", i), Replicas: replicas, ReadyAfter: 30 * time.Second, Budget: &cloud.Budget{MaxUnavailable: "20%"},
		})
	}
	return cloud.Fleet{Clusters: []cloud.Cluster{cluster}}
}

// A work is one change, as each contender is told it.
type work struct {
	name string
	*kind
	// keys are the request's, in YAML, and surge is its max_surge.
	keys, surge string
	// patch and extensions are for the ideal scheduler and Azure, and variable is for the provider.
	patch      string
	extensions []ideal.Extension
	variable   string
	// reimages is true if the change needs a new disk, which the patch does not show.
	reimages bool
	// reached says that a machine has the change. It is nil for a pool.
	reached func(cloud.Machine) bool
	// bad is true if no machine stays healthy with the change.
	bad bool
}

func imageWork(name string, k *kind, version, surge string) *work {
	return &work{
		name: name, kind: k, surge: surge, bad: version == badVersion,
		keys:     "set: {source_image_reference: {version: " + version + "}}",
		patch:    `{"properties": {"virtualMachineProfile": {"storageProfile": {"imageReference": {"version": "` + version + `"}}}}}`,
		variable: "image_version=" + version,
		reached:  func(m cloud.Machine) bool { return m.ImageVersion == version },
	}
}

func userDataWork(text string) *work {
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	return &work{
		name: "User data", kind: uniform, keys: "set: {user_data: " + encoded + "}", bad: text == badData,
		patch: `{"properties": {"virtualMachineProfile": {"userData": "` + encoded + `"}}}`, variable: "user_data=" + text,
		reached: func(m cloud.Machine) bool { return m.UserData == text },
	}
}

func customDataWork(name string, k *kind) *work {
	return &work{
		name: name, kind: k, keys: "set: {custom_data: " + newData + "}", reimages: true,
		patch:   `{"properties": {"virtualMachineProfile": {"osProfile": {"customData": "` + newData + `"}}}}`,
		reached: func(m cloud.Machine) bool { return m.CustomData == "new" },
	}
}

func poolWork(name, consent string) *work {
	return &work{
		name: name, kind: pool, keys: "set: {vm_size: " + newSize + "}, " + consent,
		patch: `{"properties": {"vmSize": "` + newSize + `"}}`, variable: "vm_size=" + newSize,
	}
}

var (
	image         = imageWork("Image", uniform, newVersion, "")
	badImage      = imageWork("Image", uniform, badVersion, "")
	flexibleImage = imageWork("Image, Flexible set", flexible, newVersion, "")
	surgeImage    = imageWork("Image, `max_surge: 20%`", uniform, newVersion, "20%")
	customData    = customDataWork("Custom data", uniform)
	flexibleData  = customDataWork("Custom data, Flexible set", flexible)
	rotation      = poolWork("Pool rotation", "temporary_name_for_rotation: tmp")
	renaming      = poolWork("Pool, `rename_to`", "rename_to: next")

	newData     = base64.StdEncoding.EncodeToString([]byte("new"))
	userData    = userDataWork("new")
	badUserData = userDataWork(badData)
	extension   = &work{
		name: "New extension", kind: uniform,
		keys:       `set: {extension: {logs: {publisher: Contoso, type: Logs, type_handler_version: "1.0"}}}`,
		extensions: []ideal.Extension{{Name: "logs", Properties: []byte(`{"publisher": "Contoso", "type": "Logs", "typeHandlerVersion": "1.0"}`)}},
		reached:    func(m cloud.Machine) bool { return strings.Contains(string(m.Profile), "Contoso") },
	}
	vmResize = &work{
		name: "VM resize", kind: singleVM, keys: "set: {size: " + newSize + "}",
		patch:   `{"properties": {"hardwareProfile": {"vmSize": "` + newSize + `"}}}`,
		reached: func(m cloud.Machine) bool { return m.Size == newSize },
	}
)

// A trial is a work under given conditions. What it leaves out is the default.
type trial struct {
	*work
	instances int
	// budget is max_unavailable.
	budget   string
	overlap  cloud.Overlap
	longTail bool
	noCanary bool
	// diesAfter is how long a bad release stays healthy. With zero it never is.
	diesAfter time.Duration
}

func (tr trial) fleet() cloud.Fleet {
	fleet := tr.kind.fleet(tr.instances)
	fleet.Scenario = cloud.Scenario{
		Overlap: tr.overlap, Boot: cloud.Boot{LongTail: tr.longTail},
		Releases: []cloud.Release{
			{ImageVersion: badVersion, NeverHealthy: tr.diesAfter == 0, BadAfter: tr.diesAfter},
			{UserData: badData, NeverHealthy: tr.diesAfter == 0, BadAfter: tr.diesAfter},
		},
	}
	return fleet
}

func (tr trial) yaml() []byte {
	var strategy []string
	if tr.budget != "" {
		strategy = append(strategy, "max_unavailable: "+tr.budget)
	}
	if tr.surge != "" {
		strategy = append(strategy, "max_surge: "+tr.surge)
	}
	if tr.noCanary {
		strategy = append(strategy, "canary: 0")
	}
	return fmt.Appendf(nil, "{name: change, target: %q, %s, strategy: {%s}}", tr.id, tr.keys, strings.Join(strategy, ", "))
}

func (tr trial) request(t *testing.T) request.Request {
	t.Helper()
	r, err := request.Parser{Tables: kinds.Tables}.Parse(tr.yaml())
	must(t, err)
	return r
}

// conditionHeads name the cells of [trial.conditions].
var conditionHeads = []string{"Instances", "Budget", "Boots", "Operations"}

func (tr trial) conditions(t *testing.T) []string {
	boots := "even"
	if tr.longTail {
		boots = "long tail"
	}
	return []string{count(float64(tr.instances)), tr.request(t).Strategy.MaxUnavailable.String(), boots, string(cmp.Or(tr.overlap, cloud.Independent))}
}

// An outcome is how one contender did on one seed.
type outcome struct {
	// elapsed leaves out watched, the time for which azroll only watched the release.
	elapsed, watched time.Duration
	// healthyAfter is when the last machine recovered from a bad release, or zero if one never did.
	healthyAfter time.Duration
	cloud.Score
	// changed counts the machines or nodes that have the change at the end.
	changed int
	// moves counts the times that a pod had to leave a node.
	moves int
	cost  cost
}

// judge scores a simulator in which a contender has finished. Unless the release
// is bad, it must have changed every machine.
func (tr trial) judge(t *testing.T, c *cloud.Cloud, elapsed time.Duration) outcome {
	t.Helper()
	must(t, c.Err())
	o := outcome{elapsed: elapsed, Score: c.Total()}
	if tr.kind == pool {
		for _, p := range c.Pools(c.Clusters()[0]) {
			if p.Size == newSize {
				o.changed += p.Ready
			}
		}
		for _, w := range c.Workloads(c.Clusters()[0]) {
			o.moves += w.Moves
		}
	} else {
		o.changed = len(slices.DeleteFunc(c.Machines(tr.id), func(m cloud.Machine) bool { return !tr.reached(m) }))
	}
	if tr.bad {
		o.healthyAfter = tr.healthyAfter(t, c)
	}
	if !tr.bad && o.changed != tr.instances {
		t.Fatalf("%s: %d of %d machines have the change", tr.name, o.changed, tr.instances)
	}
	return o
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
