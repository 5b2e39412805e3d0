package scaleset

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/scheduler"
)

// An Instance is one machine of a set, as Azure shows it.
type Instance struct {
	ID, Zone string
	doc      string
	// stale is true if Azure says that the instance lacks the latest model.
	stale     bool
	protected bool
	// reports is true if the instance has the Application Health extension.
	reports bool
	image   machine.Image
	view    machine.View
	// userData is a digest, and empty unless the instance was read by itself.
	userData string
}

// An Observation is what one poll read of a set.
type Observation struct {
	// Model is nil after a partial refresh.
	Model Model
	// Upgrade is Azure's latest rolling upgrade, if the set has any.
	Upgrade   []byte
	Instances []*Instance
	// Leaving names the instances that are being deleted.
	Leaving []string
	// Listed counts all that the listing had, which includes those on standby.
	Listed int
	// Now is Azure's time.
	Now time.Time
}

// SetListing takes a listing with instance views, and puts it in the order of the IDs.
func (o *Observation) SetListing(docs []gjson.Result) {
	o.Instances = make([]*Instance, 0, len(docs))
	o.Listed = len(docs)
	for _, doc := range docs {
		switch i := parseInstance(doc); {
		case i.view.Standby:
		case i.view.Provisioning == "deleting":
			o.Leaving = append(o.Leaving, i.ID)
		default:
			o.Instances = append(o.Instances, i)
		}
	}
	slices.SortFunc(o.Instances, func(a, b *Instance) int {
		return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
}

// Lacks reports whether the listing lacks an instance that the run saw last time.
func (o *Observation) Lacks(run *scheduler.Run) bool {
	listed := make(map[string]bool, len(o.Instances))
	for _, id := range slices.Concat(ids(o.Instances, all), o.Leaving) {
		listed[id] = true
	}
	if stage := run.Current(); stage != nil && stage.Machines {
		return slices.ContainsFunc(stage.Units, func(p *scheduler.Progress) bool { return !listed[p.ID] })
	}
	return false
}

// short reports whether a listing has fewer instances than the set's capacity,
// without a scale-out that is under way or has failed to account for that.
func (m Model) short(listed int) bool {
	return listed < m.capacity() && !m.busy() && m.state() != "failed"
}

// ParseInstances reads a listing, leaving out instances that are being deleted or on standby.
func ParseInstances(docs []gjson.Result) []*Instance {
	var o Observation
	o.SetListing(docs)
	return o.Instances
}

// Unit describes the instance's power and health, given that it has the model.
func (i *Instance) Unit(model Model, now time.Time) scheduler.Unit {
	u := scheduler.Unit{ID: i.ID, Zone: i.Zone}
	i.view.Judge(&u, machine.Standard{Reports: i.reports || model.reports(), Agent: machine.HasAgent(model.get(profile + ".osProfile")), Now: now})
	return u
}

// parseInstance walks the document once, since a step reads up to 1,000.
func parseInstance(doc gjson.Result) *Instance {
	i := &Instance{doc: doc.Raw}
	var state, name string
	property := func(key, value gjson.Result) bool {
		switch key.Str {
		case "latestModelApplied":
			i.stale = !value.Bool()
		case "provisioningState":
			state = strings.ToLower(value.Str)
		case "protectionPolicy":
			i.protected = value.Get("protectFromScaleSetActions").Bool() || value.Get("protectFromScaleIn").Bool()
		case "storageProfile":
			i.image = machine.ParseImage(value.Get("imageReference"))
		case "instanceView":
			i.view = machine.ParseView(value)
		}
		return true
	}
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "instanceId":
			i.ID = value.Str
		case "name":
			name = value.Str
		case "zones":
			i.Zone = value.Get("0").String()
		case "resources":
			i.reports = machine.HasHealthExtension(value)
		case "properties":
			value.ForEach(property)
		}
		return true
	})
	if i.ID == "" { // A Flexible member goes by its name.
		i.ID = name
		i.stale = false
	}
	// The view can lag the document, so either may say that something is going on.
	if state != "" && (state != "succeeded" || i.view.Provisioning == "") {
		i.view.Provisioning = state
	}
	return i
}

// SetUserData takes the instance's own document, read with its user data. That
// may show an operation which the listing did not, and whose values prove nothing.
func (i *Instance) SetUserData(doc []byte) {
	if state := strings.ToLower(gjson.GetBytes(doc, "properties.provisioningState").Str); state == "updating" {
		i.view.Provisioning = state
		return
	}
	i.userData = userDataDigest(Fields.Must(userData).ReadMachine(doc))
}

func userDataDigest(value []byte) string { return cmp.Or(Fields.Must(userData).Show(value), "none") }

// Protected reports whether the instance has either kind of protection.
func (i *Instance) Protected() bool { return i.protected }

func (i *Instance) created() time.Time { return i.get("properties.timeCreated").Time() }

func (i *Instance) get(path string) gjson.Result { return gjson.Get(i.doc, path) }

func ids(instances []*Instance, keep func(*Instance) bool) []string {
	var kept []string
	for _, i := range instances {
		if keep(i) {
			kept = append(kept, i.ID)
		}
	}
	return kept
}
