package waves

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Entry is a target's place in a rollout: what the rollout wants of its run,
// and what the run last reported. The rollout decides from its slots alone, so
// that one run's news does not mean reading all the others.
type Entry struct {
	Target resource.ID `json:"target"`
	Wave   int         `json:"wave,omitempty"`
	Spec   Spec        `json:"want,omitzero"`
	Status Status      `json:"report,omitzero"`
}

// A Spec is what a run is to catch up with.
type Spec struct {
	// Turn rises each time that the run is let go.
	Turn int `json:"turn,omitempty"`
	// Orders is how many of the rollout's orders are for the run to see.
	Orders int `json:"orders,omitempty"`
	// Stop is true once the rollout has stopped short of the run, or of its bake.
	Stop bool `json:"stop,omitempty"`
	// Approved is the digest of the plan that an approver has released.
	Approved string `json:"approved,omitempty"`
	// Since is since when another target has had a machine healthy on the run's release.
	Since time.Time `json:"since,omitzero"`
	// Failures counts the failures of that release elsewhere, the last of them on FailedOn.
	Failures int    `json:"failures,omitempty"`
	FailedOn string `json:"failed_on,omitempty"`
	// Unproven names the wave before the run's, if nothing in it ran the release.
	Unproven string `json:"unproven,omitempty"`
}

// NewerThan reports whether a wish has something that another cannot yet know of.
func (w Spec) NewerThan(other Spec) bool {
	counted := w.Turn > other.Turn || w.Orders > other.Orders || w.Failures > other.Failures
	return counted || w.Stop && !other.Stop || w.Unproven != "" && other.Unproven == ""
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

// Differs reports whether a report differs from the last in more than its wording.
func (r Status) Differs(last Status) bool {
	r.Reason.Message, last.Reason.Message = "", ""
	return r != last
}

func (s Entry) Behind() bool { return s.Status.State == "" || s.Spec != s.Status.Seen }
func (s Entry) Over() bool   { return s.Status.State.Ended() && !s.Behind() }

// Waiting reports whether the run has yet to be let go.
func (s Entry) Waiting() bool {
	return !s.Status.State.Ended() && !s.Status.Released && s.Spec.Turn == s.Status.Seen.Turn
}

// unapproved reports whether the run's present plan needs an approval that it lacks.
func (s Entry) unapproved() bool {
	return (s.Waiting() || s.Status.Revised) && s.Status.Approval && s.Spec.Approved != s.Status.Digest
}

// working reports whether the run takes one of its wave's parallel places.
func (s Entry) working() bool { return !s.Over() && !s.Waiting() && s.Status.Bake.IsZero() }

// broke reports whether the run has ended in a way that stops the rollout, or is
// on its way there.
func (s Entry) broke() bool {
	return s.Status.State == scheduler.RollingBack || s.Over() && s.Status.State != scheduler.Succeeded && s.Status.State != scheduler.Partial
}

// Kept reports whether the run has made a change that has not been undone.
func (s Entry) Kept() bool { return s.Status.Wrote && s.Status.State != scheduler.RolledBack }

func (r *Rollout) inWave(wave int) []*Entry {
	var slots []*Entry
	for i := range r.Entries {
		if r.Entries[i].Wave == wave {
			slots = append(slots, &r.Entries[i])
		}
	}
	return slots
}

// Well reports whether the run gives no reason to hold up the others.
func (r Status) Well() bool {
	return slices.Contains([]scheduler.State{scheduler.Queued, scheduler.Waiting, scheduler.Running, scheduler.Succeeded, scheduler.Partial}, r.State)
}

// OnlyProgress reports whether a run that is at work has nothing new for the others.
func (r Status) OnlyProgress(last Status) bool {
	if !r.Released || r.Resting {
		return false
	}
	r.State, r.Reason, r.Wrote, r.Since = last.State, last.Reason, last.Wrote, last.Since
	return r == last
}
