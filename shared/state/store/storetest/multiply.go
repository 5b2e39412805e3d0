package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/state/store"
)

// Multiply fills a store for a benchmark. It copies the rows under a prefix that
// have name in their key, with a new name in each copy's key and value.
func Multiply(tb testing.TB, s store.Store, partition, prefix, name string, copies int) {
	tb.Helper()
	rows, err := s.List(tb.Context(), partition, prefix)
	if err != nil {
		tb.Fatal(err)
	}
	rows = slices.DeleteFunc(rows, func(r store.Record) bool { return !strings.Contains(r.Row, name) })
	var writes []store.Write
	for n := range copies {
		rename := strings.NewReplacer(name, fmt.Sprint("copy-", n)).Replace
		for _, r := range rows {
			writes = append(writes, store.Write{Row: rename(r.Row), Value: []byte(rename(string(r.Value)))})
		}
	}
	for batch := range slices.Chunk(writes, 40) {
		if err := s.Commit(tb.Context(), partition, batch...); err != nil {
			tb.Fatal(err)
		}
	}
}
