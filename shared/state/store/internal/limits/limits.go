// Package limits holds every store to what Table Storage accepts, so that a
// commit that works in one store works in all of them.
package limits

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/pack"
)

const (
	// MaxKey is the length of the longest partition or row key.
	MaxKey = 256
	// MaxOperations is the most entities that one commit may write. A record
	// takes one for each part of its value.
	MaxOperations = 100
	// PartSize is how much of a value one entity holds. It keeps an entity
	// below 1 MiB even when that is measured in base64, as Azurite does.
	PartSize = 704 << 10
	// MaxRecord is the largest value after compression, 2.75 MiB.
	MaxRecord = 4 * PartSize
	// MaxCommit is the largest transaction on the wire, where values are base64:
	// 4 MiB, less 1 KiB for each operation that may remove an old value's part.
	MaxCommit = 4<<20 - MaxOperations<<10

	// AfterKeys sorts after every character that a key may hold.
	AfterKeys = "~"

	// entityOverhead bounds what one entity adds to a transaction besides its
	// value: its headers, its property names, and its keys in URL and body.
	entityOverhead = 4 << 10
)

// CheckGet checks the keys of one record.
func CheckGet(partition, row string) error {
	if err := checkKey("partition", partition); err != nil {
		return err
	}
	return checkKey("row", row)
}

// CheckList checks the keys of a listing. The prefix may be empty.
func CheckList(partition, prefix string) error {
	if prefix == "" {
		return checkKey("partition", partition)
	}
	return CheckGet(partition, prefix)
}

// CheckCommit checks the keys, number and size of a commit's writes.
func CheckCommit(partition string, writes []store.Write) error {
	if err := checkWrites(partition, writes); err != nil {
		return err
	}
	// What fits as it is also fits compressed, which spares most commits the work.
	if checkSizes(writes, func(i int) int { return len(writes[i].Value) + pack.Overhead }) == nil {
		return nil
	}
	_, err := PackCommit(partition, writes)
	return err
}

// PackCommit checks what [CheckCommit] does, and returns each write's value in
// its stored form.
func PackCommit(partition string, writes []store.Write) ([][]byte, error) {
	if err := checkWrites(partition, writes); err != nil {
		return nil, err
	}
	packed := make([][]byte, len(writes))
	for i, w := range writes {
		if !w.Delete {
			packed[i] = pack.Encode(w.Value)
		}
	}
	return packed, checkSizes(writes, func(i int) int { return len(packed[i]) })
}

func checkKey(kind, key string) error {
	switch {
	case key == "":
		return fmt.Errorf("the %s key is empty", kind)
	case len(key) > MaxKey:
		return fmt.Errorf("%s key %.40q... is %d bytes long; the limit is %d", kind, key, len(key), MaxKey)
	case strings.ContainsFunc(key, forbidden):
		return fmt.Errorf(`%s key %q may hold only ASCII letters, digits and "._:-"`, kind, key)
	}
	return nil
}

func forbidden(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return false
	default:
		return !strings.ContainsRune("._:-", r)
	}
}

func checkWrites(partition string, writes []store.Write) error {
	if err := checkKey("partition", partition); err != nil {
		return err
	}
	seen := make(map[string]bool, len(writes))
	for _, w := range writes {
		if err := checkKey("row", w.Row); err != nil {
			return err
		}
		switch {
		case seen[w.Row]:
			return fmt.Errorf("row %s is written twice in one commit", w.Row)
		case w.Delete && (w.If == store.Absent || w.If == store.Any):
			return fmt.Errorf("deleting row %s needs its exact version", w.Row)
		case !w.Delete && len(w.Value) > pack.MaxValue:
			return fmt.Errorf("%w: row %s is %d bytes; the limit is %d", store.ErrTooLarge, w.Row, len(w.Value), pack.MaxValue)
		}
		seen[w.Row] = true
	}
	return nil
}

// checkSizes checks a commit whose i-th value takes storedSize(i) bytes.
func checkSizes(writes []store.Write, storedSize func(i int) int) error {
	total, operations := 0, 0
	for i, w := range writes {
		size := storedSize(i)
		if size > MaxRecord {
			return fmt.Errorf("%w: row %s is %d bytes after compression; the limit is %d", store.ErrTooLarge, w.Row, size, MaxRecord)
		}
		parts := max(1, (size+PartSize-1)/PartSize)
		operations += parts
		total += base64.StdEncoding.EncodedLen(size) + parts*entityOverhead
	}
	if operations > MaxOperations {
		return fmt.Errorf("%w: a commit takes %d operations; the limit is %d", store.ErrTooLarge, operations, MaxOperations)
	}
	if total > MaxCommit {
		return fmt.Errorf("%w: a commit is %d bytes as sent; the limit is %d", store.ErrTooLarge, total, MaxCommit)
	}
	return nil
}

// CheckVersion returns [store.ErrConflict] unless w may be applied to a row
// that is at the current version.
func CheckVersion(w store.Write, current store.Version) error {
	if w.If != store.Any && w.If != current {
		return fmt.Errorf("row %s: %w", w.Row, store.ErrConflict)
	}
	return nil
}
