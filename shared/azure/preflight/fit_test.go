package preflight_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure/preflight"
	"github.com/azroll/azroll/shared/kind/machine"
)

const (
	compute     = "/subscriptions/" + subscription + "/providers/Microsoft.Compute/locations/eastus"
	marketplace = compute + "/publishers/p/artifacttypes/vmimage/offers/o/skus/s/versions"
	gallery     = "/subscriptions/" + subscription + "/resourceGroups/g/providers/Microsoft.Compute/galleries/g/images/app"
	managed     = "/subscriptions/" + subscription + "/resourceGroups/g/providers/Microsoft.Compute/images/old"
	community   = "/CommunityGalleries/pub/Images/app"
)

// capable is a size with capabilities such as "PremiumIO=True".
func capable(name, capabilities string) string {
	var items []string
	for pair := range strings.FieldsSeq(capabilities) {
		key, value, _ := strings.Cut(pair, "=")
		items = append(items, fmt.Sprintf(`{"name":%q,"value":%q}`, key, value))
	}
	return fmt.Sprintf(`{"resourceType":"virtualMachines","name":%q,"capabilities":[%s]}`, name, strings.Join(items, ","))
}

var catalogue = map[string]string{
	skus: list(
		capable("Old", "HyperVGenerations=V1,V2 CpuArchitectureType=x64 MaxResourceVolumeMB=76800 CachedDiskBytes=137438953472 EphemeralOSDiskSupported=True"),
		capable("Gen2", "HyperVGenerations=V2"),
		capable("Arm", "CpuArchitectureType=Arm64"),
		capable("Fast", "DiskControllerTypes=NVMe NvmeDiskSizeInMiB=112640"),
		capable("Bare", "MaxResourceVolumeMB=0 EphemeralOSDiskSupported=False PremiumIO=False EncryptionAtHostSupported=False AcceleratedNetworkingEnabled=False MaxDataDiskCount=2"),
	),
	marketplace:                       `[{"name":"1.9.0"},{"name":"1.10.0"}]`,
	marketplace + "/1.10.0":           `{"properties":{"hyperVGeneration":"V1","architecture":"x64"}}`,
	gallery:                           `{"properties":{"hyperVGeneration":"V2","architecture":"Arm64","features":[{"name":"DiskControllerTypes","value":"SCSI"}]}}`,
	managed:                           `{"properties":{"hyperVGeneration":"V1"}}`,
	compute + community + "/versions": list(`{"name":"1.0.0"}`, `{"name":"2.0.0","properties":{"excludeFromLatest":true}}`),
}

func TestFit(t *testing.T) {
	type m = preflight.Machine
	gen1 := machine.Image{Publisher: "p", Offer: "o", SKU: "s", Version: machine.Latest}
	arm := machine.Image{ID: gallery, Version: "1.0.0"}
	for _, c := range []struct {
		m    m
		want string
	}{
		{m{To: "Old", Image: gen1, EphemeralGB: 128, PremiumDisk: true}, "passed"},
		{m{To: "Gen2", Image: machine.Image{ID: community, Version: "1.0.0"}}, "unchecked"},
		{m{From: "Old", To: "Gen2", Image: gen1}, "cannot boot a generation 1 image (HyperVGenerations is V2)"},
		{m{To: "Gen2", Image: machine.Image{ID: managed}}, "cannot boot a generation 1 image (HyperVGenerations is V2)"},
		{m{To: "Gen2", Generation: "V1"}, "cannot boot a generation 1 image (HyperVGenerations is V2)"},
		{m{From: "Old", To: "Arm"}, "has another CPU architecture than the image, which is for x64 (CpuArchitectureType is Arm64)"},
		{m{From: "Old", To: "Old", Image: arm}, "has another CPU architecture than the image, which is for Arm64 (CpuArchitectureType is x64)"},
		{m{From: "Old", To: "Fast"}, "has no SCSI disk controller, which the machine uses (DiskControllerTypes is NVMe)"},
		{m{To: "Old", DiskController: "NVMe"}, "has no NVMe disk controller, which the machine uses (DiskControllerTypes is SCSI)"},
		{m{To: "Fast", Image: arm}, "would use the NVMe disk controller, but the image supports only SCSI (DiskControllerTypes is NVMe)"},
		{m{To: "Fast", EphemeralGB: 110}, "passed"},
		{m{To: "Fast", EphemeralGB: 128, Placement: "NvmeDisk"}, "is too small for the ephemeral OS disk of 128 GiB: it has 110 GiB of NVMe disk (NvmeDiskSizeInMiB)"},
		{m{To: "Old", EphemeralGB: 128, Placement: "ResourceDisk"}, "is too small for the ephemeral OS disk of 128 GiB: it has 75 GiB of temp disk (MaxResourceVolumeMB)"},
		{m{To: "Fast", Ephemeral: true, Placement: "CacheDisk"}, "has no room for an ephemeral OS disk: it has 0 GiB of cache (CachedDiskBytes)"},
		{m{To: "Bare", Ephemeral: true}, "does not support an ephemeral OS disk (EphemeralOSDiskSupported is False)"},
		{m{To: "Bare", PremiumDisk: true}, "does not support premium disks (PremiumIO is False)"},
		{m{To: "Bare", EncryptionAtHost: true}, "does not support encryption at host (EncryptionAtHostSupported is False)"},
		{m{To: "Bare", AcceleratedNetworking: true}, "does not support accelerated networking (AcceleratedNetworkingEnabled is False)"},
		{m{To: "Bare", DataDisks: 3}, "cannot hold 3 data disks (MaxDataDiskCount is 2)"},
		{m{From: "Old", To: "Bare", Linux: true, DataDisks: 2}, "passed"},
		{m{From: "Old", To: "Bare"}, "has no temp disk and Old has one, and Azure does not resize Windows between the two (MaxResourceVolumeMB is 0)"},
	} {
		want := "failed: the size " + c.m.To + " " + c.want
		switch c.want {
		case "passed":
			want = "passed: " + c.m.To + " can run the image and disks"
		case "unchecked":
			want = "unchecked: Azure does not show the image's generation; Gen2 fits otherwise"
		}
		f := serve(t, catalogue)
		f.expect(t, f.Fit(t.Context(), c.m), "passed: "+c.m.To+"\n"+want)
	}
}

func TestZones(t *testing.T) {
	for _, c := range []struct{ reply, zones, want string }{
		{sizes, "", ""},
		{sizes, "3 1", "passed: D4 in zones 1 and 3"},
		{sizes, "1 4", "failed: eastus has no zone 4; it has zones 1, 2 and 3"},
		{sizes, "2", "failed: the size D4 is not available in zone 2 of eastus; this subscription can have it in zones 1 and 3"},
		{catalogue[skus], "1", "failed: eastus has no availability zones; leave the zones out"},
		{forbidden, "1", "unchecked: the sizes in eastus may not be listed"},
	} {
		f := serve(t, map[string]string{skus: c.reply})
		f.expect(t, f.Zones(t.Context(), "D4", strings.Fields(c.zones)), c.want)
	}
}

func TestCommunityImages(t *testing.T) {
	for id, want := range map[string]struct{ latest, check string }{
		community + "/Versions/latest": {"1.0.0", "passed: app latest"},
		community + "/Versions/3.0.0":  {"", "unchecked: Azure does not show the shared image app 3.0.0"},
	} {
		f := serve(t, catalogue)
		latest, err := f.Image(t.Context(), machine.ParseImage(gjson.Parse(`{"communityGalleryImageId":"`+id+`"}`)))
		if f.expect(t, err, want.check); latest != want.latest {
			t.Errorf("%s: latest is %q", id, latest)
		}
	}
}

func TestGalleryVersionsInTheRegion(t *testing.T) {
	version := func(name, state, region, replica string) string {
		return fmt.Sprintf(`{"name":%q,"properties":{"provisioningState":%q,"publishingProfile":{"targetRegions":[{"name":%q}]},
			"replicationStatus":{"summary":[{"region":%[3]q,"state":%q}]}}}`, name, state, region, replica)
	}
	const away = "failed: the image app 2.0.0 is not replicated to eastus; add that to its target regions"
	for _, c := range []struct{ state, region, replica, latest, pinned string }{
		{"Succeeded", "East US", "Completed", "2.0.0", "passed: app 2.0.0"},
		{"Updating", "East US", "Completed", "2.0.0", "passed: app 2.0.0"},
		{"Updating", "East US", "Replicating", "1.0.0", "passed: app 2.0.0"},
		{"Creating", "East US", "Replicating", "1.0.0", "passed: app 2.0.0"},
		{"Succeeded", "West US", "Completed", "1.0.0", away},
	} {
		newer := version("2.0.0", c.state, c.region, c.replica)
		replies := map[string]string{gallery + "/versions": list(version("1.0.0", "Succeeded", "East US", "Completed"), newer), gallery + "/versions/2.0.0": newer}
		if latest, err := serve(t, replies).Image(t.Context(), machine.Image{ID: gallery, Version: machine.Latest}); err != nil || latest != c.latest {
			t.Errorf("%+v: latest is %q (%v)", c, latest, err)
		}
		f := serve(t, replies)
		_, err := f.Image(t.Context(), machine.Image{ID: gallery, Version: "2.0.0"})
		f.expect(t, err, c.pinned)
	}
}

func TestMachineOf(t *testing.T) {
	got := preflight.MachineOf(gjson.Parse(`{
		"securityProfile": {"encryptionAtHost": true}, "instanceView": {"hyperVGeneration": "V2"},
		"networkProfile": {"networkInterfaceConfigurations": [{"properties": {"enableAcceleratedNetworking": true}}, {}]},
		"storageProfile": {
			"imageReference": {"sharedGalleryImageId": "/SharedGalleries/g/Images/app"}, "diskControllerType": "NVMe",
			"osDisk": {"osType": "Linux", "diskSizeGB": 64, "diffDiskSettings": {"option": "Local", "placement": "NvmeDisk"}},
			"dataDisks": [{"managedDisk": {"storageAccountType": "PremiumV2_LRS"}}]}}`))
	want := preflight.Machine{
		Image: machine.Image{ID: "/SharedGalleries/g/Images/app", Version: machine.Latest}, Linux: true, Generation: "V2", DiskController: "NVMe",
		Ephemeral: true, EphemeralGB: 64, Placement: "NvmeDisk", EncryptionAtHost: true, AcceleratedNetworking: true, PremiumDisk: true, DataDisks: 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
