package sqlite_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/sqlite"
	"github.com/azroll/azroll/shared/state/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func open(t testing.TB, dir string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) { storetest.Run(t, open(t, t.TempDir())) }

func TestAnyFolderIsPrivate(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"a b", "what?mode=memory", "#1", "100%25", "é/deep", ":memory:", "file:x"} {
		must(t, open(t, dir).Commit(t.Context(), "p", store.Write{Row: "a"}))
		_, err := open(t, dir).Get(t.Context(), "p", "a")
		must(t, err)
		for name, want := range map[string]fs.FileMode{"": 0o700, "azroll.db": 0o600, "azroll.db-journal": 0o600} {
			info, err := os.Stat(filepath.Join(dir, name))
			must(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("%s/%s has mode %v, want %v", dir, name, info.Mode(), want)
			}
		}
	}
}

func TestOldValuesAreErased(t *testing.T) {
	const secret = "hunter2-hunter2"
	for _, copies := range []int{1, 100, 10_000} {
		for _, deleted := range []bool{false, true} {
			dir := t.TempDir()
			s := open(t, dir)
			must(t, s.Commit(t.Context(), "p", store.Write{Row: "m", Value: bytes.Repeat([]byte(secret), copies)}))
			// Neighbours make SQLite move the row between pages.
			var neighbours []store.Write
			for i := range 60 {
				neighbours = append(neighbours, store.Write{Row: fmt.Sprint(i), Value: make([]byte, 300)})
			}
			must(t, s.Commit(t.Context(), "p", neighbours...))
			if !onDisk(t, dir, secret) {
				t.Fatal("the search does not find a live value")
			}
			old, err := s.Get(t.Context(), "p", "m")
			must(t, err)
			must(t, s.Commit(t.Context(), "p", store.Write{Row: "m", If: old.Version, Delete: deleted}))
			if onDisk(t, dir, secret) {
				t.Errorf("%d copies, deleted %v: the secret is still on disk", copies, deleted)
			}
		}
	}
}

// SQLite moves rows between pages as they come and go, and can leave copies.
func TestMovedValuesAreErased(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	s := open(t, dir)
	overwrite := func(rows []int, text string, most int) {
		for batch := range slices.Chunk(rows, 100) {
			var writes []store.Write
			for _, row := range batch {
				writes = append(writes, store.Write{Row: fmt.Sprint(row), Value: bytes.Repeat([]byte(text), 1+random.IntN(most)), If: store.Any})
			}
			must(t, s.Commit(t.Context(), "p", writes...))
		}
	}
	const rows = 1000
	for round := range 10 {
		secret := fmt.Sprintf("secret-%d!", round)
		overwrite(random.Perm(rows)[:rows/2], secret, 60)
		overwrite(random.Perm(rows)[:rows/2], "public", 60)
		// Half of the rows stay as they are, so that their pages are not freed.
		records, err := s.List(t.Context(), "p", "")
		must(t, err)
		for batch := range slices.Chunk(records, 100) {
			var writes []store.Write
			for _, r := range batch {
				if bytes.HasPrefix(r.Value, []byte(secret)) {
					writes = append(writes, store.Write{Row: r.Row, If: r.Version, Delete: true})
				}
			}
			must(t, s.Commit(t.Context(), "p", writes...))
		}
		if onDisk(t, dir, secret) {
			t.Errorf("round %d: the secret is still on disk", round)
		}
	}
}

func onDisk(t *testing.T, dir, text string) bool {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		must(t, err)
		if bytes.Contains(content, []byte(text)) {
			return true
		}
	}
	return false
}

func TestUnusableFolders(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "azroll.db")
	must(t, os.WriteFile(file, bytes.Repeat([]byte("notes\n"), 200), 0o600))
	for path, want := range map[string]string{"": "no name", dir: file + " is damaged", file: "cannot keep state in the folder " + file} {
		_, err := sqlite.Open(t.Context(), path)
		wantError(t, err, want)
	}
}

func TestFailedWritesSayWhyAndChangeNothing(t *testing.T) {
	for pragma, want := range map[string]string{"max_page_count = 8": "the disk is full", "query_only = on": "cannot be written"} {
		s := open(t, t.TempDir())
		_, err := s.DB().Exec("PRAGMA " + pragma)
		must(t, err)
		wantError(t, s.Commit(t.Context(), "p", store.Write{Row: "a"}, store.Write{Row: "b", Value: make([]byte, 1<<20)}), want)
		if records, err := s.List(t.Context(), "p", ""); err != nil || len(records) != 0 {
			t.Errorf("%s: got %d records and %v", pragma, len(records), err)
		}
	}
}

func TestWaitsForALockUntilCancelled(t *testing.T) {
	dir := t.TempDir()
	holder, waiter := open(t, dir), open(t, dir)
	lock, err := holder.DB().Begin()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := waiter.Commit(ctx, "p", store.Write{Row: "a"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	time.AfterFunc(300*time.Millisecond, func() { _ = lock.Rollback() })
	must(t, waiter.Commit(t.Context(), "p", store.Write{Row: "a"}))
}

// TestKilledWriters starts processes that race to create one store and to add
// to two rows of it, and kills them in the middle.
func TestKilledWriters(t *testing.T) {
	if dir := os.Getenv("WRITER_DIR"); dir != "" {
		keepWriting(t, open(t, dir))
	}
	const writers, each = 3, 10
	dir := filepath.Join(t.TempDir(), "state")
	acknowledged := make(chan int)
	for range writers {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledWriters$")
		cmd.Env = append(os.Environ(), "WRITER_DIR="+dir)
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		go func() {
			count := 0
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				if lines.Text() != "saved" {
					t.Errorf("a writer said: %s", lines.Text())
				} else if count++; count == each {
					_ = cmd.Process.Kill()
				}
			}
			_ = cmd.Wait()
			acknowledged <- count
		}()
	}
	total := 0
	for range writers {
		total += <-acknowledged
	}
	rows, err := open(t, dir).List(t.Context(), "p", "")
	must(t, err)
	if len(rows) != 2 || !bytes.Equal(rows[0].Value, rows[1].Value) {
		t.Fatal("a commit was half applied")
	}
	// Each writer may have died between a commit and its report.
	if saved := len(rows[0].Value); saved < total || saved > total+writers {
		t.Errorf("%d commits were acknowledged, and %d saved", total, saved)
	}
}

func keepWriting(t *testing.T, s store.Store) {
	for {
		old, err := s.Get(t.Context(), "p", "a")
		if !errors.Is(err, store.ErrNotFound) {
			must(t, err)
		}
		value := append(bytes.Clone(old.Value), '|')
		err = s.Commit(t.Context(), "p", store.Write{Row: "a", Value: value, If: old.Version}, store.Write{Row: "b", Value: value, If: store.Any})
		if !errors.Is(err, store.ErrConflict) {
			must(t, err)
			fmt.Println("saved")
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	open(b, dir)
	for b.Loop() {
		s, err := sqlite.Open(b.Context(), dir)
		must(b, err)
		must(b, s.Close())
	}
}

func BenchmarkCommit(b *testing.B) {
	s := open(b, b.TempDir())
	write := store.Write{Row: "run", Value: storetest.Noise(1, 32<<10), If: store.Any}
	for b.Loop() {
		must(b, s.Commit(b.Context(), "p", write))
	}
}
