package state

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/resource"
)

// A Lock holds the unfinished runs of a partition in order. The first may act.
type Lock struct {
	Queue []Holder `json:"queue,omitempty"`
}

// A Holder is a run in a [Lock]'s queue.
type Holder struct {
	Name   string      `json:"name"`
	Target resource.ID `json:"target"`
	Baking bool        `json:"baking,omitempty"`
}

// Lock reads the lock of a target's partition.
func (db DB) Lock(ctx context.Context, id resource.ID) (*Row[Lock], error) {
	return Load[Lock](ctx, db, TargetPartition(id), lockRow)
}

// Position returns a run's index in the queue, or -1.
func (l *Lock) Position(r *Run) int {
	return slices.IndexFunc(l.Queue, func(h Holder) bool { return h.Name == r.Name && h.Target.Key() == r.Target.Key() })
}

// Place puts a run that has its turn in the queue, and takes any other out. It
// returns the run that has just got the lock, if any.
func (l *Lock) Place(r *Run) *Holder {
	var had Holder
	if len(l.Queue) > 0 {
		had = l.Queue[0]
	}
	own := Holder{Name: r.Name, Target: r.Target, Baking: r.Baking()}
	at := l.Position(r)
	switch wanted := r.InLine(); {
	case wanted && at < 0:
		l.Queue = append(l.Queue, own)
	case wanted:
		l.Queue[at] = own
	case at >= 0:
		l.Queue = slices.Delete(l.Queue, at, at+1)
	}
	if len(l.Queue) == 0 {
		return nil
	}
	// A pool that only bakes lets its own rollout go on to the cluster's next.
	if first := l.Queue[0]; first.Baking {
		if at := slices.IndexFunc(l.Queue, func(h Holder) bool { return h.Name == first.Name && !h.Baking }); at > 0 {
			next := l.Queue[at]
			l.Queue = slices.Insert(slices.Delete(l.Queue, at, at+1), 0, next)
		}
	}
	if first := l.Queue[0]; first != had && first != own {
		return &first
	}
	return nil
}
