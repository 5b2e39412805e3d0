package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store"
)

var rewriteSample = flag.Bool("rewrite-unreleased-state", false,
	"record "+unreleasedSample+" anew; never use this once its format has been released, since users then hold such state")

// There is a sample of each format.
const (
	releasedSample   = "testdata/state/format-1.json"
	unreleasedSample = "testdata/state/format-2.json"
)

// A savedState is a store in mid-flight, and how to bring Azure to the same moment
// without an engine.
type savedState struct {
	Fleet  []string     `json:"fleet"`
	Writes []cloud.Call `json:"writes"`
	Now    time.Time    `json:"now"`
	Rows   []sampleRow  `json:"rows"`
}

type sampleRow struct {
	Partition string          `json:"partition"`
	Row       string          `json:"row"`
	Stored    json.RawMessage `json:"stored"`
}

const sampleFleet = `resource_groups: [{name: prod, tags: {azroll: manage}}]
scale_sets:
  - {name: web, instances: 4, image: {version: 1.0.0}}
  - {name: stage, instances: 1, image: {version: 1.0.0}}
  - {name: europe, instances: 2, image: {version: 1.0.0}}
  - {name: america, instances: 1, image: {version: 1.0.0}}
clusters:
  - name: aks
    pools: [{name: apps, nodes: 2, autoscale: {min: 2, max: 4}}]
    workloads: [{name: shop, replicas: 3, ready_after: 1m, budget: {max_unavailable: 1}}]
scenario:
  boot: {min: 40s, max: 40s}`

// notePartitions returns the set that will hold each partition that is committed to.
func notePartitions(w *rehearsal.World) map[string]bool {
	c := &chapter{partitions: map[string]bool{}}
	w.Hook = c.watch
	return c.partitions
}

func dumpRows(t *testing.T, s store.Store, partitions map[string]bool) []sampleRow {
	t.Helper()
	var rows []sampleRow
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		records, err := s.List(t.Context(), partition, "")
		must(t, err)
		for _, r := range records {
			rows = append(rows, sampleRow{partition, r.Row, r.Value})
		}
	}
	return rows
}

// recordSample stops in the middle of a drain, of a set and of a second wave.
func recordSample(t *testing.T) {
	w, ctx := newController(t, parseFleet(t, sampleFleet)), t.Context()
	partitions := notePartitions(w)
	start := func(r request.Request, until func() bool) {
		_, err := w.Service.Submit(ctx, service.Submission{Request: r, By: "author"})
		must(t, errors.Join(err, w.RunUntil(ctx, func() (bool, error) { return until(), nil })))
	}
	must(t, errorOf(w.Apply(ctx, parseRequest(t, "{name: ended, target: %s, set: {tags: {team: shop}}}", webID))))
	start(parseRequest(t, "{name: pool, target: %s/agentPools/apps, set: {vm_size: Standard_D4s_v5}, temporary_name_for_rotation: auto}", aks.ID()),
		func() bool { return w.Cloud.Total().Evictions > 0 })
	start(parseRequest(t, "{name: set, target: %s, set: {custom_data: bmV3}, strategy: {min_healthy_time: 5s}}", webID),
		func() bool { return true })
	start(parseRequest(t, `{name: waves, set: {%s}, strategy: {min_healthy_time: 5s}, waves: [{name: first, targets: [%s]},
		{name: second, targets: [%s]}, {name: third, targets: [%s], approval: true}]}`, toVersion(newVersion), setID("stage"), setID("europe"), setID("america")),
		func() bool { return w.Cloud.Score(setID("europe")).MaxDown > 0 })
	data, err := json.MarshalIndent(savedState{
		Fleet:  strings.Split(sampleFleet, "\n"),
		Writes: slices.DeleteFunc(w.Cloud.Calls(), func(c cloud.Call) bool { return !changesAzure(c) }),
		Now:    w.Clock.Now(),
		Rows:   dumpRows(t, w.Store, partitions),
	}, "", "  ")
	must(t, errors.Join(err, os.WriteFile(unreleasedSample, append(data, '\n'), 0o600)))
}

func readSample(t *testing.T, path string) savedState {
	t.Helper()
	var s savedState
	data, err := os.ReadFile(path)
	must(t, errors.Join(err, json.Unmarshal(data, &s)))
	return s
}

// restore returns a world at the sample's moment. Its queue is empty.
func (s savedState) restore(t *testing.T) *rehearsal.World {
	t.Helper()
	w := newController(t, parseFleet(t, strings.Join(s.Fleet, "\n")))
	for _, c := range s.Writes {
		must(t, w.RunFor(t.Context(), c.Time.Sub(w.Clock.Now())))
		replayWrite(t, w, c)
	}
	must(t, w.RunFor(t.Context(), s.Now.Sub(w.Clock.Now())))
	for _, r := range s.Rows {
		var value bytes.Buffer
		must(t, json.Compact(&value, r.Stored))
		must(t, w.Store.Commit(t.Context(), r.Partition, store.Write{Row: r.Row, Value: value.Bytes()}))
	}
	return w
}

func replayWrite(t *testing.T, w *rehearsal.World, c cloud.Call) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), c.Method, "https://management.azure.com"+c.Path+"?"+c.Query, strings.NewReader(c.Body))
	must(t, err)
	r.Header.Set("Authorization", "Bearer "+cloud.OwnerToken)
	r.Header.Set("Content-Type", "application/json")
	if c.Method == http.MethodPatch && strings.Contains(c.Path, "/api/v1/") {
		r.Header.Set("Content-Type", "application/merge-patch+json")
	}
	reply, err := w.Cloud.Do(r) // In process: the host only shapes the URLs of operations.
	must(t, err)
	must(t, reply.Body.Close())
	if reply.StatusCode != c.Status {
		t.Fatalf("%s %s was answered with %d, and now with %d", c.Method, c.Path, c.Status, reply.StatusCode)
	}
}

// TestStateOfEachFormatIsFinished holds every later engine to the state that users have.
func TestStateOfEachFormatIsFinished(t *testing.T) {
	if *rewriteSample {
		recordSample(t)
	}
	t.Parallel()
	for _, path := range []string{releasedSample, unreleasedSample} {
		t.Run(filepath.Base(path), func(t *testing.T) { finishSample(t, readSample(t, path).restore(t)) })
	}
}

func finishSample(t *testing.T, w *rehearsal.World) {
	t.Helper()
	ctx := t.Context()
	for _, name := range []string{"pool", "set", "waves"} {
		view, err := w.Observer.Status(ctx, name)
		must(t, errors.Join(err, expect(view.Summary, []string{"state=running"})))
	}
	gated, err := w.RunToRest(ctx, "waves")
	must(t, errors.Join(err, expect(gated, []string{"gate.wave=third"})))
	_, err = w.Service.Steer(ctx, "waves", service.Steering{Verb: scheduler.Approve, By: "approver", Digest: gated.Gate.Digest})
	must(t, err)
	for _, name := range []string{"pool", "set", "waves"} {
		view, err := w.RunToRest(ctx, name)
		if err = errors.Join(err, expect(view.Summary, []string{"state=succeeded"})); err != nil {
			t.Fatal(err, histories(ctx, w))
		}
	}
	for _, set := range []string{"stage", "europe", "america"} {
		must(t, expectRows(w.Cloud.Machines(setID(set)), every, []string{"healthy=true", "wipes=1", "image_version=" + newVersion}))
		must(t, expect(w.Cloud.Score(setID(set)), []string{"max_down=1"}))
	}
	pools := slices.DeleteFunc(poolsOf(w, aks.ID()), func(p pool) bool { return p.Name == "system" })
	must(t, errors.Join(
		expectRows(w.Cloud.Machines(webID), every, strings.Fields("healthy=true wipes=1 custom_data=new")),
		expect(w.Cloud.Score(webID), []string{"max_down=1"}),
		expectRows(pools, every, strings.Fields("name=apps size=Standard_D4s_v5 cordoned=0 properties.enableAutoScaling=true")),
		alwaysTrue(w), onlyDrift(ctx, w, nil),
	))
	for _, c := range w.Cloud.Calls() {
		if strings.Contains(c.Path, "/operations/") && c.Status >= http.StatusBadRequest {
			t.Errorf("a stored operation is unknown to the simulator: %s", c.Path)
		}
	}
}

func TestNewerStateIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := readSample(t, releasedSample)
	for i, r := range s.Rows {
		s.Rows[i].Stored = bytes.Replace(r.Stored, []byte(`"format": 1`), []byte(`"format": 999`), 1)
	}
	w, ctx := s.restore(t), t.Context()
	e, partitions := w.Service.(*engine.Engine), notePartitions(w)
	for _, r := range s.Rows {
		partitions[r.Partition] = true
	}
	before, calls := dumpRows(t, w.Store, partitions), len(w.Cloud.Calls())
	refused := func(path string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "a newer azroll wrote this state") {
			t.Errorf("%s: got the error %v", path, err)
		}
		after := dumpRows(t, w.Store, partitions)
		if !reflect.DeepEqual(before, after) {
			t.Errorf("%s changed the store:\n%.600s", path, cmp.Diff(before, after))
		}
		before = after
	}
	r := change(t, webID, toVersion(newVersion))
	refused("plan", errorOf(e.Plan(ctx, r)))
	refused("submit", errorOf(e.Submit(ctx, service.Submission{Request: r})))
	refused("submit behind a run", errorOf(e.Submit(ctx, service.Submission{Request: change(t, setID("europe"), "user_data: bmV3")})))
	refused("list", errorOf(e.List(ctx)))
	refused("status", errorOf(e.Status(ctx, "set")))
	refused("history", errorOf(e.History(ctx, "set")))
	refused("drift", errorOf(e.Drift(ctx, nil)))
	refused("revive", e.Revive(ctx))
	refused("prune", e.Prune(ctx, 0))
	refused("sweep", e.Sweep(ctx))
	for _, verb := range []scheduler.Verb{scheduler.Pause, scheduler.Resume, scheduler.Cancel, scheduler.Rollback, scheduler.Retry, scheduler.Approve} {
		refused(string(verb), errorOf(e.Steer(ctx, "waves", service.Steering{Verb: verb, By: "approver", Digest: "0123456789ab"})))
	}
	for _, body := range []string{
		string(request.Encode(r)),
		`{name: set, unknown: key}`,
		fmt.Sprintf(`{"azroll_wake": {"rollout": "set", "target": %q, "n": 1}}`, webID),
		fmt.Sprintf(`{"azroll_check": {"target": %q}}`, webID),
	} {
		refused(body, e.Receive(ctx, queue.Message{ID: "message", Body: []byte(body)}))
	}
	if slices.ContainsFunc(w.Cloud.Calls()[calls:], changesAzure) {
		t.Error("Azure was written to")
	}
}
