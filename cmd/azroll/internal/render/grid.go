package render

import (
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A cell is how a machine looks. A greater one needs the eye more.
type cell int

const (
	unchangedCell cell = iota
	doneCell
	pendingCell
	skippedCell
	verifyingCell
	actingCell
	downCell
	failedCell
)

// looks gives every cell its own shape, so that colour only repeats it.
var looks = [...]struct {
	glyph string
	tone  tone
	label string
}{
	unchangedCell: {"=", faint, "unchanged"},
	doneCell:      {"■", good, "done"},
	pendingCell:   {"·", faint, "to do"},
	skippedCell:   {"~", caution, "skipped"},
	verifyingCell: {"○", busy, "verifying"},
	actingCell:    {"▲", busy, "changing"},
	downCell:      {"!", caution, "down"},
	failedCell:    {"✗", bad, "failed"},
}

func cellOf(m service.Machine) cell {
	switch {
	case m.Phase == scheduler.Broken:
		return failedCell
	case m.Phase == scheduler.Acting:
		return actingCell
	case m.Phase == scheduler.Verifying:
		return verifyingCell
	case m.Down:
		return downCell
	case m.Phase == scheduler.Skipped:
		return skippedCell
	case m.Phase == scheduler.Done:
		return doneCell
	case m.Phase == scheduler.Unchanged:
		return unchangedCell
	default:
		return pendingCell
	}
}

// A zone is one labelled band of the grid.
type zone struct {
	label span
	cells []cell
}

func zonesOf(machines []service.Machine) []zone {
	machines = slices.SortedFunc(slices.Values(machines), func(a, b service.Machine) int { return byNumber(a.ID, b.ID) })
	groups := groupBy(machines, func(m service.Machine) string { return m.Zone })
	slices.SortFunc(groups, func(a, b group[string, service.Machine]) int { return byNumber(a.key, b.key) })
	return each(groups, func(g group[string, service.Machine]) zone {
		label := "zone " + g.key
		if g.key == "" {
			label = "no zone"
		}
		return zone{faint.of(label), each(g.items, cellOf)}
	})
}

// grid draws a cell per machine by zone. If that takes more than maxRows, which
// zero leaves unlimited, each cell stands for several and shows the most urgent.
func (p *page) grid(t service.Target, maxRows int) {
	zones := zonesOf(t.Machines)
	labelWidth, largest := 0, 0
	for _, z := range zones {
		labelWidth, largest = max(labelWidth, z.label.width()+2), max(largest, len(z.cells))
	}
	columns := max(1, p.Width-2-labelWidth)
	per := 1
	for maxRows > 0 && rowsFor(zones, per*columns) > max(maxRows, len(zones)) {
		per++
	}
	between := ""
	if 2*largest <= columns {
		between = " "
	}
	for _, z := range zones {
		label := z.label
		cells := each(slices.Collect(slices.Chunk(z.cells, per)), slices.Max[[]cell])
		for row := range slices.Chunk(cells, columns) {
			p.line(append([]span{gap(2), label.padded(labelWidth)}, paint(row, between)...)...)
			label = span{}
		}
	}
	p.legend(t)
	if per > 1 {
		p.wrap(faint.of("each cell is "+count(per, vocabularyOf(t.ID).noun)), gap(2))
	}
}

func rowsFor(zones []zone, perRow int) (rows int) {
	for _, z := range zones {
		rows += (len(z.cells) + perRow - 1) / perRow
	}
	return rows
}

// paint makes one span of each run of equal cells.
func paint(row []cell, between string) []span {
	var spans []span
	for len(row) > 0 {
		n := 1
		for n < len(row) && row[n] == row[0] {
			n++
		}
		look := looks[row[0]]
		spans, row = append(spans, look.tone.of(strings.Repeat(look.glyph+between, n))), row[n:]
	}
	return spans
}

// doneLabel says what has become of a machine that is done.
func doneLabel(t service.Target) string {
	switch action := actionOf(t.Plan); {
	case action == request.Delete:
		return "deleted"
	case action == request.Create:
		return "healthy"
	case t.State == scheduler.RollingBack || t.State == scheduler.RolledBack:
		return "restored"
	}
	return looks[doneCell].label
}

// legend counts the machines in each state that has any.
func (p *page) legend(t service.Target) {
	var counts [len(looks)]int
	for _, m := range t.Machines {
		counts[cellOf(m)]++
	}
	line := []span{}
	for _, c := range []cell{doneCell, actingCell, verifyingCell, pendingCell, unchangedCell, skippedCell, downCell, failedCell} {
		if counts[c] == 0 {
			continue
		}
		look := looks[c]
		if c == doneCell {
			look.label = doneLabel(t)
		}
		entry := []span{gap(2), look.tone.of(look.glyph), plain.f(" %d %s", counts[c], look.label)}
		if p.Width > 0 && len(line) > 0 && widthOf(line)+widthOf(entry) > p.Width {
			p.line(line...)
			line = nil
		}
		line = append(line, entry...)
	}
	p.line(line...)
}
