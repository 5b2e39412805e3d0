package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

// An exitCode, as an error, ends a command that has already shown its result.
type exitCode int

const (
	exitOK exitCode = iota
	exitError
	exitChanges
	exitRefused
	exitUnsuccessful
	exitUnfinished
	exitPartial
)

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// outcome is the result of a command that ends with a rollout in this state.
func outcome(s scheduler.State) error {
	switch s {
	case scheduler.Succeeded:
		return nil
	case scheduler.Refused:
		return exitRefused
	case scheduler.RolledBack, scheduler.Stopped, scheduler.Failed, scheduler.Cancelled:
		return exitUnsuccessful
	case scheduler.Partial:
		return exitPartial
	default:
		return exitUnfinished
	}
}

// A usageError is a mistake in the command line itself.
type usageError struct {
	error
	command string
}

// The reason codes of failures that are the command line's own.
const (
	codeError       plan.Code = "error"
	codeUsage       plan.Code = "usage"
	codeNotFound    plan.Code = "not_found"
	codeInterrupted plan.Code = "interrupted"
)

// A failure is the JSON document of a command that has no other result.
type failure struct {
	ExitCode exitCode `json:"exit_code"`
	plan.Reason
	Problems []problem `json:"problems,omitempty"`
}

// exit reports a command's error, if it has not been shown, and picks the code.
func (a *app) exit(ctx context.Context, err error) int {
	if err == nil {
		return int(exitOK)
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	f := classify(ctx, err)
	text := f.Message
	if len(f.Problems) == 0 {
		text = "azroll: " + text
	}
	if usage, ok := errors.AsType[usageError](err); ok {
		text += fmt.Sprintf("\nRun `%s --help` for usage.", usage.command)
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(a.Err, render.Clean(line))
	}
	if a.format == jsonFormat {
		_ = a.printJSON(f) // The message and the code still tell.
	}
	return int(f.ExitCode)
}

func classify(ctx context.Context, err error) failure {
	f := failure{ExitCode: exitError, Reason: plan.Reason{Code: codeError, Message: strings.TrimSpace(err.Error())}}
	if invalid, ok := errors.AsType[invalidFile](err); ok {
		f.Code, f.Problems = plan.InvalidRequest, invalid.problems
		if invalid.unsupported {
			f.ExitCode, f.Code = exitRefused, plan.Unsupported
		}
	} else if reason, ok := errors.AsType[*plan.Reason](err); ok {
		if f.Code = reason.Code; f.Code != plan.InvalidRequest {
			f.ExitCode = exitRefused
		}
	} else if denial, ok := errors.AsType[*auth.Denial](err); ok {
		f.Code = denial.Code
	} else if _, ok := errors.AsType[usageError](err); ok {
		f.Code = codeUsage
	} else if errors.Is(err, service.ErrNotFound) {
		f.Code, f.Message = codeNotFound, f.Message+"; `azroll list` shows the names"
	} else if ctx.Err() != nil {
		f.ExitCode, f.Reason = exitUnfinished, plan.Reason{Code: codeInterrupted, Message: "interrupted"}
	} else if _, ok := errors.AsType[*url.Error](err); ok {
		f.Message += "; `azroll doctor` looks for the cause"
	}
	return f
}
