// Package terraform turns the changes in a Terraform plan into a change request.
// Which arguments there are, and how they compare, comes from the field tables.
package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// The resource types that hold a part of a target.
const (
	extensionType = "azurerm_virtual_machine_scale_set_extension"
	clusterType   = "azurerm_kubernetes_cluster"
)

const (
	defaultPool   = "default_node_pool"
	temporaryName = "temporary_name_for_rotation"
)

// A Plan is what azroll makes of a Terraform plan.
type Plan struct {
	// Targets are those with changes that azroll can make, in the plan's order.
	Targets []Target
	// Notes name every change that Targets leave out.
	Notes []Note

	parser request.Parser
	// types maps the resource types that azroll imports to what they change.
	types map[string]resource.Type
	// made is when Terraform made the plan.
	made string
	// known maps the address of each resource that azroll imports to its target.
	known map[string]resource.ID
	// doomed holds the keys of the targets that the plan deletes or replaces.
	doomed map[string]bool
}

// A Target is a scale set, VM or pool, with the changes of all its resources.
type Target struct {
	ID resource.ID
	// Addresses are the resources that the changes come from.
	Addresses     []string
	Set           []field.Setting
	TemporaryName string
}

// A Note names a change that is left out. It never holds a sensitive value.
type Note struct {
	Address string
	// Argument is empty if the note is about the whole resource.
	Argument string
	Why      string
	// Missed marks a change to machines that Terraform would make in azroll's place.
	Missed bool
}

func (n Note) String() string {
	if n.Argument == "" {
		return n.Address + ": " + n.Why
	}
	return n.Address + ": " + n.Argument + ": " + n.Why
}

// Read reads the output of `terraform show -json` for a plan file.
func Read(data []byte, kinds kind.Descriptors) (*Plan, error) {
	plan, err := decode(data)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		parser: request.Parser{Tables: kinds.Tables()},
		types:  map[string]resource.Type{},
		made:   plan.Timestamp,
		known:  map[string]resource.ID{},
		doomed: map[string]bool{},
	}
	for _, k := range kinds {
		for _, name := range k.Terraform {
			p.types[name] = k.Type
		}
	}
	for _, rc := range plan.ResourceChanges {
		if id, ok := p.targetOf(rc); ok && rc.DeposedKey == "" {
			p.known[rc.Address] = id
			if rc.Type != extensionType && slices.Contains(rc.Change.Actions, tfjson.ActionDelete) {
				p.doomed[id.Key()] = true
			}
		}
	}
	for _, rc := range plan.ResourceChanges {
		if rc.Mode != tfjson.DataResourceMode && !rc.Change.Actions.NoOp() {
			p.add(rc)
		}
	}
	for _, deferred := range plan.DeferredChanges {
		if deferred != nil && deferred.ResourceChange != nil {
			p.Notes = append(p.Notes, Note{Address: deferred.ResourceChange.Address, Why: "Terraform deferred its change to a later plan"})
		}
	}
	return p, nil
}

// targetOf returns the existing target that a resource is, or is a part of.
func (p *Plan) targetOf(rc *tfjson.ResourceChange) (resource.ID, bool) {
	want, ok := p.types[rc.Type]
	if !ok {
		return resource.ID{}, false
	}
	before, after := sides(rc.Change)
	path := before.child("id")
	switch {
	case rc.Type == extensionType && before.IsObject():
		path = before.child("virtual_machine_scale_set_id")
	case rc.Type == extensionType:
		path = after.child("virtual_machine_scale_set_id")
	case rc.Type == clusterType:
		name := before.at(defaultPool + ".name")
		if marked(name.sensitive) {
			return resource.ID{}, false
		}
		path.Str += "/agentPools/" + name.Str
	}
	id, err := resource.Parse(path.Str)
	return id, err == nil && id.Type == want && !marked(path.sensitive)
}

// add takes in the change of one resource.
func (p *Plan) add(rc *tfjson.ResourceChange) {
	d := &differ{address: rc.Address, table: p.parser.Tables[p.types[rc.Type]]}
	id, found := p.known[rc.Address]
	switch actions := rc.Change.Actions; {
	case d.table == nil:
		d.note("", fmt.Sprintf("azroll does not roll this type of resource; Terraform will %s it", verb(actions)))
	case actions.Replace():
		d.miss("", "Terraform would destroy it and make another"+causes(rc.Change)+"; azroll imports only changes in place")
	case !actions.Update() && (rc.Type != extensionType || actions.Forget() || rc.DeposedKey != ""):
		d.note("", fmt.Sprintf("there is nothing to roll; Terraform will %s it", verb(actions)))
	case !found:
		d.miss("", "its target's ID is unknown until apply, sensitive or not valid")
	case p.doomed[id.Key()]:
		d.note("", "Terraform will destroy its scale set")
	default:
		p.merge(id, d, d.resource(rc))
	}
	for _, n := range d.notes {
		if !slices.Contains(p.Notes, n) {
			p.Notes = append(p.Notes, n)
		}
	}
}

func verb(actions tfjson.Actions) string {
	if actions.Replace() || len(actions) != 1 {
		return "replace"
	}
	return string(actions[0])
}

// causes names the arguments that force a replacement.
func causes(c *tfjson.Change) string {
	var names []string
	for _, path := range c.ReplacePaths {
		if steps, _ := path.([]any); len(steps) > 0 { // Later steps may be values.
			names = append(names, fmt.Sprint(steps[0]))
		}
	}
	if names == nil {
		return ""
	}
	return ", because of " + strings.Join(slices.Compact(names), ", ")
}

// resource compares a resource's two sides, and returns a pool's temporary name.
func (d *differ) resource(rc *tfjson.ResourceChange) string {
	before, after := sides(rc.Change)
	switch rc.Type {
	case extensionType:
		d.extension(before, after)
		if rc.Change.Actions.Create() {
			d.note("", "Terraform's state will not know the new extension; after the rollout, adopt it with `terraform import`")
		}
		return ""
	case clusterType:
		for _, name := range strays(field.Table{{Name: defaultPool}}, "", before, after) {
			d.note(name, "it belongs to the cluster, not its pool; Terraform will change it")
		}
		before, after = before.child(defaultPool).block(), after.child(defaultPool).block()
	}
	d.target(before, after)
	return d.pool(before, after)
}

// pool adds what only a pool needs, and returns its temporary name.
func (d *differ) pool(before, after value) string {
	// The state has 0 for the limit of a pool that does not scale, so going to
	// a real limit of 0 shows as no change.
	const scaling, fewest = "auto_scaling_enabled", "min_count"
	if limit := after.child(fewest); !before.Get(scaling).Bool() && after.Get(scaling).Bool() && limit.Raw == "0" && before.child(fewest).blank() {
		d.keep(d.table.Must(fewest), field.Setting{Field: fewest}, value{}, limit)
	}
	name := after.child(temporaryName)
	if marked(name.unknown) || marked(name.sensitive) {
		d.note(temporaryName, "it is unknown until apply or sensitive, so azroll will pick a free name")
		return request.AutoName
	}
	if name.Str != before.Get(temporaryName).Str {
		d.note(temporaryName, "Azure does not store it, so Terraform's plan will show it until Terraform applies")
	}
	return name.Str
}

// merge adds to a target those of d's settings that a request takes.
func (p *Plan) merge(id resource.ID, d *differ, temporary string) {
	i := slices.IndexFunc(p.Targets, func(t Target) bool { return t.ID.Key() == id.Key() })
	t := Target{ID: id}
	if i >= 0 {
		t = p.Targets[i]
	}
	had := len(t.Set)
	try := func(label string, next Target) {
		if why := p.objection(next); why != "" {
			d.miss(label, "azroll refuses it: "+why)
		} else {
			t = next
		}
	}
	for _, s := range d.settings {
		if reserved := d.table.Must(s.Field).Reserved; reserved.Has(s.Key) {
			d.note(s.Label(), "azroll refuses it: "+reserved.Why)
		} else if !displaced(d.table, s, d.settings) {
			next := t
			next.Set = append(slices.Clip(t.Set), s)
			try(s.Label(), next)
		}
	}
	if len(t.Set) == had {
		return
	}
	next := t
	next.TemporaryName = cmp.Or(temporary, t.TemporaryName)
	try(temporaryName, next)
	if t.Addresses = append(t.Addresses, d.address); i >= 0 {
		p.Targets[i] = t
	} else {
		p.Targets = append(p.Targets, t)
	}
}

// displaced reports whether s only clears what another setting takes the place of.
func displaced(table field.Table, s field.Setting, all []field.Setting) bool {
	return field.IsNull(s.Value) && slices.ContainsFunc(all, func(other field.Setting) bool {
		return !field.IsNull(other.Value) && table.Must(s.Field).In(table.Must(other.Field).Excludes)
	})
}

// Only narrows the plan to the target of the resource at an address, and notes
// the other targets as left out.
func (p *Plan) Only(address string) error {
	id, ok := p.known[address]
	if !ok {
		return fmt.Errorf("the plan has no existing scale set, extension, VM, pool or cluster at the address %s", address)
	}
	for i, n := range p.Notes {
		p.Notes[i].Missed = n.Missed && p.known[n.Address].Key() == id.Key()
	}
	p.Targets = slices.DeleteFunc(p.Targets, func(t Target) bool {
		if t.ID.Key() == id.Key() {
			return false
		}
		for _, other := range t.Addresses {
			p.Notes = append(p.Notes, Note{Address: other, Why: "another target; import it by itself"})
		}
		return true
	})
	return nil
}
