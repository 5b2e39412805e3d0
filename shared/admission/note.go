package admission

import (
	"context"
	"fmt"

	"github.com/azroll/azroll/shared/base/shell"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
)

// noteAuthor returns the run of this store that has the name on a target's undo
// note, or nil.
func (a *Admitter) noteAuthor(ctx context.Context, id resource.ID, note *plan.Note) (*state.Run, error) {
	if note.Rollout == "" {
		return nil, nil
	}
	stored, err := a.db.Run(ctx, note.Rollout, id)
	if err != nil || stored.Value.Writes == 0 && !stored.Value.Follows {
		return nil, err
	}
	return &stored.Value, nil
}

// HeldByNote says why a request must wait for the rollout whose undo note its
// target has, or returns nil if it may take the note over. Only this store can
// show that a rollout is no longer alive.
func (a *Admitter) HeldByNote(ctx context.Context, asked request.Request, note *plan.Note) (*plan.Reason, error) {
	if note == nil || note.Rollout == asked.Name || asked.Action == request.Restore {
		return nil, nil
	}
	if author, err := a.noteAuthor(ctx, asked.Target, note); err != nil || author != nil && author.State.Ended() {
		return nil, err
	}
	return plan.Because(plan.UndoNote, "%s has left its undo note on %s, and may still be running from other state; if it is not, apply it again, or run `%s`",
		note.Author(), asked.Target.Name, RestoreCommand(asked.Target)), nil
}

// StrayNote returns a finding for an undo note that no unfinished run owns, or nil.
func (a *Admitter) StrayNote(ctx context.Context, id resource.ID, result plan.Result) (*plan.Finding, error) {
	note := result.Note
	audit := result.Target.Audit
	if note == nil || audit.Temporary || plan.HasFinding(audit.Findings, plan.LeftoverPool) {
		return nil, nil // A pool that is left over is a finding of its own.
	}
	author, err := a.noteAuthor(ctx, id, note)
	if err != nil || author != nil && !author.State.Ended() {
		return nil, err
	}
	message := note.Author() + " has left its undo note"
	if left := result.Target.Restores; len(left) > 0 {
		message += ", by which azroll would restore " + plan.List(left)
	}
	if author == nil {
		message += "; unless it is still running from other state, run"
	} else {
		message += "; run"
	}
	return &plan.Finding{Kind: plan.UnownedNote, Message: fmt.Sprintf("%s `%s`", message, RestoreCommand(id))}, nil
}

// RestoreCommand is the command that puts back what a target's undo note names.
func RestoreCommand(id resource.ID) string { return "azroll restore " + shell.Quote(id.String()) }
