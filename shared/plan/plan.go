// Package plan describes what a request would do, and holds the rules that
// every kind's planner shares. A plan holds no secret.
package plan

import (
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A Plan is what a request would do to each of its targets.
type Plan struct {
	Name string `json:"name"`
	// Digest identifies the changes, but not the machines, which come and go.
	Digest  string   `json:"digest"`
	Targets []Target `json:"targets"`
	// Waves is empty for a request with one target.
	Waves []Wave `json:"waves,omitempty"`
}

// A Target is the plan for one target.
type Target struct {
	ID resource.ID `json:"id"`
	// Kind is the target's kind in words, such as "scale set".
	Kind   string `json:"kind"`
	Digest string `json:"digest"`
	Wave   string `json:"wave,omitempty"`
	// Approval is true if the plan runs only once it has been approved.
	Approval bool `json:"approval,omitempty"`
	// Refusal says why azroll will not run the plan. The rest may be incomplete.
	Refusal *Reason `json:"refusal,omitempty"`

	// Changes are the fields that the request changes.
	Changes []Change `json:"changes"`
	// Inherited is what machines that already lag their model would also take.
	Inherited []Change `json:"inherited,omitempty"`
	// Machines says what happens to each machine, including nothing.
	Machines []Machine `json:"machines"`
	// Removes is how many of them are deleted, where Azure chooses which.
	Removes int `json:"removes,omitempty"`
	// Action is the most that is done to any machine.
	Action field.Action `json:"action"`
	// Losses lists what is gone for good, beyond what each machine's action says.
	Losses []string `json:"losses,omitempty"`
	// Restores lists what an earlier rollout left suspended, and this one puts back.
	Restores []string `json:"restores,omitempty"`

	Strategy request.Strategy `json:"strategy"`
	// Ceiling is the owner's limit on max_unavailable, if there is one.
	Ceiling *request.Amount `json:"ceiling,omitempty"`
	// OwnerWindow is when the owner lets disruptions start, if that is limited.
	OwnerWindow *request.Window `json:"owner_window,omitempty"`
	// MaxUnavailable is how many machines may be down at once, of the Running ones.
	MaxUnavailable int `json:"window"`
	Running        int `json:"running,omitempty"`
	// Health says how a machine's health is judged.
	Health string `json:"health,omitempty"`
	// NoSignal is true if nothing checks the application on its machines.
	NoSignal bool `json:"no_signal,omitempty"`
	// AlertDelay is how long the slowest of the strategy's alert rules may take to fire.
	AlertDelay request.Duration `json:"alert_delay,omitempty"`
	// Undrained is true if Azure takes the machines down with their pods still on them.
	Undrained bool    `json:"undrained,omitempty"`
	Checks    []Check `json:"checks,omitempty"`
	// Irreversible lists what a rollback could not undo.
	Irreversible []string `json:"irreversible,omitempty"`
	// Notes are other consequences that the operator should know.
	Notes    []string         `json:"notes,omitempty"`
	Estimate request.Duration `json:"estimate"`

	// Audit is set only in a plan that was made for one.
	Audit *Audit `json:"-"`
	// Owner is what the owner's tags say, for [Target.CheckConsent].
	Owner Owner `json:"-"`
	// Content is the digest without the strategy.
	Content string `json:"-"`

	// implied is the most that the request consents to without max_disruption.
	implied field.Action
	// unchecked counts the running machines that it changes with no signal of their health.
	unchecked int
	// destroys says what the plan loses that only max_disruption: replace allows.
	destroys string
}

// A Change is one line of the diff, in words that are safe to show.
// From is empty for a value that is added, and To for one that is removed.
type Change struct {
	Field  string       `json:"field"`
	From   string       `json:"from,omitempty"`
	To     string       `json:"to,omitempty"`
	Action field.Action `json:"action"`
}

// A Machine is what happens to one machine, and why.
type Machine struct {
	ID     string       `json:"id"`
	Zone   string       `json:"zone,omitempty"`
	Action field.Action `json:"action"`
	// Why names the fields that call for the action, or why the machine is skipped.
	Why string `json:"why,omitempty"`
	// Skipped machines need the action but will not get it.
	Skipped bool `json:"skipped,omitempty"`
}

// A Check is the result of one preflight question.
type Check struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
}

// An Outcome is how a check came out.
type Outcome string

// The outcomes. Only Failed blocks a plan.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Unchecked Outcome = "unchecked"
)

// Refusal returns the first target's refusal, or nil if the plan can run.
func (p Plan) Refusal() *Reason {
	for _, t := range p.Targets {
		if t.Refusal != nil {
			return t.Refusal
		}
	}
	return nil
}

// Empty reports whether the plan would change nothing.
func (p Plan) Empty() bool {
	for _, t := range p.Targets {
		if !t.Empty() {
			return false
		}
	}
	return true
}
