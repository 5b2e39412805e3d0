package state

import (
	"context"
	"errors"

	"github.com/azroll/azroll/shared/state/store"
)

// maxAttempts is how often an update is tried before its conflict is reported.
const maxAttempts = 10

// A Ref names one record. Calling it reads the record as it is now.
type Ref[T any] func(context.Context) (*Row[T], error)

// At refers to a row, which need not exist yet.
func At[T any](db DB, partition, name string) Ref[T] {
	return func(ctx context.Context) (*Row[T], error) { return Load[T](ctx, db, partition, name) }
}

// Update loads a record and commits the change that edit makes of it. If another
// writer got there first, it starts again from a fresh read, so edit may run
// several times. A nil change leaves the record as it is.
func Update[T any](ctx context.Context, ref Ref[T], edit func(*Row[T]) (*Change, error)) error {
	return Retry(func() error {
		row, err := ref(ctx)
		if err != nil {
			return err
		}
		change, err := edit(row)
		if err != nil || change == nil {
			return err
		}
		return change.Commit(ctx)
	})
}

// A Change is one transaction on a partition, and what is to follow if it succeeds.
type Change struct {
	db        DB
	partition string
	writes    []store.Write
	after     []func() error
}

// Save returns the change that stores the row's present value together with other
// writes to its partition. It conflicts if the row has changed since it was read.
func (r *Row[T]) Save(with ...store.Write) *Change {
	c := &Change{db: r.db, partition: r.partition}
	return c.Add(with...).Add(r.Put())
}

// Delete returns the change that removes the row, or nil if it does not exist.
func (r *Row[T]) Delete() *Change {
	if !r.Exists() {
		return nil
	}
	return &Change{db: r.db, partition: r.partition, writes: r.Remove()}
}

// Partition returns the partition that the change writes to.
func (c *Change) Partition() string { return c.partition }

// Add puts more writes into the transaction.
func (c *Change) Add(writes ...store.Write) *Change {
	c.writes = append(c.writes, writes...)
	return c
}

// Then adds something to do once the transaction has succeeded, such as sending a message.
func (c *Change) Then(do func() error) *Change {
	c.after = append(c.after, do)
	return c
}

// Commit makes one attempt at the transaction, and then does what follows it, in order.
func (c *Change) Commit(ctx context.Context) error {
	if err := c.db.Save(ctx, c.partition, c.writes...); err != nil {
		return err
	}
	for _, do := range c.after {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

// exhausted is a conflict that a [Retry] has given up on.
type exhausted struct{ error }

func (e exhausted) Unwrap() error { return e.error }

// Retry repeats an attempt for as long as it loses a race. Use [Update] unless the
// attempt changes several records. A Retry that gives up also ends any Retry
// around it, so that nested attempts do not multiply.
func Retry(attempt func() error) error {
	var err error
	for range maxAttempts {
		err = attempt()
		if !errors.Is(err, store.ErrConflict) || errors.As(err, new(exhausted)) {
			return err
		}
	}
	return exhausted{err}
}

// IgnoreConflict drops a conflict, for a write that does not matter once another has won.
func IgnoreConflict(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}
