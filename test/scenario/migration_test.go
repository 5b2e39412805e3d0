package scenario

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

func TestRolloutsOfFormat1RollBack(t *testing.T) {
	t.Parallel()
	w, ctx := readSample(t, releasedSample).restore(t), t.Context()
	for _, name := range []string{"pool", "waves"} {
		must(t, errorOf(w.Service.Steer(ctx, name, service.Steering{Verb: scheduler.Rollback, By: operator})))
		view, err := w.RunToRest(ctx, name)
		if err = errors.Join(err, expect(view.Summary, []string{"state=rolled_back"})); err != nil {
			t.Fatal(err, histories(ctx, w))
		}
	}
	for _, set := range []string{"stage", "europe", "america"} {
		must(t, expectRows(w.Cloud.Machines(setID(set)), every, []string{"healthy=true", "image_version=" + oldVersion}))
	}
	must(t, errors.Join(expectRows(poolsOf(w, aks.ID()), every, []string{"size=Standard_D2s_v5", "cordoned=0"}), alwaysTrue(w)))
}

func TestRolloutOfFormat1CannotOverwriteANewerOne(t *testing.T) {
	t.Parallel()
	w, ctx := readSample(t, releasedSample).restore(t), t.Context()
	must(t, errorOf(w.Apply(ctx, change(t, webID, "tags: {team: search}"))))
	for _, verb := range []scheduler.Verb{scheduler.Retry, scheduler.Rollback} {
		_, err := w.Service.Steer(ctx, "ended", service.Steering{Verb: verb, By: operator})
		if why, ok := errors.AsType[*plan.Reason](err); !ok || why.Code != plan.Superseded {
			t.Errorf("%s: got %v, want it refused as superseded", verb, err)
		}
	}
}

// Hashes of another version differ from today's, although nobody changed the target.
func TestHashesOfAnotherVersionPauseNothing(t *testing.T) {
	t.Parallel()
	s := readSample(t, unreleasedSample)
	hashes := regexp.MustCompile(`("(?:guard|apps)": )"[0-9a-f]{16}"`)
	version := regexp.MustCompile(`"hash_version": \d+`)
	changed := 0
	for i, r := range s.Rows {
		changed += len(hashes.FindAll(r.Stored, -1))
		s.Rows[i].Stored = version.ReplaceAll(hashes.ReplaceAll(r.Stored, []byte(`$1"other"`)), []byte(`"hash_version": 0`))
	}
	if changed < 3 {
		t.Fatalf("the sample has only %d hashes", changed)
	}
	finishSample(t, s.restore(t))
}

func TestHashVersionRisesWithTheAPIVersions(t *testing.T) {
	t.Parallel()
	type apis struct{ sets, pools string }
	hashed := []apis{1: {sets: "2026-04-01", pools: "2026-01-01"}}
	w := readSample(t, unreleasedSample).restore(t)
	must(t, errors.Join(errorOf(w.RunToRest(t.Context(), "pool")), errorOf(w.RunToRest(t.Context(), "set"))))
	var used apis
	for _, c := range w.Cloud.Calls() {
		query, err := url.ParseQuery(c.Query)
		must(t, err)
		switch {
		case c.Method != http.MethodGet:
		case c.Path == webID:
			used.sets = query.Get("api-version")
		case strings.Contains(c.Path, "/agentPools"):
			used.pools = query.Get("api-version")
		}
	}
	if want := hashed[plan.HashVersion]; used != want {
		t.Errorf("documents are read at %+v, and hash version %d is for %+v; raise plan.HashVersion", used, plan.HashVersion, want)
	}
}
