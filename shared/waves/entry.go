package waves

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// An Entry is a target's place in a rollout: the spec that its run is to follow, and
// the status that the run last reported. The rollout decides from its entries alone,
// so that a change in one run does not mean reading all the others.
type Entry struct {
	Target resource.ID `json:"target"`
	Wave   int         `json:"wave,omitempty"`
	Spec   Spec        `json:"want,omitzero"`
	Status Status      `json:"report,omitzero"`
}

// A Spec is what the rollout wants of a run.
type Spec struct {
	// Turn rises each time that the run is given its turn.
	Turn int `json:"turn,omitempty"`
	// Orders is how many of the rollout's orders are for the run to see.
	Orders int `json:"orders,omitempty"`
	// Stop is true once the rollout has stopped, so the run must not start, and ends its bake.
	Stop bool `json:"stop,omitempty"`
	// Approved is the digest of the plan that an approver has released.
	Approved string `json:"approved,omitempty"`
	// Since is the time from which another target has had a machine healthy on the run's release.
	Since time.Time `json:"since,omitzero"`
	// Failures counts the failures of that release elsewhere, the last of them on FailedOn.
	Failures int    `json:"failures,omitempty"`
	FailedOn string `json:"failed_on,omitempty"`
	// Unproven names the wave before the run's, if nothing in it ran the release.
	Unproven string `json:"unproven,omitempty"`
}

// NewerThan reports whether the spec comes from a later version of the record than other.
func (s Spec) NewerThan(other Spec) bool {
	counted := s.Turn > other.Turn || s.Orders > other.Orders || s.Failures > other.Failures
	stopped := s.Stop && !other.Stop
	held := s.Unproven != "" && other.Unproven == ""
	return counted || stopped || held
}

// A Status is a run in brief. It is zero until the run exists.
type Status struct {
	Seen     Spec            `json:"has,omitzero"`
	State    scheduler.State `json:"state,omitempty"`
	Reason   plan.Reason     `json:"reason,omitzero"`
	Released bool            `json:"released,omitempty"`
	Resting  bool            `json:"resting,omitempty"`
	Wrote    bool            `json:"wrote,omitempty"`
	// Digest is that of its plan, and Approval whether that plan needs one.
	Digest   string `json:"digest,omitempty"`
	Approval bool   `json:"approval,omitempty"`
	// Revised is true if that plan is an amendment or a rollback of one that has begun.
	Revised bool      `json:"revised,omitempty"`
	Bake    time.Time `json:"bake,omitzero"`
	// Release identifies what the run rolls, and Disrupts is true if a machine has yet to take that.
	Release  string `json:"release,omitempty"`
	Disrupts bool   `json:"disrupts,omitempty"`
	// NoSignal is that of its plan.
	NoSignal bool `json:"no_signal,omitempty"`
	// Since is its [scheduler.Watch.Unbroken], and Failures and Unproven are that watch's too.
	Since    time.Time `json:"since,omitzero"`
	Failures int       `json:"failures,omitempty"`
	Unproven bool      `json:"unproven,omitempty"`
}

// Differs reports whether a status differs from the last in more than its wording.
func (s Status) Differs(last Status) bool {
	s.Reason.Message = ""
	last.Reason.Message = ""
	return s != last
}

// Behind reports whether the run has yet to be started, or to see its present spec.
func (e Entry) Behind() bool { return e.Status.State == "" || e.Spec != e.Status.Seen }

// Over reports whether the run has ended, and its spec asks nothing more of it.
func (e Entry) Over() bool { return e.Status.State.Ended() && !e.Behind() }

// Waiting reports whether the run has yet to be given its turn.
func (e Entry) Waiting() bool {
	return !e.Status.State.Ended() && !e.Status.Released && e.Spec.Turn == e.Status.Seen.Turn
}

// unapproved reports whether the run's present plan needs an approval that it lacks.
func (e Entry) unapproved() bool {
	proposed := e.Waiting() || e.Status.Revised
	return proposed && e.Status.Approval && e.Spec.Approved != e.Status.Digest
}

// unplanned reports whether the run waits for its turn without a plan to show yet.
func (e Entry) unplanned() bool { return e.Waiting() && e.Status.Digest == "" }

func (e Entry) hadTurn() bool { return e.Spec.Turn > 0 }

// working reports whether the run takes one of its wave's parallel places.
func (e Entry) working() bool { return !e.Over() && !e.Waiting() && e.Status.Bake.IsZero() }

// broke reports whether the run has ended in a way that stops the rollout, or is
// on its way there.
func (e Entry) broke() bool {
	succeeded := e.Status.State == scheduler.Succeeded || e.Status.State == scheduler.Partial
	return e.Status.State == scheduler.RollingBack || e.Over() && !succeeded
}

// Kept reports whether the run has made a change that has not been undone.
func (e Entry) Kept() bool { return e.Status.Wrote && e.Status.State != scheduler.RolledBack }

func (r *Rollout) inWave(wave int) []*Entry {
	var entries []*Entry
	for i := range r.Entries {
		if r.Entries[i].Wave == wave {
			entries = append(entries, &r.Entries[i])
		}
	}
	return entries
}

// OnTrack reports whether the run gives no reason to hold up the others.
func (s Status) OnTrack() bool {
	return slices.Contains([]scheduler.State{scheduler.Queued, scheduler.Waiting, scheduler.Running, scheduler.Succeeded, scheduler.Partial}, s.State)
}

// OnlyProgress reports whether a run that is at work has nothing new for the others.
func (s Status) OnlyProgress(last Status) bool {
	if !s.Released || s.Resting {
		return false
	}
	s.State = last.State
	s.Reason = last.Reason
	s.Wrote = last.Wrote
	s.Since = last.Since
	return s == last
}
