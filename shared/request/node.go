package request

import (
	"fmt"
	"slices"
)

// Limits on a request's text, far above what any real one needs.
const (
	// MaxSize is the most bytes that a request may have.
	MaxSize = 1 << 20

	maxDepth    = 32
	maxValues   = 100_000
	maxExpanded = 4 << 20
	maxProblems = 50
)

// A node is a value of a request, whether that was YAML or JSON, with aliases
// and merge keys resolved. A scalar stays the text that was typed, since only
// its field knows whether 1.10 is a number.
type node struct {
	position
	kind kind
	text string
	// typed is the JSON of a scalar that was written as a number or a boolean.
	typed string
	// quoted is true of a scalar that was written in quotes.
	quoted  bool
	items   []*node
	entries []entry
}

type kind int

const (
	blankNode kind = iota // nothing after the key
	nullNode
	scalarNode
	listNode
	mapNode
)

func (k kind) String() string {
	return [...]string{"nothing", "null", "a single value", "a list", "keys and values"}[k]
}

// An entry is a key, at its position, and the key's value.
type entry struct {
	position
	key   string
	value *node
	// parent is the path of the map that holds it, once the binder has seen it.
	parent string
}

func (e entry) path() string { return join(e.parent, e.key) }

func join(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

// find returns the first entry with that key.
func find(entries []entry, key string) (entry, bool) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.key == key })
	if i < 0 {
		return entry{}, false
	}
	return entries[i], true
}

// stated returns the entry with that key, unless it has no value.
func stated(entries []entry, key string) (entry, bool) {
	if e, ok := find(entries, key); ok && e.value.kind != nullNode && e.value.kind != blankNode {
		return e, true
	}
	return entry{}, false
}

// items returns an entry for each item of the list at e, or e if it is no list.
func items(e entry) []entry {
	if e.value.kind != listNode {
		return []entry{e}
	}
	entries := make([]entry, len(e.value.items))
	for i, n := range e.value.items {
		entries[i] = entry{position: n.position, parent: e.parent, key: fmt.Sprintf("%s[%d]", e.key, i), value: n}
	}
	return entries
}

// A budget holds a tree to the limits while it is built.
type budget struct{ values, bytes int }

func (b *budget) spend(at position, depth int, text string) error {
	b.values++
	b.bytes += len(text)
	switch {
	case depth > maxDepth:
		return tooDeep(at)
	case b.values > maxValues:
		return at.fatal("the request is over the limit of %d values, counting what aliases repeat", maxValues)
	case b.bytes > maxExpanded:
		return at.fatal("aliases expand the request beyond the limit of %d MiB", maxExpanded>>20)
	}
	return nil
}

func tooDeep(at position) error {
	return at.fatal("the request is nested beyond the limit of %d levels", maxDepth)
}
