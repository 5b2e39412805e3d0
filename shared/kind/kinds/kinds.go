// Package kinds lists the kinds of target. Nothing else imports their drivers.
package kinds

import (
	"context"
	"encoding/json"

	"github.com/azroll/azroll/shared/kind"

	"github.com/azroll/azroll/shared/azure"
	pools "github.com/azroll/azroll/shared/kind/nodepool/driver"
	scalesets "github.com/azroll/azroll/shared/kind/scaleset/driver"
	vms "github.com/azroll/azroll/shared/kind/vm/driver"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

type driver interface {
	kind.Kind
	// Snapshot returns a target's documents as Azure has them.
	Snapshot(ctx context.Context, id resource.ID) ([]json.RawMessage, error)
}

func all(c *azure.Client) []driver {
	return []driver{scalesets.Driver{Client: c}, pools.New(c), vms.Driver{Client: c}}
}

// Tables holds each kind's field table.
var Tables = func() request.Tables {
	tables := request.Tables{}
	for _, k := range all(nil) {
		tables[k.Type()] = k.Fields()
	}
	return tables
}()

// All returns every kind, calling Azure through c.
func All(c *azure.Client) []kind.Kind {
	var kinds []kind.Kind
	for _, k := range all(c) {
		kinds = append(kinds, k)
	}
	return kinds
}
