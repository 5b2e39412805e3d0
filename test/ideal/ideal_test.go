package ideal_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/test/ideal"
)

var start = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

func fleet(instances int) cloud.Fleet {
	return cloud.Fleet{ScaleSets: []cloud.ScaleSet{{Name: "web", Instances: instances, Zones: []string{"1", "2", "3"}}}}
}

func job(profile string) ideal.Job {
	patch := json.RawMessage(`{"properties": {"virtualMachineProfile": ` + profile + `}}`)
	return ideal.Job{Target: "web", Patch: patch, Window: "20%", Canary: 1, MinHealthy: 30 * time.Second}
}

func imageJob() ideal.Job {
	return job(`{"storageProfile": {"imageReference": {"version": "22.04.202612010"}}}`)
}

func roll(t testing.TB, f cloud.Fleet, j ideal.Job) ideal.Result {
	t.Helper()
	result, err := ideal.Roll(f, 1, start, j)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestKeepsTheRulesUnderEverySwitch(t *testing.T) {
	resize, customData := job(`{}`), job(`{"osProfile": {"customData": "bmV3"}}`)
	resize.Patch, customData.Reimage = json.RawMessage(`{"sku": {"name": "Standard_D4s_v5"}}`), true
	wiped := cloud.Score{MaxDown: 6, MaxZonesDown: 1, Reboots: 30, Wipes: 30, MaxReboots: 1, MaxWipes: 1}
	cases := map[string]struct {
		job  ideal.Job
		want cloud.Score
	}{
		"image":       {imageJob(), wiped},
		"custom data": {customData, wiped},
		"size":        {resize, cloud.Score{MaxDown: 6, MaxZonesDown: 1, Reboots: 30, MaxReboots: 1, TempDisksLost: 30}},
		"user data":   {job(`{"userData": "bmV3"}`), cloud.Score{MaxDown: 6, MaxZonesDown: 1}},
	}
	for _, variant := range append(cloud.Switches(), cloud.Variant{Name: "default", Apply: func(*cloud.Scenario) {}}) {
		for name, c := range cases {
			f := fleet(30)
			variant.Apply(&f.Scenario)
			c.want.FewestHealthy = 30 - c.want.MaxDown
			if got := roll(t, f, c.job).Score; got != c.want {
				t.Errorf("%s under %s: score is %+v, want %+v", name, variant.Name, got, c.want)
			}
		}
	}
}

// With a window of one, the time is a plain sum, whose parts the simulator can be asked for.
func TestLosesNoTime(t *testing.T) {
	j := imageJob()
	j.Window = "1"
	now := start
	c, err := cloud.New(fleet(5), 1, func() time.Time { return now })
	if err != nil {
		t.Fatal(err)
	}
	set, _ := c.Direct("web")
	runOut := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
		for next, pending := c.NextEvent(); pending; next, pending = c.NextEvent() {
			now = next
		}
	}
	runOut(set.Patch(j.Patch))
	for _, id := range []string{"4", "3", "2", "1", "0"} {
		runOut(set.Act(cloud.Upgrade, []string{id}))
	}
	if got, want := roll(t, fleet(5), j).Elapsed, now.Sub(start)+5*j.MinHealthy; got != want {
		t.Errorf("took %s, want %s", got, want)
	}
}

func TestLooserRulesAndFreerOverlapAreFaster(t *testing.T) {
	base := roll(t, fleet(100), imageJob())
	j := imageJob()
	j.CrossZone = true
	if got := roll(t, fleet(100), j); got.Elapsed >= base.Elapsed || got.Score.MaxZonesDown != 3 || got.Score.MaxDown != 20 {
		t.Errorf("across zones: %+v, against %+v", got, base)
	}
	j = imageJob()
	j.Canary = 0
	if got := roll(t, fleet(100), j); got.Elapsed >= base.Elapsed {
		t.Errorf("with no canary: %s, against %s", got.Elapsed, base.Elapsed)
	}
	f := fleet(100)
	f.Scenario.Overlap = cloud.Queued
	if got := roll(t, f, imageJob()); got.Elapsed <= base.Elapsed {
		t.Errorf("queued: %s, against %s", got.Elapsed, base.Elapsed)
	}
}

func TestSparesTheExemptAndCountsTheBroken(t *testing.T) {
	f := fleet(10)
	set := &f.ScaleSets[0]
	set.Stopped, set.Protected, set.Unhealthy = []string{"0"}, []string{"1"}, []string{"8", "9"}
	if got := roll(t, f, imageJob()).Score; got.Wipes != 8 || got.MaxDown != 2 {
		t.Errorf("score is %+v, want 8 wipes and 2 down", got)
	}
}

func TestSaysWhyItCannotRoll(t *testing.T) {
	bad := fleet(3)
	bad.Scenario.Releases = []cloud.Release{{ImageVersion: "22.04.202612010", NeverHealthy: true}}
	for want, c := range map[string]struct {
		fleet cloud.Fleet
		job   ideal.Job
	}{
		"never becomes healthy": {bad, imageJob()},
		`no scale set "db"`:     {fleet(3), ideal.Job{Target: "db"}},
		`window is "0"`:         {fleet(3), ideal.Job{Window: "0"}},
		"writing the model":     {fleet(3), job(`{"userData": "not base64"}`)},
	} {
		if _, err := ideal.Roll(c.fleet, 1, start, c.job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
}

func TestGrowsAnOperationWhereOneRunsAtATime(t *testing.T) {
	f := fleet(100)
	f.Scenario.Overlap = cloud.PreemptDropped
	if got := roll(t, f, imageJob()); got.Policy != ideal.Gather && got.Policy != ideal.Fill || got.Score.MaxDown != 20 || got.Score.MaxZonesDown != 1 {
		t.Errorf("want a policy that waits for a larger operation, within the rules; got %+v", got)
	}
}
