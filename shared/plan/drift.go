package plan

import (
	"fmt"
	"slices"
)

// A Drift is a way in which a target is not as it should be.
type Drift string

// The kinds of drift.
const (
	ModelDiffers  Drift = "model_differs"
	BehindModel   Drift = "behind_model"
	BehindLatest  Drift = "behind_latest"
	OwesAction    Drift = "owes_action"
	LeftoverPool  Drift = "leftover_pool"
	UnownedNote   Drift = "unowned_note"
	TargetDeleted Drift = "target_deleted"
	// Unreadable is no drift, but nor is it an all-clear.
	Unreadable Drift = "unreadable"
)

// A Finding is one drift of one target.
type Finding struct {
	Kind     Drift    `json:"kind"`
	Message  string   `json:"message"`
	Changes  []Change `json:"changes,omitempty"`
	Machines []string `json:"machines,omitempty"`
}

// An Audit is what a planner finds when it is asked only how a target stands.
type Audit struct {
	// Findings are those beyond the plan's own changes.
	Findings []Finding
	// Lagging is true if a machine that azroll may touch lacks some of its model.
	Lagging bool
	// Temporary is true of a pool that a rotation made to stand in for another.
	Temporary bool
	// Ignored names the fields that something else, such as autoscale, owns.
	Ignored []string
	// Baseline, if set, is the target status to compare the next change with.
	Baseline *TargetStatus
}

// Found adds a finding.
func (a *Audit) Found(f Finding, format string, args ...any) {
	f.Message = fmt.Sprintf(format, args...)
	a.Findings = append(a.Findings, f)
}

// HasFinding reports whether one of the findings is of a kind.
func HasFinding(findings []Finding, kind Drift) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == kind })
}
