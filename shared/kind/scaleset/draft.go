package scaleset

import (
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

// A Draft is a plan in the making. It says what else the driver must read
// before it can be finished.
type Draft struct {
	// Target is the plan so far, to which the driver adds its checks.
	Target plan.Target

	in plan.Input
	// before and after are the model as it is and as it will be.
	before, after Model
	changes       []field.Change
	status        plan.TargetStatus
	instances     []*Instance
	// unlisted is true if the listing lacked some of them.
	unlisted bool
	// version is what the image's "latest" resolved to.
	version string
	// mark is the owner's fingerprint of the custom data.
	mark string
	// lags holds what each instance lacks of baseline, which is the model as it is.
	baseline func() field.Baseline
	lags     map[string][]field.Change
	// inherited is what lagging instances take beside the changes.
	inherited []field.Change
	state     *DriverState
	// fixed lists the keys of the strategy that the set's mode settles.
	fixed []string
	// left is what the set's undo note names.
	left leftovers
	// spares and added are the most instances that surge and rebalancing add.
	spares, added int
}

// NewDraft compares a request with a set's model.
func NewDraft(in plan.Input, model Model, tags plan.Tags) (*Draft, error) {
	d := &Draft{Target: plan.New(in, "scale set"), in: in, before: model, mark: tags.Get(markTag), lags: map[string][]field.Change{}}
	if in.TargetStatus.Identity == model.identity() {
		d.status = in.TargetStatus
	}
	d.baseline = sync.OnceValue(func() field.Baseline { return Fields.Baseline(model) })
	d.Target.ReadOwner(in, tags)
	d.findNote()
	d.admit()
	return d, d.diff(d.status.Secrets)
}

func (d *Draft) diff(secrets []field.Setting) (err error) {
	d.changes = Fields.Diff(d.unpin(), d.before, secrets)
	if d.after, err = Fields.Apply(d.changes, d.before); err != nil {
		return err
	}
	d.Target.Changes = plan.Show(Fields, d.changes)
	for n, c := range d.changes {
		d.Target.Changes[n].Action = d.actionOf(c)
	}
	d.checkChanges()
	return nil
}

// See gives the draft the set's instances, and returns those whose user data
// must be read as well, which no listing shows.
func (d *Draft) See(listing []gjson.Result) (unread []*Instance) {
	d.instances, d.unlisted = d.left.sort(ParseInstances(listing)), d.before.short(len(listing))
	if !d.reaches() {
		return nil
	}
	asked := d.sets(is(userData)) && !d.changed(is(userData)) || (d.bare() || d.before.Flexible() && !d.changed(is(userData))) && d.before.get(Fields.Must(userData).Path).Str != ""
	if d.in.Audit { // Sweeps cannot afford to read every instance of a model that has not changed.
		asked = d.status.Release != d.release() && (d.status.Release != "" || d.before.get(Fields.Must(userData).Path).Str != "")
	}
	for _, i := range d.instances {
		if asked || !d.upToDate(i) && !d.changed(is(userData)) {
			unread = append(unread, i)
		}
	}
	return unread
}

// Image returns the image that instances will be given, if the plan depends on it.
func (d *Draft) Image() (machine.Image, bool) {
	// To follow a change of something else is no reason to take a newer image.
	catchUp := d.in.Audit || d.bare() && (!d.in.Follows || slices.ContainsFunc(d.instances, func(i *Instance) bool {
		return i.image.Line() != d.after.image().Line() || i.image.Version != machine.Latest && i.stale
	}))
	return d.after.image(), d.sets(isImage) && !d.in.Audit || catchUp && d.after.image().Floats()
}

// Pinned returns the version that the rollout has already resolved, or "".
func (d *Draft) Pinned() string {
	for _, pin := range d.in.Pins {
		if pin.Image == d.after.image().Line() {
			return pin.Version
		}
	}
	return ""
}

// Resolve says which version the image's "latest" is.
func (d *Draft) Resolve(version string) { d.version = version }

func (d *Draft) name() string { return d.in.Target.Name }

// bare reports whether the request only brings instances to the current model.
func (d *Draft) bare() bool {
	r := d.in.Request
	return len(r.Set) == 0 && !r.RebalanceZones && r.Action != request.Restore
}

// actionOf is what a change needs of an instance. A resize makes an ephemeral OS
// disk anew, since that lives on the host.
func (d *Draft) actionOf(c field.Change) field.Action {
	if c.Field == size && d.before.ephemeral() {
		return field.Reimage
	}
	return Fields.Of(c).Action
}

// own is the action that the request's own fields call for.
func (d *Draft) own() field.Action {
	action := field.None
	for _, s := range d.in.Request.Set {
		action = max(action, Fields.Must(s.Field).Action)
	}
	for _, c := range d.changes {
		action = max(action, d.actionOf(c))
	}
	return action
}

// reaches reports whether the request concerns the instances at all.
// Outside Manual mode, any write makes Azure update those that lag.
func (d *Draft) reaches() bool {
	return d.bare() || d.in.Audit || d.own() > field.None ||
		d.before.mode() != manual && len(d.changes) > 0 && slices.ContainsFunc(d.instances, func(i *Instance) bool { return i.stale })
}

// level reports whether an instance has all of the model as it is now.
func (d *Draft) upToDate(i *Instance) bool {
	return !i.stale || slices.Contains(d.status.UpToDate, i.ID)
}

func (d *Draft) sets(match func(name string) bool) bool {
	return slices.ContainsFunc(d.in.Request.Set, func(s field.Setting) bool { return match(s.Field) })
}

func (d *Draft) changed(match func(name string) bool) bool {
	return slices.ContainsFunc(d.changes, func(c field.Change) bool { return match(c.Field) })
}

func is(name string) func(string) bool { return func(other string) bool { return other == name } }

func isSecret(name string) bool { return Fields.Must(name).Secret }

func reachesMachines(name string) bool { return Fields.Must(name).Action > field.None }
