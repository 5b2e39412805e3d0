package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A Record is a machine's [History], with the state needed to update it from poll to poll.
type Record struct {
	History
	// Silent is since when a machine has not been healthy, without that counting
	// against it: its health is unknown, or someone else has restarted it.
	Silent time.Time `json:"silent,omitzero"`
	// Restarted is true from someone else's operation until it is healthy again.
	Restarted bool `json:"restarted,omitempty"`
	// Up is true if it was healthy at the last poll.
	Up bool `json:"up,omitempty"`

	why string
}

// observe adds what Azure shows now to the machines' histories.
func (r *Run) observe(w Work, now time.Time) {
	known := make(map[string]*Record, len(r.Watch.Machines))
	for _, m := range r.Watch.Machines {
		known[m.ID] = m
	}
	r.Watch.Machines = make([]*Record, 0, len(w.Serving))
	for _, u := range w.Serving {
		if slices.Contains(r.Skip, u.ID) {
			continue
		}
		m := known[u.ID]
		if m == nil {
			m = &Record{History: History{ID: u.ID}}
		}
		r.noteRelease(m, u, now)
		r.noteHealth(m, u, now)
		r.Watch.Machines = append(r.Watch.Machines, m)
	}
}

// progressOf returns a machine's progress in the last stage that has worked on it, or nil.
func (r *Run) progressOf(id string) *Progress {
	for _, s := range slices.Backward(r.Stages) {
		if s.Direction != Forward || !s.Machines {
			continue
		}
		if p := s.find(id); p != nil && (p.Sent > 0 || p.Gated) {
			return p
		}
	}
	return nil
}

// noteRelease keeps track of when a machine took the release, and how its gate went.
func (r *Run) noteRelease(m *Record, u Unit, now time.Time) {
	p := r.progressOf(u.ID)
	switch {
	case m.passed():
	case p != nil && (u.Released || p.Sent > 0):
		if !m.onRelease() && p.Was != WasStopped {
			m.Took = Earliest(p.Started, now)
			m.WasBroken = p.Was == WasBroken
		}
		m.Overdue = p.Phase == Broken && p.Failure == plan.Unhealthy
		if m.onRelease() && !p.Served.IsZero() {
			m.Served = p.Served
			m.Outage = Outage{}
			m.Up = true
			r.Watch.Since = Earliest(r.Watch.Since, p.Ended)
		}
	case u.Released && u.Health == Healthy: // It took the release before this run.
		m.Served = now.Add(-r.ageOf(u))
		m.Outage = Outage{}
		if now.Sub(m.Served) < r.Strategy.WatchTime() {
			m.Took = m.Served
		}
		r.Watch.Since = Earliest(r.Watch.Since, m.Served)
	}
}

// ageOf is how long, at least, a healthy machine has run its current release.
func (r *Run) ageOf(u Unit) time.Duration {
	if !u.Reports {
		return u.SettledFor
	}
	return max(u.HealthyFor, u.SettledFor-time.Duration(r.Strategy.HealthTimeout))
}

// noteHealth keeps track of a machine's outages. What it does between taking the
// release and passing is for the health gate to judge.
func (r *Run) noteHealth(m *Record, u Unit, now time.Time) {
	m.Stopped = u.Stopped
	m.why = u.Why
	if m.onRelease() && !m.passed() {
		m.Silent = time.Time{}
		return
	}
	disturbed := m.Restarted || u.Busy || u.Stopped
	m.Restarted = u.Health != Healthy && disturbed
	switch {
	case u.Health == Healthy:
		if m.down() {
			m.Outage.Until = now
		}
		m.Up = true
		m.Silent = time.Time{}
	case u.Stopped:
		m.Silent = time.Time{}
	case m.down():
	case u.Health == Unhealthy && !m.Restarted:
		m.fall(r.Polled, later(now.Add(-u.UnhealthyFor), r.Polled))
	case m.Silent.IsZero():
		m.Silent = now
	case now.Sub(m.Silent) > time.Duration(r.Strategy.HealthTimeout):
		m.fall(m.Silent, m.Silent)
	}
}

// fall records an outage that began between two times.
func (m *Record) fall(after, from time.Time) {
	m.Outage = Outage{From: from}
	if m.Up {
		m.Outage.After = after
	}
	if m.passed() {
		m.Outages++
	}
	m.Up = false
	m.Silent = time.Time{}
}

// judgeRelease brings the verdict on the release up to date and acts on it. It reports
// whether that has ended the run or changed its direction.
func (r *Run) judgeRelease(w Work, now time.Time) bool {
	if r.Direction != Forward || !w.Proves || w.Serving == nil {
		return false
	}
	r.Watch.Noun = w.Noun
	r.observe(w, now)
	r.Watch.Unbroken = r.Watch.unbroken()
	histories := make([]History, len(r.Watch.Machines))
	for i, m := range r.Watch.Machines {
		histories[i] = m.History
	}
	r.verdict = Judge(histories, r.Strategy.MaxFailures, now)
	r.markFailed(now)
	if r.verdict.Finding != Shared {
		r.Watch.Outage = time.Time{}
	} else if r.Watch.Outage.IsZero() {
		r.Watch.Outage = now
		r.log(now, EventNote, "%s", r.doubt().Message)
	}
	outage := r.verdict.Finding == Shared && now.Sub(r.Watch.Outage) > r.progressDeadline(r.doubt())
	switch {
	case outage && r.Hold == nil:
		r.Hold = r.doubt()
	case r.verdict.Finding != Bad, r.Watch.Failed:
	case r.Hold == nil:
		return r.handleFailure(r.failedRelease(), false, now)
	default: // The run is already paused, and whoever resumes it must know of this.
		r.Watch.Failures++
		r.halt(plan.Because(plan.Unhealthy, "while it was paused, %s", r.failedRelease().Message))
	}
	return false
}

// markFailed marks machines that had passed the health gate as failed, or as healthy
// again, to match the verdict.
func (r *Run) markFailed(now time.Time) {
	for _, m := range r.Watch.Machines {
		p := r.progressOf(m.ID)
		if p == nil || !m.passed() || p.Phase == Skipped {
			continue
		}
		p.Down = !m.Up && !m.Stopped || !m.Silent.IsZero()
		switch failed := slices.Contains(r.verdict.Failed, m.ID); {
		case failed && p.Phase != Broken:
			p.Phase = Broken
			p.Failure = plan.Unhealthy
			p.Detail = m.failure()
			r.log(now, EventFailure, "%s %s failed: %s", r.noun(), m.ID, p.Detail)
		case !failed && p.Phase == Broken && !p.Down:
			p.Phase = Done
			p.Failure = ""
			p.Detail = ""
			r.log(now, EventNote, "%s %s is healthy again", r.noun(), m.ID)
		}
	}
}

// failure says how a machine that had passed has failed.
func (m *Record) failure() string {
	if m.Outages >= flapping {
		return fmt.Sprintf("it has turned unhealthy %d times on the release", m.Outages)
	}
	age := max(0, m.Outage.From.Sub(m.Served)).Round(time.Second)
	return fmt.Sprintf("it turned unhealthy after %s on the release: %s", formatDuration(age), m.why)
}

// failedRelease is the reason of a run whose verdict is Bad.
func (r *Run) failedRelease() *plan.Reason {
	var failed []*Progress
	for _, m := range r.Watch.Machines {
		switch p := r.progressOf(m.ID); {
		case !slices.Contains(r.verdict.Machines, m.ID):
		case p != nil:
			failed = append(failed, p)
		default:
			failed = append(failed, &Progress{ID: m.ID, Detail: m.failure()})
		}
	}
	return plan.Because(plan.Unhealthy, "%s", (&StageProgress{Noun: r.noun()}).describe(failed, "failed"))
}

// doubt says why the verdict lets nothing start, or returns nil.
func (r *Run) doubt() *plan.Reason {
	machines := plan.Name(r.noun(), r.verdict.Machines)
	switch r.verdict.Finding {
	case Sound:
		return nil
	case Shared:
		return plan.Because(plan.SharedOutage, "%s went down in a way that points to a cause outside the release, so nothing starts", machines)
	}
	return plan.Because(plan.InDoubt, "%s turned unhealthy on the release, so nothing starts until it is clear why", machines)
}

// noun is what people call the machines that the verdict is about.
func (r *Run) noun() string { return cmp.Or(r.Watch.Noun, "machine") }
