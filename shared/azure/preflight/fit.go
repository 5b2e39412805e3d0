package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

// Fit checks that a size can be had, as [Checks.Size] does, and that it can run
// the machine. Each failure names the capability as `az vm list-skus` shows it.
func (c *Checks) Fit(ctx context.Context, m Machine) error {
	const check = "fit"
	if err := c.Zones(ctx, m.To, m.Zones); err != nil {
		return err
	}
	to, err := c.Size(ctx, m.To, m.Zones)
	if err != nil || to.Name == "" {
		return err
	}
	f := fit{Machine: m, to: to, from: c.sizes[strings.ToLower(m.From)]}
	if m.Image != (machine.Image{}) {
		reply, err := c.describe(ctx, m.Image)
		if err != nil && !azure.Is(err, http.StatusForbidden, http.StatusNotFound, http.StatusBadRequest) {
			return err
		}
		f.image = gjson.GetBytes(reply.Body, "properties")
	}
	fits := true
	for _, misfit := range append(f.features(), f.architecture(), f.generation(), f.controller(), f.ephemeral(), f.tempDisk()) {
		if misfit != "" {
			fits = false
			c.check(check, plan.Failed, "the size "+to.Name+" "+misfit)
		}
	}
	switch {
	case fits && f.boots() == "" && to.capability("HyperVGenerations").Exists():
		c.check(check, plan.Unchecked, "Azure does not show the image's generation; "+to.Name+" fits otherwise")
	case fits:
		c.check(check, plan.Passed, to.Name+" can run the image and disks")
	}
	return nil
}

// A fit compares a machine with a size. Its methods say what the size lacks, in
// words that follow its name, or return "". What Azure does not state passes.
type fit struct {
	Machine
	from, to Size
	// image is the properties of the image, if Azure shows them.
	image gjson.Result
}

// lacks reports whether the size lists values for a capability, and not this one.
func (f fit) lacks(capability, value string) bool {
	listed := f.to.capability(capability).Str
	return value != "" && listed != "" && !includes(listed, value)
}

func (f fit) shows(capability string) string {
	return fmt.Sprintf("(%s is %s)", capability, cmp.Or(f.to.capability(capability).Str, "not set"))
}

// includes looks in a list such as "SCSI, NVMe".
func includes(list, value string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool { return strings.EqualFold(strings.TrimSpace(item), value) })
}

func (f fit) features() []string {
	var misfits []string
	for _, feature := range []struct {
		used             bool
		capability, name string
	}{
		{f.EncryptionAtHost, "EncryptionAtHostSupported", "encryption at host"},
		{f.AcceleratedNetworking, "AcceleratedNetworkingEnabled", "accelerated networking"},
		{f.PremiumDisk, "PremiumIO", "premium disks"},
	} {
		if feature.used && f.lacks(feature.capability, "True") {
			misfits = append(misfits, fmt.Sprintf("does not support %s %s", feature.name, f.shows(feature.capability)))
		}
	}
	if most := f.to.capability("MaxDataDiskCount"); most.Exists() && f.DataDisks > int(most.Int()) {
		misfits = append(misfits, fmt.Sprintf("cannot hold %s %s", plan.Count(f.DataDisks, "data disk"), f.shows("MaxDataDiskCount")))
	}
	return misfits
}

func (f fit) architecture() string {
	const capability = "CpuArchitectureType"
	built := cmp.Or(f.image.Get("architecture").Str, f.from.capability(capability).Str)
	if !f.lacks(capability, built) {
		return ""
	}
	return fmt.Sprintf("has another CPU architecture than the image, which is for %s %s", built, f.shows(capability))
}

// boots returns the machine's generation, or "" if nothing tells it.
func (f fit) boots() string {
	today := f.from.capability("HyperVGenerations").Str
	if strings.Contains(today, ",") {
		today = ""
	}
	return cmp.Or(f.Generation, f.image.Get("hyperVGeneration").Str, today)
}

func (f fit) generation() string {
	const capability = "HyperVGenerations"
	if !f.lacks(capability, f.boots()) {
		return ""
	}
	return fmt.Sprintf("cannot boot a generation %s image %s", strings.TrimLeft(f.boots(), "Vv"), f.shows(capability))
}

func (f fit) controller() string {
	const capability = "DiskControllerTypes"
	// Azure leaves the capability off sizes that predate NVMe, and prefers SCSI.
	offers := func(s Size) string { return cmp.Or(s.capability(capability).Str, "SCSI") }
	uses := f.DiskController
	if uses == "" {
		chosenFor := f.to
		if f.from.Name != "" {
			chosenFor = f.from
		}
		if uses = "NVMe"; includes(offers(chosenFor), "SCSI") {
			uses = "SCSI"
		}
	}
	drivers := named(f.image.Get("features"), capability).Str
	switch {
	case f.DiskController == "" && f.From != "" && f.from.Name == "":
		// A retired size does not tell which controller it was given.
	case !includes(offers(f.to), uses):
		return fmt.Sprintf("has no %s disk controller, which the machine uses (%s is %s)", uses, capability, offers(f.to))
	case drivers != "" && !includes(drivers, uses):
		return fmt.Sprintf("would use the %s disk controller, but the image supports only %s %s", uses, drivers, f.shows(capability))
	}
	return ""
}

// placements are where a host can keep an ephemeral OS disk.
var placements = []struct {
	name, words, capability string
	perGiB                  int64
}{
	{"CacheDisk", "cache", "CachedDiskBytes", 1 << 30},
	{"ResourceDisk", "temp disk", "MaxResourceVolumeMB", 1 << 10},
	{"NvmeDisk", "NVMe disk", "NvmeDiskSizeInMiB", 1 << 10},
}

func (f fit) ephemeral() string {
	const capability = "EphemeralOSDiskSupported"
	if !f.Ephemeral && f.EphemeralGB == 0 {
		return ""
	}
	if f.lacks(capability, "True") {
		return "does not support an ephemeral OS disk " + f.shows(capability)
	}
	needed := cmp.Or(int64(f.EphemeralGB), f.image.Get("osDiskImage.sizeInGb").Int(), f.image.Get("storageProfile.osDisk.diskSizeGB").Int())
	var rooms []string
	stated := false
	for _, p := range placements {
		room := f.to.capability(p.capability)
		if stated = stated || room.Exists(); f.Placement != "" && !strings.EqualFold(f.Placement, p.name) {
			continue
		}
		if room.Int()/p.perGiB >= max(needed, 1) {
			return ""
		}
		rooms = append(rooms, fmt.Sprintf("%d GiB of %s (%s)", room.Int()/p.perGiB, p.words, p.capability))
	}
	switch {
	case !stated || len(rooms) == 0:
		return ""
	case needed == 0:
		return "has no room for an ephemeral OS disk: it has " + plan.List(rooms)
	}
	return fmt.Sprintf("is too small for the ephemeral OS disk of %d GiB: it has %s", needed, plan.List(rooms))
}

// tempDisk spares Linux, which Azure resizes either way.
func (f fit) tempDisk() string {
	const capability = "MaxResourceVolumeMB"
	from, to := f.from.capability(capability), f.to.capability(capability)
	if f.Linux || !f.resized() || !from.Exists() || !to.Exists() || from.Int() > 0 == (to.Int() > 0) {
		return ""
	}
	difference := "has no temp disk and %s has one"
	if to.Int() > 0 {
		difference = "has a temp disk and %s has none"
	}
	return fmt.Sprintf(difference+", and Azure does not resize Windows between the two %s", f.from.Name, f.shows(capability))
}
