package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// charts are a target's capacity and timeline, on one axis of time. Both are
// drawn in a box 1000 wide, which the page stretches.
type charts struct {
	from, to time.Time
	Ticks    []string
	Capacity *capacity
	Bars     []bar
}

// capacity is drawn in a box 100 high.
type capacity struct {
	// Healthy and Floor are SVG paths.
	Healthy, Floor string
	Top, Bottom    int
	// Worst is the moment that came nearest to the floor, or furthest below it.
	Worst scheduler.Sample
}

// A bar is one machine's turn, on a row that is 1 high.
type bar struct {
	ID, Title, X, Width string
	Phase               scheduler.Phase
}

func drawCharts(t service.Target, now time.Time) *charts {
	var moments []time.Time
	for _, s := range t.Capacity {
		moments = append(moments, s.Time)
	}
	var started []service.Machine
	for _, m := range t.Machines {
		if !m.Started.IsZero() {
			started, moments = append(started, m), append(moments, m.Started, m.Ended)
		}
	}
	if moments = slices.DeleteFunc(moments, time.Time.IsZero); len(moments) == 0 {
		return nil
	}
	c := &charts{from: slices.MinFunc(moments, time.Time.Compare), to: slices.MaxFunc(moments, time.Time.Compare)}
	// A bake of hours would squeeze the roll into a sliver.
	if !t.State.Ended() && t.Finished < t.Total && now.After(c.to) {
		c.to = now
	}
	last := c.to
	// The margin shows the first and last samples, which would have no width.
	margin := max(c.to.Sub(c.from)/40, time.Second)
	c.from, c.to = c.from.Add(-margin), c.to.Add(margin)
	c.drawTicks()
	c.drawCapacity(t.Capacity, len(t.Machines))
	slices.SortStableFunc(started, func(a, b service.Machine) int { return a.Started.Compare(b.Started) })
	for _, m := range started {
		end := cmp.Or(m.Ended, last)
		c.Bars = append(c.Bars, bar{
			ID: m.ID, Phase: m.Phase, Title: describe(m) + ", " + span(m.Started, end),
			X: fmt.Sprintf("%.1f", c.x(m.Started)), Width: fmt.Sprintf("%.1f", max(c.x(end)-c.x(m.Started), 3)),
		})
	}
	return c
}

func (c *charts) x(t time.Time) float64 {
	return 1000 * float64(t.Sub(c.from)) / float64(c.to.Sub(c.from))
}

func (c *charts) drawTicks() {
	length, layout := c.to.Sub(c.from), "15:04"
	switch {
	case length < 10*time.Minute:
		layout = time.TimeOnly
	case length > 20*time.Hour:
		layout = "2 Jan 15:04"
	}
	for n := range time.Duration(3) {
		c.Ticks = append(c.Ticks, c.from.Add(length/2*n).UTC().Format(layout))
	}
}

func (c *charts) drawCapacity(samples []scheduler.Sample, machines int) {
	if len(samples) == 0 {
		return
	}
	v := &capacity{Top: machines, Bottom: samples[0].Floor}
	v.Worst = slices.MinFunc(samples, func(a, b scheduler.Sample) int { return (a.Healthy - a.Floor) - (b.Healthy - b.Floor) })
	for _, s := range samples {
		v.Top, v.Bottom = max(v.Top, s.Healthy, s.Floor, 1), min(v.Bottom, s.Healthy, s.Floor)
	}
	// From zero, a budget of 1% would be a hair's breadth.
	v.Bottom = max(0, v.Bottom-max(1, (v.Top-v.Bottom)/2))
	steps := func(value func(scheduler.Sample) int) string {
		y := func(s scheduler.Sample) float64 { return 100 * float64(v.Top-value(s)) / float64(v.Top-v.Bottom) }
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %.1f", y(samples[0]))
		for _, s := range samples[1:] {
			fmt.Fprintf(&path, "H%.1fV%.1f", c.x(s.Time), y(s))
		}
		return path.String() + "H1000"
	}
	v.Healthy = steps(func(s scheduler.Sample) int { return s.Healthy })
	v.Floor = steps(func(s scheduler.Sample) int { return s.Floor })
	c.Capacity = v
}
