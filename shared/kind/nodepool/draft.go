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
	state   *DriverState
	// changes are those of this attempt, and action what they need.
	changes []field.Change
	action  field.Action
}

// NewDraft compares a request with a cluster's pools, and chooses the moves.
func NewDraft(in plan.Input, cluster Cluster, pools Pools, tags plan.Tags) (*Draft, error) {
	name := strings.ToLower(in.Target.Name)
	if in.Request.Action == request.Restore {
		in.Request.TemporaryName = request.AutoName // A pool that is left over must go.
	}
	d := &Draft{
		Target: plan.New(in, Kind), in: in, cluster: cluster, pools: pools,
		state: &DriverState{Owner: in.Request.Name, Name: name, HashVersion: plan.HashVersion, Digests: map[string]string{}},
	}
	d.Target.ReadOwner(in, tags)
	earlier := &DriverState{}
	if in.Earlier != nil {
		var err error
		earlier, err = scheduler.ReadDriverState[DriverState](in.Earlier)
		if err != nil {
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
	ds := d.state
	t := &d.Target
	r := d.in.Request
	pool := d.pools[ds.Name]
	unbuilt := ds.isMarked(pool) && !pool.succeeded()
	if pool != nil && !unbuilt {
		ds.Digests[ds.Name] = pool.digest()
	}
	nameTaken := pool != nil && !ds.isMarked(pool)
	switch renamed := d.pools[r.RenameTo]; {
	case r.Action == request.Create && nameTaken && earlier.Name == "":
		t.Refuse(plan.PoolNameTaken, "cluster %s already has a pool %s; to change it, leave out action: create", d.in.Target.Cluster, ds.Name)
	case r.Action == request.Create && !nameTaken:
		return true
	case pool != nil && (!unbuilt || leftover == ""):
		ds.Before = pool.body().unmarked()
	case r.Action == request.Delete:
	case leftover != "":
		ds.Before = d.pools[leftover].body().unmarked()
	case renamed != nil && earlier.Renames:
		t.Note("Pool %s has already taken the place of %s.", r.RenameTo, ds.Name)
	default:
		t.Refuse(plan.TargetNotFound, "cluster %s has no pool %s; it has %s", d.in.Target.Cluster, ds.Name, plan.List(slices.Sorted(maps.Keys(d.pools))))
	}
	// An earlier attempt may have stopped autoscaling, and its undo note been erased since.
	heldEarlier := earlier.Before.autoscaled() && earlier.Moves != nil && !earlier.Replaced
	if ds.Before != nil && heldEarlier {
		ds.Before = ds.Before.scaledAs(earlier.Before)
	}
	return ds.Before != nil
}

// diff works out the changes, the pool that results, and the action that they need.
func (d *Draft) diff() error {
	ds := d.state
	if d.in.Request.Action == request.Delete {
		d.Target.Changes = []plan.Change{{Field: "pool", From: ds.Name, Action: field.Replace}}
		return nil
	}
	base := ds.Before
	if base == nil {
		base = Pool(`{"properties":{"type":"VirtualMachineScaleSets","mode":"User"}}`)
	}
	running := d.pools[ds.Name].get("currentOrchestratorVersion").Str
	set := slices.DeleteFunc(slices.Clone(d.in.Request.Set), func(s field.Setting) bool {
		alreadyRunning := s.Field == "orchestrator_version" && string(s.Value) == string(field.Quote(running))
		return alreadyRunning || s.Field == "node_image_version" // The image is planned by LatestNodeImage.
	})
	if d.in.Audit && base.autoscaled() {
		set = slices.DeleteFunc(set, func(s field.Setting) bool { return s.Field == "node_count" })
		d.Target.Audit.Ignored = []string{"node_count"}
	}
	d.changes = Fields.Diff(set, base, nil)
	ds.Changes = d.changes
	d.Target.Changes = plan.Show(Fields, d.changes)
	after, err := apply(d.changes, base)
	ds.After = after
	if ds.Before == nil && !ds.After.get("count").Exists() {
		ds.After = ds.After.with("count", []byte(cmp.Or(ds.After.get("minCount").Raw, "1")))
	}
	for n, c := range d.changes {
		action := d.cost(c)
		d.Target.Changes[n].Action = action
		d.action = max(d.action, action)
	}
	return err
}

// cost is the least action for a change. AKS can roll some fields in place only
// from or to certain values.
func (d *Draft) cost(c field.Change) field.Action {
	windows := d.state.After.windows()
	switch {
	case d.state.Before == nil:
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

// inherit takes over the original values from an earlier attempt that wrote all
// its changes, so that a retry can still be rolled back to them.
func (d *Draft) inherit(earlier *DriverState) {
	ds := d.state
	if earlier.Before == nil || ds.After == nil || len(d.changes) > 0 {
		return
	}
	if len(earlier.unwritten(scheduler.Forward, ds.After)) > 0 {
		return
	}
	ds.Before = earlier.Before
	ds.Changes = earlier.Changes
	ds.Replaced = earlier.Moves != nil
	if ds.Replaced && ds.Moves == nil {
		ds.Moves = []move{{To: ds.Name}}
		ds.Spare = earlier.Spare
	}
}

// AsksForNodeImage reports whether the plan depends on the latest node image.
func (d *Draft) AsksForNodeImage() bool {
	return d.state.Moves == nil && d.state.After != nil && d.sets("node_image_version")
}

// LatestNodeImage says which node image is the latest.
func (d *Draft) LatestNodeImage(version string) {
	if has := d.pools[d.state.Name].get("nodeImageVersion").Str; has != version && version != "" {
		d.state.NodeImage = version
		d.action = max(d.action, field.Reimage)
		change := plan.Change{Field: "node_image_version", From: has, To: version, Action: field.Reimage}
		if d.in.Audit {
			d.Target.Audit.Found(plan.Finding{Kind: plan.BehindLatest, Changes: []plan.Change{change}}, "its nodes are behind the latest image, %s", version)
		} else {
			d.Target.Changes = append(d.Target.Changes, change)
		}
	}
}

// sets reports whether the request names a field, even with the value that it has.
func (d *Draft) sets(name string) bool {
	return slices.ContainsFunc(d.in.Request.Set, func(s field.Setting) bool { return s.Field == name })
}

// changed reports whether the plan changes a field.
func (d *Draft) changed(name string) bool {
	return slices.ContainsFunc(d.changes, func(c field.Change) bool { return c.Field == name })
}
