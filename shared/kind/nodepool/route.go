package nodepool

import (
	"fmt"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// route chooses the moves, taking up those that an earlier rollout left undone.
func (d *Draft) route(leftover string) {
	m, r := d.memo, d.in.Request
	pool := d.pools[m.Name]
	standing := m.Guards[m.Name] != ""
	m.Renames = r.RenameTo != ""
	switch {
	case r.Action == request.Delete:
		m.Moves = []move{{From: m.Name}}
		return
	case m.Before == nil:
		m.Moves = []move{{To: m.Name}}
		return
	case leftover == "" && d.action < field.Replace && !m.Renames:
		if m.marked(pool) && len(d.changes) == 0 { // Only the last write is missing.
			m.Moves = []move{{To: m.Name}}
		}
		m.Mend = pool.failed()
		return
	}
	if m.Spare = d.spareName(leftover); m.Spare == "" {
		return
	}
	there, back := move{From: m.Name, To: m.Spare}, move{From: m.Spare, To: m.Name}
	spare := d.pools[leftover]
	usable := spare.sound() && len(Fields.Diff(d.settings(), spare.unmarked(), nil)) == 0
	if spare.sound() {
		m.Guards[leftover] = spare.guard()
	}
	switch fresh := leftover == ""; {
	case m.Renames && (fresh || usable):
		m.Moves = []move{there}
	case m.Renames:
		m.Moves = []move{back, there}
	case !standing, !fresh && len(d.changes) == 0 && !pool.failed():
		m.Moves = []move{back}
	case fresh || usable:
		m.Moves = []move{there, back}
	default:
		m.Moves = []move{back, there, back}
	}
}

// settings are the request's changes as settings, to compare another pool with.
func (d *Draft) settings() []field.Setting {
	set := make([]field.Setting, len(d.changes))
	for n, c := range d.changes {
		set[n] = field.Setting{Field: c.Field, Key: c.Key, Value: c.To}
	}
	return set
}

// spareName returns the name of the other pool, or refuses the plan.
func (d *Draft) spareName(leftover string) string {
	m, t, r := d.memo, &d.Target, d.in.Request
	key, name := "temporary_name_for_rotation", r.TemporaryName
	if m.Renames {
		key, name = "rename_to", r.RenameTo
	}
	longest := 12
	if m.After.windows() {
		longest = 6
	}
	switch auto := !m.Renames && name == request.AutoName; {
	case leftover != "" && (auto || name == leftover):
		t.Note("An earlier rollout left pool %s behind. This one takes over from there.", leftover)
		return leftover
	case leftover != "":
		t.Refuse(plan.NeedsNewPool, "an earlier rotation left pool %s behind; add temporary_name_for_rotation: %[1]s to let azroll finish with it", leftover)
	case name == "":
		t.Refuse(plan.NeedsNewPool, "%s needs a new pool; add temporary_name_for_rotation: auto to rebuild %s through a temporary pool, or rename_to: NAME to move its pods only once", d.why(), m.Name)
	case auto:
		for n := 0; ; n++ {
			name := m.Name[:min(len(m.Name), longest-4)] + "t" + plan.Digest(fmt.Sprint(m.Name, n))[:3]
			if d.pools[name] == nil {
				return name
			}
		}
	case name == m.Name:
		t.Refuse(plan.PoolNameTaken, "%s is the pool's own name; give another", key)
	case d.pools[name] != nil:
		t.Refuse(plan.PoolNameTaken, "%s is %s, but the cluster has a pool of that name that azroll did not make for %s; give another", key, name, m.Name)
	case len(name) > longest:
		t.Refuse(plan.InvalidRequest, "%s is %s, but the name of a Windows pool has at most 6 characters", key, name)
	default:
		return name
	}
	return ""
}
