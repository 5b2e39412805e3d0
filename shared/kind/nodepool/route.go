package nodepool

import (
	"fmt"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// The most characters that AKS allows in a pool's name.
const (
	longestName        = 12
	longestWindowsName = 6
)

// route chooses the moves, taking up those that an earlier rollout left undone.
func (d *Draft) route(leftover string) {
	ds := d.state
	r := d.in.Request
	pool := d.pools[ds.Name]
	ds.Renames = r.RenameTo != ""
	switch {
	case r.Action == request.Delete:
		ds.Moves = []move{{From: ds.Name}}
		return
	case ds.Before == nil:
		ds.Moves = []move{{To: ds.Name}}
		return
	case leftover == "" && d.action < field.Replace && !ds.Renames:
		if ds.isMarked(pool) && len(d.changes) == 0 { // Only the last write is missing.
			ds.Moves = []move{{To: ds.Name}}
		}
		ds.ResumeFailed = pool.failed()
		return
	}
	ds.Spare = d.spareName(leftover)
	if ds.Spare == "" {
		return
	}
	ds.Moves = d.rotation(leftover)
}

// rotation returns the moves through the spare pool. A leftover spare is reused
// if it has the new values, and is otherwise emptied and deleted first.
func (d *Draft) rotation(leftover string) []move {
	ds := d.state
	there := move{From: ds.Name, To: ds.Spare}
	back := move{From: ds.Spare, To: ds.Name}
	spare := d.pools[leftover]
	usable := spare.succeeded() && len(Fields.Diff(d.settings(), spare.unmarked(), nil)) == 0
	if spare.succeeded() {
		ds.Digests[leftover] = spare.digest()
	}
	upToDate := len(d.changes) == 0 && !d.pools[ds.Name].failed()
	switch fresh := leftover == ""; {
	case ds.Renames && (fresh || usable):
		return []move{there}
	case ds.Renames:
		return []move{back, there}
	case !ds.tracked(ds.Name), !fresh && upToDate:
		return []move{back}
	case fresh || usable:
		return []move{there, back}
	default:
		return []move{back, there, back}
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
	ds := d.state
	t := &d.Target
	r := d.in.Request
	key := "temporary_name_for_rotation"
	name := r.TemporaryName
	if ds.Renames {
		key = "rename_to"
		name = r.RenameTo
	}
	longest := longestName
	if ds.After.windows() {
		longest = longestWindowsName
	}
	switch auto := !ds.Renames && name == request.AutoName; {
	case leftover != "" && (auto || name == leftover):
		t.Note("An earlier rollout left pool %s behind. This one takes over from there.", leftover)
		return leftover
	case leftover != "":
		t.Refuse(plan.NeedsNewPool, "an earlier rotation left pool %s behind; add temporary_name_for_rotation: %[1]s to let azroll finish with it", leftover)
	case name == "":
		t.Refuse(plan.NeedsNewPool, "%s needs a new pool; add temporary_name_for_rotation: auto to rebuild %s through a temporary pool, or rename_to: NAME to move its pods only once", d.why(), ds.Name)
	case auto:
		for n := 0; ; n++ {
			name := ds.Name[:min(len(ds.Name), longest-4)] + "t" + plan.Digest(fmt.Sprint(ds.Name, n))[:3]
			if d.pools[name] == nil {
				return name
			}
		}
	case name == ds.Name:
		t.Refuse(plan.PoolNameTaken, "%s is the pool's own name; give another", key)
	case d.pools[name] != nil:
		t.Refuse(plan.PoolNameTaken, "%s is %s, but the cluster has a pool of that name that azroll did not make for %s; give another", key, name, ds.Name)
	case len(name) > longest:
		t.Refuse(plan.InvalidRequest, "%s is %s, but the name of a Windows pool has at most 6 characters", key, name)
	default:
		return name
	}
	return ""
}
