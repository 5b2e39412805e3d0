package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// An inbox is a controller with two webhooks, and what they were sent.
type inbox struct {
	*rehearsal.World
	mu    sync.Mutex
	posts map[string][]posted // by "first" and "second"
}

type posted struct {
	ID, Type string
	Data     notify.Data
	at       time.Time
}

const webhookSecret = "/s3cr3t/"

// newInbox has the first webhook answer as it is told, and the second take everything.
func newInbox(t *testing.T, first func(http.ResponseWriter)) *inbox {
	t.Helper()
	in := &inbox{posts: map[string][]posted{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in.mu.Lock()
		defer in.mu.Unlock()
		p, name := posted{at: in.Clock.Now()}, strings.TrimPrefix(r.URL.Path, webhookSecret)
		if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
			t.Error(err)
		}
		if in.posts[name] = append(in.posts[name], p); name == "first" && first != nil {
			first(w)
		}
	}))
	t.Cleanup(server.Close)
	hooks, err := notify.Parse(fmt.Sprintf("cloudevents=%sfirst cloudevents=%[1]ssecond", server.URL+webhookSecret))
	must(t, err)
	fleet := webFleet(1, usualAzure)
	fleet.ScaleSets[0].Tags = map[string]string{"azroll": "manage"}
	in.World, err = rehearsal.New(rehearsal.Options{Fleet: fleet, Role: &controllerRole, Deployed: true, Webhooks: hooks})
	must(t, err)
	return in
}

func (in *inbox) got(webhook string) []posted {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.posts[webhook])
}

// want checks which events each webhook got, in the order in which it first did.
func (in *inbox) want(t *testing.T, want ...string) {
	t.Helper()
	must(t, alwaysTrue(in.World))
	for _, webhook := range []string{"first", "second"} {
		var ids, got []string
		for _, p := range in.got(webhook) {
			if !slices.Contains(ids, p.ID) {
				ids, got = append(ids, p.ID), append(got, strings.TrimPrefix(p.Type, "azroll."))
			}
		}
		if in.Counts().Crashes > 0 { // What a crash has delayed may be overtaken.
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the %s webhook got %v, want %v", webhook, got, want)
		}
	}
}

func TestNotifyOfEachTurn(t *testing.T) {
	t.Parallel()
	in, ctx := newInbox(t, nil), t.Context()
	r := parseRequest(t, `{name: change, set: {%s}, waves: [{name: all, targets: [%s], approval: true}],
		strategy: {on_failure: pause, window: {days: Tue, hours: "09:00-16:00", time_zone: UTC}}}`, toVersion(badVersion), webID)
	_, err := in.Service.Submit(ctx, service.Submission{Request: r, By: "author"})
	must(t, err)
	view, err := in.RunToRest(ctx, r.Name)
	must(t, err)
	for _, s := range []service.Steering{
		{Verb: scheduler.Approve, By: "approver", Digest: view.Gate.Digest},
		{Verb: scheduler.Rollback, By: "author"},
	} {
		_, err = in.Service.Steer(ctx, r.Name, s)
		must(t, err)
		must(t, in.RunFor(ctx, 26*time.Hour))
	}
	in.want(t, "rollout.waiting", "rollout.waiting", "rollout.started", "rollout.paused", "rollout.ended")
	if got := in.got("first"); len(got) != 5 || got[0].Data.Code != "needs_approval" || got[1].Data.Code != "outside_window" || got[4].Data.State != scheduler.RolledBack {
		t.Errorf("got %+v", got)
	}
}

func TestNotifyDespiteACrashAtEachCall(t *testing.T) {
	t.Parallel()
	play := func(t *testing.T, hook rehearsal.Hook) (crashed bool) {
		in, ctx := newInbox(t, nil), t.Context()
		in.Hook = hook
		body := fmt.Appendf(nil, "{name: change, target: %s, set: {tags: {team: a}}}", webID)
		must(t, in.Send(ctx, queue.Message{ID: "request", Body: body}))
		must(t, in.RunFor(ctx, 6*time.Minute))
		must(t, in.Cloud.Inject(cloud.Event{Patch: cloud.JSON(`{"tags": {"azroll": "manage", "team": "b"}}`)}))
		for n := range 2 { // The second check finds nothing new.
			must(t, in.Send(ctx, queue.Message{ID: fmt.Sprint(n), Body: fmt.Appendf(nil, `{"azroll_check": {"target": %q}}`, webID)}))
			must(t, in.RunFor(ctx, 3*time.Minute))
		}
		in.want(t, "rollout.started", "rollout.ended", "drift.found")
		return in.Counts().Crashes > 0
	}
	for _, when := range []rehearsal.Moment{rehearsal.Before, rehearsal.After} {
		n := 1
		// Before a read is the same moment as after the call that precedes it.
		for play(t, rehearsal.CrashAt(when, n, func(c rehearsal.Call) bool { return c.Writes })) {
			n++
		}
		t.Logf("crashed %s each of %d calls", when, n-1)
	}
}

func TestNotifyADeadWebhook(t *testing.T) {
	t.Parallel()
	r := change(t, webID, toVersion(newVersion))
	usual, err := newInbox(t, nil).Apply(t.Context(), r)
	must(t, err)

	in := newInbox(t, func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	in.Hook = func(c rehearsal.Call, do func() error) error {
		if bytes.Contains(bytes.Join(c.Data, nil), []byte(webhookSecret)) {
			t.Errorf("a %s holds the URL", c.Kind)
		}
		return do()
	}
	repeated := map[string]bool{}
	in.Redeliver = func(m queue.Message) (time.Duration, bool) { // A repeat must not hurry the next try.
		again := strings.HasPrefix(m.ID, "notify") && !repeated[m.ID]
		repeated[m.ID] = true
		return time.Minute, again
	}
	var log bytes.Buffer
	ctx := zerolog.New(&log).WithContext(t.Context())
	result, err := in.Apply(ctx, r)
	must(t, err)
	must(t, in.RunFor(ctx, 30*time.Hour))
	in.want(t, "rollout.started", "rollout.ended")
	if result.Elapsed != usual.Elapsed || len(in.got("second")) != 2 || in.Counts().Failures > 0 {
		t.Errorf("it took %s, not %s, with %d posts to the live webhook and %+v", result.Elapsed, usual.Elapsed, len(in.got("second")), in.Counts())
	}
	last := map[string]time.Time{}
	for _, p := range in.got("first") {
		if gap := p.at.Sub(last[p.ID]); gap < 10*time.Minute {
			t.Errorf("tried again after %s", gap)
		}
		last[p.ID] = p.at
	}
	left, err := in.Store.List(ctx, "rollouts", "notice:")
	must(t, err)
	if tries := len(in.got("first")); tries < 50 || tries > 60 || len(left) > 0 || strings.Count(log.String(), "gave up") != 2 || strings.Contains(log.String(), webhookSecret) {
		t.Errorf("%d tries, %d notices left, and the log:\n%.2000s", tries, len(left), &log)
	}
}

func TestNotifyRepeatsNothingFromTheQueue(t *testing.T) {
	t.Parallel()
	in := newInbox(t, nil)
	for n, body := range []string{
		`{"azroll_notify": {"partition": "rollouts", "row": "notice:0000000000000000:0", "event": {"data": {"reason": "chosen"}}}}`,
		`{"azroll_notify": {"partition": "chosen/", "row": "chosen"}}`,
		fmt.Sprintf(`{"azroll_check": {"target": "%s-chosen", "seen": "1"}}`, webID),
		`{name: chosen, chosen: chosen}`,
		fmt.Sprintf(`{name: chosen-too, target: %s-chosen, set: {tags: {chosen: chosen}}}`, webID),
	} {
		must(t, in.Send(t.Context(), queue.Message{ID: fmt.Sprint("chosen", n), Body: []byte(body)}))
	}
	must(t, in.RunFor(t.Context(), 10*time.Minute))
	in.want(t, "rollout.ended", "rollout.ended")
	if got := fmt.Sprint(in.got("first")); strings.Contains(got, "chosen") {
		t.Errorf("a sender's text was posted: %s", got)
	}
}
