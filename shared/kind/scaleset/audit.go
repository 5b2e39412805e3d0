package scaleset

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// markTag is where the owner of a model keeps a fingerprint of its custom data.
const markTag = "azroll-custom-data"

// markChanged reports whether the owner says that the custom data is new.
func (d *Draft) markChanged() bool {
	return d.mark != "" && d.status.Mark != "" && d.mark != d.status.Mark
}

// sameCustomData reports whether the owner's tag shows that the custom data has not changed.
func (d *Draft) sameCustomData() bool {
	return d.mark == "none" || d.mark != "" && d.mark == d.status.Mark
}

// release identifies all that the model gives an instance.
func (d *Draft) release() string { return plan.Digest([]string{d.before.guard(nil), d.mark}) }

// Rescales reports whether the request differs from the set in its count.
func (d *Draft) Rescales() bool { return d.growth() != 0 }

// IgnoreCount leaves the count out of an audit, since autoscale owns it.
func (d *Draft) IgnoreCount() error {
	d.in.Request.Set = slices.DeleteFunc(slices.Clone(d.in.Request.Set), func(s field.Setting) bool { return s.Field == capacity })
	d.Target.Audit.Ignored = append(d.Target.Audit.Ignored, capacity)
	return d.diff(d.status.Secrets)
}

// audit says how the instances stand against the model as it is.
func (d *Draft) audit() {
	a := d.Target.Audit
	var lacks []plan.Change
	behind := ids(d.instances, func(i *Instance) bool {
		for _, c := range d.lag(i) {
			if shown := showLag(c); !slices.Contains(lacks, shown) {
				lacks = append(lacks, shown)
			}
		}
		return len(d.lag(i)) > 0 || d.lagsInvisibly(i)
	})
	if len(behind) > 0 {
		a.Found(plan.Finding{Kind: plan.BehindModel, Changes: lacks, Machines: behind}, "%s behind the model", plan.Count(len(behind), "instance"))
	}
	var pending []string
	withPending := ids(d.instances, func(i *Instance) bool {
		pending = append(pending, d.pending(i)...)
		return len(d.pending(i)) > 0
	})
	slices.Sort(pending)
	if len(withPending) > 0 {
		a.Found(plan.Finding{Kind: plan.OwesAction, Machines: withPending}, "%s owing the %s for %s", plan.Count(len(withPending), "instance"), actionFor(pending), plan.List(slices.Compact(pending)))
	}
	old := ids(d.instances, func(i *Instance) bool {
		followsLatest := d.version != "" && !d.changed(isImage)
		return followsLatest && i.image.Line() == d.before.image().Line() && i.image.OnDisk() != d.version
	})
	if len(old) > 0 {
		a.Found(plan.Finding{Kind: plan.BehindLatest, Machines: old}, "%s behind the latest image, %s", plan.Count(len(old), "instance"), d.version)
	}
	a.Lagging = slices.ContainsFunc(d.Target.Machines, func(m plan.Machine) bool {
		return isRolled(m) && (slices.Contains(behind, m.ID) || slices.Contains(withPending, m.ID))
	})
	if len(behind)+len(withPending) == 0 && (d.status.Mark != d.mark || d.status.Release != d.release()) {
		baseline := d.status
		baseline.Identity = d.before.identity()
		baseline.Mark = d.mark
		baseline.Release = d.release()
		a.Baseline = &baseline
	}
}
