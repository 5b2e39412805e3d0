package scaleset

import (
	"maps"
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

const (
	tagsField = "tags"
	// pinnedTag holds the version that azroll has written in the place of latest.
	pinnedTag = "azroll-pinned"
	// roomForPin is how many tags a set may have, so that azroll's own three fit among Azure's 50.
	roomForPin = 47
)

// pin makes a rollback name the image version that the instances ran, where the
// model follows latest. To go back to latest would have a scale-out boot the
// release that has just been rolled back.
func (d *Draft) pin(state *DriverState) {
	before := d.before.image()
	after := d.after.image()
	release := d.version
	if !after.Floats() {
		release = after.Version
	}
	worked := d.workingVersion(state, release)
	inherited := slices.ContainsFunc(state.Inherited, func(label string) bool { return label == imageVersion || label == imageID })
	followsLatest := before.Floats() && before.Line() == after.Line()
	versionsKnown := release != "" && worked != ""
	mayPin := state.Roll && !state.ExternallyManaged && !inherited
	if !followsLatest || !versionsKnown || !mayPin {
		return
	}
	if d.before.get(osUpgrades.path).Bool() {
		state.Unpinned = true
		return
	}
	pin := field.Change{Field: imageVersion, From: field.Quote(worked)}
	if before.ID != "" {
		pin = field.Change{Field: imageID, From: field.Quote(before.ID + "/versions/" + worked)}
	}
	pin.To = Fields.Must(pin.Field).Read(d.after)
	state.Changes = slices.DeleteFunc(slices.Clone(state.Changes), func(c field.Change) bool { return c.Field == pin.Field })
	state.Changes = append(state.Changes, pin)
	state.Pins = true
	if tags := d.after.Tags(); len(tags.Map()) <= roomForPin && !plan.Tag(d.before.Tags(), pinnedTag).Exists() {
		state.Changes = append(state.Changes, field.Change{Field: tagsField, Key: pinnedTag, From: field.Quote(worked), To: []byte("null")})
	}
	d.Target.Note("A rollback pins the model to the image version %s, so that new instances do not get the latest one.", worked)
}

// workingVersion is the version other than the release's that most healthy instances run, or "".
func (d *Draft) workingVersion(state *DriverState, release string) string {
	count := map[string]int{}
	most := 0
	for _, i := range d.instances {
		healthy := !state.Members[i.ID].Broken && !i.view.Stopped()
		version := i.image.OnDisk()
		otherVersion := version != "" && version != release
		if healthy && otherVersion && i.image.Line() == d.before.image().Line() {
			count[version]++
			most = max(most, count[version])
		}
	}
	maps.DeleteFunc(count, func(_ string, n int) bool { return n < most })
	return machine.Newest(slices.Collect(maps.Keys(count)))
}

// unpin returns the request's settings, and those that end an earlier pin. A request
// without fields asks for the latest image, as it did before the pin.
func (d *Draft) unpin() []field.Setting {
	set := d.in.Request.Set
	image := d.before.image()
	pinned := plan.Tag(d.before.Tags(), pinnedTag).Str
	if pinned == "" || d.in.Audit || d.Target.Owner.KeepsModel {
		return set
	}
	untag := field.Setting{Field: tagsField, Key: pinnedTag, Value: []byte("null")}
	switch {
	case d.sets(isImage):
		return append(slices.Clip(set), untag)
	case !d.bare() || pinned != image.Version:
		return set
	case image.ID != "":
		return []field.Setting{{Field: imageID, Value: field.Quote(image.ID)}, untag}
	}
	return []field.Setting{{Field: imageVersion, Value: field.Quote(machine.Latest)}, untag}
}

// pinned says what a scale-out boots after the rollback of a model that followed latest.
func (o observer) pinned() []string {
	switch {
	case o.Pins:
		return []string{"The model now names the image version " + o.Back.Version + ", so that new instances get it. The next request without set, or with the version latest, follows latest again."}
	case o.Unpinned:
		return []string{"The model still follows latest, as automatic OS upgrades require, so a scale-out or an upgrade may boot " + o.release() + "."}
	}
	return nil
}
