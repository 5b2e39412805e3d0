package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// New starts the plan of a target.
func New(in Input, kind string) Target {
	t := Target{ID: in.Target, Kind: kind, Strategy: in.Request.Strategy, Changes: []Change{}, Machines: []Machine{}}
	if in.Audit {
		t.Audit = &Audit{}
	}
	return t
}

// Refuse refuses the plan. The first reason stands. An audit goes on, unless it
// has no target to look at.
func (t *Target) Refuse(code Code, format string, args ...any) {
	if t.Audit != nil && code == TargetNotFound && t.Refusal != nil && t.Refusal.Code == NotOptedIn {
		t.Refusal = nil // A deleted pool took its tags with it, and did not opt out.
	}
	if t.Audit == nil || code == TargetNotFound || code == NotAuthorized || code == NotOptedIn {
		t.Bar(code, format, args...)
	}
}

// Bar refuses the plan even in an audit, which [Target.Refuse] lets go on.
func (t *Target) Bar(code Code, format string, args ...any) {
	if t.Refusal == nil {
		t.Refusal = Because(code, format, args...)
	}
}

// Note adds a consequence that the operator should know.
func (t *Target) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.Notes, note) {
		t.Notes = append(t.Notes, note)
	}
}

// Check records a preflight result, and refuses the plan if it failed.
func (t *Target) Check(name string, outcome Outcome, detail string) {
	t.Checks = append(t.Checks, Check{Name: name, Outcome: outcome, Detail: detail})
	if outcome == Failed {
		t.Refuse(PreflightFailed, "%s", detail)
	}
}

// Add says what happens to one machine.
func (t *Target) Add(m Machine) {
	t.Machines = append(t.Machines, m)
	if !m.Skipped {
		t.Action = max(t.Action, m.Action)
	}
}

// Show puts changes into words.
func Show(table field.Table, changes []field.Change) []Change {
	shown := []Change{}
	for _, c := range changes {
		row := table.Of(c)
		line := Change{Field: c.Label(), From: row.Show(c.From), To: row.Show(c.To), Action: row.Action}
		if row.Secret {
			line.From = "(not readable)"
		}
		shown = append(shown, line)
	}
	return shown
}

// Seal sets the plan's digest. It covers what is written and how disruptive
// that is, so that a machine more or less does not void a reviewed plan. more is
// whatever else a reviewer of this kind of plan relies on.
func (t *Target) Seal(changes []field.Change, pins []Pin, more ...string) {
	digest := func(strategy request.Strategy) string {
		own := Digest(struct {
			Target   string
			Changes  []field.Change
			Pins     []Pin
			Action   field.Action
			Strategy request.Strategy
		}{t.ID.Key(), changes, pins, t.Action, strategy})
		if len(changes) > 0 { // Leave out the restores, so that the digest holds if someone restores the undo note meanwhile.
			return Combine(slices.Concat([]string{own}, more))
		}
		return Combine(slices.Concat([]string{own}, more, t.Restores))
	}
	t.Digest, t.Content = digest(t.Strategy), digest(request.Strategy{})
}

// Rounds returns how many batches it takes to roll machines,
// given the zone of each.
func Rounds(zones []string, maxUnavailable, canary int, crossZone bool) int {
	maxUnavailable, canary = max(maxUnavailable, 1), min(canary, len(zones))
	perZone := map[string]int{}
	for _, zone := range zones[canary:] {
		if crossZone {
			zone = ""
		}
		perZone[zone]++
	}
	rounds := (canary + maxUnavailable - 1) / maxUnavailable
	for _, n := range perZone {
		rounds += (n + maxUnavailable - 1) / maxUnavailable
	}
	return rounds
}

// EstimateRoll sets the estimate, from the usual time to write the target and
// for one machine to come back healthy.
func (t *Target) EstimateRoll(write, perMachine time.Duration) {
	var zones []string
	for _, m := range t.Machines {
		if m.Action > field.None && !m.Skipped {
			zones = append(zones, m.Zone)
		}
	}
	rounds := Rounds(zones, t.MaxUnavailable, t.Strategy.Canary, t.Strategy.CrossZone)
	t.Estimate = request.Duration(write + time.Duration(rounds)*(perMachine+time.Duration(t.Strategy.MinHealthyTime)))
}

// UntilRefused takes the steps of planning in order, and stops at an error or as
// soon as the target is refused.
func (t *Target) UntilRefused(steps ...func() error) error {
	for _, step := range steps {
		if t.Refusal != nil {
			return nil
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
