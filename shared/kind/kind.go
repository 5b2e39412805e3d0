// Package kind says what azroll needs of a type of target. Each kind is a package
// below this one, and package kinds lists them.
package kind

import (
	"context"
	"encoding/json"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
)

// A Descriptor introduces a kind to the rest of azroll.
type Descriptor struct {
	Type resource.Type
	// Fields is what a request may set.
	Fields field.Table
	// Terraform lists the resource types whose changes azroll imports for the kind.
	Terraform []string
	// NewDriver returns a driver that calls Azure through a client.
	NewDriver func(*azure.Client) Kind
}

// Descriptors is a list of kinds.
type Descriptors []Descriptor

// Tables returns each kind's field table.
func (list Descriptors) Tables() request.Tables {
	tables := request.Tables{}
	for _, d := range list {
		tables[d.Type] = d.Fields
	}
	return tables
}

// Connect gives each kind a driver that calls Azure through c.
func (list Descriptors) Connect(c *azure.Client) Set {
	s := Set{ByType: map[resource.Type]Kind{}, Tables: list.Tables()}
	for _, d := range list {
		s.ByType[d.Type] = d.NewDriver(c)
	}
	return s
}

// A Kind knows one type of target: how to read it, what remains to be done to
// it, and how to send each action.
type Kind interface {
	// Azure returns the client that the kind calls through.
	Azure() *azure.Client
	// Plan only reads. What it refuses is in the result, and is no error.
	Plan(ctx context.Context, in plan.Input) (plan.Result, error)
	// Observe reads the target and describes the work that remains in the run's
	// direction. partial allows it to read the machines alone.
	Observe(ctx context.Context, run *scheduler.Run, partial bool) (scheduler.Work, error)
	// Undo says what a rollback of the run would write, without reading anything.
	Undo(run *scheduler.Run) (plan.Undo, error)
	// Send makes an operation's one call.
	Send(ctx context.Context, run *scheduler.Run, op *scheduler.Operation, secrets field.Secrets) (scheduler.Receipt, error)
	// Poll asks how an operation stands.
	Poll(ctx context.Context, url string) (scheduler.Receipt, error)
	// Snapshot returns a target's documents as Azure has them, for a rehearsal.
	Snapshot(ctx context.Context, id resource.ID) ([]json.RawMessage, error)
}

// A Set is the kinds that an engine has.
type Set struct {
	ByType map[resource.Type]Kind
	Tables request.Tables
}

// Of returns the kind of a target.
func (s Set) Of(id resource.ID) (Kind, error) {
	k, ok := s.ByType[id.Type]
	if !ok {
		return nil, plan.Because(plan.Unsupported, "this version cannot roll a %s", id.Type)
	}
	return k, nil
}
