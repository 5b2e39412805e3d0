package scheduler

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// reportWait says what the run is waiting for, and when to look again.
func (s *step) reportWait(b *budget) {
	if s.any(Verifying) || slices.ContainsFunc(s.Ops, func(op *Operation) bool { return op.Begun || op.Status == InFlight }) {
		s.Alive = s.now
	}
	if len(s.Ops) > 0 || s.any(Verifying) && !s.onlyObserves() {
		s.keepGoing(s.now, s.describeWork(b), s.nextPoll())
		return
	}
	if s.blocker != nil && s.any(Pending) && !s.any(Acting) {
		s.waitOut(s.blocker, s.now)
		return
	}
	const idleInterval = 15 * time.Second
	due := later(s.Pace.routine(s.now), s.now.Add(idleInterval))
	if slices.ContainsFunc(s.units, func(u unit) bool { return u.Busy || u.Spare && u.Down || s.stillBooting(u) }) {
		due = s.routine()
	}
	s.Wait(s.obstacle(b), due, s.now)
}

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
		if u.Phase == Acting && len(u.Todo) > 0 && u.Todo[0].Repeat && u.Why != "" {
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
