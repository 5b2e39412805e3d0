package scenario

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/vm"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// A vmChange is a request's set, a place in the VM that it changes, and the value there.
// @ stands for the start of a resource ID.
type vmChange struct {
	set, path, value string
	// cost is the disruption, which is "" for none.
	cost string
}

const (
	offAndOn   = "deallocate start"
	vmPatching = "properties.osProfile.windowsConfiguration.patchSettings."
	vmDisk     = "properties.storageProfile.osDisk."
)

var vmChanges = []vmChange{
	{"size: Standard_D4s_v5", "properties.hardwareProfile.vmSize", `"Standard_D4s_v5"`, "restart"},
	{"user_data: bmV3", "properties.userData", `"bmV3"`, ""},
	{"tags: {tier: gold}", "tags.tier", `"gold"`, ""},
	{"license_type: Windows_Server", "properties.licenseType", `"Windows_Server"`, ""},
	{"extensions_time_budget: PT30M", "properties.extensionsTimeBudget", `"PT30M"`, ""},
	{"allow_extension_operations: false", "properties.osProfile.allowExtensionOperations", "false", ""},
	{"os_image_notification: {timeout: PT15M}", "properties.scheduledEventsProfile.osImageNotificationProfile.enable", "true", ""},
	{
		"termination_notification: {enabled: true, timeout: PT10M}", "properties.scheduledEventsProfile.terminateNotificationProfile",
		`{"enable":true,"notBeforeTimeout":"PT10M"}`, "",
	},
	{"patch_mode: AutomaticByPlatform", vmPatching + "patchMode", `"AutomaticByPlatform"`, ""},
	{"patch_assessment_mode: AutomaticByPlatform", vmPatching + "assessmentMode", `"AutomaticByPlatform"`, ""},
	{"reboot_setting: Never", vmPatching + "automaticByPlatformSettings.rebootSetting", `"Never"`, ""},
	{"bypass_platform_safety_checks_on_user_schedule_enabled: true", vmPatching + "automaticByPlatformSettings.bypassPlatformSafetyChecksOnUserSchedule", "true", ""},
	{"hotpatching_enabled: true", vmPatching + "enableHotpatching", "true", ""},
	{
		"identity: {type: UserAssigned, identity_ids: [@ManagedIdentity/userAssignedIdentities/app]}", "identity",
		`{"type":"UserAssigned","userAssignedIdentities":{"@ManagedIdentity/userAssignedIdentities/app":{}}}`, "",
	},
	{
		"boot_diagnostics: {storage_account_uri: 'https://logs.example.com/'}", "properties.diagnosticsProfile.bootDiagnostics",
		`{"enabled":true,"storageUri":"https://logs.example.com/"}`, "",
	},
	{
		"secret: [{key_vault_id: @KeyVault/vaults/v, certificate: [{url: 'https://v.example.com/secrets/tls/1', store: My}]}]", "properties.osProfile.secrets",
		`[{"sourceVault":{"id":"@KeyVault/vaults/v"},"vaultCertificates":[{"certificateUrl":"https://v.example.com/secrets/tls/1","certificateStore":"My"}]}]`, "",
	},
	{
		"gallery_application: [{version_id: @Compute/galleries/g/applications/a/versions/1.0.0}]", "properties.applicationProfile.galleryApplications",
		`[{"packageReferenceId":"@Compute/galleries/g/applications/a/versions/1.0.0"}]`, "",
	},
	{
		"network_interface_ids: [@Network/networkInterfaces/b, @Network/networkInterfaces/a]", "properties.networkProfile.networkInterfaces",
		`[{"id":"@Network/networkInterfaces/b","properties":{"primary":true}},{"id":"@Network/networkInterfaces/a","properties":{"primary":false,"deleteOption":"Delete"}}]`, offAndOn,
	},
	{"disk_controller_type: NVMe, size: Standard_D2s_v6", "properties.storageProfile.diskControllerType", `"NVMe"`, offAndOn},
	{"encryption_at_host_enabled: true", "properties.securityProfile.encryptionAtHost", "true", offAndOn},
	{"additional_capabilities: {ultra_ssd_enabled: true}", "properties.additionalCapabilities.ultraSSDEnabled", "true", offAndOn},
	{"additional_capabilities: {hibernation_enabled: true}", "properties.additionalCapabilities.hibernationEnabled", "true", offAndOn},
	{"max_bid_price: 0.5", "properties.billingProfile.maxPrice", "0.5", offAndOn},
	{"proximity_placement_group_id: @Compute/proximityPlacementGroups/p", "properties.proximityPlacementGroup.id", `"@Compute/proximityPlacementGroups/p"`, offAndOn},
	{"capacity_reservation_group_id: @Compute/capacityReservationGroups/c", "properties.capacityReservation.capacityReservationGroup.id", `"@Compute/capacityReservationGroups/c"`, offAndOn},
	{"dedicated_host_id: @Compute/hostGroups/g/hosts/h", "properties.host.id", `"@Compute/hostGroups/g/hosts/h"`, offAndOn},
	{"dedicated_host_group_id: @Compute/hostGroups/g", "properties.hostGroup.id", `"@Compute/hostGroups/g"`, offAndOn},
	{"os_disk: {caching: None}", vmDisk + "caching", `"None"`, offAndOn},
	{"os_disk: {write_accelerator_enabled: true}", vmDisk + "writeAcceleratorEnabled", "true", offAndOn},
	{"os_disk: {disk_size_gb: 512}", vmDisk + "diskSizeGB", "512", offAndOn},
	{"os_disk: {disk_encryption_set_id: @Compute/diskEncryptionSets/k}", vmDisk + "managedDisk.diskEncryptionSet.id", `"@Compute/diskEncryptionSets/k"`, offAndOn},
}

var withIDs = strings.NewReplacer("@", cloud.ResourceGroup{}.ID()+"/providers/Microsoft.").Replace

// TestEveryVMField changes each field that can change, compares the whole VM
// with what it was, and rolls back.
func TestEveryVMField(t *testing.T) {
	t.Parallel()
	fleet := cloud.Fleet{VMs: []cloud.VM{{
		Name: "db", OS: "windows", Health: "extension", UserData: "old", DataDisks: 1, Tags: map[string]string{"team": "data"},
		Model: cloud.JSON(withIDs(`{"properties":{"priority":"Spot","inventedNextYear":{"keep":"me"},
			"osProfile":{"windowsConfiguration":{"patchSettings":{"patchMode":"AutomaticByOS"}}},
			"networkProfile":{"networkInterfaces":[{"id":"@Network/networkInterfaces/a","properties":{"primary":true,"deleteOption":"Delete"}}]}}}`)),
	}}}
	var covered []string
	for _, c := range vmChanges {
		r := change(t, dbID, withIDs(c.set))
		for _, s := range r.Set {
			covered = append(covered, s.Field)
		}
		t.Run(r.Set[0].Field, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fleet, 1)
			before := callVM(t, w, http.MethodGet, "")
			want, err := sjson.SetRawBytes(before, c.path, []byte(withIDs(c.value)))
			must(t, err)
			if strings.Contains(c.set, ", size:") {
				want = field.Put(want, "properties.hardwareProfile.vmSize", field.Quote("Standard_D2s_v6"))
			}
			_, err = w.Apply(t.Context(), r)
			must(t, err)
			must(t, checkVM(t, w, "state=succeeded", "power=running healthy=true"))
			if got := disruption(w); got != c.cost {
				t.Errorf("the change cost %q, want %q", got, c.cost)
			}
			sameVM(t, want, callVM(t, w, http.MethodGet, ""))
			if again, err := w.Service.Plan(t.Context(), r); err != nil || !again.Empty() || again.Refusal() != nil {
				t.Errorf("want nothing left to do, got %+v and %v", again, err)
			}

			_, err = w.Service.Steer(t.Context(), r.Name, service.Steering{Verb: scheduler.Rollback})
			if vm.Fields.Must(r.Set[0].Field).OneWay {
				if err == nil {
					t.Error("want the rollback refused")
				}
				return
			}
			must(t, err)
			_, err = w.RunToRest(t.Context(), r.Name)
			must(t, err)
			must(t, checkVM(t, w, "state=rolled_back", "power=running healthy=true"))
			after := callVM(t, w, http.MethodGet, "")
			for _, row := range vm.Fields {
				if row.Refused == "" && !row.Equal(row.Read(before), row.Read(after)) {
					t.Errorf("after the rollback %s is %s, want %s", row.Name, row.Read(after), row.Read(before))
				}
			}
			if got := gjson.GetBytes(after, c.path).Raw; got == withIDs(c.value) {
				t.Errorf("after the rollback %s is still %s", c.path, got)
			}
		})
	}
	for _, row := range vm.Fields {
		if row.Refused == "" && row.CreateOnly == "" && !slices.Contains(covered, row.Name) {
			t.Errorf("no case changes %s", row.Name)
		}
	}
}

// disruption lists db's reboots and the actions that it was sent.
func disruption(w *rehearsal.World) string {
	done := slices.Repeat([]string{"restart"}, w.Cloud.Total().Reboots)
	for _, c := range w.Cloud.Calls() {
		if c.Method == http.MethodPost {
			done = append(done, path.Base(c.Path))
		}
	}
	return strings.Join(done, " ")
}

func sameVM(t *testing.T, want, got []byte) {
	t.Helper()
	var docs [2]map[string]any
	for i, doc := range [][]byte{want, got} {
		must(t, json.Unmarshal(doc, &docs[i]))
		delete(docs[i], "etag")
	}
	if diff := cmp.Diff(docs[0], docs[1]); diff != "" {
		t.Errorf("the VM differs (-want +got):\n%s", diff)
	}
}
