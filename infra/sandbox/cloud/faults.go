package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Fault makes calls go wrong, with either a Status or an Effect. With no Nth, Count, From
// or Until it strikes every call that matches.
type Fault struct {
	// Method and Path choose calls as those of a Match do.
	Method string `json:"method,omitempty" yaml:"method"`
	Path   string `json:"path,omitempty" yaml:"path"`
	// Nth is the first matching call to strike, from 1. Count is how many, by default one.
	Nth   int `json:"nth,omitempty" yaml:"nth"`
	Count int `json:"count,omitempty" yaml:"count"`
	// From and Until bound the time in which calls match, counted from the start.
	From  time.Duration `json:"from,omitempty" yaml:"from"`
	Until time.Duration `json:"until,omitempty" yaml:"until"`

	// Status refuses the call, with no effect.
	Status int `json:"status,omitempty" yaml:"status"`
	// RetryAfter is by default, for a 429, the time left to Until, or else a minute.
	RetryAfter time.Duration `json:"retry_after,omitempty" yaml:"retry_after"`
	Effect     FaultEffect   `json:"effect,omitempty" yaml:"effect"`
	// HangFor is how long a hung operation takes to fail. The default is 90 minutes.
	HangFor time.Duration `json:"hang_for,omitempty" yaml:"hang_for"`
	// Code and Message replace those of the error.
	Code    string `json:"code,omitempty" yaml:"code"`
	Message string `json:"message,omitempty" yaml:"message"`
}

// FaultEffect is what goes wrong with a call that is accepted.
type FaultEffect string

// The effects of a fault.
const (
	LostReply      FaultEffect = "lost_reply"      // the call takes effect and the connection drops
	EmptyList      FaultEffect = "empty_list"      // a read is answered with a list of nothing
	OperationFails FaultEffect = "operation_fails" // its machines end failed, and unchanged
	OperationHangs FaultEffect = "operation_hangs" // the same, after HangFor
)

// Match chooses calls. What it leaves out matches anything.
type Match struct {
	Method string `json:"method,omitempty" yaml:"method"`
	// Path is text that the call's path contains, in any case. A final $ ties it to the end.
	Path string `json:"path,omitempty" yaml:"path"`
	// Nth is which of the matching calls is meant. The default is the first.
	Nth int `json:"nth,omitempty" yaml:"nth"`
}

func (m Match) fits(r *request) bool {
	return (m.Method == "" || strings.EqualFold(m.Method, r.method)) &&
		strings.Contains(strings.ToLower(r.path)+"$", strings.ToLower(m.Path))
}

func (f *Fault) validate() error {
	effects := []FaultEffect{LostReply, EmptyList, OperationFails, OperationHangs}
	switch {
	case (f.Status == 0) == (f.Effect == ""):
		return errors.New("give either status or effect")
	case f.Status != 0 && (f.Status < 400 || f.Status > 599):
		return fmt.Errorf("status is %d, want 400 to 599", f.Status)
	case f.Effect != "" && !slices.Contains(effects, f.Effect):
		return fmt.Errorf("effect is %q, want one of %v", f.Effect, effects)
	case f.Nth < 0 || f.Count < 0 || min(f.From, f.Until, f.RetryAfter, f.HangFor) < 0:
		return errors.New("counts and times cannot be negative")
	case f.Until != 0 && f.Until <= f.From:
		return errors.New("until must be after from")
	}
	return nil
}

type armedFault struct {
	Fault
	seen int
}

// faultFor counts a call against every fault, and returns the first that strikes it.
func (c *Cloud) faultFor(r *request) *Fault {
	var struck *Fault
	for i := range c.faults {
		if f := &c.faults[i]; f.strikes(r, c.now.Sub(c.start)) && struck == nil {
			struck = &f.Fault
		}
	}
	return struck
}

func (f *armedFault) strikes(r *request, elapsed time.Duration) bool {
	needsOperation := f.Effect == OperationFails || f.Effect == OperationHangs
	if !(Match{Method: f.Method, Path: f.Path}).fits(r) || (needsOperation && !r.writes()) ||
		elapsed < f.From || (f.Until != 0 && elapsed >= f.Until) {
		return false
	}
	f.seen++
	first := max(f.Nth, 1)
	return (f.Nth == 0 && f.Count == 0) || (f.seen >= first && f.seen < first+max(f.Count, 1))
}

func (c *Cloud) faultReply(f *Fault) reply {
	if f.Status == http.StatusTooManyRequests {
		wait := time.Minute
		if f.Until != 0 {
			wait = c.start.Add(f.Until).Sub(c.now)
		}
		return c.tooManyRequests("SubscriptionMaximum", 0, cmp.Or(f.RetryAfter, wait))
	}
	code, message := strings.ReplaceAll(http.StatusText(f.Status), " ", ""), "The request failed. Please retry later."
	if f.Status == http.StatusForbidden {
		code, message = "AuthorizationFailed", "The client does not have authorization to perform this action over this scope."
	}
	answer := refusal(f.Status, cmp.Or(f.Code, code, "Error"), "%s", cmp.Or(f.Message, message)).reply()
	if f.RetryAfter > 0 {
		answer = answer.retryAfter(f.RetryAfter)
	}
	return answer
}

// operationFault says how an operation fails, and after how long if it hangs. f may be nil.
func (f *Fault) operationFault() (doom *apiError, hang time.Duration) {
	if f == nil || f.Effect == LostReply || f.Effect == EmptyList {
		return nil, 0
	}
	code, message := "InternalExecutionError", "An internal execution error occurred. Please retry later."
	if f.Effect == OperationHangs {
		code, message = "OSProvisioningTimedOut", "Provisioning did not finish in the allotted time."
		hang = cmp.Or(f.HangFor, 90*time.Minute)
	}
	return &apiError{Code: cmp.Or(f.Code, code), Message: cmp.Or(f.Message, message)}, hang
}
