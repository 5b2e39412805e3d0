package state

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

func (r *Run) Status() waves.Status {
	rep := waves.Status{Seen: r.Seen, State: r.State, Reason: r.Reason, Released: r.Released, Resting: r.Resting(), Wrote: r.Writes > 0 || r.Follows}
	if p := r.ShownPlan(); p != nil && !r.previewLapsed() {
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

// A Run is a [scheduler.Run] with what the engine needs to keep it going.
type Run struct {
	scheduler.Run
	Name    string     `json:"name"`
	Attempt int        `json:"attempt"`
	Seat    waves.Seat `json:"seat,omitzero"`
	// Seen is the last of its slot's wishes that the run has followed.
	Seen waves.Spec `json:"has,omitzero"`
	// Released is true while it has its turn, and so its place in the target's queue.
	Released bool `json:"released,omitempty"`
	// Preview is its plan while it waits for that.
	Preview *plan.Target `json:"preview,omitempty"`
	// Reviewed is the [plan.Target.Content] of its last plan.
	Reviewed string `json:"reviewed,omitempty"`
	// Proposed is the plan of an amendment or a rollback, while it waits for an approval.
	Proposed *plan.Target `json:"proposed,omitempty"`
	// Cleared is the course that the run has been admitted to.
	Cleared scheduler.Direction `json:"cleared,omitempty"`
	// Reach is the most that any attempt does to a machine, and so what a rollback does.
	Reach field.Action `json:"reach,omitempty"`
	// Lasting is what earlier attempts did that cannot be undone.
	Lasting []string `json:"lasting,omitempty"`
	// HeldByNote is true while it waits for another rollout's undo note to go. It then has
	// no place in the target's queue, where it would hold up whatever removes the note.
	HeldByNote bool `json:"held_by_note,omitempty"`
	// Fixed and Secretive are those of the [plan.Result].
	Fixed     []string     `json:"fixed,omitempty"`
	Secretive bool         `json:"secretive,omitempty"`
	Alerts    AlertReading `json:"alerts,omitzero"`
	// Wake numbers the one wake-up that is not stale.
	Wake   int        `json:"wake"`
	Logged int        `json:"logged"`
	Pins   []plan.Pin `json:"pins,omitempty"`
	// ReleaseID is the same for the targets of a rollout that take the same release.
	ReleaseID string `json:"release_id,omitempty"`
	// Model is the plan's [plan.Result.Release].
	Model string `json:"model,omitempty"`
	// Earlier is the memo of the attempt before, until this one has planned.
	Earlier []byte `json:"earlier,omitempty"`
	// Before is that attempt, until this one has a plan that was not refused.
	Before *scheduler.Run `json:"before,omitempty"`
	// HasSecrets spares other runs a read before each call.
	HasSecrets bool `json:"has_secrets,omitempty"`
}

func (r *Run) ShownPlan() *plan.Target {
	if r.Proposed != nil && !r.State.Ended() {
		return r.Proposed
	}
	return cmp.Or(r.Plan, r.Preview)
}

// InLine reports whether a run belongs in its target's queue.
func (r *Run) InLine() bool { return r.Released && !r.HeldByNote && !r.State.Ended() }

// Begun reports whether an amendment comes too late for a new plan.
func (r *Run) Begun() bool {
	return r.Plan != nil && (r.Writes > 0 || r.Direction != scheduler.Forward || r.Baking())
}

// AwaitsTurn reports whether the run has a plan to show, and nothing to do until it is let go.
func (r *Run) AwaitsTurn() bool { return !r.Released && r.Preview != nil && !r.previewLapsed() }

// previewLapsed reports whether an amendment has changed the plan that is up for approval.
func (r *Run) previewLapsed() bool { return r.Amending && r.Preview != nil && r.Preview.Approval }

func (r *Run) AwaitTurn(now time.Time) {
	r.Await(scheduler.Queued, plan.Because(plan.AwaitingTurn, "planned, and waiting for its turn"), now)
}

// Reopen readies a run for an order to roll back. The plan of one that has ended
// no longer speaks for that, since the target has been out of its hands.
func (r *Run) Reopen() {
	if r.State.Ended() {
		r.Cleared = ""
	}
}

// Reinstate lets a rollback undo the attempt before a retry that has no plan to go back on.
func (r *Run) Reinstate() {
	if r.Before != nil {
		r.Run, r.Before, r.Preview, r.Released, r.HeldByNote = *r.Before, nil, nil, true, false
	}
}

func (r *Run) Logger(ctx context.Context) *zerolog.Logger {
	logger := zerolog.Ctx(ctx).With().Str("rollout", r.Name).Stringer("target", r.Target).Logger()
	return &logger
}

// AlertReading is the last answer about a run's alert rules.
type AlertReading struct {
	At time.Time `json:"at"`
	// Since is the time from which an alert counts even if it has been resolved.
	Since   time.Time    `json:"since,omitzero"`
	Alarm   *plan.Reason `json:"alarm,omitempty"`
	Unheard *plan.Reason `json:"unheard,omitempty"`
}

// RunRef refers to a rollout's run on one target.
func (db DB) RunRef(name string, id resource.ID) Ref[Run] {
	return At[Run](db, TargetPart(id), runRow(name, id))
}

// Run reads a rollout's run on one target. It is zero until the run has been started.
func (db DB) Run(ctx context.Context, name string, id resource.ID) (*Row[Run], error) {
	return db.RunRef(name, id)(ctx)
}
