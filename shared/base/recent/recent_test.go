package recent

import (
	"errors"
	"sync"
	"testing"
	"time"
)

var start = time.Unix(0, 0)

func TestASuccessIsKeptUntilItExpires(t *testing.T) {
	var cache Cache[string, int]
	reads := 0
	for _, c := range []struct {
		key   string
		after time.Duration
		fails bool
		reads int
	}{
		{"a", 0, true, 1},
		{"a", time.Second, false, 2},
		{"a", time.Minute, false, 2},
		{"b", time.Minute, false, 3},
		{"a", 61 * time.Second, false, 4},
	} {
		_, err := cache.Get(c.key, start.Add(c.after), time.Minute, func() (int, error) {
			reads++
			if c.fails {
				return 0, errors.New("no answer")
			}
			return reads, nil
		})
		if (err != nil) != c.fails || reads != c.reads {
			t.Errorf("%s after %s: the error %v and %d reads in all; want %d reads", c.key, c.after, err, reads, c.reads)
		}
	}
}

func TestCallersOfOneKeyShareOneRead(t *testing.T) {
	var cache Cache[string, int]
	var callers sync.WaitGroup
	reads := 0
	for range 20 {
		callers.Go(func() {
			got, err := cache.Get("a", start, time.Minute, func() (int, error) {
				reads++
				return reads, nil
			})
			if got != 1 || err != nil {
				t.Errorf("got read %d and the error %v, want the first read", got, err)
			}
		})
	}
	callers.Wait()
}

func TestFailingReadsDoNotQueue(t *testing.T) {
	var cache Cache[string, int]
	down := errors.New("no answer")
	fail := func() (int, error) { return 0, down }
	_, _ = cache.Get("a", start, time.Minute, fail)
	// The inner call stands for a second caller, and returns only if it need not wait.
	_, err := cache.Get("a", start, time.Minute, func() (int, error) { return cache.Get("a", start, time.Minute, fail) })
	if !errors.Is(err, down) {
		t.Errorf("got the error %v, want %v", err, down)
	}
}

func TestUnusedKeysAreDropped(t *testing.T) {
	var cache Cache[int, int]
	for n := range 100 {
		cache.entry(n, start.Add(time.Duration(n)*time.Minute), time.Minute)
	}
	if len(cache.entries) != 1 {
		t.Errorf("the cache holds %d entries, want 1", len(cache.entries))
	}
}
