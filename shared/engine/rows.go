package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/base/codec"
	"github.com/azroll/azroll/shared/state/store"
)

// format is the version of everything that the engine stores.
const format = 2

// A row is a stored value and the version at which it was read.
type row[T any] struct {
	name    string
	version store.Version
	value   T
}

// envelope is a row as it is stored.
type envelope[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// load reads a row. One that does not exist is zero, and saving it creates it.
func load[T any](ctx context.Context, s store.Store, partition, name string) (*row[T], error) {
	stored, err := s.Get(ctx, partition, name)
	if errors.Is(err, store.ErrNotFound) {
		return &row[T]{name: name}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	return decode[T](stored)
}

// loadAll reads the rows whose names start with prefix.
func loadAll[T any](ctx context.Context, s store.Store, partition, prefix string) ([]*row[T], error) {
	return loadSome[T](ctx, s, partition, prefix, func(store.Record) bool { return true })
}

// loadSome is [loadAll] for the rows that are wanted. The others are not decoded.
func loadSome[T any](ctx context.Context, s store.Store, partition, prefix string, wanted func(store.Record) bool) ([]*row[T], error) {
	stored, err := s.List(ctx, partition, prefix)
	if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	stored = slices.DeleteFunc(stored, func(r store.Record) bool { return !wanted(r) })
	rows := make([]*row[T], len(stored))
	for i := range stored {
		if rows[i], err = decode[T](stored[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func decode[T any](stored store.Record) (*row[T], error) {
	r := &row[T]{name: stored.Row, version: stored.Version}
	found := gjson.GetBytes(stored.Value, "format").Int()
	if found > format {
		return nil, fmt.Errorf("a newer azroll wrote this state (format %d; this version reads %d), so upgrade azroll", found, format)
	}
	if err := codec.Decode(stored.Value, &envelope[T]{Value: &r.value}); err != nil {
		return nil, fmt.Errorf("the stored record %s is damaged: %w", stored.Row, err)
	}
	if old, ok := any(&r.value).(migrator); ok && found == 1 {
		old.migrate()
	}
	return r, nil
}

func (r *row[T]) exists() bool { return r.version != store.Absent }

// put writes the row, provided that nobody else has since it was read.
func (r *row[T]) put() store.Write { return write(r.name, r.value, r.version) }

// remove deletes the row, on the same condition, if it exists.
func (r *row[T]) remove() []store.Write {
	if !r.exists() {
		return nil
	}
	return []store.Write{{Row: r.name, If: r.version, Delete: true}}
}

func write[T any](name string, value T, version store.Version) store.Write {
	return store.Write{Row: name, Value: codec.Encode(envelope[T]{Format: format, Value: &value}), If: version}
}

func (e *Engine) commit(ctx context.Context, partition string, writes ...store.Write) error {
	if err := e.store.Commit(ctx, partition, writes...); err != nil {
		return fmt.Errorf("save state: %w", err)
	}
	return nil
}

// untilSaved repeats a read, change and commit for as long as it loses a race.
func untilSaved(attempt func() error) error {
	const tries = 10
	err := attempt()
	for n := 1; n < tries && errors.Is(err, store.ErrConflict); n++ {
		err = attempt()
	}
	return err
}

func ignoreConflict(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}
