// Package kind says what azroll needs of a type of target. Each kind is a package
// below this one, and package kinds lists them.
package kind

import (
	"context"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Kind knows one type of target: how to read it, what remains to be done to
// it, and how to send each action.
type Kind interface {
	Type() resource.Type
	Fields() field.Table
	// Azure returns the client that the kind calls through.
	Azure() *azure.Client
	// Plan only reads. What it refuses is in the result, and is no error.
	Plan(ctx context.Context, in plan.Input) (plan.Result, error)
	// Observe reads the target and describes the rest of the run's course.
	// glance allows it to read the machines alone.
	Observe(ctx context.Context, run *scheduler.Run, glance bool) (scheduler.Work, error)
	// Undo says what a rollback of the run would write, without reading anything.
	Undo(run *scheduler.Run) (plan.Undo, error)
	// Send makes an operation's one call.
	Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, secrets field.Secrets) (scheduler.Receipt, error)
	// Poll asks how an operation stands.
	Poll(ctx context.Context, url string) (scheduler.Receipt, error)
}

// A Set is the kinds that an engine has.
type Set struct {
	ByType map[resource.Type]Kind
	Tables request.Tables
}

// NewSet indexes some kinds.
func NewSet(kinds []Kind) Set {
	s := Set{ByType: map[resource.Type]Kind{}, Tables: request.Tables{}}
	for _, k := range kinds {
		s.ByType[k.Type()] = k
		s.Tables[k.Type()] = k.Fields()
	}
	return s
}

// Of returns the kind of a target.
func (s Set) Of(id resource.ID) (Kind, error) {
	k, ok := s.ByType[id.Type]
	if !ok {
		return nil, plan.Because(plan.Unsupported, "this version cannot roll a %s", id.Type)
	}
	return k, nil
}
