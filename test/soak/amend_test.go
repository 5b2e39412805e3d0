package soak

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// limits are what the owner's tags allow, and what approvers have allowed.
type limits struct {
	// ceiling is the tag azroll-max-unavailable, or 0.
	ceiling int
	// opens is when the owner's window does.
	opens time.Duration
	// forbidden is true if azroll-max-disruption allows nothing.
	forbidden bool

	// asked holds the budgets that the last amendments may have left the rollout with.
	asked []int
	// approved is the largest of them that an approver may have released, and
	// firstApproval when one first tried.
	approved      int
	firstApproval time.Duration
}

// amend has the operator change the budget and the window of a rollout that is
// under the owner's limits and needs an approval.
func (t *trial) amend(d dice) {
	if t.rival {
		return
	}
	l := &limits{ceiling: d.IntN(4), opens: time.Duration(d.IntN(6)) * time.Minute, forbidden: d.oneIn(10)}
	tags := map[string]string{
		"azroll": "manage", "azroll-approval": "required",
		"azroll-window": fmt.Sprintf("Mon 09:%02.0f-23:00 UTC", l.opens.Minutes()),
	}
	if l.ceiling > 0 {
		tags["azroll-max-unavailable"] = strconv.Itoa(l.ceiling)
	}
	if l.forbidden {
		tags["azroll-max-disruption"] = "none"
	}
	t.limits, t.deployed, t.fleet.ResourceGroups = l, true, []cloud.ResourceGroup{{Tags: tags}}
	for range 1 + d.IntN(3) {
		amendment := pick(d, "max_unavailable=1", "max_unavailable=2", "max_unavailable=5", "max_unavailable=5", "window=Tue 10:00-11:00 UTC", "window=Mon 09:07-23:00 UTC")
		t.moves = append(t.moves, move{at: d.upTo(t.period), verb: scheduler.Resume, amendment: amendment})
	}
	for range 1 + d.IntN(2) {
		t.moves = append(t.moves, move{at: d.upTo(t.period / 2), verb: scheduler.Approve})
	}
}

// amendWith orders an amendment. One that met a fault may or may not have arrived.
func (r *run) amendWith(amendment string) error {
	_, err := r.Service.Steer(r.ctx, name, service.Steering{Verb: scheduler.Resume, Strategy: []string{amendment}, By: "operator"})
	r.note("", "%s: %v", amendment, err)
	r.ordered[scheduler.Resume] = true
	var budget int
	if _, other := fmt.Sscanf(amendment, "max_unavailable=%d", &budget); other != nil || errors.As(err, new(*plan.Reason)) {
		return nil
	}
	if err == nil {
		r.limits.asked = nil
	}
	r.limits.asked = append(r.limits.asked, budget)
	return err
}

// approve releases whatever waits for that, as someone who has asked for nothing.
func (r *run) approve() error {
	view, err := r.Observer.Status(r.ctx, name)
	if err != nil || view.Gate == nil {
		return err
	}
	l := r.limits
	l.approved, l.firstApproval = slices.Max(append(l.asked, l.approved)), cmp.Or(l.firstApproval, r.elapsed())
	_, err = r.Service.Steer(r.ctx, name, service.Steering{Verb: scheduler.Approve, Digest: view.Gate.Digest, By: "approver"})
	r.note("", "approve %s: %v", view.Gate.Digest, err)
	return err
}

// allowed is the most machines of a target that may have been down for the rollout.
func (r *run) allowed(t *target) int {
	if r.limits == nil {
		return t.unavailable
	}
	most := max(t.unavailable, r.limits.approved)
	return min(most, cmp.Or(r.limits.ceiling, most))
}

// checkLimits requires that nothing was written before the owner and an approver let it be.
func (r *run) checkLimits() {
	l := r.limits
	calls := r.Cloud.Calls()
	first := slices.IndexFunc(calls, func(c cloud.Call) bool {
		return acts(rehearsal.Call{Writes: c.Method != http.MethodGet, Name: c.Path}) && !strings.Contains(c.Path, "ResourceGraph")
	})
	if l == nil || first < 0 {
		return
	}
	at := calls[first].Time.Sub(rehearsal.Epoch)
	r.require(!l.forbidden, "consent: %s was written to against azroll-max-disruption", calls[first].Path)
	r.require(l.firstApproval > 0 && at >= l.firstApproval, "consent: a write at %s had no approval", at)
	r.require(at >= l.opens-maxSkew, "consent: a write at %s was outside the owner's window", at)
}
