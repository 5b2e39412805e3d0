// Package gate holds the conditions that a run must meet before it disrupts
// anything, one to a file. A gate is built from facts that its caller has already
// read, so nothing here does I/O or reads a clock.
//
// To add a gate, implement [Gate] in a new file, and add it to the list in the
// engine's gates.go. The scheduler needs no change.
package gate

import (
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// A Gate says whether a run may go forward. A rollback consults none.
type Gate interface {
	// Check may be called several times in one step, and must have no side effects.
	Check(now time.Time) Answer
}

// A Status is the kind of answer that a gate gives.
type Status int

const (
	// Open lets the run go on.
	Open Status = iota
	// Wait lets nothing new start. What is under way carries on.
	Wait
	// Fail means that the release has failed, so strategy.on_failure applies.
	// A run that has changed nothing yet cannot be the cause, and waits instead.
	Fail
)

// An Answer is what a gate says at one moment. The zero Answer is open.
type Answer struct {
	Status Status
	// Reason is nil if the gate is open.
	Reason *plan.Reason
	// RetryAt is when to ask again. It is zero if only a person can open the gate.
	// The run then rests, so the order that opens the gate must also wake it.
	RetryAt time.Time
	// BlocksSuccess is true if a run that has nothing left to start must still sit
	// out this wait before it succeeds, because the gate may yet fail the release.
	BlocksSuccess bool
}

// Closed reports whether the gate waits or has failed.
func (a Answer) Closed() bool { return a.Status != Open }

// Failed reports whether the gate has failed the release.
func (a Answer) Failed() bool { return a.Status == Fail }

// NeedsPerson reports whether the gate waits for something that time will not bring.
func (a Answer) NeedsPerson() bool { return a.Status == Wait && a.RetryAt.IsZero() }

// First checks gates in order, and returns the first answer that matches.
func First(gates []Gate, now time.Time, matches func(Answer) bool) (Answer, bool) {
	for _, g := range gates {
		if answer := g.Check(now); matches(answer) {
			return answer, true
		}
	}
	return Answer{}, false
}
