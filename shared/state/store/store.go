// Package store is azroll's durable state: records in partitions, changed in
// conditional transactions. Every implementation obeys Table Storage's limits,
// so that what works on a laptop also works in the function app.
package store

import (
	"context"
	"errors"
)

// A Store keeps records. It is safe for use by many goroutines and processes.
//
// Partition and row keys are made of ASCII letters, digits and "._:-", and are
// at most 256 bytes long.
type Store interface {
	// Get returns one record, or ErrNotFound.
	Get(ctx context.Context, partition, row string) (Record, error)
	// List returns the records whose row starts with prefix, in row order.
	List(ctx context.Context, partition, prefix string) ([]Record, error)
	// Commit applies all of the writes or none. It returns ErrConflict if the
	// condition of one does not hold, and ErrTooLarge if they cannot fit.
	Commit(ctx context.Context, partition string, writes ...Write) error
}

// A Record is a stored value.
type Record struct {
	Row     string
	Value   []byte
	Version Version
}

// A Version identifies one write of a row. It is opaque, and never repeats for
// that row, even after a delete.
type Version string

const (
	// Absent is the version of a row that does not exist.
	Absent Version = ""
	// Any matches every version, and a row that does not exist.
	Any Version = "*"
)

// A Write stores or deletes one row, provided that its version is If.
type Write struct {
	Row   string
	Value []byte
	If    Version
	// Delete removes the row. It needs the exact version in If.
	Delete bool
}

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such record")
	ErrConflict = errors.New("the record was changed by someone else")
	ErrTooLarge = errors.New("the records are too large to store")
)
