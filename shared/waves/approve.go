package waves

import (
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// An Approval is who released a wave, and for which plan.
type Approval struct {
	Wave int `json:"wave"`
	service.Approval
}

// Approve releases the waiting wave, for the plans that it has now. deployed is true for the controller.
func (r *Rollout) Approve(s service.Steering, deployed bool, now time.Time) *plan.Reason {
	wave := r.Approvable()
	switch {
	case wave < 0:
		return plan.Because(plan.WrongState, "nothing waits for an approval")
	case r.Deployed && !deployed:
		return plan.Because(plan.NotAuthorized, "only the controller can verify an approver; set AZROLL_CONTROLLER")
	case r.Deployed && (s.By == "" || slices.ContainsFunc(r.askers(), func(by string) bool { return samePerson(s.By, by) })):
		return plan.Because(plan.NotAuthorized, "the approver must be someone other than who submitted it, amended it or ordered its rollback")
	case s.Digest != r.Digest(wave):
		return plan.Because(plan.PlanChanged, "the plan of %s has the digest %s, not %q; review it, and approve that", r.WaveName(wave), r.Digest(wave), s.Digest)
	}
	for _, entry := range r.inWave(wave) {
		if entry.Waiting() || entry.Status.Revised {
			entry.Spec.Approved = entry.Status.Digest
		}
	}
	r.Approvals = append(r.Approvals, Approval{wave, service.Approval{By: s.By, At: now, Digest: s.Digest}})
	return nil
}

// askers returns who has asked for the plans that wait for an approval.
func (r *Rollout) askers() []string {
	var askers []string
	if !r.rollingBack() {
		askers = []string{r.Summary.By, r.RetriedBy}
	}
	for _, o := range r.Orders {
		if len(o.Strategy) > 0 || o.Verb == scheduler.Rollback {
			askers = append(askers, o.By)
		}
	}
	return askers
}

// samePerson compares verified callers by the object ID after their name, since
// a name can change.
func samePerson(a, b string) bool {
	id := func(by string) string { return by[strings.LastIndex(by, "(")+1:] }
	return strings.EqualFold(id(a), id(b))
}
