package scenario

import (
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

func TestMain(m *testing.M) {
	// Rehearsals make much garbage on a small heap, so collect it less often.
	debug.SetGCPercent(800)
	m.Run()
}

// TestScore holds each kind of change to the simulator's score, in every Azure
// that the documentation leaves possible.
func TestScore(t *testing.T) {
	t.Parallel()
	for _, azure := range append([]cloud.Variant{usualAzure}, cloud.Switches()...) {
		for _, c := range scoredChanges {
			// Size matters to rate limits and paging, which these switches and
			// the longest roll test. Elsewhere a smaller set shows the same.
			instances := 10
			atScale := strings.HasPrefix(azure.Name, "overlap_") || strings.HasPrefix(azure.Name, "page_size")
			switch {
			case *everySwitch || azure.Name == usualAzure.Name:
				instances = 100
			case atScale && c.name == "image", strings.HasPrefix(azure.Name, "overlap_preempt") && c.name == "custom_data":
				instances = 60
			}
			t.Run(fmt.Sprint(azure.Name, "/", c.name, "/", instances), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, webFleet(instances, azure), 1)
				_, err := w.Apply(t.Context(), change(t, webID, c.set))
				must(t, err)
				sized := strings.NewReplacer("ALL", strconv.Itoa(instances), "WINDOW", strconv.Itoa(instances/5))
				want := c.outcome
				want.score = sized.Replace("max_down<=WINDOW max_zones_down<=1 throttled=0 " + want.score)
				must(t, want.check(t, w))
			})
		}
	}
}

var scoredChanges = []struct {
	name, set string
	outcome
}{
	{"image", toVersion(newVersion), outcome{
		"state=succeeded", "wipes=ALL max_down=WINDOW", "healthy=true wipes=1 image_version=" + newVersion,
	}},
	{"user_data", "user_data: bmV3", outcome{"state=succeeded", "reboots=0 wipes=0", "healthy=true user_data=new"}},
	{"resize", "sku: Standard_D4s_v5", outcome{"state=succeeded", "wipes=0", "healthy=true reboots=1 size=Standard_D4s_v5"}},
	{"custom_data", "custom_data: bmV3", outcome{"state=succeeded", "", "healthy=true wipes=1 custom_data=new"}},
	{"bad_image", toVersion(badVersion), outcome{
		"state=rolled_back reason_code=unhealthy", "harmed=1 max_down=1 wipes=2", "healthy=true image_version=" + oldVersion,
	}},
}

func TestASeedRepeatsExactly(t *testing.T) {
	t.Parallel()
	calls := func(seed uint64) []cloud.Call {
		w := newWorld(t, webFleet(12, usualAzure), seed)
		_, err := w.Apply(t.Context(), change(t, webID, toVersion(newVersion)))
		must(t, err)
		return w.Cloud.Calls()
	}
	first := calls(7)
	if diff := cmp.Diff(first, calls(7)); diff != "" {
		t.Errorf("the same seed made other calls:\n%s", diff)
	}
	if cmp.Equal(first, calls(8)) {
		t.Error("another seed made the same calls at the same times")
	}
}
