package request

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/resource"
)

var null = json.RawMessage("null")

// A setBinder binds set to the field table of the request's target.
type setBinder struct {
	*binder
	// child is the name of the child whose fields are being bound, if any.
	child    string
	settings []field.Setting
	// given holds the key that gave each row a value, or cleared it.
	given []givenRow
	// uncleared holds each null for a member that cannot be cleared.
	uncleared []givenRow
}

type givenRow struct {
	entry
	row field.Row
}

func readSet(b *binder, e entry, r *Request) {
	table, ok := b.Tables[r.Target.Type]
	if !ok {
		b.set = e // It is for waves, or else what is wrong with the target has been reported.
		return
	}
	if r.Action == Delete || r.Action == Restore {
		b.fail(e, "cannot be given with the action %s; remove one or the other", r.Action)
		return
	}
	r.Set = bind(b, e, table)
}

// bind returns the settings that the map at e gives, in the order of the table.
func bind(b *binder, e entry, table field.Table) []field.Setting {
	s := setBinder{binder: b}
	s.members(e, membersOf(table))
	s.checkExclusions()
	return inOrder(table, s.settings)
}

// inOrder sorts settings by table row and then by key.
func inOrder(table field.Table, settings []field.Setting) []field.Setting {
	order := map[string]int{}
	for i, row := range table {
		order[row.Name] = i
	}
	slices.SortFunc(settings, func(x, y field.Setting) int {
		return cmp.Or(order[x.Field]-order[y.Field], strings.Compare(x.Key, y.Key))
	})
	return settings
}

func (s *setBinder) members(e entry, ms members) {
	entries := s.binder.members(e, ms.names(), ms.refused()...)
	for _, m := range ms {
		inline, hasInline := find(entries, m.name)
		file, hasFile := find(entries, m.fileKey())
		switch {
		case hasInline && hasFile:
			s.fail(file, "cannot be given beside %s, on line %d; keep one", m.name, inline.line)
		case hasFile:
			s.add(file, m.row, readFile(s.binder, file, m.row))
		case hasInline:
			s.member(inline, m)
		}
	}
}

func (s *setBinder) member(e entry, m member) {
	switch {
	case m.row.Refused != "":
		s.fail(e, "%s", m.row.Refused)
	case m.hasChildren():
		s.children(e, m)
	case e.value.kind == blankNode && m.clearable():
		s.gap(e, "has no value; give it one, or write null to clear it")
	case e.value.kind == blankNode:
		s.gap(e, "has no value; give it one, or remove the key")
	case e.value.kind == nullNode && m.clearable():
		for _, row := range m.rows() {
			s.add(e, row, []field.Setting{{Value: null}})
		}
	case e.value.kind == nullNode:
		s.uncleared = append(s.uncleared, givenRow{e, m.rows()[0]})
	case m.block != nil:
		if e, ok := s.block(e); ok {
			s.members(e, m.block)
			s.imply(e, m.block)
		}
	case takesReference(m.row) && isVaultReference(parsedJSON(e.value, m.row)):
		e.value = parsedJSON(e.value, m.row)
		s.add(e, m.row, readReference(s.binder, e))
	case isVaultReference(e.value) && !m.row.Secret:
		s.fail(e, "is not a secret, so it cannot come from Key Vault")
	default:
		s.add(e, m.row, typeOf(m.row).read(s.binder, e))
	}
}

// children binds a map from names to the fields of each child.
func (s *setBinder) children(e entry, m member) {
	if e.value.kind != mapNode {
		s.fail(e, "must map each name to its fields, or to null to remove it, as in %s: {NAME: {...}}, but is %s", m.name, e.value.kind)
		return
	}
	for _, child := range s.entries(e, m.row.Keys.Identity) {
		if err := (mapReader{Row: m.row}).checkKey(child.key); err != nil {
			s.fail(shown(child), "%v", err)
			continue
		}
		one := setBinder{binder: s.binder, child: child.key}
		switch {
		case child.value.kind == nullNode:
			one.add(child, m.row, []field.Setting{{Value: null}})
		case child.value.kind == blankNode || child.value.kind == mapNode && len(child.value.entries) == 0:
			s.fail(shown(child), "has no fields; give some, or write null to remove it")
		default:
			one.members(child, m.block)
			one.checkExclusions()
		}
		s.settings = append(s.settings, one.settings...)
	}
}

// imply adds the values that giving a block stands for.
func (s *setBinder) imply(e entry, block members) {
	for _, m := range block {
		if _, given := find(e.value.entries, m.name); m.row.Implied != "" && !given {
			s.add(e, m.row, []field.Setting{{Value: json.RawMessage(m.row.Implied)}})
		}
	}
}

func (s *setBinder) add(e entry, row field.Row, settings []field.Setting) {
	if i := slices.IndexFunc(s.given, func(g givenRow) bool { return g.row.Name == row.Name }); i >= 0 {
		s.fail(e, "is the same field as %s, on line %d; keep one", s.given[i].path(), s.given[i].line)
		return
	}
	s.given = append(s.given, givenRow{e, row})
	for _, setting := range settings {
		setting.Field, setting.Key = row.Name, cmp.Or(s.child, setting.Key)
		s.settings = append(s.settings, setting)
	}
}

// excluded returns a value that was given for what row excludes.
func (s *setBinder) excluded(row field.Row) (givenRow, bool) {
	for _, other := range s.given {
		if other.row.Name == row.Excludes || strings.HasPrefix(other.row.Name, row.Excludes+".") {
			return other, true
		}
	}
	return givenRow{}, false
}

func (s *setBinder) checkExclusions() {
	reported := map[string]bool{}
	for _, g := range s.given {
		if other, clash := s.excluded(g.row); clash && !reported[g.row.Excludes] {
			reported[g.row.Excludes], reported[other.row.Excludes] = true, true
			s.fail(g.entry, "cannot be set beside %s, on line %d; keep one", g.row.Excludes, other.line)
		}
	}
	// A null beside the field that replaces it only says what will happen anyway.
	for _, g := range s.uncleared {
		if _, replaced := s.excluded(g.row); !replaced {
			s.fail(g.entry, "cannot be cleared; remove the key to leave it as it is")
		}
	}
}

// InlineSecrets returns the labels of the secret fields whose values r holds.
func (r Request) InlineSecrets(t Tables) []string {
	var labels []string
	add := func(of resource.Type, set []field.Setting) {
		for _, s := range set {
			if row, _ := t[of].Row(s.Field); row.Inline(s.Value) && !slices.Contains(labels, s.Label()) {
				labels = append(labels, s.Label())
			}
		}
	}
	add(r.Target.Type, r.Set)
	for _, w := range r.Waves {
		for _, of := range w.types() {
			add(of, w.Sets[of])
		}
	}
	return labels
}
