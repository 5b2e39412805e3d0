package waves

import (
	"time"

	"github.com/azroll/azroll/shared/resource"
)

// largeFrom is how many targets make a rollout large. Its record grows with its
// targets, so for each run to read and write it would take their square. Instead
// the runs read a copy of its [RolloutSpec], and report good news in shared resyncs.
const largeFrom = 20

// A Seat is a run's place in a large rollout. It is zero in any other.
type Seat struct {
	Wave int `json:"wave,omitempty"`
	// Of is how many targets the rollout has.
	Of int `json:"of"`
	// Parallel is true if the wave lets other runs work beside it.
	Parallel bool `json:"parallel,omitempty"`
	// Since is when it last got its turn.
	Since time.Time `json:"since,omitzero"`
}

// Large reports whether the rollout has too many targets for each run to read its record.
func (r *Rollout) Large() bool { return len(r.Entries) >= largeFrom }

// Seat returns the seat of an entry's run that gets its turn now.
func (r *Rollout) Seat(e *Entry, now time.Time) Seat {
	if !r.Large() {
		return Seat{}
	}
	return Seat{Wave: e.Wave, Of: len(r.Entries), Parallel: r.Request.AsWaves()[e.Wave].MaxParallel > 1, Since: now}
}

// A Brief is what one run needs of its rollout's record.
type Brief struct {
	RolloutSpec
	Entry Entry
	// Alone is true if the rollout has no other target.
	Alone bool
}

// Brief returns what the run on a target needs of the record.
func (r *Rollout) Brief(id resource.ID) Brief {
	return Brief{RolloutSpec: r.RolloutSpec, Entry: r.entryOf(id), Alone: len(r.Entries) == 1}
}
