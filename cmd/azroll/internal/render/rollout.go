package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// Rollout shows where a rollout stands, what holds it up and what to run next.
func (s Screen) Rollout(r service.Rollout) string {
	p := s.page()
	p.headline(r)
	if len(r.Waves) > 0 {
		p.waves(r, 0)
		p.aftermath(r)
	} else if len(r.Targets) == 1 {
		t := r.Targets[0]
		p.progress(t, 0)
		p.section(strong.of("Needs attention"), troubleRows(t.Machines))
		p.bullets(strong.of("Notes"), faint.of("-"), t.Notes)
	}
	if r.Gate != nil {
		p.blank()
		p.line(strong.of("Digest to approve  "), plain.of(r.Gate.Digest))
	}
	p.next(r.Next)
	return p.String()
}

// Next shows commands to run, each on a line of its own to copy.
func (s Screen) Next(suggestions []service.Suggestion) string {
	p := s.page()
	p.next(suggestions)
	return p.String()
}

func (p *page) next(suggestions []service.Suggestion) {
	if len(suggestions) > 0 {
		p.blank()
		p.line(strong.of("Next"))
	}
	for _, next := range suggestions {
		p.line(gap(2), busy.of(next.Command))
		p.wrap(faint.of(next.Effect), gap(6))
	}
}

const (
	// frameChrome is the height of a frame's parts other than headline and cells.
	frameChrome = 8
	frameEvents = 4
)

// Frame is the live view of a rollout and its latest events. It fits the screen.
func (s Screen) Frame(r service.Rollout, history []scheduler.Event) string {
	p := s.page()
	p.headline(r)
	if rows := s.Height - len(p.lines) - frameChrome; len(r.Waves) > 0 {
		p.waves(r, max(2, rows-len(r.Waves)-2))
	} else if len(r.Targets) == 1 {
		p.progress(r.Targets[0], max(1, rows))
	}
	p.blank()
	height := max(1, s.Height-1)
	shown := max(0, min(frameEvents, len(history), height-len(p.lines)))
	for _, e := range history[len(history)-shown:] {
		// Only its first line, so that the frame keeps its height.
		first := len(p.lines)
		p.event(e, time.TimeOnly, len(r.Waves) > 0)
		p.lines = p.lines[:first+1]
	}
	p.lines = p.lines[:min(len(p.lines), height)]
	return p.String()
}

func (p *page) headline(r service.Rollout) {
	about := r.Subject
	if !r.Submitted.IsZero() {
		if r.Ended.IsZero() {
			about += ", " + roughly(r.Now.Sub(r.Submitted)) + " so far"
		} else {
			about += ", after " + roughly(r.Ended.Sub(r.Submitted))
		}
	}
	p.wrap(faint.of(strings.TrimPrefix(about, ", ")), strong.of(r.Name), gap(2), state(r.State), gap(2))
	if r.Message != "" {
		p.wrap(plain.of(r.Message))
	}
	if r.State == scheduler.Paused && !r.AtRest {
		p.wrap(faint.of("waiting for what is under way to finish"))
	}
}

func state(s scheduler.State) span {
	t := busy
	switch s {
	case scheduler.Succeeded:
		t = good
	case scheduler.Waiting, scheduler.Paused, scheduler.RollingBack, scheduler.Partial, scheduler.Cancelled:
		t = caution
	case scheduler.Refused, scheduler.RolledBack, scheduler.Stopped, scheduler.Failed:
		t = bad
	}
	return t.of(strings.ReplaceAll(string(s), "_", " "))
}

// progress draws a bar and a grid on a terminal, and counts in a pipe.
func (p *page) progress(t service.Target, maxRows int) {
	// One VM makes no grid, and the machines of an undone create are not restored but gone.
	undone := actionOf(t.Plan) == request.Create && (t.State == scheduler.RollingBack || t.State == scheduler.RolledBack)
	// Nor does anything say which machines a lower count has deleted.
	onlyShrinks := t.Plan != nil && t.Plan.Removes > 0 && t.Total == 0
	if len(t.Machines) == 0 || t.ID.Type == resource.VM || undone || onlyShrinks {
		if t.Stage != "" && !t.State.Ended() {
			p.blank()
			p.wrap(plain.of(strings.Join(outlook(t), ", ")), gap(2))
		}
		return
	}
	p.blank()
	if t.Total > 0 {
		p.bar(t)
	}
	if p.Width == 0 {
		p.legend(t)
		return
	}
	p.blank()
	p.grid(t, maxRows)
}

// outlook says what an unfinished run is doing, and for how much longer.
func outlook(t service.Target) (facts []string) {
	if t.State.Ended() {
		return nil
	}
	if t.Stage != "" {
		facts = append(facts, t.Stage)
	}
	if t.TimeLeft > 0 && t.State != scheduler.Paused {
		facts = append(facts, "about "+roughly(time.Duration(t.TimeLeft))+" left")
	}
	return facts
}

func (p *page) bar(t service.Target) {
	facts := append([]string{fmt.Sprintf("%d/%d", t.Finished, t.Total)}, outlook(t)...)
	lead := []span{gap(2)}
	if width := min(40, p.Width*3/10); width > 0 {
		full := min(width, width*t.Finished/t.Total)
		lead = append(lead, state(t.State).tone.of(strings.Repeat("█", full)), faint.of(strings.Repeat("░", width-full)), gap(2))
	}
	p.wrap(plain.of(strings.Join(facts, ", ")), lead...)
}

// troubleRows names the machines that failed, were skipped or are down.
func troubleRows(machines []service.Machine) [][]span {
	type trouble struct {
		cell   cell
		detail string
	}
	var rows [][]span
	groups := groupBy(machines, func(m service.Machine) trouble { return trouble{cellOf(m), m.Detail} })
	for _, c := range []cell{failedCell, downCell, skippedCell} {
		for _, g := range groups {
			if g.key.cell == c {
				ids := ranges(each(g.items, func(m service.Machine) string { return m.ID }))
				rows = append(rows, []span{looks[c].tone.of(looks[c].label), plain.of(strings.TrimSuffix(ids+": "+g.key.detail, ": "))})
			}
		}
	}
	return rows
}

// Events shows events as they happen, with the time of day, and with their
// targets if the rollout has several.
func (s Screen) Events(events []scheduler.Event, several bool) string {
	return s.events(events, time.TimeOnly, several)
}

// History shows events with their full times.
func (s Screen) History(events []scheduler.Event) string {
	targets := map[string]bool{"": true}
	for _, e := range events {
		targets[e.Target.Key()] = true
	}
	return s.events(events, time.RFC3339, len(targets) > 2)
}

func (s Screen) events(events []scheduler.Event, layout string, named bool) string {
	p := s.page()
	for _, e := range events {
		p.event(e, layout, named)
	}
	return p.String()
}

func (p *page) event(e scheduler.Event, layout string, named bool) {
	t := plain
	switch e.Kind {
	case scheduler.EventFailure:
		t = bad
	case scheduler.EventState, scheduler.EventOrder:
		t = strong
	}
	message := e.Message
	if named && e.Target.Type != "" {
		message = e.Target.Short() + ": " + message
	}
	if e.By != "" {
		message += " (by " + e.By + ")"
	}
	p.wrap(t.of(message), faint.of(e.Time.UTC().Format(layout)), gap(2))
}

// List shows one line for each rollout.
func (s Screen) List(rollouts []service.Summary, now time.Time) string {
	rows := [][]span{each([]string{"NAME", "STATE", "TARGET", "AGE", "BY", "REASON"}, faint.of)}
	for _, r := range rollouts {
		// The state keeps its underscore here, so that columns split on spaces.
		rows = append(rows, []span{
			strong.of(r.Name), state(r.State).tone.of(string(r.State)), plain.of(cmp.Or(r.Subject, "-")),
			plain.of(age(now.Sub(r.Submitted))), plain.of(cmp.Or(r.By, "-")), plain.of(r.Message),
		})
	}
	p := s.page()
	p.table(0, rows)
	return p.String()
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return fmt.Sprintf("%dd", d/day)
	}
	return roughly(d)
}
