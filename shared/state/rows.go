// Package state holds what azroll stores: its records, where each is kept, and how
// one is changed without losing a race. The stores are below it.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/base/codec"
	"github.com/azroll/azroll/shared/state/store"
)

// format is the version of everything that azroll stores.
const format = 2

// A DB is a store that holds azroll's records.
type DB struct{ store.Store }

// A Row is a stored value, with where and at which version it was read.
type Row[T any] struct {
	Name  string
	Value T

	db        DB
	partition string
	version   store.Version
}

// envelope is a row as it is stored.
type envelope[T any] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// Load reads a row. One that does not exist is zero, and saving it creates it.
func Load[T any](ctx context.Context, db DB, partition, name string) (*Row[T], error) {
	stored, err := db.Get(ctx, partition, name)
	if errors.Is(err, store.ErrNotFound) {
		return &Row[T]{Name: name, db: db, partition: partition}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	return decode[T](db, partition, stored)
}

// LoadAll reads the rows whose names start with prefix.
func LoadAll[T any](ctx context.Context, db DB, partition, prefix string) ([]*Row[T], error) {
	return LoadSome[T](ctx, db, partition, prefix, func(store.Record) bool { return true })
}

// LoadSome is [LoadAll] for the rows that are wanted. The others are not decoded.
func LoadSome[T any](ctx context.Context, db DB, partition, prefix string, wanted func(store.Record) bool) ([]*Row[T], error) {
	stored, err := db.List(ctx, partition, prefix)
	if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	stored = slices.DeleteFunc(stored, func(r store.Record) bool { return !wanted(r) })
	rows := make([]*Row[T], len(stored))
	for i := range stored {
		rows[i], err = decode[T](db, partition, stored[i])
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func decode[T any](db DB, partition string, stored store.Record) (*Row[T], error) {
	r := &Row[T]{Name: stored.Row, db: db, partition: partition, version: stored.Version}
	found := gjson.GetBytes(stored.Value, "format").Int()
	if found > format {
		return nil, fmt.Errorf("a newer azroll wrote this state (format %d; this version reads %d), so upgrade azroll", found, format)
	}
	if err := codec.Decode(stored.Value, &envelope[T]{Value: &r.Value}); err != nil {
		return nil, fmt.Errorf("the stored record %s is damaged: %w", stored.Row, err)
	}
	if found == 1 {
		migrate(&r.Value)
	}
	return r, nil
}

// Exists reports whether the row was in the store when it was read.
func (r *Row[T]) Exists() bool { return r.version != store.Absent }

// Put returns the write that stores the row, provided that nobody else has since it was read.
func (r *Row[T]) Put() store.Write { return Write(r.Name, r.Value, r.version) }

// Remove returns the write that deletes the row on the same condition, or none if it does not exist.
func (r *Row[T]) Remove() []store.Write {
	if !r.Exists() {
		return nil
	}
	return []store.Write{{Row: r.Name, If: r.version, Delete: true}}
}

// Write returns the write that stores a value, provided that its row is at the version.
func Write[T any](name string, value T, version store.Version) store.Write {
	return store.Write{Row: name, Value: codec.Encode(envelope[T]{Format: format, Value: &value}), If: version}
}

// Save commits writes to one partition, all or none, in a single attempt.
func (db DB) Save(ctx context.Context, partition string, writes ...store.Write) error {
	if err := db.Commit(ctx, partition, writes...); err != nil {
		return fmt.Errorf("save state: %w", err)
	}
	return nil
}
