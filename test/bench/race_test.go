package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
)

// firstSeed is far from the seeds that the scheduler is tested and tuned on.
const firstSeed = 1001

// A race has contenders do trials on the same seeds, each only once.
type race struct {
	seeds   int
	results map[entry]sample
}

type entry struct {
	*contender
	trial
}

func newRace(seeds int) *race { return &race{seeds, map[entry]sample{}} }

// run does the seeds side by side.
func (r *race) run(t *testing.T, c *contender, tr trial) sample {
	if s, done := r.results[entry{c, tr}]; done {
		return s
	}
	s := make(sample, r.seeds)
	var seeds sync.WaitGroup
	for i := range s {
		seeds.Go(func() {
			t.Run(fmt.Sprint(c.name, " ", firstSeed+i), func(t *testing.T) { s[i] = c.run(t, tr, uint64(firstSeed+i)) })
		})
	}
	seeds.Wait()
	switch {
	case t.Failed():
		t.FailNow()
	case s[0].elapsed == 0:
		t.Skipf("the %s is not installed", c.name)
	}
	r.results[entry{c, tr}] = s
	return s
}

// A sample has an outcome for each seed.
type sample []outcome

func (s sample) series(of func(outcome) float64) series {
	values := make(series, len(s))
	for i, o := range s {
		values[i] = of(o)
	}
	return values
}

func (s sample) seconds() series {
	return s.series(func(o outcome) float64 { return o.elapsed.Seconds() })
}

// ends is the seconds with the watch after the roll.
func (s sample) ends() series {
	return s.series(func(o outcome) float64 { return (o.elapsed + o.watched).Seconds() })
}

func (s sample) counts(of func(outcome) int) series {
	return s.series(func(o outcome) float64 { return float64(of(o)) })
}

// callsEach counts the calls to Resource Manager for each of so many instances.
func (s sample) callsEach(instances int) series {
	return s.series(func(o outcome) float64 { return float64(o.Calls-o.KubernetesCalls) / float64(instances) })
}

func reboots(o outcome) int   { return o.Reboots }
func mostDown(o outcome) int  { return o.MaxDown }
func harmed(o outcome) int    { return o.Harmed }
func throttled(o outcome) int { return o.Throttled }

// A series has a value for each seed.
type series []float64

func (s series) mean() (mean float64) {
	for _, v := range s {
		mean += v
	}
	return mean / float64(len(s))
}

// A figure sums up a series.
type figure struct{ mean, worst float64 }

// cost is the figure of something of which less is better.
func (s series) cost() figure { return figure{s.mean(), slices.Max(s)} }

// slowdown is how many times as long s took as other. Its mean is the ratio of the means.
func (s sample) slowdown(other sample) figure {
	ratios := s.seconds()
	for i, seconds := range other.seconds() {
		ratios[i] /= seconds
	}
	return figure{s.seconds().mean() / other.seconds().mean(), slices.Max(ratios)}
}

// speedup is how many times as fast s was as other.
func (s sample) speedup(other sample) figure {
	f := s.slowdown(other)
	return figure{1 / f.mean, 1 / f.worst}
}

// A verdict says how a figure stands to its target. The greater of two is the worse.
type verdict int

const (
	met verdict = iota
	metByMean
	missed
)

func (v verdict) String() string {
	return [...]string{"met", "met by the mean only", "**missed**"}[v]
}

func (f figure) atMost(limit float64) verdict {
	switch {
	case f.mean > limit:
		return missed
	case f.worst > limit:
		return metByMean
	}
	return met
}

func (f figure) atLeast(limit float64) verdict { return figure{-f.mean, -f.worst}.atMost(-limit) }
