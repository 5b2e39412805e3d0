package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// largeSets is enough targets for their rollout to hear their news together.
const largeSets = 40

// submitLarge rolls the latest image over the sets, ten at a time. A newer one is
// published a second after they have been planned.
func submitLarge(t *testing.T, hook rehearsal.Hook) *rehearsal.World {
	t.Helper()
	fleet := cloud.Fleet{Images: []cloud.Image{{Publisher: "Contoso", Offer: "app", SKU: "line", Versions: []cloud.ImageVersion{
		{Name: "1.0.0"}, {Name: "2.0.0"},
	}}}}
	file := []byte("name: change\nset: {source_image_reference: {version: latest}}\nwaves:\n- name: all\n  max_parallel: 10\n  targets:\n")
	for n := range largeSets {
		set := cloud.ScaleSet{Name: fmt.Sprint("web", n), Instances: 1, Image: cloud.ImageRef{Publisher: "Contoso", Offer: "app", SKU: "line", Version: "1.0.0"}}
		fleet.ScaleSets, file = append(fleet.ScaleSets, set), fmt.Appendf(file, "  - %s\n", set.ID())
	}
	r := parseRequest(t, "%s", file)
	w := newWorld(t, fleet, 1)
	w.Hook = hook
	newer := fleet.Images[0]
	newer.Versions = []cloud.ImageVersion{{Name: "3.0.0"}}
	must(t, w.Cloud.Inject(cloud.Event{At: time.Second, Publish: &newer}))
	_, err := w.Service.Submit(t.Context(), service.Submission{Request: r})
	must(t, err)
	return w
}

// finishLarge fails unless every set gets the version that was the latest at the start.
func finishLarge(t *testing.T, w *rehearsal.World) {
	t.Helper()
	if view := runInStrides(t, w, "change"); view.State != scheduler.Succeeded {
		t.Fatalf("the rollout is %s: %s", view.State, view.Message)
	}
	for n := range largeSets {
		must(t, expectRows(w.Cloud.Machines(setID(fmt.Sprint("web", n))), every, strings.Fields("healthy=true image_version=2.0.0")))
	}
	left, err := w.Store.List(t.Context(), "rollouts", "terms:")
	if must(t, err); len(left) > 0 {
		t.Errorf("%s outlives its rollout", left[0].Row)
	}
}

func TestLargeWavesShareTheirSaves(t *testing.T) {
	t.Parallel()
	saves := 0
	finishLarge(t, submitLarge(t, func(c rehearsal.Call, do func() error) error {
		if c.Kind == rehearsal.StoreCommit && slices.ContainsFunc(c.Data, func(row []byte) bool { return bytes.Contains(row, []byte(`"slots"`)) }) {
			saves++
		}
		return do()
	}))
	if saves == 0 || saves > 2*largeSets {
		t.Errorf("the record of %d targets was saved %d times", largeSets, saves)
	}
}

func TestLargeWavesOutliveLostRollCalls(t *testing.T) {
	t.Parallel()
	lost := 0
	finishLarge(t, submitLarge(t, func(c rehearsal.Call, do func() error) error {
		if c.Kind == rehearsal.QueueSend && strings.HasPrefix(c.Name, "hear-") {
			lost++
			return nil
		}
		return do()
	}))
	if lost == 0 {
		t.Error("no roll call was sent")
	}
}
