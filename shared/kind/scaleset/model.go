// Package scaleset plans changes to a virtual machine scale set and describes
// the work that remains. It is pure; its driver talks to Azure.
package scaleset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

// A Model is a scale set's document, with its user data.
type Model []byte

func (m Model) get(path string) gjson.Result { return gjson.GetBytes(m, path) }

// ETag is the version of the model, for If-Match.
func (m Model) ETag() string { return m.get("etag").Str }

// Location is the set's region.
func (m Model) Location() string { return m.get("location").Str }

// Tags is the set's own tags.
func (m Model) Tags() gjson.Result { return m.get("tags") }

// Flexible reports whether the set's members are ordinary VMs.
func (m Model) Flexible() bool {
	return strings.EqualFold(m.get("properties.orchestrationMode").Str, "Flexible")
}

func (m Model) identity() string     { return m.get("properties.uniqueId").Str }
func (m Model) image() machine.Image { return machine.ParseImage(m.get(modelImage)) }
func (m Model) state() string        { return strings.ToLower(m.get("properties.provisioningState").Str) }
func (m Model) busy() bool           { return m.state() == "updating" || m.state() == "creating" }

// The upgrade modes.
const (
	manual    = "manual"
	rolling   = "rolling"
	automatic = "automatic"
)

const extensions = profile + ".extensionProfile.extensions"

func (m Model) mode() string {
	return cmp.Or(strings.ToLower(m.get("properties.upgradePolicy.mode").Str), manual)
}
func (m Model) reports() bool { return machine.HasHealthExtension(m.get(extensions)) }
func (m Model) capacity() int { return int(m.get("sku.capacity").Int()) }

func (m Model) ephemeral() bool {
	return m.get(profile + ".storageProfile.osDisk.diffDiskSettings").Exists()
}

func (m Model) windows() bool {
	return m.get(profile+".osProfile.windowsConfiguration").Exists() || strings.EqualFold(m.get(profile+".storageProfile.osDisk.osType").Str, "Windows")
}

func (m Model) zones() []string {
	var zones []string
	for _, zone := range m.get("zones").Array() {
		zones = append(zones, zone.String())
	}
	slices.Sort(zones)
	return zones
}

func (m Model) extension(name string) gjson.Result {
	for _, e := range m.get(extensions).Array() {
		if strings.EqualFold(e.Get("name").Str, name) {
			return e
		}
	}
	return gjson.Result{}
}

// guard is a digest of all that an update would give an instance, apart from
// the fields that the rollout itself changes.
func (m Model) guard(changes []field.Change) string {
	doc := []byte(m)
	ours := extensionsIn(changes)
	var others []string
	for _, e := range m.get(extensions).Array() {
		if !slices.ContainsFunc(ours, func(name string) bool { return strings.EqualFold(name, e.Get("name").Str) }) {
			settled, _ := sjson.Delete(e.Raw, "properties.provisioningState")
			others = append(others, plan.DigestJSON(settled))
		}
	}
	slices.Sort(others)
	for _, c := range changes {
		if row := Fields.Must(c.Field); row.Child == "" && row.Path != "" {
			doc, _ = sjson.DeleteBytes(doc, row.Path)
		}
	}
	doc, _ = sjson.DeleteBytes(doc, extensions)
	doc, _ = sjson.DeleteBytes(doc, profile+".timeCreated")
	return plan.Digest(append(others, plan.DigestJSON(gjson.GetBytes(doc, "[sku.name,properties.upgradePolicy.mode,"+profile+"]").Raw)))
}

// extensionsIn names the extensions that changes concern, in order.
func extensionsIn(changes []field.Change) []string {
	var names []string
	for _, c := range changes {
		if Fields.Must(c.Field).Child != "" && !slices.Contains(names, c.Key) {
			names = append(names, c.Key)
		}
	}
	return names
}

// whole is a digest of everything in the model that a person can set.
func (m Model) whole() string {
	doc, _ := sjson.DeleteBytes(m, "etag")
	doc, _ = sjson.DeleteBytes(doc, "properties.provisioningState")
	doc, _ = sjson.DeleteBytes(doc, profile+".timeCreated")
	return plan.DigestJSON(string(doc))
}
