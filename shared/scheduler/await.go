package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/plan"
)

// reportWait says what the run is waiting for, and when to poll again.
func (s *step) reportWait(b *budget) {
	atWork := func(op *Operation) bool { return op.Begun || op.Status == InFlight }
	if s.any(Verifying) || slices.ContainsFunc(s.Ops, atWork) {
		s.Alive = s.now
	}
	switch {
	case len(s.Ops) > 0, s.any(Verifying) && !s.onlyObserves():
		s.keepGoing(s.now, s.describeWork(b), s.nextPoll())
	case s.blocker != nil && s.any(Pending) && !s.any(Acting):
		s.waitOut(s.blocker, s.now)
	default:
		s.Wait(s.obstacle(b), s.idlePoll(), s.now)
	}
}

// describeWork says what a stage with work under way is waiting for.
func (s *step) describeWork(b *budget) *plan.Reason {
	if reason := cmp.Or(s.Setback, s.doubt()); reason != nil {
		return reason
	}
	if !s.stage.Machines {
		return plan.Because(plan.Working, "%s", s.stage)
	}
	acting := s.ids(Acting)
	verifying := s.ids(Verifying)
	if b.canaries > 0 && s.Direction == Forward && b.onTrial > 0 {
		return plan.Because(plan.ProvingCanary, "waiting for the canary, %s, to prove healthy", plan.Name(s.stage.Noun, append(acting, verifying...)))
	}
	for _, u := range s.units {
		if u.Phase == Acting && u.explainsRepeat() {
			return plan.Because(plan.Working, "%s: %s %s: %s", s.stage, s.stage.Noun, u.id(), u.Why)
		}
	}
	var parts []string
	if len(acting) > 0 {
		parts = append(parts, plan.Count(len(acting), s.stage.Noun)+" to change")
	}
	if len(verifying) > 0 {
		parts = append(parts, plan.Count(len(verifying), s.stage.Noun)+" to prove healthy")
	}
	return plan.Because(plan.Working, "waiting for %s", strings.Join(parts, " and for "))
}

// obstacle says why nothing can start.
func (s *step) obstacle(b *budget) *plan.Reason {
	var down []*Progress
	var busy []*Progress
	for _, u := range s.units {
		if u.Down && !u.Spare {
			down = append(down, u.Progress)
		}
		if u.Busy && (u.Phase == Pending || u.Phase == Acting) {
			busy = append(busy, &Progress{ID: u.id(), Detail: u.Why})
		}
	}
	switch {
	case s.Setback != nil:
		return s.Setback
	case s.stage.Machines && b.maxUnavailable == 0:
		return plan.Because(plan.BudgetExhausted, "no %s may be down until a spare one is healthy", s.stage.Noun)
	case s.stage.Machines && len(down) >= b.maxUnavailable && len(busy) < len(down):
		return plan.Because(plan.BudgetExhausted, "the budget of %d is used up: %s", b.maxUnavailable, s.stage.describe(down, "down"))
	case len(busy) > 0:
		return plan.Because(plan.TargetBusy, "%s", s.stage.describe(busy, "must wait"))
	}
	return plan.Because(plan.Working, "%s", s.stage)
}

func (s *step) ids(phase Phase) []string {
	var ids []string
	for _, u := range s.units {
		if u.Phase == phase {
			ids = append(ids, u.id())
		}
	}
	return ids
}

// onlyObserves reports whether a paused run has nothing under way, so that its
// unhealthy machines give it no reason to stay awake.
func (s *step) onlyObserves() bool {
	return s.Hold != nil && !slices.ContainsFunc(s.units, func(u unit) bool { return u.Phase == Verifying && u.Ended.IsZero() })
}
