package scheduler

import "time"

// NoteStage stands for the stage of an operation that puts back an undo note.
const NoteStage = "renote"

const (
	// noteRetry keeps a tool that erases the note again and again from using up the target's writes.
	noteRetry = 2 * time.Minute
	// refusedNoteRetry is how long to wait after Azure has refused the note.
	refusedNoteRetry = time.Hour
)

// restoreNote returns the operation that puts back an erased note, once no other is
// under way that it could preempt. Until then it leaves w.Renote set, so that no
// further machine starts.
func (r *Run) restoreNote(w *Work, now time.Time) *Operation {
	if w.Renote == nil || r.Hold != nil || now.Before(r.RenoteAt) {
		w.Renote = nil
		return nil
	}
	r.FullPollAt = time.Time{} // A partial refresh would not show that the note is missing.
	if len(r.Ops) > 0 {
		return nil
	}
	op := r.intend(superseded, NoteStage, w.Renote.Todo[0], now)
	op.Units = []string{w.Renote.ID}
	r.RenoteAt = now.Add(noteRetry)
	r.Due = r.Pace.routine(now)
	r.log(now, EventNote, "someone erased the undo note on %s, so it is written again", w.Renote.ID)
	return op
}
