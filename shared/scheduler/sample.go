package scheduler

import (
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A Sample is how many machines were up at a moment, and how many the budget required.
type Sample struct {
	Time    time.Time `json:"time"`
	Healthy int       `json:"healthy"`
	Floor   int       `json:"floor"`
}

// sample records a change of capacity. When there are too many samples, it halves
// them by keeping the worse of each pair.
func (s *step) sample() {
	const most = 400
	now := Sample{Time: s.now}
	running := 0
	for _, u := range s.units {
		if !u.Stopped && !u.Down {
			now.Healthy++
		}
		if !u.Stopped && !u.Spare {
			running++
		}
	}
	now.Floor = max(0, running-plan.MaxUnavailable(s.Strategy, s.Plan.Ceiling, running))
	n := len(s.Samples)
	unchanged := n > 0 && s.Samples[n-1].Healthy == now.Healthy && s.Samples[n-1].Floor == now.Floor
	if running == 0 || unchanged {
		return
	}
	if len(s.Samples) >= most {
		var thinned []Sample
		for pair := range slices.Chunk(s.Samples, 2) {
			thinned = append(thinned, slices.MinFunc(pair, func(a, b Sample) int { return a.Healthy - b.Healthy }))
		}
		s.Samples = thinned
	}
	s.Samples = append(s.Samples, now)
}
