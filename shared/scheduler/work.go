package scheduler

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/gate"
	"github.com/azroll/azroll/shared/plan"
)

// Work is a kind's description of what remains to be done in a run's direction,
// judged by what Azure shows now.
type Work struct {
	// Stages run in order. Those that the run has passed are ignored.
	Stages []Stage
	// PartialRefresh is true if the kind read only the machines. No stage ends on that.
	PartialRefresh bool
	// More is true if stages follow that cannot be described before these are passed.
	More bool
	// Conflict says how someone else changed the target since it was planned.
	// A run that has written nothing plans again; any other pauses.
	Conflict *plan.Reason
	// Unsure says why nothing may be judged or started until a later poll.
	Unsure *plan.Reason
	// Incomplete says why the poll lacks machines, which only time or a person can mend.
	Incomplete *plan.Reason
	// ExternallyManaged is true if the other writer owns the target, so that a run plans
	// again and starts over, whatever it has done.
	ExternallyManaged bool
	// Gates must all be open before a disruption starts. The engine adds them, in
	// the order in which their reasons are to be shown.
	Gates []gate.Gate
	// Renote, if set, is the call that puts back an undo note which someone has erased.
	Renote *Unit
	// Proves is true if the change concerns machines, so that success needs evidence.
	Proves bool
	// Serving is the health of every machine that is evidence, and Noun their name.
	// It is nil if the poll did not show them.
	Serving []Unit
	Noun    string
	// Rewrite, if set, is the next call that takes the release out of the model or
	// puts it back, as [Watch.Withdraw] asks. Withdrawn is true until it is all back.
	Rewrite   *Unit
	Withdrawn bool
	// Boots says what a scale-out boots, if the kind cannot take the release out.
	Boots string
	// Gone says that the target no longer exists, which fails the run. Missing says
	// so only because of a 404, which a later poll must confirm.
	Gone, Missing *plan.Reason
	// Result replaces the usual reason of a run that succeeds.
	Result *plan.Reason
	// Notes complete the result, should the run end now.
	Notes []string

	DriverState  json.RawMessage
	TargetStatus plan.TargetStatus
	// Reads is what the poll cost.
	Reads Reads
}

// A Stage is a set of units that must all finish before the next stage starts.
type Stage struct {
	// ID is unique in its direction. It is stored, so it must never change.
	ID string
	// Title says in words what the stage does. It may be left out while the ID says that.
	Title string
	// Noun is what people call one unit.
	Noun string
	// Machines is true if the units serve traffic, and so are subject to the
	// budget, the canary and min_healthy_time.
	Machines bool
	Units    []Unit
	// Timeout, if set, bounds each unit from its start, in place of health_timeout.
	// One that still has work to do by then is blocked, which pauses the run,
	// unless it is Faulted.
	Timeout time.Duration
	// Pauses is true if a failure here says nothing against the release, so that
	// a rollback would not help.
	Pauses bool
	// Lenient is true if a unit that fails is named in the result, and stops nothing.
	Lenient bool
	// Gating overrides which stages wait for the gates.
	Gating Gating
	// Judged is true if the verdict on the release decides what its units' ill health means.
	Judged bool
	// AfterWatch is true if it waits until the release has run for min_watch_time.
	AfterWatch bool
	// Again reopens the stage if it has been passed.
	Again bool
}

// A Gating says whether a stage waits for the gates.
type Gating int

const (
	// UntilRolled stages wait, unless they only tidy up after machines have been rolled.
	UntilRolled Gating = iota
	// Gated stages always wait.
	Gated
	// Ungated stages never do, since they end a disruption.
	Ungated
)

// A Unit is one thing to act on: a machine, or a model to write.
type Unit struct {
	ID   string
	Zone string
	// About describes the unit in the account of its failure.
	About string
	// Todo lists the actions that the unit still needs, in order.
	Todo []Action
	// Skip says why the unit cannot be given what it needs.
	Skip string
	// Verdict says why the unit has failed, where Todo must first undo some harm.
	// The unit fails once that is done.
	Verdict string

	Health Health
	// HealthyFor is how long ago, at least, a healthy unit reported that it was.
	HealthyFor time.Duration
	// UnhealthyFor is the same for an unhealthy one, and SettledFor how long ago its
	// last operation ended.
	UnhealthyFor, SettledFor time.Duration
	// Released is true if it has all of the release.
	Released bool
	// Reports is true if its application reports, and dates, its own health.
	Reports bool
	// Why says why the unit is not healthy.
	Why string
	// Quote is Azure's own words on a fault. The engine adds them to Why, without secrets.
	Quote string
	// Busy is true while Azure shows an operation on the unit, whoever began it.
	Busy bool
	// Faulted is true if Azure shows that the unit's last operation failed,
	// or that what has been done to it so far did harm.
	Faulted bool
	// Stopped units serve nothing, so they take no budget and prove nothing.
	Stopped bool
	// Spare units were added for the roll. Each healthy one lets one more machine be down.
	Spare bool
	// New units appeared with the new values, and must prove healthy all the same.
	New bool
	// Canary units took the release before the run began, and are the first to prove it.
	Canary bool
	// Excused units need not prove healthy, since they never were.
	Excused bool
}

// Health is what Azure shows of a unit's fitness to serve.
type Health int

// A unit of Unknown health counts against the budget but is not called broken.
const (
	Healthy Health = iota
	Unhealthy
	Unknown
)

// An Action is one call that a unit needs. Units that need the same action at
// the same time share one operation.
type Action struct {
	// Verb is the kind's name for the call. It is stored, so it must never change.
	Verb string `json:"verb"`
	// Phrase is what people are told, before the unit's name, if that is not the verb.
	Phrase string `json:"phrase,omitempty"`
	Arg    string `json:"arg,omitempty"`
	// Cost is the disruption that the action may cause.
	Cost field.Action `json:"cost,omitempty"`
	// Unobservable is true if no read shows the effect, so that only the operation's
	// success proves it.
	Unobservable bool `json:"blind,omitempty"`
	// Repeat is true if each call does a part of the work and returns at once, so
	// that it is sent at every step for as long as the unit needs it.
	Repeat bool `json:"repeat,omitempty"`
	// Note is true if the call only writes or removes the undo note.
	Note bool `json:"note,omitempty"`
	// Lasts is how long the operation may run, if that is longer than usual.
	Lasts time.Duration `json:"lasts,omitempty"`
}

// String is the action in words.
func (a Action) String() string { return cmp.Or(a.Phrase, a.Verb) }

func (a Action) same(b Action) bool { return a.Verb == b.Verb && a.Arg == b.Arg }

// Reads is what a poll drew from the tightest of Azure's rate limits.
type Reads struct {
	Spent int
	// Left is what Azure says remains, or negative if it did not say.
	Left int
	// Burst and Refill describe the limit: a bucket, and the time for one token.
	Burst  int
	Refill time.Duration
	// SharedBurst and SharedRefill describe the subscription's limit, if it is
	// one that many runs can reach, and Sharers counts the runs that draw on it.
	SharedBurst  int
	SharedRefill time.Duration
	Sharers      int
}
