package request

import (
	"maps"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/resource"
)

// A writtenSet is a set that several types of target share. Its zero value is
// a set that was not given.
type writtenSet struct {
	entry
	// used holds the paths of the keys that some target has taken, and left
	// those that some target could not.
	used map[string]bool
	left map[string]entry
}

func (b *binder) written(e entry) writtenSet {
	if e.value == nil {
		return writtenSet{}
	}
	if e.value.kind != mapNode {
		b.entries(e, exact) // says what is wrong
		return writtenSet{}
	}
	return writtenSet{entry: e}.afresh()
}

func (s writtenSet) afresh() writtenSet {
	return writtenSet{s.entry, map[string]bool{}, map[string]entry{}}
}

func (s writtenSet) given() bool { return s.value != nil }
func (s writtenSet) empty() bool { return !s.given() || len(s.value.entries) == 0 }

// part returns the part of the set that a table has fields for.
func (s writtenSet) part(table field.Table) entry {
	if !s.given() {
		return entry{value: &node{kind: mapNode}}
	}
	return s.narrow(s.entry, membersOf(table))
}

func (s writtenSet) narrow(e entry, ms members) entry {
	if e.value.kind == listNode && len(e.value.items) == 1 {
		e.value = e.value.items[0]
	}
	if e.value.kind != mapNode {
		return e
	}
	kept := &node{position: e.value.position, kind: mapNode}
	// Waves only update, so a field that is fixed at creation is as good as absent.
	ms = slices.DeleteFunc(ms.offered(), func(m member) bool { return m.block == nil && m.row.CreateOnly != "" })
	for _, child := range e.value.entries {
		child.parent = e.path()
		i := slices.IndexFunc(ms, func(m member) bool { return m.name == child.key || m.fileKey() != "" && m.fileKey() == child.key })
		if i < 0 {
			s.left[child.path()] = child
			continue
		}
		s.used[child.path()] = true
		if m := ms[i]; m.block != nil && !m.hasChildren() {
			had := len(child.value.entries)
			if child = s.narrow(child, m.block); had > 0 && len(child.value.entries) == 0 {
				continue
			}
		}
		kept.entries = append(kept.entries, child)
	}
	e.value = kept
	return e
}

// unused returns the keys that no target has taken.
func (s writtenSet) unused() []entry {
	var entries []entry
	for _, path := range slices.Sorted(maps.Keys(s.left)) {
		if !s.used[path] {
			entries = append(entries, s.left[path])
		}
	}
	return entries
}

// fitting returns the types that have every field of the sets.
func (b *binder) fitting(sets ...writtenSet) []resource.Type {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.Tables)), func(t resource.Type) bool {
		return slices.ContainsFunc(sets, func(s writtenSet) bool {
			s = s.afresh()
			s.part(b.Tables[t])
			return len(s.left) > 0
		})
	})
}

// reportUnknown reports the keys that no type of target has, and whether there are any.
func (b *binder) reportUnknown(s writtenSet) bool {
	s = s.afresh()
	var known []string
	refused := map[string]string{}
	for _, t := range slices.Sorted(maps.Keys(b.Tables)) {
		s.part(b.Tables[t])
		known = append(known, membersOf(b.Tables[t]).paths(s.path())...)
		for _, row := range b.Tables[t] {
			if row.CreateOnly != "" {
				refused[join(s.path(), row.Name)] = "cannot be changed: " + row.CreateOnly
			} else if row.Refused != "" {
				refused[join(s.path(), row.Name)] = row.Refused
			}
		}
	}
	for _, e := range s.unused() {
		var names []string
		for _, path := range known {
			if parent, name := split(path); parent == e.parent && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if why := refused[e.path()]; why != "" {
			b.fail(e, "%s", why)
		} else {
			b.unknown(e, names)
		}
	}
	return len(s.unused()) > 0
}

func (b *binder) reportUnused(s writtenSet, format string, args ...any) {
	for _, e := range s.unused() {
		b.fail(shown(e), format, args...)
	}
}

// bindSets fills in what the wave at e changes on each type of target that it can have.
func (b *waveBinder) bindSets(e entry, own writtenSet, w *Wave) {
	if unknown := b.reportUnknown(b.shared); b.reportUnknown(own) || unknown {
		return
	}
	if w.Select != nil && len(w.Select.Types) == 0 {
		if w.Select.Types = b.defaultTypes(own); len(w.Select.Types) == 0 {
			b.fail(e, "no one type of target has every field of set; list the types under select.type")
		}
	}
	if own.empty() && b.shared.empty() {
		return
	}
	shared, sets := b.shared.afresh(), map[resource.Type][]field.Setting{}
	var names, bare []string
	for _, t := range w.types() {
		table := b.Tables[t]
		under, over := shared.part(table), own.part(table)
		b.shared.part(table)
		names = append(names, t.ShortName())
		if len(under.value.entries)+len(over.value.entries) == 0 {
			bare = append(bare, t.ShortName())
		}
		if set := overlay(table, bind(b.binder, under, table), bind(b.binder, over, table)); len(set) > 0 {
			sets[t], w.Sets = set, sets
		}
	}
	before, types := len(b.problems), strings.Join(names, " or ")
	b.reportUnused(own, "a %s has no such field to change", types)
	if !own.given() {
		b.reportUnused(shared, "a %s has no such field to change; give %s a set of its own", types, e.path())
	}
	if len(bare) > 0 && len(b.problems) == before {
		b.fail(e, "set has no field for its targets of type %s; add one, or move them to another request", strings.Join(bare, " or "))
	}
}

func (b *waveBinder) defaultTypes(own writtenSet) []resource.Type {
	if own.empty() && b.shared.empty() {
		return []resource.Type{resource.ScaleSet}
	}
	if types := b.fitting(b.shared, own); len(types) > 0 || own.empty() {
		return types
	}
	return b.fitting(own)
}

// overlay returns the settings of over, and those of under that it leaves standing.
func overlay(table field.Table, under, over []field.Setting) []field.Setting {
	under = slices.DeleteFunc(under, func(u field.Setting) bool {
		return slices.ContainsFunc(over, func(o field.Setting) bool {
			old, row := table.Must(u.Field), table.Must(o.Field)
			sameKey := u.Key == "" || o.Key == "" || row.Keys.Identity(u.Key) == row.Keys.Identity(o.Key)
			return sameKey && (old.In(row.Name) || row.In(old.Name)) || old.In(row.Excludes) || row.In(old.Excludes)
		})
	})
	return inOrder(table, append(under, over...))
}

// writeWaveSet returns the one set from which each type of target gets its own again.
func writeWaveSet(w Wave) any {
	var all []field.Setting
	for _, t := range slices.Sorted(maps.Keys(w.Sets)) {
		for _, s := range w.Sets[t] {
			if !slices.ContainsFunc(all, func(other field.Setting) bool { return slices.Equal(other.Place(), s.Place()) }) {
				all = append(all, s)
			}
		}
	}
	return writeSet(Request{Set: all})
}
