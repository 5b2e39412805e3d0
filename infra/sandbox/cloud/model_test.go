package cloud_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

func TestPatchMergesAndKeepsSecrets(t *testing.T) {
	a := startWeb(t, `instances: 1, tags: {a: 1, b: 2}, user_data: user, custom_data: custom, health: none,
		extensions: [{name: script, protected_settings: {command: hunter2}}, {name: other}],
		model: {properties: {virtualMachineProfile: {licenseType: RHEL_BYOS, osProfile: {adminPassword: hunter2}}}}`, "")
	written := a.call(http.MethodPatch, web, `{"tags": {"c": "3"}, "sku": {"capacity": 2}, "properties": {"virtualMachineProfile": {
		"licenseType": null, "osProfile": {"customData": null},
		"extensionProfile": {"extensions": [{"name": "script", "properties": {"type": "CustomScript"}}]}}}}`, "If-Match", `"1"`)
	equal(t, "state", written.text("properties.provisioningState"), "Updating")
	equal(t, "etag", written.header.Get("ETag"), `"2"`)
	a.settle()

	set := a.get(web)
	equal(t, "state", set.text("properties.provisioningState"), "Succeeded")
	equal(t, "tags", set.text("tags"), `{"c":"3"}`)
	equal(t, "size", set.text("sku.name"), cloud.DefaultSize)
	equal(t, "extensions", set.text("properties.virtualMachineProfile.extensionProfile.extensions.#.name"), `["script"]`)
	equal(t, "cleared", strings.Contains(set.Raw, "licenseType"), false)
	for _, r := range []answer{written, set, a.get(web + "/virtualMachines?$expand=instanceView"), a.get(web + "/virtualMachines/1")} {
		for _, secret := range []string{"hunter2", "customData", "userData"} {
			equal(t, "shows "+secret, strings.Contains(r.Raw, secret), false)
		}
	}
	equal(t, "expanded", a.get(web+"?$expand=userData").text("properties.virtualMachineProfile.userData"), "dXNlcg==")
	added := a.Machines(web)[1]
	equal(t, "new instance", []string{added.CustomData, string(added.ProtectedSettings["script"])}, []string{"custom", `{"command":"hunter2"}`})
	equal(t, "score", a.damage(), cloud.Score{})
}

func TestRefusedCallsChangeNothing(t *testing.T) {
	tooBig := base64.StdEncoding.EncodeToString(make([]byte, 65536))
	imageByID := func(ids string) string {
		return profile(`{"storageProfile": {"imageReference": {"publisher": null, "offer": null, "sku": null, "version": null, ` + ids + `}}}`)
	}
	for _, c := range []struct{ method, path, body, etag, want string }{
		{"PATCH", "", `{"tags": {}}`, `"7"`, "412 PreconditionFailed"},
		{"PATCH", "", `[]`, "", "400 InvalidRequestContent"},
		{"PATCH", "", profile(`{"priority": "Spot"}`), "", "409 PropertyChangeNotAllowed"},
		{"PATCH", "", `{"zones": ["1"]}`, "", "409 PropertyChangeNotAllowed"},
		{"PATCH", "", `{"properties": {"singlePlacementGroup": true}}`, "", "409 PropertyChangeNotAllowed"},
		{"PATCH", "", `{"sku": {"capacity": -1}}`, "", "400 InvalidParameter"},
		{"PATCH", "", `{"sku": {"name": "large"}}`, "", "400 InvalidParameter"},
		{"PATCH", "", `{"sku": {"name": "Standard_D8s_v5"}}`, "", "409 SkuNotAvailable"},
		{"PATCH", "", profile(newImage), "", "404 PlatformImageNotFound"},
		{"PATCH", "", profile(`{"storageProfile": {"imageReference": {"id": "/x"}}}`), "", "400 InvalidParameter"},
		{"PATCH", "", imageByID(`"id": "/communityGalleries/g/images/i"`), "", "400 InvalidParameter"},
		{"PATCH", "", imageByID(`"id": "/subscriptions/s/images/i", "sharedGalleryImageId": "/sharedGalleries/g/images/i"`), "", "400 InvalidParameter"},
		{"PATCH", "", profile(`{"userData": "plain text"}`), "", "400 InvalidParameter"},
		{"PATCH", "", profile(`{"userData": "` + tooBig + `"}`), "", "400 InvalidParameter"},
		{"POST", "/manualupgrade", `{}`, "", "400 InvalidParameter"},
		{"POST", "/reimage", `{"instanceIds": ["0", "9"]}`, "", "400 InvalidParameter"},
		{"POST", "/reimage", `{"exactVersion": "9.9.9"}`, "", "404 PlatformImageNotFound"},
		{"PUT", "/virtualMachines/0", `{}`, "invalid-etag", "412 PreconditionFailed"},
		{"GET", "/virtualMachines/0notfound", "", "", "400 InvalidParameter"},
		{"GET", "/virtualMachines?$expand=userData", "", "", "400 InvalidParameter"},
		{"GET", "/virtualMachines?$filter=name", "", "", "400 InvalidParameter"},
		{"GET", "2", "", "", "404 ResourceNotFound"},
		{"POST", "/redeploy", "", "", "400 NotSimulated"},
	} {
		a := start(t, "{scale_sets: [{name: web, instances: 2, zones: [1, 2]}], images: [{versions: ["+oldVersion+"]}], sizes: [{name: Standard_D8s_v5, zones: [1]}]}")
		before := a.get(web).Raw
		r := a.call(c.method, web+c.path, c.body, "If-Match", c.etag)
		equal(t, fmt.Sprintf("%s %s %.60s", c.method, c.path, c.body), fmt.Sprint(r.status, " ", r.code()), c.want)
		a.settle()
		equal(t, "set", a.get(web).Raw, before)
		equal(t, "score", a.damage(), cloud.Score{})
	}
}

func TestAtMostTenModelsAreInUse(t *testing.T) {
	a := startWeb(t, "instances: 12", "")
	change := func(n int) string { return profile(fmt.Sprintf(`{"licenseType": "%d"}`, n)) }
	for n := 1; n < 10; n++ {
		a.write(change(n))
		a.do(cloud.Upgrade, fmt.Sprint(n))
	}
	equal(t, "an eleventh", a.call(http.MethodPatch, web, change(10)).status, http.StatusBadRequest)
	a.do(cloud.Upgrade, "1")
	a.write(change(10))
}

func TestCustomDataNeedsAnUpgradeAndThenAReimage(t *testing.T) {
	a := startWeb(t, "instances: 3, custom_data: old", "")
	a.write(profile(`{"osProfile": {"customData": "bmV3"}}`))
	a.act(cloud.Upgrade, "0", "2")
	a.do(cloud.Reimage, "1", "2") // instance 2 does the two in order
	equal(t, "custom data", column(a, func(m cloud.Machine) string { return m.CustomData }), []string{"old", "old", "new"})
	stale := a.get(web + "/virtualMachines?$filter=properties/latestModelApplied%20eq%20false")
	equal(t, "stale", stale.text("value.#.instanceId"), `["1"]`)
}

func TestWhatEachChangeCosts(t *testing.T) {
	for _, c := range []struct {
		patch  string
		action cloud.Action
		want   cloud.Score
	}{
		{profile(`{"userData": "bmV3"}`), cloud.Upgrade, cloud.Score{MaxDown: 1}},
		{`{"sku": {"name": "Standard_D4s_v5"}}`, cloud.Upgrade, cloud.Score{MaxDown: 1, Reboots: 1, MaxReboots: 1, TempDisksLost: 1}},
		{`{}`, cloud.Deallocate, cloud.Score{MaxDown: 1, TempDisksLost: 1}},
		{profile(newImage), cloud.Upgrade, cloud.Score{MaxDown: 1, Reboots: 1, MaxReboots: 1, Wipes: 1, MaxWipes: 1}},
		{profile(`{"storageProfile": {"imageReference": {"version": "latest"}}}`), cloud.Upgrade, cloud.Score{MaxDown: 1}},
		{profile(`{"storageProfile": {"dataDisks": [{"lun": 0}]}}`), cloud.Upgrade, cloud.Score{MaxDown: 1, DataDisksWiped: 1}},
		{`{}`, cloud.ReimageAll, cloud.Score{MaxDown: 1, Reboots: 1, MaxReboots: 1, Wipes: 1, MaxWipes: 1, DataDisksWiped: 2}},
		{`{"properties": {"upgradePolicy": {"mode": "Automatic"}, "virtualMachineProfile": {"userData": "bmV3"}}}`, cloud.Start, cloud.Score{MaxDown: 2}},
	} {
		a := startWeb(t, "instances: 3, data_disks: 2, stopped: [2]", "")
		a.write(c.patch)
		equal(t, "status", a.do(c.action, "0").text("status"), "Succeeded")
		equal(t, c.patch, a.damage(), c.want)
		equal(t, "data disks intact", a.Machines(web)[0].DataDisksIntact, c.want.DataDisksWiped == 0)
	}
}

func TestUpgradeReplacesAnInstancesOwnNetwork(t *testing.T) {
	a := startWeb(t, "instances: 2, instance_only_backend_pool: joined", "")
	equal(t, "shown before", a.latestModel("0") && strings.Contains(a.instance("0").Raw, "backendAddressPools/joined"), true)
	a.do(cloud.Upgrade, "0")
	equal(t, "pools", column(a, func(m cloud.Machine) int { return len(m.BackendPools) }), []int{0, 1})
	equal(t, "shown after", strings.Contains(a.instance("0").Raw, "backendAddressPools/joined"), false)
}

func TestScaleInKeepsZonesEvenAndSparesTheProtected(t *testing.T) {
	a := startWeb(t, "instances: 6, zones: [1, 2], protected: [5]", "")
	a.write(`{"sku": {"capacity": 4}}`)
	equal(t, "meanwhile", a.call(http.MethodPost, web+"/virtualMachines/4/restart", "").status, http.StatusBadRequest)
	a.settle()
	equal(t, "left", column(a, func(m cloud.Machine) string { return m.ID + "@" + m.Zone }), []string{"0@1", "1@2", "2@1", "5@2"})
	equal(t, "score", a.damage(), cloud.Score{})
}

func TestDownCountsEveryCauseAndZonesOnlyTheAPI(t *testing.T) {
	a := startWeb(t, "instances: 6, zones: [1, 2, 3], unhealthy: [1], dead: [2], stopped: [5]", "")
	a.do(cloud.Restart, "0", "1", "2")
	equal(t, "health", a.health(), []bool{true, true, false, true, true, false})
	equal(t, "score", a.damage(), cloud.Score{MaxDown: 3, MaxZonesDown: 1, Reboots: 3, MaxReboots: 1})
	a.do(cloud.Restart, "0", "1")
	equal(t, "zones", a.Total().MaxZonesDown, 2)
}

func TestOnlyTheHealthExtensionReports(t *testing.T) {
	for health, want := range map[string]bool{"extension": true, "probe": false, "none": false} {
		a := startWeb(t, "instances: 1, health: "+health, "")
		equal(t, health, a.instance("0").Get("properties.instanceView.vmHealth").Exists(), want)
	}
}
