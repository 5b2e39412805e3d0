package bench

import (
	"encoding/xml"
	"math"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

func TestEveryContenderRollsTheSameSet(t *testing.T) {
	t.Parallel()
	r, tr := newRace(1), trial{work: image, instances: 10, noCanary: true}
	ideal := r.run(t, best, tr)[0]
	for _, c := range []*contender{best, embedded, functionApp, azureEqual} {
		o := r.run(t, c, tr)[0]
		if o.Reboots != 10 || o.MaxDown != 2 || o.MaxZonesDown != 1 || o.elapsed < ideal.elapsed*9/10 || o.elapsed > ideal.elapsed*3/2 {
			t.Errorf("%s took %s beside the ideal's %s, and scored %+v", c.name, o.elapsed, ideal.elapsed, o.Score)
		}
	}
	if c := r.run(t, functionApp, tr)[0].cost; c.events == 0 || c.executions <= c.events || c.messages == 0 || c.reads == 0 || c.commits == 0 {
		t.Errorf("the function app's cost is %+v", c)
	}
}

func TestOnlyAzuresTimeCountsForTheProvider(t *testing.T) {
	t.Parallel()
	tr := trial{work: userData, instances: 3}
	s := simulate(t, tr.fleet(), firstSeed)
	set, err := s.Direct(tr.id)
	must(t, err)
	await := func(err error) {
		must(t, err)
		s.runWhile(operating(t, s.Cloud, tr))
	}
	await(set.Patch([]byte(tr.patch)))
	for _, m := range s.Machines(tr.id) {
		await(set.Act(cloud.Upgrade, []string{m.ID}))
		await(set.Act(cloud.Reimage, []string{m.ID}))
	}
	if o := runProvider(t, tr, firstSeed); o.elapsed != s.elapsed() || o.Reboots != 3 {
		t.Errorf("the provider took %s and made %d reboots; its operations take %s and make 3", o.elapsed, o.Reboots, s.elapsed())
	}
}

func TestEachWorkMeansTheSameToAzrollAndTheIdeal(t *testing.T) {
	t.Parallel()
	r := newRace(1)
	for _, w := range []*work{userData, flexibleImage, surgeImage, extension, vmResize, rotation, renaming} {
		tr := usual(w)
		tr.instances = min(tr.instances, 3)
		ours, ideal := r.run(t, embedded, tr), r.run(t, best, tr)
		a, b := ours[0].Score, ideal[0].Score
		if ratio := ours.slowdown(ideal).mean; ratio < 0.9 || ratio > 1.5 || a.Reboots != b.Reboots || a.Created != b.Created || a.PoolsCreated != b.PoolsCreated {
			t.Errorf("%s: azroll took %.2f times as long, and scored %+v against %+v", w.name, ratio, a, b)
		}
	}
}

func took(seconds ...time.Duration) (s sample) {
	for _, n := range seconds {
		s = append(s, outcome{elapsed: n * time.Second})
	}
	return s
}

func TestVerdicts(t *testing.T) {
	speedup := took(10, 40).speedup(took(40, 60))
	if math.Abs(speedup.mean-2) > 1e-9 || math.Abs(speedup.worst-1.5) > 1e-9 {
		t.Errorf("the speed-up is %+v, want 2 and at worst 1.5", speedup)
	}
	for limit, want := range map[float64]verdict{1.4: met, 1.6: metByMean, 2.1: missed} {
		if got := speedup.atLeast(limit); got != want {
			t.Errorf("at least %v is %s, want %s", limit, got, want)
		}
	}
}

func TestATableIsRewrittenInPlace(t *testing.T) {
	const fresh = "| Time |\n|---|\n| 1,234,568 s |\n"
	page := func(table string) string { return "Before.\n\n" + marker("a") + table + "\nAfter.\n" }
	for _, old := range []string{"", "| Old |\n|---|\n", fresh} {
		if got, err := withTable(page(old), "a", table{{"Time"}, {seconds(1234567.8)}}); err != nil || got != page(fresh) {
			t.Errorf("got %q and the error %v", got, err)
		}
	}
	if _, err := withTable(page(""), "b", nil); err == nil {
		t.Error("a page without the marker was accepted")
	}
}

func TestBarsAreToScale(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	must(t, xml.Unmarshal([]byte(chart([]panel{{"A & B", []bar{{"A", took(100), true}, {"B", took(300, 500), false}}}})), &svg))
	if bars := svg.Rects[1:]; len(bars) != 2 || bars[0].Width != "110.0" || bars[1].Width != "440.0" {
		t.Errorf("the bars are %+v", bars)
	}
}
