// Package sqlite is the embedded engine's store: one file that any number of
// processes share. A commit is on disk when it returns, and a value that was
// deleted or overwritten is erased from the file and its journal.
package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// Store implements [store.Store].
type Store struct {
	db   *sql.DB
	path string
}

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, partition, row string) (store.Record, error) {
	if err := limits.CheckGet(partition, row); err != nil {
		return store.Record{}, err
	}
	records, err := s.between(ctx, partition, row, row)
	if err != nil {
		return store.Record{}, err
	}
	if len(records) == 0 {
		return store.Record{}, fmt.Errorf("row %s: %w", row, store.ErrNotFound)
	}
	return records[0], nil
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, partition, prefix string) ([]store.Record, error) {
	if err := limits.CheckList(partition, prefix); err != nil {
		return nil, err
	}
	return s.between(ctx, partition, prefix, prefix+limits.AfterKeys)
}

// between returns the rows from first to last, inclusive.
func (s *Store) between(ctx context.Context, partition, first, last string) ([]store.Record, error) {
	var records []store.Record
	err := s.do(ctx, func() error {
		rows, err := s.db.QueryContext(ctx,
			`SELECT name, version, value FROM records WHERE part = ? AND name BETWEEN ? AND ? ORDER BY name`,
			partition, first, last)
		if err != nil {
			return err
		}
		records, err = scan(rows)
		return errors.Join(err, rows.Close())
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func scan(rows *sql.Rows) ([]store.Record, error) {
	var records []store.Record
	for rows.Next() {
		var r store.Record
		if err := rows.Scan(&r.Row, &r.Version, &r.Value); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, partition string, writes ...store.Write) error {
	if err := limits.CheckCommit(partition, writes); err != nil {
		return err
	}
	return s.do(ctx, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Once begun, a commit runs to its end, so an error means nothing was saved.
		return s.transact(context.WithoutCancel(ctx), partition, writes)
	})
}

func (s *Store) transact(ctx context.Context, partition string, writes []store.Write) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after Commit.
	version := rand.Text()
	for _, w := range writes {
		if err := apply(ctx, tx, partition, w, version); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func apply(ctx context.Context, tx *sql.Tx, partition string, w store.Write, version string) error {
	current := store.Absent
	err := tx.QueryRowContext(ctx, `SELECT version FROM records WHERE part = ? AND name = ?`, partition, w.Row).Scan(&current)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if err := limits.CheckVersion(w, current); err != nil {
		return err
	}
	if w.Delete {
		_, err = tx.ExecContext(ctx, `DELETE FROM records WHERE part = ? AND name = ?`, partition, w.Row)
		return err
	}
	_, err = tx.ExecContext(ctx,
		`REPLACE INTO records (part, name, version, padding, value) SELECT ?, ?, ?, zeroblob(page_size), ? FROM pragma_page_size`,
		partition, w.Row, version, w.Value)
	return err
}
