// Package vm plans and describes changes to a single virtual machine, Linux or
// Windows. Nothing here does I/O or reads a clock.
package vm

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/machine"
)

// Kind is what people call this kind of target.
const Kind = "VM"

// The power states that a VM rests in.
const (
	running     = "running"
	stopped     = "stopped"
	deallocated = "deallocated"
)

const (
	viewPath = "properties.instanceView"
	// diskPath is where azroll embeds the OS disk's resource in the VM's document,
	// so that one field table covers both.
	diskPath = "osDiskResource"
)

// A VM is a virtual machine's document, with its instance view.
type VM []byte

// WithViewOf adds the instance view of a later read, since Azure shows user
// data and the view only one at a time.
func (v VM) WithViewOf(later VM) VM {
	if view := later.get(viewPath); view.Exists() {
		return field.Put(v, viewPath, []byte(view.Raw))
	}
	return v
}

// WithDisk adds the OS disk's resource.
func (v VM) WithDisk(disk []byte) VM { return field.Put(v, diskPath, disk) }

func (v VM) get(path string) gjson.Result { return gjson.GetBytes(v, path) }

// Properties returns the VM's properties.
func (v VM) Properties() gjson.Result { return v.get("properties") }

// Tags returns the VM's tags.
func (v VM) Tags() gjson.Result { return v.get("tags") }

// ETag is the version that a write is conditional on.
func (v VM) ETag() string { return v.get("etag").Str }

// Location is the VM's region.
func (v VM) Location() string { return v.get("location").Str }

// Size is the size that Azure shows, which after a failed resize is not the one that runs.
func (v VM) Size() string { return v.get(sizePath).Str }

// Spot reports whether the VM counts against the Spot quota.
func (v VM) Spot() bool {
	priority := v.get("properties.priority").Str
	return priority != "" && !strings.EqualFold(priority, "Regular")
}

// Zones returns the VM's zone, if it has one.
func (v VM) Zones() []string {
	if zone := v.get("zones.0"); zone.Exists() {
		return []string{zone.String()}
	}
	return nil
}

// DiskID is the resource ID of the OS disk, or "" if it has none that can change.
func (v VM) DiskID() string {
	if v.ephemeral() {
		return ""
	}
	return v.get(osDisk + ".managedDisk.id").Str
}

// Deallocated reports whether the VM holds no hardware.
func (v VM) Deallocated() bool { return v.view().Power == deallocated }

func (v VM) view() machine.View { return machine.ParseView(v.get(viewPath)) }

func (v VM) identity() string { return v.get("properties.vmId").Str }

func (v VM) ephemeral() bool { return v.get(osDisk + ".diffDiskSettings").IsObject() }

func (v VM) windows() bool {
	return strings.EqualFold(v.get(osDisk+".osType").Str, "Windows") || v.get(windows).IsObject()
}

// busy reports whether an operation is running on the VM or on its OS disk.
func (v VM) busy() bool {
	return v.view().Busy() || strings.EqualFold(v.get(diskPath+".properties.provisioningState").Str, "Updating")
}

// power returns the state that the VM rests in, or "" while Azure shows none.
func (v VM) power() string {
	if view := v.view(); view.Power == running || view.Stopped() {
		return view.Power
	}
	return ""
}
