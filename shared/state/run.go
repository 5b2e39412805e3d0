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

// A Run is a [scheduler.Run] with what the engine needs to keep it going.
type Run struct {
	scheduler.Run
	Name    string     `json:"name"`
	Attempt int        `json:"attempt"`
	Seat    waves.Seat `json:"seat,omitzero"`
	// Seen is the last spec that the run has followed.
	Seen waves.Spec `json:"has,omitzero"`
	// Released is true while it has its turn, and so its place in the target's queue.
	Released bool `json:"released,omitempty"`
	// Preview is its plan while it waits for that.
	Preview *plan.Target `json:"preview,omitempty"`
	// Reviewed is the [plan.Target.Content] of its last plan.
	Reviewed string `json:"reviewed,omitempty"`
	// Proposed is the plan of an amendment or a rollback, while it waits for an approval.
	Proposed *plan.Target `json:"proposed,omitempty"`
	// Cleared is the direction that the run has been admitted to.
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
	// Earlier is the driver state of the attempt before, until this one has planned.
	Earlier []byte `json:"earlier,omitempty"`
	// Before is that attempt, until this one has a plan that was not refused.
	Before *scheduler.Run `json:"before,omitempty"`
	// HasSecrets spares other runs a read before each call.
	HasSecrets bool `json:"has_secrets,omitempty"`
}

// Status returns what the run's rollout keeps of it.
func (r *Run) Status() waves.Status {
	status := waves.Status{
		Seen: r.Seen, State: r.State, Reason: r.Reason, Released: r.Released, Resting: r.Resting(), Wrote: r.Writes > 0 || r.Follows,
		Since: r.Watch.Unbroken, Failures: r.Watch.Failures, Unproven: r.Watch.Unproven,
	}
	if p := r.ShownPlan(); p != nil && !r.previewLapsed() {
		status.Digest = p.Digest
		status.Approval = p.Approval
		status.Revised = p == r.Proposed
		status.Release = r.ReleaseID
		status.Disrupts = p.Rolled() > field.None && !r.State.Ended()
		status.NoSignal = p.NoSignal
	}
	if r.Baking() {
		status.Bake = r.WatchedUntil()
	}
	return status
}

// ShownPlan returns the plan that a person should see: one that waits for an approval,
// or else the one being carried out, or else the preview.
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
	acted := r.Writes > 0 || r.Direction != scheduler.Forward
	return r.Plan != nil && (acted || r.Baking())
}

// AwaitsTurn reports whether the run has a plan to show, and nothing to do until its turn.
func (r *Run) AwaitsTurn() bool { return !r.Released && r.Preview != nil && !r.previewLapsed() }

// previewLapsed reports whether an amendment has changed the plan that is up for approval.
func (r *Run) previewLapsed() bool { return r.Amending && r.Preview != nil && r.Preview.Approval }

// AwaitTurn parks the run until its rollout gives it its turn.
func (r *Run) AwaitTurn(now time.Time) {
	r.Await(scheduler.Queued, plan.Because(plan.AwaitingTurn, "planned, and waiting for its turn"), now)
}

// Reopen readies a run for an order to roll back. One that has ended must be admitted
// again, since others may have changed the target meanwhile.
func (r *Run) Reopen() {
	if r.State.Ended() {
		r.Cleared = ""
	}
}

// Reinstate brings back the previous attempt if a retry has no plan yet, so that a
// rollback undoes what that attempt did.
func (r *Run) Reinstate() {
	if r.Before != nil {
		r.Run = *r.Before
		r.Before = nil
		r.Preview = nil
		r.Released = true
		r.HeldByNote = false
	}
}

// Logger returns the context's logger, with the run's rollout and target.
func (r *Run) Logger(ctx context.Context) *zerolog.Logger {
	logger := zerolog.Ctx(ctx).With().Str("rollout", r.Name).Stringer("target", r.Target).Logger()
	return &logger
}

// AlertReading is the last answer about a run's alert rules.
type AlertReading struct {
	At time.Time `json:"at"`
	// Since is the time from which an alert counts even if it has been resolved.
	Since      time.Time    `json:"since,omitzero"`
	Firing     *plan.Reason `json:"alarm,omitempty"`
	Unreadable *plan.Reason `json:"unheard,omitempty"`
}

// RunRef refers to a rollout's run on one target.
func (db DB) RunRef(name string, id resource.ID) Ref[Run] {
	return At[Run](db, TargetPartition(id), runRow(name, id))
}

// Run reads a rollout's run on one target. It is zero until the run has been started.
func (db DB) Run(ctx context.Context, name string, id resource.ID) (*Row[Run], error) {
	return db.RunRef(name, id)(ctx)
}
