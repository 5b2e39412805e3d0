package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	fileName = "azroll.db"

	// When SQLite moves rows between pages it leaves copies behind, even with
	// secure_delete. A page of padding pushes the value into overflow pages,
	// which never move and are zeroed when they are freed.
	schema = `CREATE TABLE IF NOT EXISTS records (
		part    TEXT NOT NULL,
		name    TEXT NOT NULL,
		version TEXT NOT NULL,
		padding BLOB NOT NULL,
		value   BLOB,
		PRIMARY KEY (part, name)
	) STRICT`

	// lockTimeout is how long a call waits for another process to finish.
	lockTimeout = 30 * time.Second
	lockRetry   = 5 * time.Millisecond
)

// Open opens the store in dir. It creates the folder and the database if they
// are missing, for their owner alone.
func Open(ctx context.Context, dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("the state folder has no name")
	}
	path, err := createFile(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot keep state in the folder %s: %w", dir, err)
	}
	db, err := sql.Open("sqlite", address(path))
	if err != nil {
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	// Goroutines queue fairly for one connection, but would poll for a file lock.
	db.SetMaxOpenConns(1)
	s := &Store{db: db, path: path}
	err = s.do(ctx, func() error {
		_, err := db.ExecContext(ctx, schema)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// Close releases the database.
func (s *Store) Close() error { return s.db.Close() }

// creating keeps SQLite from locking a file that createFile still has open:
// closing any descriptor of a file drops all of the process's locks on it.
var creating sync.Mutex

// createFile makes the database private before SQLite first writes to it.
// SQLite gives the journal the same permissions.
func createFile(dir string) (string, error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	creating.Lock()
	defer creating.Unlock()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return path, nil
	}
	if err != nil {
		return "", err
	}
	return path, file.Close()
}

// address returns the URI that opens path with the store's settings.
func address(path string) string {
	settings := url.Values{
		// Every lock is taken before the first write, so a commit never waits.
		"_txlock": {"exclusive"},
		"_pragma": {
			// Short, since SQLite's own wait does not notice a cancelled context.
			"busy_timeout(100)",
			// Small, since each row is padded by a page.
			"page_size(1024)",
			// Rows hold secrets for a time. A write-ahead log would keep old
			// values; this journal is emptied by each commit.
			"journal_mode(truncate)",
			"secure_delete(on)",
			"temp_store(memory)",
			"synchronous(full)",
			"fullfsync(on)",
		},
	}
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: settings.Encode(),
	}
	return uri.String()
}

// do runs op, again while another process holds the lock, and explains its error.
func (s *Store) do(ctx context.Context, op func() error) error {
	deadline := time.Now().Add(lockTimeout)
	for {
		err := op()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if resultCode(err) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			return s.explain(err)
		}
		time.Sleep(lockRetry)
	}
}

// resultCode returns SQLite's primary code for err, or SQLITE_OK if it has none.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		return failure.Code() & 0xff
	}
	return codes.SQLITE_OK
}

func (s *Store) explain(err error) error {
	var cause string
	switch resultCode(err) {
	case codes.SQLITE_OK:
		return err
	case codes.SQLITE_BUSY:
		cause = "has been locked by another process for " + lockTimeout.String() + "; is an azroll suspended?"
	case codes.SQLITE_FULL:
		cause = "cannot grow, because the disk is full; nothing was saved"
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM:
		cause = "cannot be written; check its permissions and its folder's"
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		cause = "is damaged, or is not azroll's"
	default:
		cause = "cannot be used"
	}
	return fmt.Errorf("state file %s %s (%w)", s.path, cause, err)
}
