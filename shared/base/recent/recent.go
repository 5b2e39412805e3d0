// Package recent shares what has just been read among those who ask for it.
package recent

import (
	"maps"
	"sync"
	"time"
)

// Reads keeps values for a short while. Its zero value is ready, and it is safe
// for concurrent use.
type Reads[K comparable, V any] struct {
	mu   sync.Mutex
	kept map[K]reading[V]
}

type reading[V any] struct {
	value   V
	expires time.Time
}

// Get returns the key's value, or else reads it and keeps it for life. A failure
// is not kept.
func (r *Reads[K, V]) Get(key K, now time.Time, life time.Duration, read func() (V, error)) (V, error) {
	r.mu.Lock()
	maps.DeleteFunc(r.kept, func(_ K, old reading[V]) bool { return !now.Before(old.expires) })
	kept, ok := r.kept[key]
	r.mu.Unlock()
	if ok {
		return kept.value, nil
	}
	value, err := read()
	if err != nil {
		return value, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept == nil {
		r.kept = map[K]reading[V]{}
	}
	r.kept[key] = reading[V]{value, now.Add(life)}
	return value, nil
}
