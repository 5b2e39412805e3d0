package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// Begin gives the run its plan. A refused plan ends it.
func (r *Run) Begin(p plan.Result, now time.Time) {
	r.Plan = &p.Target
	if p.Target.Refusal != nil {
		r.Refuse(p.Target.Refusal, now)
		return
	}
	r.DriverState = p.DriverState
	r.Strategy = p.Target.Strategy
	r.log(now, EventPlanned, "planned %s, with the action %s (digest %s)", plan.Count(len(p.Target.Changes), "change"), p.Target.Action, p.Target.Digest)
	r.markProgress(now)
}

// Amend gives a run that has begun the plan with its amended strategy.
func (r *Run) Amend(t *plan.Target, now time.Time) {
	if t.Digest != r.Plan.Digest {
		r.log(now, EventPlanned, "the amended strategy now holds (digest %s)", t.Digest)
	}
	r.Plan = t
	r.Strategy = t.Strategy
	r.markProgress(now)
}

// Refuse ends a run as refused, or as failed if it wrote under an earlier plan.
func (r *Run) Refuse(reason *plan.Reason, now time.Time) {
	if r.Writes > 0 {
		r.end(now, Failed, reason)
	} else {
		r.end(now, Refused, reason)
	}
}

// Queue reports a run that waits for another rollout to be done with the target.
func (r *Run) Queue(behind string, due, now time.Time) {
	r.Moved = now
	r.Due = due
	r.Behind = behind
	r.setState(now, Queued, plan.Because(plan.TargetLocked, "rollout %s has the target", behind))
}

// conclude ends a run whose direction has no stage left.
func (r *Run) conclude(w Work, now time.Time) {
	failed := r.describe(Broken, "failed")
	skipped := r.describe(Skipped, "skipped")
	unfinished := strings.Join(slices.Concat(failed, skipped, r.failedUntouched()), "; ")
	switch {
	case r.Direction == Stop && len(failed) > 0:
		r.end(now, Failed, plan.Because(plan.ActionFailed, "%s without restoring what was suspended: %s", r.Cause.Message, strings.Join(failed, "; ")))
	case r.Direction == Stop:
		r.end(now, Cancelled, r.Cause)
	case r.Direction == Back && unfinished != "":
		r.end(now, Failed, plan.Because(plan.RollbackFailed, "%s; the rollback is incomplete: %s", r.Cause.Message, unfinished))
	case r.Direction == Back:
		r.end(now, RolledBack, r.Cause)
	case unfinished != "":
		r.end(now, Partial, plan.Because(plan.LeftBehind, "%s", unfinished))
	case w.Result != nil:
		r.end(now, Succeeded, w.Result)
	case r.Writes == 0:
		r.end(now, Succeeded, plan.Because(plan.NothingToDo, "%s is already as requested", r.Target.Name))
	default:
		r.end(now, Succeeded, plan.Because(plan.Done, "%s", r.success()))
	}
}

func (r *Run) success() string {
	for _, s := range r.Stages {
		if done := s.in(Done); s.Machines && len(done) > 0 {
			return plan.Count(len(done), s.Noun) + " changed" + r.evidence()
		}
	}
	if len(r.Plan.Changes) == 0 && len(r.Plan.Restores) > 0 {
		return "restored " + strings.Join(r.Plan.Restores, "; ")
	}
	return "changed, and Azure shows the new values"
}

// evidence says what shows that the changed machines work.
func (r *Run) evidence() string {
	switch {
	case r.Watch.Since.IsZero():
		return ""
	case r.Plan.NoSignal:
		return " and running; nothing checked the application"
	}
	return " and verified"
}

// failedUntouched names the machines that failed on the release without the run
// having changed them, and so are not named by any stage.
func (r *Run) failedUntouched() []string {
	var lines []string
	for _, m := range r.Watch.Machines {
		untouched := r.progressOf(m.ID) == nil && r.Machines().Unit(m.ID).Phase != Skipped
		failedLater := m.passed() && m.down() && !m.Stopped
		if untouched && failedLater {
			lines = append(lines, fmt.Sprintf("%s %s failed: %s", r.noun(), m.ID, m.why))
		}
	}
	return lines
}

// describe says which units of the current direction ended in a phase.
func (r *Run) describe(phase Phase, outcome string) []string {
	var lines []string
	for _, s := range r.Stages {
		if units := s.in(phase); s.Direction == r.Direction && len(units) > 0 {
			line := s.describe(units, outcome)
			if !s.Machines { // Its units' names do not say what was to be done.
				line = s.String() + ": " + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *StageProgress) in(phase Phase) []*Progress {
	var units []*Progress
	for _, p := range s.Units {
		if p.Phase == phase {
			units = append(units, p)
		}
	}
	return units
}

func (r *Run) end(now time.Time, state State, reason *plan.Reason) {
	r.setState(now, state, reason)
	r.Due = time.Time{}
	r.Hold = nil
	r.Ops = nil
	r.Observing = false
	r.Watch.Machines = nil
}

// Machines returns the stage whose machines people want to see: the latest one
// that has work for any, or nil.
func (r *Run) Machines() *StageProgress {
	var shown *StageProgress
	for _, s := range r.Stages {
		if s.Machines && (shown == nil || len(s.in(Unchanged)) < len(s.Units)) {
			shown = s
		}
	}
	return shown
}

// TimeLeft estimates the rest of the run, from the machines that have finished
// or else from the plan. It is zero for a run that is not moving.
func (r *Run) TimeLeft(now time.Time) time.Duration {
	if r.Plan == nil || r.State != Running && r.State != RollingBack {
		return 0
	}
	if r.Baking() {
		return max(0, r.WatchedUntil().Sub(now)).Round(time.Second)
	}
	s := r.Current()
	if s == nil || !s.Machines {
		if r.Machines() == nil && r.Direction == Forward {
			return time.Duration(r.Plan.Estimate)
		}
		return 0
	}
	var took, spent time.Duration
	var waiting []string
	finished := 0
	for _, p := range s.Units {
		switch {
		case p.underWay() && (spent == 0 || now.Sub(p.Started) < spent):
			spent = now.Sub(p.Started)
		case p.Phase == Pending:
			waiting = append(waiting, p.Zone)
		case p.Phase == Done && !p.Started.IsZero():
			took += p.Ended.Sub(p.Started)
			finished++
		}
	}
	rounds := time.Duration(plan.Rounds(waiting, s.MaxUnavailable, 0, r.Strategy.CrossZone))
	turn := time.Duration(r.Plan.Estimate) / (rounds + 1)
	if finished > 0 {
		turn = took / time.Duration(finished)
	}
	return (rounds*turn + max(turn-spent, time.Second)).Round(time.Second)
}

// describe names units and says what became of them, a clause for each cause.
func (s *StageProgress) describe(units []*Progress, outcome string) string {
	var causes []string
	ids := map[string][]string{}
	for _, p := range units {
		if ids[p.Detail] == nil {
			causes = append(causes, p.Detail)
		}
		ids[p.Detail] = append(ids[p.Detail], p.ID)
	}
	const most = 5
	var clauses []string
	for _, cause := range causes[:min(most, len(causes))] {
		clauses = append(clauses, fmt.Sprintf("%s %s: %s", plan.Name(s.Noun, ids[cause]), outcome, cause))
	}
	if len(causes) > most {
		clauses = append(clauses, fmt.Sprintf("%d in all", len(units)))
	}
	return strings.Join(clauses, "; ")
}
