package preflight

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/kind/machine"
)

// A Machine is what a size must be able to run.
type Machine struct {
	// From is today's size, which is empty for a machine that is being created,
	// and To the size that it will have.
	From, To string
	Zones    []string
	Image    machine.Image
	// Linux is false for Windows, and where the system is not known.
	Linux bool
	// Generation is V1 or V2. If it is empty, the image tells.
	Generation string
	// DiskController is SCSI or NVMe, or empty where Azure chooses.
	DiskController string
	// Ephemeral is true if the OS disk is on the host. EphemeralGB, where it is
	// known, implies it. Placement is empty where Azure chooses.
	Ephemeral   bool
	EphemeralGB int
	Placement   string

	EncryptionAtHost, AcceleratedNetworking, PremiumDisk bool
	DataDisks                                            int
}

// MachineOf reads a scale set's virtualMachineProfile or a VM's properties. It
// leaves the sizes and zones to the caller.
func MachineOf(profile gjson.Result) Machine {
	storage := profile.Get("storageProfile")
	osDisk, dataDisks := storage.Get("osDisk"), storage.Get("dataDisks").Array()
	m := Machine{
		Image:            machine.ParseImage(storage.Get("imageReference")),
		Linux:            strings.EqualFold(osDisk.Get("osType").Str, "Linux") || profile.Get("osProfile.linuxConfiguration").IsObject(),
		Generation:       profile.Get("instanceView.hyperVGeneration").Str,
		DiskController:   storage.Get("diskControllerType").Str,
		Ephemeral:        osDisk.Get("diffDiskSettings.option").Str != "",
		EncryptionAtHost: profile.Get("securityProfile.encryptionAtHost").Bool(),
		DataDisks:        len(dataDisks),
	}
	if m.Ephemeral {
		m.EphemeralGB, m.Placement = int(osDisk.Get("diskSizeGB").Int()), osDisk.Get("diffDiskSettings.placement").Str
	}
	for _, nic := range profile.Get("networkProfile.networkInterfaceConfigurations").Array() {
		m.AcceleratedNetworking = m.AcceleratedNetworking || nic.Get("properties.enableAcceleratedNetworking").Bool()
	}
	for _, disk := range append(dataDisks, osDisk) {
		kind := strings.ToLower(disk.Get("managedDisk.storageAccountType").Str)
		m.PremiumDisk = m.PremiumDisk || strings.HasPrefix(kind, "premium") || strings.HasPrefix(kind, "ultra")
	}
	return m
}

func (m Machine) resized() bool { return m.From != "" && !strings.EqualFold(m.From, m.To) }
