// Package memory is a store that lives in one process, for simulation and tests.
package memory

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// Store implements [store.Store]. Its versions come from a counter, so that a
// simulation repeats exactly.
type Store struct {
	mu         sync.RWMutex
	partitions map[string]map[string]store.Record
	commits    uint64
}

// New returns an empty store.
func New() *Store { return &Store{partitions: map[string]map[string]store.Record{}} }

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, partition, row string) (store.Record, error) {
	if err := limits.CheckGet(partition, row); err != nil {
		return store.Record{}, err
	}
	if err := ctx.Err(); err != nil {
		return store.Record{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	record, ok := s.partitions[partition][row]
	if !ok {
		return store.Record{}, fmt.Errorf("row %s: %w", row, store.ErrNotFound)
	}
	return clone(record), nil
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, partition, prefix string) ([]store.Record, error) {
	if err := limits.CheckList(partition, prefix); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var records []store.Record
	for row, record := range s.partitions[partition] {
		if strings.HasPrefix(row, prefix) {
			records = append(records, clone(record))
		}
	}
	slices.SortFunc(records, func(a, b store.Record) int { return strings.Compare(a.Row, b.Row) })
	return records, nil
}

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, partition string, writes ...store.Write) error {
	if err := limits.CheckCommit(partition, writes); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := s.partitions[partition]
	for _, w := range writes {
		if err := limits.CheckVersion(w, rows[w.Row].Version); err != nil {
			return err
		}
	}
	if rows == nil {
		rows = map[string]store.Record{}
		s.partitions[partition] = rows
	}
	s.commits++
	version := store.Version(strconv.FormatUint(s.commits, 10))
	for _, w := range writes {
		if w.Delete {
			delete(rows, w.Row)
		} else {
			rows[w.Row] = clone(store.Record{Row: w.Row, Value: w.Value, Version: version})
		}
	}
	return nil
}

// clone keeps the store's values apart from its callers' buffers.
func clone(r store.Record) store.Record {
	r.Value = bytes.Clone(r.Value)
	return r
}
