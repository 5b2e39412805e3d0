package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A trial is a run that is shown whatever the test likes.
type trial struct {
	*testing.T
	run scheduler.Run
	now time.Time
}

func begin(t *testing.T, action request.Action, result plan.Result) *trial {
	r := &trial{T: t, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)}
	r.run = scheduler.New(result.Target.ID, result.Target.Strategy, r.now)
	r.run.Action = action
	r.run.Begin(result, r.now)
	return r
}

// creating returns a run that has sent its create and heard nothing, and the tag that it sent.
func creating(t *testing.T) (*trial, string) {
	d, secrets := draft(t, "web", nil)
	r := begin(t, request.Create, d.Finish(nil, ""))
	r.want(r.see(Observation{}), VerbCreate, scheduler.Running)
	body, err := r.state().Body(&r.run, secrets)
	if err != nil {
		t.Fatal(err)
	}
	return r, tag(body, tagRollout)
}

func (r *trial) state() *DriverState {
	m, err := scheduler.ReadDriverState[DriverState](r.run.DriverState)
	if err != nil {
		r.Fatal(err)
	}
	return m
}

// see takes a step, later than any intent holds, and returns the verb that it sends.
func (r *trial) see(observed Observation) string { return r.seeAfter(2*time.Minute, observed) }

func (r *trial) seeAfter(wait time.Duration, observed Observation) (verb string) {
	r.now = r.now.Add(wait)
	for _, op := range r.run.Decide(r.state().Describe(&r.run, observed), r.now) {
		verb += op.Action.Verb
	}
	return verb
}

func (r *trial) want(sent, verb string, state scheduler.State) {
	r.Helper()
	if sent != verb || r.run.State != state {
		r.Fatalf("sent %q and is %s (%s); want %q and %s", sent, r.run.State, r.run.Reason.Message, verb, state)
	}
}

func set(identity, mark string, capacity int) Observation {
	return Observation{Model: scaleset.Model(fmt.Sprintf(
		`{"tags":{"azroll-rollout":%q},"sku":{"capacity":%d},"properties":{"uniqueId":%q,"provisioningState":"Succeeded"}}`, mark, capacity, identity))}
}

func TestCreateAdoptsNoOtherSet(t *testing.T) {
	for _, mark := range []string{"", "new", "new 2027-01-04T09:02:00.5Z"} {
		r, _ := creating(t)
		r.want(r.see(set("theirs", mark, 0)), "", scheduler.Failed)
		r.run.Obey(scheduler.Order{Verb: scheduler.Rollback}, r.now)
		r.want(r.see(set("theirs", mark, 0)), "", scheduler.RolledBack)
	}
}

func TestCreateThatLosesTheRacePlansAgain(t *testing.T) {
	r, mark := creating(t)
	r.run.Record(r.run.LastOp, scheduler.Receipt{Status: scheduler.Deferred}, r.now) // as after a 412
	if sent := r.see(set("theirs", mark, 0)); sent != "" || r.run.Plan != nil {
		t.Errorf("sent %q, and kept the plan: %t", sent, r.run.Plan != nil)
	}
}

func TestRollbackSparesACopyOfTheNewSet(t *testing.T) {
	r, mark := creating(t)
	r.want(r.see(set("ours", mark, 1)), "", scheduler.Running)
	r.run.Obey(scheduler.Order{Verb: scheduler.Rollback}, r.now)
	r.want(r.see(set("copy", mark, 1)), "", scheduler.RolledBack)
}

func TestUnlistedInstancesAreNotHealthy(t *testing.T) {
	r, mark := creating(t)
	observed := set("ours", mark, 2)
	observed.Units = []scheduler.Unit{{ID: "0"}}
	for range 3 {
		r.want(r.see(observed), "", scheduler.Running)
	}
	observed.Units = append(observed.Units, scheduler.Unit{ID: "1"})
	sent := ""
	for deadline := r.now.Add(time.Hour); sent == "" && r.now.Before(deadline); {
		sent = r.seeAfter(15*time.Second, observed)
	}
	r.want(sent, VerbUntag, scheduler.Running)
}

func TestDeleteSparesTheNextSetOfItsName(t *testing.T) {
	in := plan.Input{Target: resource.ID{Name: "web"}, Request: request.Request{Action: request.Delete, Strategy: request.DefaultStrategy()}}
	planned, err := PlanDelete(in, set("old", "", 0), plan.Tags{})
	if err != nil {
		t.Fatal(err)
	}
	r := begin(t, request.Delete, planned)
	r.want(r.see(set("new", "", 0)), "", scheduler.Failed)

	r = begin(t, request.Delete, planned)
	r.want(r.see(set("old", "", 0)), VerbDelete, scheduler.Running)
	r.want(r.see(set("new", "", 0)), "", scheduler.Succeeded)
}
