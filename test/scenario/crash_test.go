package scenario

import (
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
)

// A smallRoll is short enough to be interrupted at each of its calls in turn.
type smallRoll struct {
	name, set string
	strategy  string
	instances int
	// secret requests cannot travel on the queue.
	secret bool
	azure  cloud.Variant
	outcome
}

var smallRolls = []smallRoll{
	{name: "image", set: toVersion(newVersion), instances: 2, outcome: outcome{
		"state=succeeded", "max_down=1 throttled=0", "healthy=true wipes=1 image_version=" + newVersion,
	}},
	{name: "rollback", set: toVersion(badVersion), instances: 2, outcome: outcome{
		"state=rolled_back", "max_down=1 throttled=0 harmed=1 wipes=2", "healthy=true image_version=" + oldVersion,
	}},
	{name: "surge", set: toVersion(newVersion), strategy: "max_surge: 1, max_unavailable: 0", instances: 2, outcome: outcome{
		"state=succeeded", "fewest_healthy=2 created=1 deleted=1", "id~^[01]$ healthy=true wipes=1 image_version=" + newVersion,
	}},
	{name: "deallocation", set: "encryption_at_host_enabled: true", instances: 2, outcome: outcome{
		"state=succeeded", "max_down=1 wipes=0", "healthy=true power=running latest_model=true",
	}},
	// No read shows custom data, so a reimage whose answer was lost may be repeated.
	{name: "custom_data", set: "custom_data: bmV3", instances: 1, secret: true, outcome: outcome{
		"state=succeeded", "max_down=1 throttled=0 wipes<=2", "healthy=true custom_data=new",
	}},
}

func rollsToInterrupt() []smallRoll {
	azures := []cloud.Variant{usualAzure}
	if *everySwitch {
		azures = append(azures, cloud.Switches()...)
	}
	var rolls []smallRoll
	for _, azure := range azures {
		for _, roll := range smallRolls {
			roll.name, roll.azure = azure.Name+"/"+roll.name, azure
			rolls = append(rolls, roll)
		}
	}
	return rolls
}

// run plays the roll in a world that has been prepared for trouble.
func (r smallRoll) run(t *testing.T, prepare func(*rehearsal.World)) (*rehearsal.World, error) {
	fleet := webFleet(r.instances, r.azure)
	fleet.Scenario.Boot = cloud.Boot{Min: 5 * time.Second, Max: 10 * time.Second}
	w := newWorld(t, fleet, 1)
	prepare(w)
	req := change(t, webID, r.set, "strategy: {"+r.strategy+"}")
	req.Strategy.MinHealthyTime = request.Duration(5 * time.Second)
	req.Strategy.HealthTimeout = request.Duration(30 * time.Second)
	if r.secret {
		submission := service.Submission{Request: req}
		_, err := w.Service.Submit(t.Context(), submission)
		if w.Crashed() { // The operator runs the same command again.
			must(t, w.Restart())
			_, err = w.Service.Submit(t.Context(), submission)
		}
		must(t, err)
	} else {
		must(t, w.Send(t.Context(), queue.Message{ID: "request", Body: request.Encode(req)}))
	}
	if _, err := w.RunToRest(t.Context(), req.Name); err != nil {
		return w, err
	}
	// What is still on the queue must do no harm.
	must(t, w.RunFor(t.Context(), 5*time.Minute))
	return w, r.check(t, w)
}

func TestCrashAtEveryCall(t *testing.T) {
	t.Parallel()
	for _, roll := range rollsToInterrupt() {
		t.Run(roll.name, func(t *testing.T) { crashEverywhere(t, roll.run) })
	}
}

func TestStallAtEveryCall(t *testing.T) {
	t.Parallel()
	for _, roll := range rollsToInterrupt() {
		t.Run(roll.name, func(t *testing.T) { stallEverywhere(t, roll.run) })
	}
}
