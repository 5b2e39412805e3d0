package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// mostLabels is how many machines have room for their names in a grid or a timeline.
const mostLabels = 40

type targetView struct {
	service.Target
	Number int
	Open   bool

	// Drawn is false for a target that the page only links to.
	Drawn  bool
	Dense  bool
	Zones  []zone
	Legend []legendEntry
	// Trouble lists the machines that failed or were skipped.
	Trouble []service.Machine
	Charts  *charts
}

type zone struct {
	Name  string
	Cells []cell
}

type cell struct {
	Class, Mark, Label, Title string
}

// A look is how a phase is shown. Its mark tells it apart without colour.
type look struct {
	Phase       scheduler.Phase
	Mark, Words string
}

var looks = []look{
	{scheduler.Done, "✓", "done"},
	{scheduler.Verifying, "?", "proving healthy"},
	{scheduler.Acting, "↻", "changing"},
	{scheduler.Pending, "·", "to do"},
	{scheduler.Broken, "✕", "failed"},
	{scheduler.Skipped, "»", "skipped"},
	{scheduler.Unchanged, "=", "unchanged"},
}

type legendEntry struct {
	look
	Count int
}

func lookOf(p scheduler.Phase) look {
	if i := slices.IndexFunc(looks, func(l look) bool { return l.Phase == p }); i >= 0 {
		return looks[i]
	}
	return look{Phase: p, Words: string(p)}
}

// interest ranks trouble above movement, and that above all else.
func (t *targetView) interest() int {
	switch t.State {
	case scheduler.Paused, scheduler.Failed, scheduler.Partial, scheduler.Refused, scheduler.RollingBack, scheduler.RolledBack:
		return 2
	case scheduler.Running:
		return 1
	default:
		return 0
	}
}

func (t *targetView) draw(now time.Time) {
	t.Drawn, t.Dense = true, len(t.Machines) > mostLabels
	cells, counts := map[string][]cell{}, map[scheduler.Phase]int{}
	for _, m := range t.Machines {
		c := cell{Class: string(m.Phase), Mark: lookOf(m.Phase).Mark, Title: describe(m)}
		if m.Down {
			c.Class += " down"
		}
		if !t.Dense {
			c.Label = m.ID
		}
		cells[m.Zone] = append(cells[m.Zone], c)
		counts[m.Phase]++
		if m.Detail != "" && (m.Phase == scheduler.Broken || m.Phase == scheduler.Skipped) {
			t.Trouble = append(t.Trouble, m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		t.Zones = append(t.Zones, zone{name, cells[name]})
	}
	for _, l := range looks {
		if counts[l.Phase] > 0 {
			t.Legend = append(t.Legend, legendEntry{l, counts[l.Phase]})
		}
	}
	slices.SortStableFunc(t.Trouble, func(a, b service.Machine) int { return cmp.Compare(a.Phase, b.Phase) })
	t.Charts = drawCharts(t.Target, now)
}

func describe(m service.Machine) string {
	text := m.ID + ": " + lookOf(m.Phase).Words
	if m.Down {
		text += ", down"
	}
	if m.Detail != "" {
		text += " (" + m.Detail + ")"
	}
	return text
}
