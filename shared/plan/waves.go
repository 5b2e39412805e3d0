package plan

import (
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// A Wave is a group of a plan's targets, which name it.
type Wave struct {
	Name        string           `json:"name"`
	MaxParallel int              `json:"max_parallel"`
	Bake        request.Duration `json:"bake,omitempty"`
	Approval    bool             `json:"approval,omitempty"`
	// Digest is what an approval of the wave is for.
	Digest string `json:"digest"`
}

// Group completes a plan from its targets.
func (p *Plan) Group(waves []request.Wave) {
	var all []string
	for _, t := range p.Targets {
		all = append(all, t.Digest)
	}
	p.Digest = Combine(all)
	for _, w := range waves {
		wave := Wave{Name: w.Name, MaxParallel: w.MaxParallel, Bake: w.Bake}
		var digests []string
		for _, t := range p.Targets {
			if t.Wave == w.Name {
				digests, wave.Approval = append(digests, t.Digest), wave.Approval || t.Approval
			}
		}
		wave.Digest = Combine(digests)
		p.Waves = append(p.Waves, wave)
	}
}

// Combine returns one digest for several targets'.
func Combine(digests []string) string {
	if len(digests) == 1 {
		return digests[0]
	}
	return Digest(digests)
}

// Empty reports whether the plan would change nothing.
func (t *Target) Empty() bool {
	return len(t.Changes) == 0 && len(t.Restores) == 0 && t.Action == field.None
}

// Opens returns the first moment from now at which a disruption may start: one
// inside both the strategy's window and the owner's. It is zero if there is none.
func (t *Target) Opens(s request.Strategy, now time.Time) time.Time {
	if t.Action == field.None {
		return now
	}
	for at := now; at.Sub(now) < 15*24*time.Hour; {
		next := at
		for _, w := range []*request.Window{s.Window, t.OwnerWindow} {
			if w != nil {
				next = w.Next(next)
			}
		}
		if next.Equal(at) {
			return at
		}
		at = next
	}
	return time.Time{}
}

// CheckWindows refuses a plan that could never start, and notes a wait.
func (t *Target) CheckWindows(now time.Time) {
	switch opens := t.Opens(t.Strategy, now); {
	case opens.IsZero():
		t.Refuse(OwnerLimit, "strategy.window (%s) is never open together with the owner's tag azroll-window (%s)", t.Strategy.Window, t.OwnerWindow)
	case opens.After(now):
		t.Note("No machine is disrupted before the window opens, at %s.", opens.UTC().Format("2006-01-02 15:04 MST"))
	}
}
