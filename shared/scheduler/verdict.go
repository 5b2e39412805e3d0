package scheduler

import (
	"slices"
	"time"
)

const (
	// downFor is how long a machine that had passed must stay unhealthy to have failed.
	downFor = 30 * time.Second
	// flapping is how many outages make a machine fail, however short they are.
	flapping = 3
	// flapSettleTime is how long such a machine must then stay healthy.
	flapSettleTime = 10 * time.Minute
	// clearlyLonger is by how much healthy machines must outlive one that failed.
	clearlyLonger = time.Minute
	// sameTime is how close two failures must be to have one cause, and clearlyApart
	// by how much more the machines' ages must differ to rule out the release.
	sameTime     = 45 * time.Second
	clearlyApart = 30 * time.Second
	// mostStopped is how many canaries may stop before that is no coincidence.
	mostStopped = 2
)

// A History is what a run has seen of one machine. It is zero for a healthy
// machine on the old release.
type History struct {
	ID string `json:"id"`
	// Took is when the machine began to take the release. It is zero for the control
	// group: those on the old release, and those that have long run the new one.
	Took time.Time `json:"took,omitzero"`
	// Served is when it became healthy on the release, once it has passed the gate.
	Served time.Time `json:"served,omitzero"`
	// WasBroken is true if it was unhealthy before its turn.
	WasBroken bool `json:"was_broken,omitempty"`
	// Overdue is true if it has had its time, and never passed.
	Overdue bool `json:"overdue,omitempty"`
	// Stopped is true while Azure shows it stopped, evicted or deallocated.
	Stopped bool `json:"stopped,omitempty"`
	// Outage is its latest outage, and Outages counts those since it passed.
	Outage  Outage `json:"outage,omitzero"`
	Outages int    `json:"outages,omitempty"`
}

// An Outage is a time for which a machine was unhealthy.
type Outage struct {
	// It began after After, and no later than From. After is zero if the machine
	// was never seen healthy.
	After time.Time `json:"after,omitzero"`
	From  time.Time `json:"from,omitzero"`
	// Until is zero while it lasts.
	Until time.Time `json:"until,omitzero"`
}

func (h History) onRelease() bool { return !h.Took.IsZero() }
func (h History) passed() bool    { return !h.Served.IsZero() }
func (h History) down() bool      { return !h.Outage.From.IsZero() && h.Outage.Until.IsZero() }

// servesRelease reports whether the machine has passed on the release, and is up now.
func (h History) servesRelease() bool { return h.passed() && !h.down() && !h.Stopped }

// upSince is when a machine that has passed, and is healthy, last became so.
func (h History) upSince() time.Time { return later(h.Served, h.Outage.Until) }

// fell reports whether the machine has been seen to go from healthy to unhealthy.
func (h History) fell() bool { return !h.Outage.After.IsZero() }

// downWithin reports whether the machine is down, or was less than so long ago.
func (h History) downWithin(d time.Duration, now time.Time) bool {
	return h.down() || now.Sub(h.Outage.Until) < d
}

// A Finding is what the machines' histories say of a release.
type Finding int

// The findings, from the best to the worst.
const (
	// Sound means that nothing speaks against the release.
	Sound Finding = iota
	// Doubtful means that it may be failing, so nothing more starts.
	Doubtful
	// Shared means that something other than the release has taken machines down.
	Shared
	// Bad means that the release has failed.
	Bad
)

// A Verdict is a finding, and the machines behind it.
type Verdict struct {
	Finding  Finding
	Machines []string
	// Failed names the machines that have failed, whether or not that is held against the release.
	Failed []string
	// Review is when the finding changes even if no machine does, or zero.
	Review time.Time
}

// Judge weighs a release by its machines. tolerated is how many of them may fail.
func Judge(machines []History, tolerated int, now time.Time) Verdict {
	e := evidence{machines: machines, now: now}
	for _, m := range machines {
		e.file(m)
	}
	blamed := len(e.failed)
	if blamed == 1 && e.outlived(e.failed[0]) {
		blamed = 0
	}
	v := Verdict{Failed: idsOf(e.failed)}
	proven := slices.ContainsFunc(machines, History.passed)
	noneLeft := blamed > 0 && blamed == running(machines)
	allBroken := len(machines) > 1 && !slices.ContainsFunc(machines, healthyControl)
	switch {
	case noneLeft, blamed > tolerated, blamed+len(e.suspects) > max(1, tolerated):
		v.Finding = Bad
		v.Machines = idsOf(e.failed, e.suspects)
		v.Failed = v.Machines
	case len(e.unhealed) > tolerated && !proven && allBroken:
		v.Finding = Bad
		v.Machines = idsOf(e.unhealed)
	case len(e.shared) > 0:
		v.Finding = Shared
		v.Machines = idsOf(e.shared)
	case len(e.stopped) > mostStopped && !proven:
		v.Finding = Shared
		v.Machines = idsOf(e.stopped)
	case len(e.suspects)+len(e.recovering) > 0:
		v.Finding = Doubtful
		v.Machines = idsOf(e.suspects, e.recovering)
		if len(e.suspects) > 0 {
			v.Review = e.suspects[0].Outage.From.Add(downFor)
		}
	}
	return v
}

// evidence sorts the machines on the release by what each says of it.
type evidence struct {
	machines []History
	now      time.Time
	// failed ones have stayed down, suspects have only just gone down, and
	// recovering ones have only just come back.
	failed, suspects, recovering []History
	// shared ones went down for a cause that other machines met too.
	shared []History
	// unhealed ones were broken before their turn, and stopped ones never passed.
	unhealed, stopped []History
}

// file adds a machine to the group that its history belongs to, if any.
func (e *evidence) file(m History) {
	switch {
	case !m.onRelease():
	case m.Stopped && !m.passed():
		e.stopped = append(e.stopped, m)
	case m.Overdue:
		e.fileOverdue(m)
	case m.passed() && !m.Stopped:
		e.filePassed(m)
	}
}

func (e *evidence) fileOverdue(m History) {
	switch {
	case m.WasBroken:
		e.unhealed = append(e.unhealed, m)
	case e.controlFailed(m.Took.Add(-sameTime), e.now):
		e.shared = append(e.shared, m)
	default:
		e.failed = append(e.failed, m)
	}
}

func (e *evidence) filePassed(m History) {
	staysDown := m.down() && e.now.Sub(m.Outage.From) >= downFor
	flaps := m.Outages >= flapping && m.downWithin(flapSettleTime, e.now)
	shared := (m.down() || flaps) && e.sharesCause(m)
	switch {
	case shared && m.down():
		e.shared = append(e.shared, m)
	case !shared && (staysDown || flaps):
		e.failed = append(e.failed, m)
	case m.down():
		e.suspects = append(e.suspects, m)
	case m.downWithin(downFor, e.now):
		e.recovering = append(e.recovering, m)
	}
}

// outlived reports whether a healthy machine has run the release clearly longer
// than one that failed had.
func (e *evidence) outlived(failed History) bool {
	var age time.Duration
	if failed.passed() {
		age = failed.Outage.From.Sub(failed.Served)
	}
	return slices.ContainsFunc(e.machines, func(m History) bool {
		return m.ID != failed.ID && m.servesRelease() && e.now.Sub(m.upSince()) >= age+clearlyLonger
	})
}

// sharesCause reports whether a machine's outage began with that of the control
// group, or of machines of other ages. One that stays down after all of those have
// recovered is on its own.
func (e *evidence) sharesCause(m History) bool {
	from := m.Outage.After.Add(-sameTime)
	to := m.Outage.From.Add(sameTime)
	peers := e.fellBetween(from, to)
	if m.down() {
		peers = e.lately(peers)
	}
	return e.failedAlike(peers) || ofDifferentAges(peers)
}

// controlFailed reports whether the control group failed alike between two times,
// and has not been back for long.
func (e *evidence) controlFailed(from, to time.Time) bool {
	peers := e.lately(e.fellBetween(from, to))
	for _, m := range e.machines {
		if m.Overdue && !m.WasBroken {
			peers = append(peers, m)
		}
	}
	return e.failedAlike(peers)
}

// lately keeps the machines that are down, or have only just recovered.
func (e *evidence) lately(machines []History) []History {
	return slices.DeleteFunc(machines, func(m History) bool { return !m.downWithin(sameTime, e.now) })
}

func (e *evidence) fellBetween(from, to time.Time) []History {
	var fallen []History
	for _, m := range e.machines {
		if m.fell() && !m.Outage.From.Before(from) && !m.Outage.After.After(to) {
			fallen = append(fallen, m)
		}
	}
	return fallen
}

// failedAlike reports whether the share of the control group among the failed
// machines is at least half that of the release.
func (e *evidence) failedAlike(failed []History) bool {
	controlFailed, releaseFailed := countGroups(failed)
	control, release := countGroups(e.machines)
	return controlFailed > 0 && 2*controlFailed*release >= releaseFailed*control
}

// countGroups counts the control group and the release. A machine that was broken before
// its turn broke on the old release, so it belongs to the control group.
func countGroups(machines []History) (control, release int) {
	for _, m := range machines {
		switch {
		case m.Stopped:
		case !m.onRelease(), m.WasBroken && !m.passed():
			control++
		case m.passed(), m.Overdue:
			release++
		}
	}
	return control, release
}

// ofDifferentAges reports whether machines failed much closer together than they took
// the release. That points to another cause, since a bad release kills machines at
// the same age, and so as far apart as they took it.
func ofDifferentAges(failed []History) bool {
	var took, served, fell span
	for _, m := range failed {
		if m.onRelease() && m.passed() && m.Outages == 1 { // An earlier outage would have restarted its application, and reset its age.
			took.add(m.Took)
			served.add(m.Served)
			fell.add(m.Outage.After)
			fell.add(m.Outage.From)
		}
	}
	return min(took.length(), served.length()) > fell.length()+clearlyApart
}

// A span reaches from the earliest of some times to the latest.
type span struct{ first, last time.Time }

func (s *span) add(t time.Time) {
	s.first = Earliest(s.first, t)
	s.last = later(s.last, t)
}

func (s span) length() time.Duration { return s.last.Sub(s.first) }

func running(machines []History) (n int) {
	for _, m := range machines {
		if !m.Stopped {
			n++
		}
	}
	return n
}

func healthyControl(m History) bool { return !m.onRelease() && !m.down() && !m.Stopped }

func idsOf(groups ...[]History) []string {
	var ids []string
	for _, m := range slices.Concat(groups...) {
		ids = append(ids, m.ID)
	}
	return ids
}
