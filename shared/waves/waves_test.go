package waves_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/waves"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A step changes a rollout as one of its runs or an operator would.
type step func(*waves.Rollout)

// play begins a rollout whose waves are laid out as "a | b c", with every run planned
// and queued. It advances the rollout after each step.
func play(layout string, maxParallel int, steps ...step) *waves.Rollout {
	r := &waves.Rollout{}
	var entries []waves.Entry
	for n, names := range strings.Split(layout, "|") {
		r.Request.Waves = append(r.Request.Waves, request.Wave{Name: fmt.Sprint(n + 1), MaxParallel: maxParallel})
		for _, name := range strings.Fields(names) {
			entries = append(entries, waves.Entry{Target: resource.ID{Type: resource.ScaleSet, Group: "g", Name: name}, Wave: n})
		}
	}
	r.Begin(entries)
	for i := range r.Entries {
		e := &r.Entries[i]
		e.Status = waves.Status{State: scheduler.Queued, Digest: "plan-" + e.Target.Name, Release: "v2", Disrupts: true}
	}
	if len(steps) == 0 {
		r.Advance()
	}
	for _, s := range steps {
		s(r)
		r.Advance()
	}
	return r
}

func entry(r *waves.Rollout, name string) *waves.Entry {
	return &r.Entries[slices.IndexFunc(r.Entries, func(e waves.Entry) bool { return e.Target.Name == name })]
}

// start lets the rollout advance before anything has happened.
func start(*waves.Rollout) {}

// reports has a run catch up with its spec and report a state. One that has had its turn has written.
func reports(name string, state scheduler.State, more ...func(*waves.Status)) step {
	return func(r *waves.Rollout) {
		e := entry(r, name)
		e.Status.Seen = e.Spec
		e.Status.State = state
		e.Status.Released = e.Spec.Turn > 0
		e.Status.Wrote = e.Spec.Turn > 0
		for _, change := range more {
			change(&e.Status)
		}
	}
}

func done(name string, more ...func(*waves.Status)) step {
	return reports(name, scheduler.Succeeded, more...)
}

func baking(s *waves.Status)        { s.Bake = noon }
func healthy(s *waves.Status)       { s.Since = noon }
func unproven(s *waves.Status)      { s.Unproven = true }
func releaseFailed(s *waves.Status) { s.Failures = 1 }
func wroteNothing(s *waves.Status)  { s.Wrote = false }

func plans(name, digest string) step {
	return func(r *waves.Rollout) { entry(r, name).Status.Digest = digest }
}

func needsApproval(name string) step {
	return func(r *waves.Rollout) { entry(r, name).Status.Approval = true }
}

func approve(r *waves.Rollout) {
	if refusal := r.Approve(service.Steering{Digest: r.Digest(r.Approvable())}, false, noon); refusal != nil {
		panic(refusal)
	}
}

func order(verb scheduler.Verb) step {
	return func(r *waves.Rollout) { r.Orders = append(r.Orders, scheduler.Order{Verb: verb}) }
}

func expect(digest string) step { return func(r *waves.Rollout) { r.Expect = digest } }

// whose lists the targets whose spec matches.
func whose(r *waves.Rollout, matches func(waves.Spec) bool) string {
	var names []string
	for _, e := range r.Entries {
		if matches(e.Spec) {
			names = append(names, e.Target.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestWhoseTurnItIs(t *testing.T) {
	for _, c := range []struct {
		name, layout   string
		maxParallel    int
		steps          []step
		turns, stopped string
	}{
		{"the first target starts", "a b | c", 1, nil, "a", ""},
		{"none starts until all have planned", "a | b", 1, []step{plans("b", "")}, "", ""},
		{"the next follows a success", "a b | c", 1, []step{start, done("a")}, "a b", ""},
		{"the next follows a partial success", "a | b", 1, []step{start, reports("a", scheduler.Partial)}, "a b", ""},
		{"max_parallel bounds a wave", "a b c", 2, nil, "a b", ""},
		{"a free place is filled", "a b c d", 2, []step{start, done("b")}, "a b c", ""},
		{"a free place is not for the next wave", "a b | c", 2, []step{start, done("a")}, "a b", ""},
		{"a bake takes no place", "a b", 1, []step{start, reports("a", scheduler.Running, baking)}, "a b", ""},
		{"a bake holds the next wave", "a | b", 1, []step{start, reports("a", scheduler.Running, baking)}, "a", ""},
		{"a paused run holds the others", "a b c", 2, []step{start, reports("a", scheduler.Paused), done("b")}, "a b", ""},
		{"a pause holds the next", "a b", 1, []step{start, order(scheduler.Pause), done("a")}, "a", ""},
		{"a resume lets it go", "a b", 1, []step{start, order(scheduler.Pause), done("a"), order(scheduler.Resume)}, "a b", ""},
		{"a cancel gives no more turns", "a b", 1, []step{start, order(scheduler.Cancel), done("a")}, "a", ""},
		{"a wave waits for its approval", "a | b", 1, []step{needsApproval("b"), done("a")}, "a", ""},
		{"an approval releases it", "a | b", 1, []step{needsApproval("b"), done("a"), approve}, "a b", ""},
		{"an approval lapses with its plan", "a b", 1, []step{needsApproval("b"), approve, plans("b", "other"), done("a")}, "a", ""},
		{"a failure stops the rest", "a b | c", 1, []step{start, reports("a", scheduler.Failed)}, "a", "b c"},
		{"so does a run that turns back", "a | b", 1, []step{start, reports("a", scheduler.RollingBack)}, "a", "a b"},
		{"a later refusal stops all before they start", "a | b", 1, []step{reports("b", scheduler.Refused)}, "", "a"},
		{"the expected plans start", "a | b", 1, []step{expect(plan.Combine([]string{"plan-a", "plan-b"}))}, "a", ""},
		{"other plans do not", "a | b", 1, []step{expect("other")}, "", "a b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := play(c.layout, c.maxParallel, c.steps...)
			turns := whose(r, func(s waves.Spec) bool { return s.Turn > 0 })
			stopped := whose(r, func(s waves.Spec) bool { return s.Stop })
			if turns != c.turns || stopped != c.stopped {
				t.Errorf("turns %q and stopped %q, want %q and %q", turns, stopped, c.turns, c.stopped)
			}
		})
	}
}

func TestWhoMayApprove(t *testing.T) {
	for _, c := range []struct {
		name, by, digest string
		controller       bool
		want             plan.Code
	}{
		{"another person", "Bo (2)", "plan-a", true, ""},
		{"for another plan", "Bo (2)", "other", true, plan.PlanChanged},
		{"the submitter under a new name", "Ann (1)", "plan-a", true, plan.NotAuthorized},
		{"whoever amended it", "Cy (3)", "plan-a", true, plan.NotAuthorized},
		{"an unknown caller", "", "plan-a", true, plan.NotAuthorized},
		{"without the controller", "Bo (2)", "plan-a", false, plan.NotAuthorized},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := play("a | b", 1, needsApproval("a"))
			r.Deployed = true
			r.Summary.By = "Al (1)"
			r.Orders = []scheduler.Order{{Verb: scheduler.Resume, By: "Cy (3)", Strategy: []string{"max_unavailable=2"}}}
			var got plan.Code
			if why := r.Approve(service.Steering{By: c.by, Digest: c.digest}, c.controller, noon); why != nil {
				got = why.Code
			}
			if approved := r.Approvable() < 0; got != c.want || approved != (c.want == "") {
				t.Errorf("refusal %q and approved %t, want the refusal %q", got, approved, c.want)
			}
		})
	}
	if why := play("a | b", 1).Approve(service.Steering{}, true, noon); why == nil || why.Code != plan.WrongState {
		t.Errorf("with nothing to approve, got %v", why)
	}
}

func TestARollbackGoesInReverse(t *testing.T) {
	back := order(scheduler.Rollback)
	undone := func(name string) step { return reports(name, scheduler.RolledBack) }
	for _, c := range []struct {
		name        string
		maxParallel int
		steps       []step
		told        string
	}{
		{"the last target goes first", 1, []step{done("c"), back}, "c"},
		{"then the one before it", 1, []step{done("c"), back, undone("c")}, "b c"},
		{"then the wave before", 1, []step{done("c"), back, undone("c"), undone("b")}, "a b c"},
		{"max_parallel holds within a wave", 3, []step{done("c"), back}, "b c"},
		{"a run at work is told at once", 1, []step{reports("c", scheduler.Running), back}, "c"},
		{"a target that was not changed is passed over", 1, []step{done("c", wroteNothing), back}, "b"},
		{"a pause holds the next", 1, []step{done("c"), back, order(scheduler.Pause), undone("c")}, "c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := play("a | b c", c.maxParallel, append([]step{start, done("a"), done("b")}, c.steps...)...)
			if told := whose(r, func(s waves.Spec) bool { return s.Orders > 0 }); told != c.told {
				t.Errorf("told %q, want %q", told, c.told)
			}
		})
	}
}

func TestAReleaseThatFailsElsewhere(t *testing.T) {
	otherRelease := func(s *waves.Status) { s.Release = "v3" }
	fails := reports("a", scheduler.Paused, releaseFailed)
	for _, c := range []struct {
		name  string
		steps []step
		told  string
	}{
		{"is told to the runs that have had their turn", []step{start, fails}, "b"},
		{"is not told to a run on another release", []step{start, reports("b", scheduler.Running, otherRelease), fails}, ""},
		{"is not told to a run that has ended", []step{start, done("b"), fails}, "c"},
		{"condemns none once its own run goes on", []step{start, reports("a", scheduler.Running, releaseFailed)}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := play("a b c", 2, c.steps...)
			if told := whose(r, func(s waves.Spec) bool { return s.Failures == 1 && s.FailedOn == "g/a" }); told != c.told {
				t.Errorf("told %q, want %q", told, c.told)
			}
		})
	}
}

func TestAnUnprovenWave(t *testing.T) {
	harmless := func(r *waves.Rollout) { entry(r, "c").Status.Disrupts = false }
	for _, c := range []struct {
		name       string
		steps      []step
		held, turn bool
	}{
		{"holds the next wave", []step{start, done("a", unproven), done("b")}, true, false},
		{"until its run has seen the hold", []step{start, done("a", unproven), done("b"), start}, true, false},
		{"and while that is paused", []step{start, done("a", unproven), done("b"), reports("c", scheduler.Paused)}, true, false},
		{"but only once", []step{start, done("a", unproven), done("b"), reports("c", scheduler.Queued)}, true, true},
		{"is proved by one healthy target", []step{start, done("a", unproven), done("b", healthy)}, false, true},
		{"does not hold what disrupts nothing", []step{harmless, done("a", unproven), done("b")}, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := entry(play("a b | c", 2, c.steps...), "c").Spec
			if (spec.Unproven == "wave 1") != c.held || (spec.Turn > 0) != c.turn {
				t.Errorf("the spec is %+v, want held %t and a turn %t", spec, c.held, c.turn)
			}
		})
	}
}

func TestTheStateOfARollout(t *testing.T) {
	back := order(scheduler.Rollback)
	dropped := reports("b", scheduler.Cancelled)
	for _, c := range []struct {
		name        string
		steps       []step
		state       scheduler.State
		says        string
		needsPerson bool
	}{
		{"before every plan is there", []step{plans("b", "")}, scheduler.Queued, "", false},
		{"with a run at work", []step{start, reports("a", scheduler.Running)}, scheduler.Running, "wave 1, g/a", false},
		{"between two targets", []step{start, done("a")}, scheduler.Running, "starting the next target", false},
		{"with a paused run", []step{start, reports("a", scheduler.Paused)}, scheduler.Paused, "wave 1, g/a", true},
		{"before an approval", []step{needsApproval("b"), done("a")}, scheduler.Waiting, "wave 2 waits for an approval of the plan plan-b", true},
		{"when all succeed", []step{start, done("a"), done("b")}, scheduler.Succeeded, "all 2 targets are as requested", false},
		{"with nothing to do", []step{start, done("a", wroteNothing), done("b", wroteNothing)}, scheduler.Succeeded, "already as requested", false},
		{"when one is partial", []step{start, reports("a", scheduler.Partial), done("b")}, scheduler.Partial, "g/a", false},
		{"when the first rolls back", []step{start, reports("a", scheduler.RolledBack), dropped}, scheduler.RolledBack, "g/a", false},
		{"when a later one rolls back", []step{start, done("a"), reports("b", scheduler.RolledBack)}, scheduler.Stopped, "the release stays on target g/a", false},
		{"when a later one fails", []step{start, done("a"), reports("b", scheduler.Failed)}, scheduler.Failed, "the release stays on target g/a", false},
		{"with unexpected plans", []step{expect("other"), reports("a", scheduler.Cancelled), dropped}, scheduler.Refused, "review the new plan", false},
		{"in a rollback", []step{start, done("a"), done("b"), back}, scheduler.RollingBack, "undoing the waves in reverse", false},
		{"in a paused rollback", []step{start, done("a"), done("b"), back, order(scheduler.Pause), reports("b", scheduler.RolledBack)}, scheduler.Paused, "the rollback is paused", true},
		{"after a cancelled rollback", []step{start, done("a"), done("b"), back, order(scheduler.Cancel), reports("b", scheduler.RolledBack)}, scheduler.Cancelled, "before it had undone", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := play("a | b", 1, c.steps...).Summarize()
			if got.State != c.state || !strings.Contains(got.Message, c.says) || got.NeedsPerson != c.needsPerson {
				t.Errorf("got %s, %q, needs a person %t; want %s, %q, %t", got.State, got.Message, got.NeedsPerson, c.state, c.says, c.needsPerson)
			}
		})
	}
}
