package cloud

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// rendering caches a machine's JSON until it changes: clients list far more often than that.
type rendering struct {
	plain, viewed []byte
	truth         []byte // the profile that it really runs
	reportOffset  int    // where the health report's time is in viewed, or 0
}

// page answers with as many of the machines as a page holds, and a link to the rest.
func (c *Cloud) page(r *request, machines []*machine, token func(*machine) string) reply {
	tail := []byte("]}")
	if limit := cmp.Or(c.scenario.PageSize, defaultPageSize); len(machines) > limit {
		query := maps.Clone(r.query)
		query.Set("$skiptoken", token(machines[limit]))
		link := r.origin + r.path + "?" + strings.ReplaceAll(query.Encode(), "+", " ") // Compute leaves spaces unescaped.
		tail = slices.Concat([]byte(`],"nextLink":`), encode(link), []byte("}"))
		machines = machines[:limit]
	}
	return reply{status: http.StatusOK, body: c.renderList(machines, r.expands("instanceView"), tail)}
}

func (c *Cloud) renderList(page []*machine, views bool, tail []byte) []byte {
	const head = `{"value":[`
	size := len(head) + len(page) + len(tail)
	for _, m := range page {
		size += len(c.render(m, views))
	}
	body := append(make([]byte, 0, size), head...)
	for i, m := range page {
		if i > 0 {
			body = append(body, ',')
		}
		start := len(body)
		body = append(body, c.render(m, views)...)
		if offset := m.rendered.reportOffset; views && offset > 0 {
			copy(body[start+offset:], guestStamp(c.shownReport(m).at))
		}
	}
	return append(body, tail...)
}

func (c *Cloud) render(m *machine, view bool) []byte {
	cache, documentOf, viewOf := &m.rendered, c.instanceDocument, c.view
	if m.set.flexible() || m.set.single {
		documentOf, viewOf = c.vmDocument, c.vmView
	}
	if !view {
		if cache.plain == nil {
			cache.plain = encode(documentOf(m))
		}
		return cache.plain
	}
	if cache.viewed == nil {
		view := viewOf(m)
		cache.viewed = encode(with(documentOf(m), "properties.instanceView", view))
		if report := view["vmHealth"]; report != nil && c.scenario.HealthTimeRefreshes && m.givenView == nil {
			const key = `"time":"`
			status := encode(report)
			cache.reportOffset = bytes.Index(cache.viewed, status) + bytes.Index(status, []byte(key)) + len(key)
		}
	}
	return cache.viewed
}

// shown is the setup that an instance's document gives, which may be ahead of the truth.
func (c *Cloud) shown(m *machine) setup {
	if m.task != nil && !c.scenario.ValuesShowAtEnd {
		return m.task.target
	}
	return m.setup
}

func (c *Cloud) onLatestModel(m *machine) bool { return c.shown(m).model.key == m.set.model.key }

func (m *machine) provisioningState() string {
	switch {
	case m.task == nil:
		return m.provisioning
	case m.task.action == create:
		return "Creating"
	case m.task.deletes():
		return "Deleting"
	}
	return updating
}

// instanceBase is the part of a new instance's document that no model changes.
func (c *Cloud) instanceBase(m *machine) object {
	s := m.set
	var nics []any
	for _, nic := range listOf[object](m.network, nicsKey) {
		nics = append(nics, object{"id": m.id + "/networkInterfaces/" + text(nic, "name")})
	}
	created := c.now
	if !c.loaded {
		created = m.provisionedAt
	}
	doc := object{
		"name": s.name + "_" + m.instanceID, "id": m.id, "instanceId": m.instanceID, "location": s.location,
		"type": "Microsoft.Compute/virtualMachineScaleSets/virtualMachines",
		"properties": object{
			"modelDefinitionApplied": "VirtualMachineScaleSet", "vmId": c.guid(m.id, "vm", 0),
			"networkProfile": object{"networkInterfaces": array(nics...)}, "timeCreated": stamp(created),
		},
	}
	if m.zone != "" {
		doc["zones"] = array(m.zone)
	}
	if s.flexible() {
		doc = memberBase(m, doc)
	}
	return with(doc, "tags", s.doc["tags"])
}

func (c *Cloud) instanceDocument(m *machine) object {
	shown, doc := c.shown(m), m.doc
	if shown.model != m.given.model || shown.disk != m.given.disk {
		doc = c.withSetup(m, shown)
	}
	properties := merge(child(doc, "properties"), object{
		"latestModelApplied": c.onLatestModel(m), "provisioningState": m.provisioningState(),
	})
	properties["networkProfileConfiguration"] = shown.network
	if m.protection != nil {
		properties["protectionPolicy"] = m.protection
	}
	return with(with(doc, "properties", properties), "etag", quoted(m.etag))
}

// withSetup writes what an instance takes from its model into its document.
func (c *Cloud) withSetup(m *machine, s setup) object {
	profile := withoutSecrets(s.model.profile)
	osProfile := with(child(profile, "osProfile"), "computerNamePrefix", nil)
	properties := with(child(m.doc, "properties"), "osProfile", with(osProfile, "computerName", m.computerName()))
	properties["hardwareProfile"] = object{"vmSize": s.model.size}
	properties["storageProfile"] = c.storageProfile(m, s)
	for _, key := range []string{"diagnosticsProfile", "securityProfile", "licenseType"} {
		properties = with(properties, key, profile[key])
	}
	doc := with(with(m.doc, "properties", properties), "sku", object{"name": s.model.size, "tier": "Standard"})

	var resources []any
	for _, e := range listOf[object](profile, extensionsPath) {
		state := succeeded
		if m.extensionFailed(e) {
			state = failed
		}
		resources = append(resources, object{
			"name": e["name"], "id": m.id + "/extensions/" + text(e, "name"), "location": m.set.location,
			"type":       "Microsoft.Compute/virtualMachines/extensions",
			"properties": with(child(e, "properties"), "provisioningState", state),
		})
	}
	if resources == nil {
		return with(doc, "resources", nil)
	}
	return with(doc, "resources", resources)
}

func (m *machine) computerName() string {
	suffix := fmt.Sprintf("%06s", strings.ToUpper(strconv.FormatInt(int64(m.number), 36)))
	return cmp.Or(text(m.doc, "properties.osProfile.computerName"), text(m.model.profile, "osProfile.computerNamePrefix")+suffix)
}

func (c *Cloud) osDiskName(m *machine) string {
	return cmp.Or(text(m.doc, "properties.storageProfile.osDisk.name"), c.diskName(m, "OsDisk_1"))
}

func (c *Cloud) diskName(m *machine, role string) string {
	return fmt.Sprintf("%s_%s_%s_%s", m.set.name, m.instanceID, role, strings.ReplaceAll(c.guid(m.id, role, 0), "-", ""))
}

func (c *Cloud) storageProfile(m *machine, s setup) object {
	attach := func(disk object, name string) object {
		if m.set.single {
			name = cmp.Or(text(disk, "name"), name)
		}
		disk = with(with(disk, "name", name), "vhdContainers", nil)
		if disk["managedDisk"] == nil || at(disk, "managedDisk.id") != nil {
			return disk
		}
		return with(disk, "managedDisk.id", m.set.provider()+"disks/"+name)
	}
	storage := child(s.model.profile, "storageProfile")
	osDisk := merge(child(m.doc, "properties.storageProfile.osDisk"), attach(child(storage, "osDisk"), c.osDiskName(m)))
	disks := []any{}
	for _, disk := range listOf[object](storage, "dataDisks") {
		lun, _ := integer(disk, "lun")
		disks = append(disks, attach(disk, c.diskName(m, "disk"+strconv.Itoa(lun+2))))
	}
	storage = with(with(storage, "osDisk", osDisk), "dataDisks", disks)
	if s.disk.version != "" {
		storage = with(storage, "imageReference.exactVersion", s.disk.version)
	}
	return storage
}

func status(code, display string) object {
	return object{"code": code, "level": "Info", "displayStatus": display}
}

func (c *Cloud) view(m *machine) object {
	if m.givenView != nil {
		return m.givenView
	}
	disk := with(status("ProvisioningState/succeeded", "Provisioning succeeded"), "time", stamp(m.bootedAt))
	view := object{
		"placementGroupId": c.guid(m.set.id, "placement "+m.zone, 0), "platformUpdateDomain": m.number % 5, "platformFaultDomain": 0,
		"disks":    array(object{"name": c.osDiskName(m), "statuses": array(disk)}),
		"statuses": array(m.provisioningStatus()),
	}
	if m.task == nil || !c.scenario.PowerStateMissing {
		power := m.shownPower()
		view["statuses"] = array(m.provisioningStatus(), status("PowerState/"+power, "VM "+power))
	}
	if m.power != Running {
		return view
	}
	view["computerName"] = m.computerName()
	view["vmAgent"] = m.agent()
	if extensions := m.extensionViews(); extensions != nil {
		view["extensions"] = extensions
	}
	if m.model.reportsHealth {
		report := c.shownReport(m)
		s := with(status("HealthState/"+string(report.health), "The VM's health is "+string(report.health)), "time", guestStamp(report.at))
		if report.health == unhealthy {
			s["level"] = "Error"
		}
		view["vmHealth"] = object{"status": s}
	}
	return view
}

func (m *machine) provisioningStatus() object {
	state := m.provisioningState()
	code := "ProvisioningState/" + strings.ToLower(state)
	switch state {
	case succeeded:
		return with(status(code, "Provisioning succeeded"), "time", stamp(m.provisionedAt))
	case failed:
		return merge(status(code+"/"+cmp.Or(m.failure, "InternalOperationError"), "Provisioning failed"),
			object{"level": "Error", "time": stamp(m.provisionedAt)})
	}
	return status(code, state)
}

func (m *machine) shownPower() string {
	switch t := m.task; {
	case t == nil || !t.interrupts:
		return string(m.power)
	case t.boots:
		return "starting"
	case t.action == PowerOff:
		return "stopping"
	}
	return "deallocating"
}

func (m *machine) agent() object {
	s := merge(status("ProvisioningState/succeeded", "Ready"), object{
		"message": "Guest Agent is running", "time": guestStamp(m.provisionedAt),
	})
	if m.task != nil && m.task.interrupts {
		s = merge(status("ProvisioningState/Unavailable", "Not Ready"), object{
			"level": "Warning", "message": "VM status blob is found but not yet populated.", "time": guestStamp(m.task.began),
		})
	}
	return object{"vmAgentVersion": "2.12.0.2", "statuses": array(s)}
}

func (c *Cloud) shownReport(m *machine) report {
	shown := m.report
	switch interrupted := m.task != nil && m.task.interrupts; {
	case interrupted && !c.scenario.HealthLingers:
		return report{unknown, m.task.began}
	case c.scenario.HealthTimeRefreshes && shown.health == m.app:
		until := c.now
		if interrupted {
			until = m.task.began
		}
		shown.at = shown.at.Add(until.Sub(shown.at).Truncate(probeInterval))
	}
	shown.at = shown.at.Truncate(time.Second)
	return shown
}
