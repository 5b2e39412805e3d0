package engine

import (
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A slot is a target's place in a rollout: what the rollout wants of its run,
// and what the run last reported. The rollout decides from its slots alone, so
// that one run's news does not mean reading all the others.
type slot struct {
	Target resource.ID `json:"target"`
	Wave   int         `json:"wave,omitempty"`
	Want   wish        `json:"want,omitzero"`
	Report report      `json:"report,omitzero"`
}

// A wish is what a run is to catch up with.
type wish struct {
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

// newerThan reports whether a wish has something that another cannot yet know of.
func (w wish) newerThan(other wish) bool {
	counted := w.Turn > other.Turn || w.Orders > other.Orders || w.Failures > other.Failures
	return counted || w.Stop && !other.Stop || w.Unproven != "" && other.Unproven == ""
}

// A report is a run in brief. It is zero until the run exists.
type report struct {
	Has      wish            `json:"has,omitzero"`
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

func (r *run) report() report {
	rep := report{Has: r.Has, State: r.State, Reason: r.Reason, Released: r.Released, Resting: r.Resting(), Wrote: r.Writes > 0 || r.Follows}
	if p := r.shownPlan(); p != nil && !r.previewLapsed() {
		rep.Digest, rep.Approval, rep.Revised = p.Digest, p.Approval, p == r.Proposed
		rep.Release, rep.Disrupts = r.ReleaseID, p.Rolled() > field.None && !r.State.Ended()
		rep.NoSignal = p.NoSignal
	}
	rep.Since, rep.Failures, rep.Unproven = r.Watch.Unbroken, r.Watch.Failures, r.Watch.Unproven
	if r.Baking() {
		rep.Bake = r.WatchedUntil()
	}
	return rep
}

// news reports whether a report differs from the last in more than its wording.
func (r report) news(last report) bool {
	r.Reason.Message, last.Reason.Message = "", ""
	return r != last
}

func (s slot) behind() bool { return s.Report.State == "" || s.Want != s.Report.Has }
func (s slot) over() bool   { return s.Report.State.Ended() && !s.behind() }

// waiting reports whether the run has yet to be let go.
func (s slot) waiting() bool {
	return !s.Report.State.Ended() && !s.Report.Released && s.Want.Turn == s.Report.Has.Turn
}

// unapproved reports whether the run's present plan needs an approval that it lacks.
func (s slot) unapproved() bool {
	return (s.waiting() || s.Report.Revised) && s.Report.Approval && s.Want.Approved != s.Report.Digest
}

// working reports whether the run takes one of its wave's parallel places.
func (s slot) working() bool { return !s.over() && !s.waiting() && s.Report.Bake.IsZero() }

// broke reports whether the run has ended in a way that stops the rollout, or is
// on its way there.
func (s slot) broke() bool {
	return s.Report.State == scheduler.RollingBack || s.over() && s.Report.State != scheduler.Succeeded && s.Report.State != scheduler.Partial
}

// kept reports whether the run has made a change that has not been undone.
func (s slot) kept() bool { return s.Report.Wrote && s.Report.State != scheduler.RolledBack }

func (r *record) inWave(wave int) []*slot {
	var slots []*slot
	for i := range r.Slots {
		if r.Slots[i].Wave == wave {
			slots = append(slots, &r.Slots[i])
		}
	}
	return slots
}
