package scheduler_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A box is a toy machine: an update takes a while, and then it takes a while to serve.
type box struct {
	id, zone           string
	takes, boots       time.Duration
	broken, wasBroken  bool
	updates            int
	busyTill, servesAt time.Time
}

func (b *box) down(now time.Time) bool { return b.broken || now.Before(b.servesAt) }

// A bench runs the scheduler on boxes, with no Azure and no kind.
type bench struct {
	run   scheduler.Run
	boxes []*box
	now   time.Time
	// answer says what becomes of an operation. It is carried out unless it is deferred.
	answer func(*scheduler.Operation) scheduler.Status
}

func newBench(s request.Strategy, boxes ...*box) *bench {
	b := &bench{boxes: boxes, now: time.Unix(1_800_000_000, 0)}
	b.answer = func(*scheduler.Operation) scheduler.Status { return scheduler.InFlight }
	b.run = scheduler.New(resource.ID{Name: "web"}, s, b.now)
	b.run.Begin(plan.Result{Target: plan.Target{Strategy: s}}, b.now)
	return b
}

func (b *bench) step() []*scheduler.Operation {
	b.now = b.run.Due
	stage := scheduler.Stage{ID: "rolling", Noun: "box", Machines: true}
	for _, x := range b.boxes {
		u := scheduler.Unit{ID: x.id, Zone: x.zone, Busy: b.now.Before(x.busyTill)}
		if x.down(b.now) {
			u.Health, u.Why = scheduler.Unhealthy, "it does not serve"
		}
		if x.updates == 0 {
			u.Todo = []scheduler.Action{{Verb: "update", Cost: field.Reimage}}
		}
		stage.Units = append(stage.Units, u)
	}
	sends := b.run.Decide(scheduler.Work{Stages: []scheduler.Stage{stage}}, b.now)
	for _, op := range sends {
		status := b.answer(op)
		for _, x := range b.boxes {
			if status == scheduler.InFlight && slices.Contains(op.Units, x.id) {
				x.updates, x.wasBroken, x.broken = x.updates+1, x.broken, false
				x.busyTill, x.servesAt = b.now.Add(x.takes), b.now.Add(x.takes+x.boots)
			}
		}
		b.run.Record(op.ID, scheduler.Receipt{Status: status, Error: "busy"}, b.now)
	}
	return sends
}

func TestEveryRollKeepsToItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := request.DefaultStrategy()
		s.MaxUnavailable = request.Amount{N: rapid.IntRange(1, 6).Draw(t, "max unavailable")}
		s.Canary = rapid.IntRange(0, 3).Draw(t, "canary")
		s.CrossZone = rapid.Bool().Draw(t, "cross zone")
		seconds := rapid.Map(rapid.IntRange(1, 200), func(n int) time.Duration { return time.Duration(n) * time.Second })
		var boxes []*box
		for n := range rapid.IntRange(1, 25).Draw(t, "boxes") {
			boxes = append(boxes, &box{
				id: strconv.Itoa(n), zone: strconv.Itoa(n % 3), takes: seconds.Draw(t, "takes"), boots: seconds.Draw(t, "boots"),
				broken: rapid.IntRange(0, 9).Draw(t, "broken") == 0,
			})
		}
		b := newBench(s, boxes...)
		for !b.run.Due.IsZero() {
			served := map[string]bool{}
			for _, x := range boxes {
				served[x.id] = !x.down(b.run.Due)
			}
			for _, op := range b.step() {
				b.check(t, s, slices.ContainsFunc(op.Units, func(id string) bool { return served[id] }))
			}
		}
		if b.run.State != scheduler.Succeeded {
			t.Fatalf("ended %s: %s", b.run.State, b.run.Reason.Message)
		}
		for _, x := range boxes {
			if x.updates != 1 {
				t.Fatalf("box %s was updated %d times", x.id, x.updates)
			}
		}
	})
}

// check holds the moment after an operation to the safety rules.
func (b *bench) check(t *rapid.T, s request.Strategy, tookServingBox bool) {
	down, changing, started, proven := 0, 0, 0, 0
	zones := map[string]bool{}
	for _, x := range b.boxes {
		if x.down(b.now) {
			down++
		}
		if x.updates == 0 {
			continue
		}
		started++
		if b.now.Before(x.servesAt.Add(time.Duration(s.MinHealthyTime))) {
			changing++
			if !x.wasBroken {
				zones[x.zone] = true
			}
		} else {
			proven++
		}
	}
	switch limit := s.MaxUnavailable.N; {
	case changing > limit:
		t.Fatalf("%d boxes are changing, with max_unavailable %d", changing, limit)
	case tookServingBox && down > limit:
		t.Fatalf("%d boxes are down, with max_unavailable %d", down, limit)
	case tookServingBox && !s.CrossZone && len(zones) > 1:
		t.Fatalf("%d zones are changing at once", len(zones))
	case proven < s.Canary && started > s.Canary:
		t.Fatalf("%d boxes have started, but only %d of %d canaries are proven", started, proven, s.Canary)
	}
}

func TestAnIntentWithNoReceiptIsNotRepeatedBeforeItsDeadline(t *testing.T) {
	b := newBench(request.DefaultStrategy(), &box{id: "0"}, &box{id: "1"})
	b.answer = func(*scheduler.Operation) scheduler.Status { return scheduler.Intended }
	first := b.step()[0]
	var again []*scheduler.Operation
	for len(again) == 0 {
		again = b.step()
	}
	if !b.now.After(first.SendBy()) || !slices.Equal(again[0].Units, []string{"0"}) {
		t.Errorf("sent %v at %v; the intent for box 0 could be sent until %v", again[0].Units, b.now, first.SendBy())
	}
}

func TestCallsThatNeverGetThroughEndInAPause(t *testing.T) {
	for status, want := range map[scheduler.Status]plan.Code{scheduler.Deferred: plan.TargetBusy, scheduler.Intended: plan.AzureUnavailable} {
		b := newBench(request.DefaultStrategy(), &box{id: "0"})
		b.answer = func(*scheduler.Operation) scheduler.Status { return status }
		for steps := 0; !b.run.Resting() && steps < 1000; steps++ {
			b.step()
		}
		if b.run.State != scheduler.Paused || b.run.Reason.Code != want {
			t.Errorf("always %s: the run is %s with %s, want paused with %s", status, b.run.State, b.run.Reason.Code, want)
		}
	}
}

func TestTwoHealthyPollsFarApartPassNoGate(t *testing.T) {
	b := newBench(request.DefaultStrategy(), &box{id: "0", takes: time.Second, boots: time.Second})
	phase := func() scheduler.Phase { return b.run.Machines().Unit("0").Phase }
	for phase() != scheduler.Verifying {
		b.step()
	}
	b.run.Due = b.now.Add(5 * time.Minute)
	b.step()
	resumed := b.now
	for phase() != scheduler.Done {
		b.step()
	}
	if watched := b.now.Sub(resumed); watched < 30*time.Second {
		t.Errorf("it passed %s after the gap", watched)
	}
}
