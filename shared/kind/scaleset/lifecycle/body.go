package lifecycle

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/kind/scaleset"
	"github.com/azroll/azroll/shared/scheduler"
)

// placementGroupSize is the most instances that one placement group holds.
const placementGroupSize = 100

// build makes the set's document: the request's values over a skeleton.
func (d *Draft) build() (err error) {
	d.windows = strings.EqualFold(d.given("os_type").Str, "Windows")
	d.flexible = strings.EqualFold(d.given("orchestration_mode").Str, "Flexible")
	d.state.Skeleton = d.skeleton()
	var children []field.Setting
	for _, s := range d.in.Request.Set {
		switch {
		case field.IsNull(s.Value):
		case scaleset.Fields.Must(s.Field).Child != "":
			children = append(children, s)
		default: // Unlike a diff, this spells out a value that equals its default.
			d.state.Changes = append(d.state.Changes, field.Change{Field: s.Field, Key: s.Key, From: json.RawMessage("null"), To: s.Value})
		}
	}
	d.state.Changes = append(d.state.Changes, scaleset.Fields.Diff(children, d.state.Skeleton, nil)...)
	d.Model, err = scaleset.Fields.Apply(d.state.Changes, d.state.Skeleton)
	d.Model = complete(d.Model)
	return err
}

// skeleton holds the defaults. They leave each change to an instance to azroll,
// where Azure's own would overprovision, and name no storage account for a disk.
func (d *Draft) skeleton() []byte {
	doc := []byte("{}")
	put := func(path, value string) { doc = field.Put(doc, path, json.RawMessage(value)) }
	put("properties.upgradePolicy.mode", `"Manual"`)
	put(osProfile+".computerNamePrefix", string(field.Quote(d.name())))
	put(storage+".osDisk", `{"createOption":"FromImage","caching":"ReadWrite","managedDisk":{}}`)
	if d.windows {
		put(storage+".osDisk.osType", `"Windows"`)
		put(osProfile+".windowsConfiguration", `{"provisionVMAgent":true}`)
	} else {
		put(storage+".osDisk.osType", `"Linux"`)
		put(osProfile+".linuxConfiguration", `{"provisionVMAgent":true,"disablePasswordAuthentication":true}`)
	}
	if d.flexible {
		put("properties.orchestrationMode", `"Flexible"`)
		put("properties.platformFaultDomainCount", "1")
		put("properties.singlePlacementGroup", "false")
		put(network+".networkApiVersion", `"2020-11-01"`)
		put(storage+".osDisk.deleteOption", `"Delete"`)
	} else {
		put("properties.orchestrationMode", `"Uniform"`)
		put("properties.overprovision", "false")
		put("properties.singlePlacementGroup", string(field.Truth(d.given("instances").Int() <= placementGroupSize)))
	}
	return doc
}

// complete adds what Azure wants spelled out although there is no choice: that
// the only interface, and the only address of each, is the primary one.
func complete(doc []byte) []byte {
	const nics = network + ".networkInterfaceConfigurations"
	list := gjson.GetBytes(doc, nics).Array()
	if len(list) == 0 {
		return doc
	}
	return field.Put(doc, nics, field.Each(list, func(nic gjson.Result) json.RawMessage {
		out := []byte(nic.Raw)
		if len(list) == 1 {
			out = field.Put(out, "properties.primary", field.Truth(true))
		}
		if nic.Get("properties.ipConfigurations.#").Int() == 1 {
			out = field.Put(out, "properties.ipConfigurations.0.properties.primary", field.Truth(true))
		}
		return out
	}))
}

// Body returns the document to create the set from, with its secrets and the run's tag.
func (m *DriverState) Body(run *scheduler.Run, secrets field.Secrets) ([]byte, error) {
	changes, err := scaleset.Fields.Unseal(m.Changes, secrets)
	if err != nil {
		return nil, err
	}
	doc, err := scaleset.Fields.Build(changes, m.Skeleton)
	if err != nil {
		return nil, err
	}
	// The planner sees only a password's fingerprint, or its place in Key Vault.
	if password := gjson.GetBytes(doc, osProfile+".adminPassword"); password.Exists() {
		if rule := passwordRule(password.Str, gjson.GetBytes(doc, osProfile+".windowsConfiguration").Exists()); rule != "" {
			return nil, errors.New(rule)
		}
	}
	return field.Put(complete(doc), "tags."+tagRollout, field.Quote(m.mark(run))), nil
}

// Untagged returns the patch that takes the run's tag off.
func Untagged(model scaleset.Model) []byte {
	return machine.PatchTag(nil, model.Tags(), tagRollout, "")
}

// given returns the value that the request gives a field, if any.
func (d *Draft) given(name string) gjson.Result {
	for _, s := range d.in.Request.Set {
		if s.Field == name {
			return gjson.ParseBytes(s.Value)
		}
	}
	return gjson.Result{}
}

func (d *Draft) has(name string) bool { return d.given(name).Type != gjson.Null }

func (d *Draft) is(path, value string) bool { return strings.EqualFold(get(d.Model, path).Str, value) }

func (d *Draft) interfaces() []gjson.Result {
	return get(d.Model, network+".networkInterfaceConfigurations").Array()
}

func (d *Draft) zones() []string { return field.Texts(get(d.Model, "zones")) }

func (d *Draft) spot() bool { return d.is(profile+".priority", "Spot") }

// mixed reports whether Azure chooses each instance's size from sku_profile.
func (d *Draft) mixed() bool { return d.is("sku.name", "Mix") }

func isIPv4(ip gjson.Result) bool { return ip.Get("properties.privateIPAddressVersion").Str != "IPv6" }
