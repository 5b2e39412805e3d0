package engine

import (
	"context"
	"slices"

	"github.com/azroll/azroll/shared/resource"
)

// A lock holds the unfinished runs of a partition in order. The first may act.
type lock struct {
	Queue []holder `json:"queue,omitempty"`
}

type holder struct {
	Name   string      `json:"name"`
	Target resource.ID `json:"target"`
	Baking bool        `json:"baking,omitempty"`
}

func (e *Engine) loadLock(ctx context.Context, id resource.ID) (*row[lock], error) {
	return load[lock](ctx, e.store, targetPart(id), lockRow)
}

func (l *lock) position(r *run) int {
	return slices.IndexFunc(l.Queue, func(h holder) bool { return h.Name == r.Name && h.Target.Key() == r.Target.Key() })
}

// inLine reports whether a run belongs in its target's queue.
func (r *run) inLine() bool { return r.Released && !r.HeldByNote && !r.State.Ended() }

// place puts a run that has its turn in the queue, and takes any other out. It
// returns the run that has just got the lock, if any.
func (l *lock) place(r *run) *holder {
	var had holder
	if len(l.Queue) > 0 {
		had = l.Queue[0]
	}
	own := holder{Name: r.Name, Target: r.Target, Baking: r.Baking()}
	switch at, wanted := l.position(r), r.inLine(); {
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
		if at := slices.IndexFunc(l.Queue, func(h holder) bool { return h.Name == first.Name && !h.Baking }); at > 0 {
			next := l.Queue[at]
			l.Queue = slices.Insert(slices.Delete(l.Queue, at, at+1), 0, next)
		}
	}
	if first := l.Queue[0]; first != had && first != own {
		return &first
	}
	return nil
}
