package engine

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// An approval is who released a wave, and for which plan.
type approval struct {
	Wave int `json:"wave"`
	service.Approval
}

// approve releases the waiting wave, for the plans that it has now.
func (e *Engine) approve(rec *record, s service.Steering) *plan.Reason {
	wave := rec.approvable()
	switch {
	case wave < 0:
		return plan.Because(plan.WrongState, "nothing waits for an approval")
	case rec.Deployed && !e.deployed:
		return plan.Because(plan.NotAuthorized, "only the controller can verify an approver; set AZROLL_CONTROLLER")
	case rec.Deployed && (s.By == "" || slices.ContainsFunc(rec.askers(), func(by string) bool { return samePerson(s.By, by) })):
		return plan.Because(plan.NotAuthorized, "the approver must be someone other than who submitted it, amended it or ordered its rollback")
	case s.Digest != rec.digest(wave):
		return plan.Because(plan.PlanChanged, "the plan of %s has the digest %s, not %q; review it, and approve that", rec.waveName(wave), rec.digest(wave), s.Digest)
	}
	for _, slot := range rec.inWave(wave) {
		if slot.waiting() || slot.Report.Revised {
			slot.Want.Approved = slot.Report.Digest
		}
	}
	rec.Approvals = append(rec.Approvals, approval{wave, service.Approval{By: s.By, At: e.clock.Now(), Digest: s.Digest}})
	return nil
}

// askers returns who has asked for the plans that wait for an approval.
func (r *record) askers() []string {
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
