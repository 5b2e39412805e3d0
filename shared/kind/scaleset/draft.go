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
	// unlisted is true if the listing had fewer instances than the capacity.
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
	d.after, err = Fields.Apply(d.changes, d.before)
	if err != nil {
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
	d.instances = d.left.sort(ParseInstances(listing))
	d.unlisted = d.before.short(len(listing))
	if !d.reaches() {
		return nil
	}
	asked := d.comparesUserData()
	for _, i := range d.instances {
		if asked || !d.upToDate(i) && !d.changed(is(userData)) {
			unread = append(unread, i)
		}
	}
	return unread
}

// comparesUserData reports whether the plan needs the user data of every instance.
func (d *Draft) comparesUserData() bool {
	inModel := d.before.get(Fields.Must(userData).Path).Str != ""
	if d.in.Audit { // Sweeps cannot afford to read every instance of a model that has not changed.
		return d.status.Release != d.release() && (d.status.Release != "" || inModel)
	}
	unchanged := !d.changed(is(userData))
	restated := unchanged && d.sets(is(userData))
	// A Flexible member never shows as stale, so only a read finds old user data on it.
	mayLagUnseen := unchanged && d.before.Flexible()
	catchesUp := inModel && (d.bare() || mayLagUnseen)
	return restated || catchesUp
}

// Image returns the image that instances will be given, if the plan depends on it.
func (d *Draft) Image() (machine.Image, bool) {
	image := d.after.image()
	lacksImage := func(i *Instance) bool {
		return i.image.Line() != image.Line() || i.image.Version != machine.Latest && i.stale
	}
	// A rollout that follows another tool's write takes a newer image only if that write changed the image.
	wantsLatest := d.bare() && (!d.in.Follows || slices.ContainsFunc(d.instances, lacksImage))
	catchesUp := (d.in.Audit || wantsLatest) && image.Floats()
	asked := d.sets(isImage) && !d.in.Audit
	return image, asked || catchesUp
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
	if d.bare() || d.in.Audit || d.own() > field.None {
		return true
	}
	return d.before.mode() != manual && len(d.changes) > 0 && slices.ContainsFunc(d.instances, func(i *Instance) bool { return i.stale })
}

// upToDate reports whether an instance has all of the model as it is now.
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

func anyReachesMachines(changes []field.Change) bool {
	return slices.ContainsFunc(changes, func(c field.Change) bool { return reachesMachines(c.Field) })
}
