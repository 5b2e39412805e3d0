// Package storetest is the conformance suite that every store must pass.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/azroll/azroll/shared/state/store"
)

// Run checks an empty store against the contract of [store.Store].
func Run(t *testing.T, s store.Store) {
	for i, test := range []struct {
		name string
		run  func(partition)
	}{
		{"a new store is empty", startsEmpty},
		{"values come back as written", roundTrip},
		{"a write needs its condition", conditions},
		{"a commit is all or nothing", atomicity},
		{"versions never repeat", versionsNeverRepeat},
		{"a listing is by prefix and in order", listing},
		{"a listing spans pages", longListing},
		{"partitions are apart", partitionsAreApart},
		{"a cancelled call does nothing", cancellation},
		{"invalid calls are refused", invalidCalls},
		{"the limits are Table Storage's", sizeLimits},
		{"a run of 1,000 instances fits", largeRuns},
		{"one of many creators wins", racingCreators},
		{"racing writers lose no update", racingWriters},
		{"unconditional writers all succeed", racingOverwriters},
		{"a reader never sees half a value", noTornReads},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(partition{T: t, store: s, name: fmt.Sprint("suite-", i)})
		})
	}
}

// A partition is the part of the store that one test has to itself.
type partition struct {
	*testing.T
	store store.Store
	name  string
}

func (p partition) try(writes ...store.Write) error {
	return p.store.Commit(p.Context(), p.name, writes...)
}

// commit ends the test unless the commit's outcome is want.
func (p partition) commit(want error, writes ...store.Write) {
	p.Helper()
	if err := p.try(writes...); !errors.Is(err, want) {
		p.Fatalf("Commit: got %v, want %v", err, want)
	}
}

func (p partition) get(row string) store.Record {
	p.Helper()
	record, err := p.store.Get(p.Context(), p.name, row)
	if err != nil {
		p.Fatalf("Get %s: %v", row, err)
	}
	return record
}

func (p partition) wantValue(row string, want []byte) {
	p.Helper()
	if got := p.get(row); got.Row != row || !bytes.Equal(got.Value, want) {
		p.Fatalf("Get %s: got row %s with %d bytes, %.20q; want %d bytes, %.20q", row, got.Row, len(got.Value), got.Value, len(want), want)
	}
}

func (p partition) wantRows(prefix string, want ...string) []store.Record {
	p.Helper()
	records, err := p.store.List(p.Context(), p.name, prefix)
	if err != nil {
		p.Fatalf("List %q: %v", prefix, err)
	}
	var got []string
	for _, r := range records {
		got = append(got, r.Row)
	}
	if !slices.Equal(got, want) {
		p.Fatalf("List %q: got %v, want %v", prefix, got, want)
	}
	return records
}

func put(row, value string, version store.Version) store.Write {
	return store.Write{Row: row, Value: []byte(value), If: version}
}

func remove(row string, version store.Version) store.Write {
	return store.Write{Row: row, If: version, Delete: true}
}

// Noise returns size bytes that cannot be compressed, the same for each seed.
func Noise(seed byte, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise) // It never fails.
	return noise
}

func startsEmpty(p partition) {
	if _, err := p.store.Get(p.Context(), p.name, "a"); !errors.Is(err, store.ErrNotFound) {
		p.Errorf("Get: got %v, want ErrNotFound", err)
	}
	p.commit(nil)
	p.wantRows("")
}

func roundTrip(p partition) {
	for i, value := range [][]byte{
		nil, {0}, []byte(`'é" ` + "\r\n--"), bytes.Repeat([]byte("text "), 1000),
		Noise(1, 1023), Noise(1, 64<<10-1), Noise(1, 64<<10), Noise(1, 200<<10),
	} {
		row := fmt.Sprint("Row_1.a:b-", i)
		buffer := bytes.Clone(value)
		p.commit(nil, store.Write{Row: row, Value: buffer})
		clear(buffer)
		clear(p.get(row).Value)
		p.wantValue(row, value)
	}
	p.commit(nil, put("Row_1.a:b-7", "short", store.Any))
	p.wantValue("Row_1.a:b-7", []byte("short"))
}

func conditions(p partition) {
	p.commit(nil, put("a", "1", store.Absent))
	p.commit(store.ErrConflict, put("a", "x", store.Absent))
	stale := p.get("a").Version
	p.commit(nil, put("a", "2", stale))
	p.commit(store.ErrConflict, put("a", "x", stale))
	p.commit(store.ErrConflict, remove("a", stale))
	p.wantValue("a", []byte("2"))

	p.commit(nil, put("a", "3", store.Any), put("b", "3", store.Any))
	p.wantValue("a", []byte("3"))
	last := p.get("a").Version
	p.commit(nil, remove("a", last))
	p.commit(store.ErrConflict, remove("a", last))
	p.commit(store.ErrConflict, put("a", "x", last))
	p.wantRows("", "b")
}

func atomicity(p partition) {
	p.commit(nil, put("changed", "old", store.Absent), put("deleted", "old", store.Absent), put("taken", "old", store.Absent))
	before := p.wantRows("", "changed", "deleted", "taken")
	good := []store.Write{put("added", "new", store.Any), put("changed", "new", before[0].Version), remove("deleted", before[1].Version)}
	for place := range len(good) + 1 {
		p.commit(store.ErrConflict, slices.Insert(slices.Clone(good), place, put("taken", "new", store.Absent))...)
		for i, r := range p.wantRows("", "changed", "deleted", "taken") {
			if string(r.Value) != "old" || r.Version != before[i].Version {
				p.Fatalf("a failed commit changed row %s", r.Row)
			}
		}
	}
	p.commit(nil, good...)
	p.wantRows("", "added", "changed", "taken")
	p.wantValue("changed", []byte("new"))
}

func versionsNeverRepeat(p partition) {
	seen := map[store.Version]bool{store.Absent: true, store.Any: true}
	for i := range 30 {
		p.commit(nil, put("a", "the same value", store.Any))
		version := p.get("a").Version
		if seen[version] {
			p.Fatalf("write %d has version %q again", i, version)
		}
		seen[version] = true
		if i%3 == 0 {
			p.commit(nil, remove("a", version))
		}
	}
}

func listing(p partition) {
	rows := []string{"-", "0", "Run", "ru", "run", "run-", "run.1", "run:10", "run:2", "runA", "run_", "runz", "ruo", "z"}
	for _, row := range slices.Backward(rows) {
		p.commit(nil, put(row, row, store.Absent))
	}
	for _, r := range p.wantRows("", rows...) {
		if string(r.Value) != r.Row || r.Version != p.get(r.Row).Version {
			p.Errorf("List and Get disagree on %+v", r)
		}
	}
	p.wantRows("run", rows[4:12]...)
	p.wantRows("run:", "run:10", "run:2")
	p.wantRows("run_", "run_")
	p.wantRows("none")
}

func longListing(p partition) {
	var rows []string
	var writes []store.Write
	for i := range 2100 { // Table Storage's pages hold 1,000.
		rows = append(rows, fmt.Sprintf("event:%04d", i))
		writes = append(writes, put(rows[i], "", store.Absent))
	}
	writes = append(writes, put("before", "", store.Absent), put("later", "", store.Absent))
	for batch := range slices.Chunk(writes, 100) {
		p.commit(nil, batch...)
	}
	p.wantRows("event:", rows...)
}

func partitionsAreApart(p partition) {
	other := partition{T: p.T, store: p.store, name: p.name + ".other"}
	p.commit(nil, put("a", "mine", store.Absent))
	other.commit(nil, put("a", "theirs", store.Absent), put("b", "theirs", store.Absent))
	p.wantValue("a", []byte("mine"))
	p.wantRows("", "a")
}

func cancellation(p partition) {
	ctx, cancel := context.WithCancel(p.Context())
	cancel()
	_, getErr := p.store.Get(ctx, p.name, "a")
	_, listErr := p.store.List(ctx, p.name, "")
	for _, err := range []error{getErr, listErr, p.store.Commit(ctx, p.name, put("a", "", store.Absent))} {
		if !errors.Is(err, context.Canceled) {
			p.Errorf("got %v, want context.Canceled", err)
		}
	}
	p.wantRows("")
}
