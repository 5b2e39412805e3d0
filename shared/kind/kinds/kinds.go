// Package kinds lists the kinds of target. Nothing else imports their drivers.
package kinds

import (
	"github.com/azroll/azroll/shared/kind"
	nodepool "github.com/azroll/azroll/shared/kind/nodepool/driver"
	scaleset "github.com/azroll/azroll/shared/kind/scaleset/driver"
	vm "github.com/azroll/azroll/shared/kind/vm/driver"
)

// All has one line for each kind.
var All = kind.Descriptors{
	scaleset.Descriptor,
	nodepool.Descriptor,
	vm.Descriptor,
}

// Tables holds each kind's field table.
var Tables = All.Tables()
