package nodepool

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// Kind is what plans call a pool.
const Kind = "node pool"

// A Draft is a plan in the making. It says what else the driver must read and
// check before it can be finished.
type Draft struct {
	// Target is the plan so far, to which the driver adds its checks.
	Target plan.Target

	in      plan.Input
	cluster Cluster
	pools   Pools
	memo    *DriverState
	// changes are those of this attempt, and action what they need.
	changes []field.Change
	action  field.Action
}

// NewDraft compares a request with a cluster's pools, and chooses the way.
func NewDraft(in plan.Input, cluster Cluster, pools Pools, tags plan.Tags) (*Draft, error) {
	name := strings.ToLower(in.Target.Name)
	if in.Request.Action == request.Restore {
		in.Request.TemporaryName = request.AutoName // A pool that is left over must go.
	}
	d := &Draft{
		Target: plan.New(in, Kind), in: in, cluster: cluster, pools: pools,
		memo: &DriverState{Owner: in.Request.Name, Name: name, HashVersion: plan.HashVersion, Guards: map[string]string{}},
	}
	d.Target.ReadOwner(in, tags)
	earlier := &DriverState{}
	if in.Earlier != nil {
		var err error
		if earlier, err = scheduler.ReadDriverState[DriverState](in.Earlier); err != nil {
			return nil, err
		}
	}
	leftover := pools.standIn(name)
	if replaces := pools[name].replaces(); in.Audit {
		d.Target.Audit.Temporary = replaces != "" && replaces != name
	}
	if in.Audit && leftover != "" {
		d.Target.Audit.Found(plan.Finding{Kind: plan.LeftoverPool}, "pool %s is left over from rollout %s", leftover, pools[leftover].get("tags."+tagRollout).Str)
	}
	if !d.findBase(leftover, earlier) {
		return d, nil
	}
	if err := d.diff(); err != nil {
		return nil, err
	}
	d.route(leftover)
	d.takeOver(leftover)
	d.inherit(earlier)
	d.checkRules()
	return d, nil
}

// findBase finds the values from which the request starts, and reports whether
// there is anything to plan.
func (d *Draft) findBase(leftover string, earlier *DriverState) bool {
	m, t, r := d.memo, &d.Target, d.in.Request
	pool := d.pools[m.Name]
	unbuilt := m.marked(pool) && !pool.sound()
	if pool != nil && !unbuilt {
		m.Guards[m.Name] = pool.guard()
	}
	switch renamed := d.pools[r.RenameTo]; {
	case r.Action == request.Create && pool != nil && !m.marked(pool) && earlier.Name == "":
		t.Refuse(plan.PoolNameTaken, "cluster %s already has a pool %s; to change it, leave out action: create", d.in.Target.Cluster, m.Name)
	case r.Action == request.Create && (pool == nil || m.marked(pool)):
		return true
	case pool != nil && (!unbuilt || leftover == ""):
		m.Before = pool.body().unmarked()
	case r.Action == request.Delete:
	case leftover != "":
		m.Before = d.pools[leftover].body().unmarked()
	case renamed != nil && earlier.Renames:
		t.Note("Pool %s has already taken the place of %s.", r.RenameTo, m.Name)
	default:
		t.Refuse(plan.TargetNotFound, "cluster %s has no pool %s; it has %s", d.in.Target.Cluster, m.Name, plan.List(slices.Sorted(maps.Keys(d.pools))))
	}
	if m.Before != nil && earlier.Before.autoscaled() && earlier.Moves != nil && !earlier.Replaced {
		m.Before = m.Before.scaledAs(earlier.Before) // In case that attempt could not restore it, and its note is gone.
	}
	return m.Before != nil
}

// diff works out the changes, the pool that results, and the action that they need.
func (d *Draft) diff() (err error) {
	m := d.memo
	if d.in.Request.Action == request.Delete {
		d.Target.Changes = []plan.Change{{Field: "pool", From: m.Name, Action: field.Replace}}
		return nil
	}
	base := m.Before
	if base == nil {
		base = Pool(`{"properties":{"type":"VirtualMachineScaleSets","mode":"User"}}`)
	}
	running := d.pools[m.Name].get("currentOrchestratorVersion").Str
	set := slices.DeleteFunc(slices.Clone(d.in.Request.Set), func(s field.Setting) bool {
		return s.Field == "node_image_version" || s.Field == "orchestrator_version" && string(s.Value) == string(field.Quote(running))
	})
	if d.in.Audit && base.autoscaled() {
		set = slices.DeleteFunc(set, func(s field.Setting) bool { return s.Field == "node_count" })
		d.Target.Audit.Ignored = []string{"node_count"}
	}
	d.changes = Fields.Diff(set, base, nil)
	m.Changes, d.Target.Changes = d.changes, plan.Show(Fields, d.changes)
	if m.After, err = apply(d.changes, base); m.Before == nil && !m.After.get("count").Exists() {
		m.After = m.After.with("count", []byte(cmp.Or(m.After.get("minCount").Raw, "1")))
	}
	for n, c := range d.changes {
		action := d.cost(c)
		d.Target.Changes[n].Action, d.action = action, max(d.action, action)
	}
	return err
}

// cost is the least action for a change. AKS can roll some fields in place only
// from or to certain values.
func (d *Draft) cost(c field.Change) field.Action {
	windows := d.memo.After.windows()
	switch {
	case d.memo.Before == nil:
		return field.None
	case c.Field == "fips_enabled" && windows, c.Field == "os_sku" && windows,
		c.Field == "capacity_reservation_group_id" && !field.IsNull(c.From):
		return field.Replace
	}
	return Fields.Must(c.Field).Action
}

// why names the fields that call for the plan's action.
func (d *Draft) why() string {
	var names []string
	for _, c := range d.Target.Changes {
		if name, _, _ := strings.Cut(c.Field, "."); c.Action == d.action && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return plan.List(names)
}

// inherit takes over where an earlier attempt began, so that a retry can still
// be rolled back to there.
func (d *Draft) inherit(earlier *DriverState) {
	m := d.memo
	if earlier.Before == nil || m.After == nil || len(d.changes) > 0 {
		return
	}
	if !slices.ContainsFunc(earlier.Changes, func(c field.Change) bool { return !Fields.Shows(c, m.After) }) {
		m.Before, m.Changes, m.Replaced = earlier.Before, earlier.Changes, earlier.Moves != nil
		if m.Replaced && m.Moves == nil {
			m.Moves, m.Spare = []move{{To: m.Name}}, earlier.Spare
		}
	}
}

// AsksForNodeImage reports whether the plan depends on the latest node image.
func (d *Draft) AsksForNodeImage() bool {
	return d.memo.Moves == nil && d.memo.After != nil && d.sets("node_image_version")
}

// LatestNodeImage says which node image is the latest.
func (d *Draft) LatestNodeImage(version string) {
	if has := d.pools[d.memo.Name].get("nodeImageVersion").Str; has != version && version != "" {
		d.memo.NodeImage, d.action = version, max(d.action, field.Reimage)
		change := plan.Change{Field: "node_image_version", From: has, To: version, Action: field.Reimage}
		if d.in.Audit {
			d.Target.Audit.Found(plan.Finding{Kind: plan.BehindLatest, Changes: []plan.Change{change}}, "its nodes are behind the latest image, %s", version)
		} else {
			d.Target.Changes = append(d.Target.Changes, change)
		}
	}
}

func (d *Draft) sets(name string) bool {
	return slices.ContainsFunc(d.in.Request.Set, func(s field.Setting) bool { return s.Field == name })
}

func (d *Draft) changed(name string) bool {
	return slices.ContainsFunc(d.changes, func(c field.Change) bool { return c.Field == name })
}
