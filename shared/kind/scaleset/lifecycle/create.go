package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// CreateRights are the permissions that a create needs, its rollback included.
var CreateRights = []string{"Microsoft.Compute/virtualMachineScaleSets/write", DeleteRight}

// usualCreate is the median of recorded operations, and half a minute to start.
const usualCreate = 135 * time.Second

// A Draft is the plan of a create in the making.
type Draft struct {
	// Target is the plan so far, to which the driver adds its checks.
	Target plan.Target
	// Model is the set as it will be, secrets aside.
	Model scaleset.Model

	in    plan.Input
	state *DriverState
	// windows and flexible are what the request asks for.
	windows, flexible bool
	busy              string
}

// NewDraft builds a set's document from a request, and refuses one that breaks
// a rule. existing is the set that has the name now, or nil.
func NewDraft(in plan.Input, existing scaleset.Model, tags plan.Tags) (*Draft, error) {
	d := &Draft{Target: plan.New(in, Kind), in: in, state: &DriverState{Action: request.Create, Rollout: in.Request.Name}}
	earlier, err := earlierState(in.Earlier)
	if err != nil {
		return nil, err
	}
	readOwner(&d.Target, in, tags)
	switch {
	case existing == nil:
	case provisioningState(existing) == "deleting":
		d.busy = "a set named " + d.name() + " is still being deleted"
	case earlier.Knows(existing):
		d.state.Identity = earlier.Identity
	case strings.HasPrefix(tag(existing, tagRollout), in.Request.Name+" ") && d.matches(existing):
		d.state.Identity = identity(existing) // A run of this name made it, and its state is lost.
	default:
		d.Target.Refuse(plan.TargetExists, "%s already exists, and azroll neither overwrites nor adopts a set; to change it, leave out action: create", d.name())
	}
	if err := d.build(); err != nil {
		return nil, err
	}
	if !d.Target.Owner.Allows(field.Replace) {
		d.Target.Irreversible = []string{"going back would delete " + d.name() + ", which the owner's tag azroll-max-disruption does not allow"}
	}
	if broken := d.brokenRules(); len(broken) > 0 {
		d.Target.Refuse(plan.InvalidRequest, "%s cannot be created: %s", d.name(), strings.Join(broken, "; "))
	}
	return d, nil
}

// matches reports whether a set has the request's values, as far as Azure shows them.
func (d *Draft) matches(existing scaleset.Model) bool {
	return !slices.ContainsFunc(scaleset.Fields.Diff(d.in.Request.Set, existing, nil), func(c field.Change) bool {
		return !scaleset.Fields.Must(c.Field).Secret
	})
}

// Made reports whether an earlier attempt of the rollout has made the set, which
// then needs no more room.
func (d *Draft) Made() bool { return d.state.Identity != "" }

// Image is the image that the instances start from.
func (d *Draft) Image() machine.Image {
	return machine.ParseImage(get(d.Model, storage+".imageReference"))
}

// Demand returns what preflight must check.
func (d *Draft) Demand() scaleset.Demand {
	demand := scaleset.Demand{
		To: get(d.Model, "sku.name").Str, Added: capacity(d.Model), Spot: d.spot(), Zones: d.zones(),
		Refit: !d.mixed(), Profile: get(d.Model, profile),
	}
	for _, nic := range d.interfaces() {
		for _, ip := range nic.Get("properties.ipConfigurations").Array() {
			if isIPv4(ip) {
				demand.Subnets = append(demand.Subnets, ip.Get("properties.subnet.id").Str)
			}
		}
	}
	return demand
}

// Finish completes the plan. latest is what the image's "latest" is now, if it has one.
func (d *Draft) Finish(pins []plan.Pin, latest string) plan.Result {
	t := &d.Target
	t.Changes = d.show() // A refused plan still shows what would be made, for a user who may only read.
	if t.Refusal != nil {
		return plan.Result{Target: *t}
	}
	t.Health = "running, provisioned and agent ready; without the Application Health extension, a broken application goes unseen"
	t.NoSignal = !d.reportsHealth()
	if !t.NoSignal {
		t.Health = "each instance's Application Health extension"
	}
	if latest != "" {
		t.Note("The latest image is %s now. The model says latest, so each instance gets the newest version at its own creation.", latest)
	}
	estimate := time.Duration(t.Strategy.MinHealthyTime)
	if d.Made() {
		t.Note("An earlier attempt created %s; this one waits until its instances are healthy.", d.name())
	} else {
		estimate += usualCreate
	}
	t.Estimate = request.Duration(estimate)
	t.Seal(d.state.Changes, pins)
	secretive := machine.MayHoldSecrets(get(d.Model, profile+".extensionProfile.extensions")) ||
		slices.ContainsFunc(d.state.Changes, func(c field.Change) bool { return scaleset.Fields.Must(c.Field).Secret })
	return plan.Result{Target: *t, Pins: pins, DriverState: scheduler.WriteDriverState(d.state), Busy: d.busy, Secretive: secretive}
}

// show lists the set and the values that it is given.
func (d *Draft) show() []plan.Change {
	lines := plan.Show(scaleset.Fields, d.state.Changes)
	for i := range lines {
		lines[i].From = ""
		lines[i].Action = field.None
	}
	return slices.Insert(lines, 0, plan.Change{Field: Kind, To: d.name()})
}

func (d *Draft) reportsHealth() bool {
	return machine.HasHealthExtension(get(d.Model, profile+".extensionProfile.extensions"))
}

func (d *Draft) name() string { return d.in.Target.Name }
