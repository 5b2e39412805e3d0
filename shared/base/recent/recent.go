// Package recent shares what has just been read among those who ask for it.
package recent

import (
	"maps"
	"sync"
	"time"
)

// A Cache keeps values for a short while. Its zero value is ready, and it is safe
// for concurrent use.
type Cache[K comparable, V any] struct {
	mu        sync.Mutex
	entries   map[K]*entry[V]
	nextPrune time.Time
}

type entry[V any] struct {
	// lastAsked is guarded by the cache's lock, and the rest by the entry's.
	lastAsked time.Time

	mu      sync.Mutex
	value   V
	expires time.Time
	// failing is true if the last read failed.
	failing bool
}

// Get returns the key's value, or else reads it and keeps it for ttl. A failure
// is not kept. Callers that want the same key take turns, so one read serves them all.
// While reads fail they do not, or each would wait for the timeouts of those before it.
func (c *Cache[K, V]) Get(key K, now time.Time, ttl time.Duration, read func() (V, error)) (V, error) {
	e := c.entry(key, now, ttl)
	e.mu.Lock()
	defer e.mu.Unlock()
	if now.Before(e.expires) {
		return e.value, nil
	}
	value, err := e.refresh(read)
	e.failing = err != nil
	if err != nil {
		return value, err
	}
	e.value = value
	e.expires = now.Add(ttl)
	return value, nil
}

// refresh calls read, and lets go of the entry's lock meanwhile if reads are failing.
func (e *entry[V]) refresh(read func() (V, error)) (V, error) {
	if e.failing {
		e.mu.Unlock()
		defer e.mu.Lock()
	}
	return read()
}

// entry finds or adds a key's entry. Once in each ttl it drops those that nobody
// has asked for in that time.
func (c *Cache[K, V]) entry(key K, now time.Time, ttl time.Duration) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !now.Before(c.nextPrune) {
		maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return now.Sub(e.lastAsked) >= ttl })
		c.nextPrune = now.Add(ttl)
	}
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	e := c.entries[key]
	if e == nil {
		e = new(entry[V])
		c.entries[key] = e
	}
	e.lastAsked = now
	return e
}
