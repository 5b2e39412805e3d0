package request_test

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// checkRoundTrip checks that r survives both users' form and the store's.
func checkRoundTrip(t rapid.TB, r request.Request) {
	again, err := parser.Parse(request.Encode(r))
	if diff := cmp.Diff(r, again); err != nil || diff != "" {
		t.Fatalf("encoded: %v\n%s", err, diff)
	}
	var stored request.Request
	err = json.Unmarshal(marshal(t, r), &stored)
	if diff := cmp.Diff(r, stored); err != nil || diff != "" {
		t.Fatalf("stored: %v\n%s", err, diff)
	}
}

func marshal(t rapid.TB, v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestBase64ThatReadsAsAWordSurvives(t *testing.T) {
	r, err := parser.Parse([]byte(head + `set: {user_data: "aaaa"}`))
	if err != nil {
		t.Fatal(err)
	}
	checkRoundTrip(t, r)
}

func TestRoundTrip(t *testing.T) {
	id, err := resource.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		checkRoundTrip(t, request.Request{
			Name:   rapid.StringMatching(`[a-zA-Z0-9][a-z0-9._-]{0,62}`).Draw(t, "name"),
			Target: id, Action: request.Update, Set: drawSet(t), Roll: rapid.Bool().Draw(t, "roll"), Strategy: drawStrategy(t),
		})
	})
}

func drawSet(t *rapid.T) (set []field.Setting) {
	add := func(name, key string, value any) {
		if rapid.Bool().Draw(t, "given") {
			set = append(set, field.Setting{Field: name, Key: key, Value: marshal(t, value)})
		}
	}
	word := rapid.StringMatching(`[A-Za-z0-9._]{1,12}`)
	add("sku", "", word.Draw(t, "sku"))
	add("instances", "", rapid.IntRange(0, 1000).Draw(t, "instances"))
	add("source_image_reference.offer", "", word.Draw(t, "offer"))
	add("source_image_reference.version", "", word.Draw(t, "version"))
	add("user_data", "", rapid.Ptr(rapid.SliceOfN(rapid.Byte(), 1, 99), true).Draw(t, "user data"))
	tags := rapid.MapOfN(rapid.StringMatching(`[b-z0-9.:"é]{1,9}`), rapid.Ptr(rapid.StringN(0, 256, -1), true), 0, 5).Draw(t, "tags")
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		add("tags", key, tags[key])
	}
	return set
}

func drawStrategy(t *rapid.T) request.Strategy {
	amount := func(least int) request.Amount {
		return request.Amount{N: rapid.IntRange(least, 100).Draw(t, "amount"), Percent: rapid.Bool().Draw(t, "percent")}
	}
	span := rapid.Int64Range(0, int64(100*time.Hour))
	healthy := request.Duration(span.Draw(t, "healthy"))
	return request.Strategy{
		MaxUnavailable: amount(1), MaxSurge: amount(0), CrossZone: rapid.Bool().Draw(t, "cross zone"),
		Canary: rapid.IntRange(0, 1000).Draw(t, "canary"), MaxFailures: rapid.IntRange(0, 1000).Draw(t, "failures"),
		MinHealthyTime: healthy, HealthTimeout: healthy + 1 + request.Duration(span.Draw(t, "slack")),
		Drain:        rapid.SampledFrom([]request.Drainer{request.ByAzroll, request.ByAKS}).Draw(t, "drain"),
		DrainTimeout: 1 + request.Duration(span.Draw(t, "drain timeout")),
		Force:        rapid.Bool().Draw(t, "force"), DeleteEmptyDirData: rapid.Bool().Draw(t, "emptyDir"),
		OnFailure:     rapid.SampledFrom([]request.OnFailure{request.Rollback, request.Pause}).Draw(t, "on failure"),
		MaxDisruption: rapid.Ptr(rapid.SampledFrom([]field.Action{field.None, field.Restart, field.Replace}), true).Draw(t, "disruption"),
	}
}

// FuzzParse checks that any input is a request that survives a round trip, or
// else problems that are safe to print.
func FuzzParse(f *testing.F) {
	for _, c := range samples {
		f.Add([]byte(c.text))
	}
	for _, c := range mistakes {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parser.Parse(data)
		if err == nil {
			checkRoundTrip(t, r)
			if name := request.Name(data); name != r.Name {
				t.Errorf("Name is %q, want %q", name, r.Name)
			}
			return
		}
		ps, _ := errors.AsType[request.Problems](err)
		if len(ps) == 0 {
			t.Fatalf("got %v, want problems", err)
		}
		for _, p := range ps {
			if p.Message == "" || strings.ContainsFunc(p.String(), unicode.IsControl) {
				t.Errorf("unprintable problem %q", p)
			}
		}
	})
}
