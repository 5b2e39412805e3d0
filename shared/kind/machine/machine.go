// Package machine reads what Azure shows of a virtual machine or a scale set
// instance: its power, its health and its image.
package machine

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/scheduler"
)

// A View is a machine's instance view.
type View struct {
	// Provisioning is the state of the last operation, in lower case, and Failure
	// its code if it failed.
	Provisioning, Failure string
	ProvisionedAt         time.Time
	// Power is in lower case, and empty when Azure leaves it out.
	Power      string
	AgentReady bool
	// Report is the application's own health, in lower case, or empty.
	Report     string
	ReportedAt time.Time
	// Standby is true in a standby pool. A machine takes no traffic there, so even
	// a running one must not count as capacity.
	Standby bool
}

// ParseView reads an instance view.
func ParseView(doc gjson.Result) View {
	var v View
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "statuses":
			for _, status := range value.Array() {
				code := status.Get("code").Str
				kind, state, _ := strings.Cut(code, "/")
				state, detail, _ := strings.Cut(state, "/")
				switch kind {
				case "PowerState":
					v.Power = strings.ToLower(state)
				case "ProvisioningState":
					v.Provisioning = strings.ToLower(state)
					v.Failure = detail
					v.ProvisionedAt = status.Get("time").Time()
				}
			}
		case "isVMInStandbyPool":
			v.Standby = value.Bool()
		case "vmAgent":
			v.AgentReady = strings.EqualFold(value.Get("statuses.0.code").Str, "ProvisioningState/succeeded")
		case "vmHealth":
			v.Report = strings.TrimPrefix(strings.ToLower(value.Get("status.code").Str), "healthstate/")
			v.ReportedAt = value.Get("status.time").Time()
		}
		return true
	})
	return v
}

// Stopped reports whether the machine is powered off or deallocated.
func (v View) Stopped() bool { return v.Power == "stopped" || v.Power == "deallocated" }

// Busy reports whether an operation is running on the machine.
func (v View) Busy() bool {
	switch v.Power {
	case "starting", "stopping", "deallocating":
		return true
	}
	return v.Provisioning != "" && v.Provisioning != "succeeded" && v.Provisioning != "failed"
}

// A Standard is what a machine must show to count as healthy.
type Standard struct {
	// Reports is true if the application reports its own health.
	Reports bool
	// Agent is true if the machine has a guest agent.
	Agent bool
	// Rebooted is true if azroll has rebooted it, which voids every earlier report.
	Rebooted bool
	// Now is Azure's time, since its timestamps compare only with each other.
	Now time.Time
}

// reportLasts is how long a healthy report from before the last operation stays
// in doubt. An application that the operation broke has said so by then.
const reportLasts = 2 * time.Minute

// Judge fills in a unit's power and health.
func (v View) Judge(u *scheduler.Unit, s Standard) {
	u.Busy = v.Busy()
	u.Faulted = v.Provisioning == "failed"
	u.Stopped = v.Stopped()
	u.Reports = s.Reports
	u.Health, u.Why = v.health(s)
	if s.Now.IsZero() {
		return
	}
	u.SettledFor = max(0, s.Now.Sub(v.ProvisionedAt))
	if v.ReportedAt.IsZero() {
		return
	}
	switch u.Health {
	case scheduler.Unhealthy:
		if v.Report != "healthy" {
			u.UnhealthyFor = max(0, s.Now.Sub(v.ReportedAt.Add(time.Second)))
		}
	case scheduler.Healthy:
		// Azure rounds a report's time down to the second, so count from the next one.
		// Time before the end of the last operation never counts as healthy.
		since := v.ReportedAt.Add(time.Second)
		if since.Before(v.ProvisionedAt) {
			since = v.ProvisionedAt
		}
		u.HealthyFor = max(0, s.Now.Sub(since))
	}
}

func (v View) health(s Standard) (scheduler.Health, string) {
	outdated := !v.ReportedAt.IsZero() && v.ReportedAt.Before(v.ProvisionedAt.Truncate(time.Second))
	switch {
	case v.Provisioning == "failed":
		return scheduler.Unhealthy, strings.TrimSuffix("its provisioning failed with "+v.Failure, " with ")
	case v.Stopped():
		return scheduler.Unknown, "it is " + v.Power
	case v.Busy():
		return scheduler.Unknown, "an operation is running on it"
	case v.Power != "running" || v.Provisioning == "":
		return scheduler.Unknown, "Azure does not show its state"
	case v.Report == "" && s.Reports:
		return scheduler.Unknown, "it has not reported its health"
	case v.Report == "" && s.Agent && !v.AgentReady:
		return scheduler.Unhealthy, "its guest agent is not ready"
	case v.Report == "":
		return scheduler.Healthy, ""
	case v.Report == "initializing":
		return scheduler.Unknown, "its application is initializing"
	case v.Report != "healthy":
		return scheduler.Unhealthy, "its application health is " + v.Report
	case outdated && (s.Rebooted || s.Now.Sub(v.ProvisionedAt) < reportLasts):
		return scheduler.Unknown, "it has not reported its health since it changed"
	}
	return scheduler.Healthy, ""
}

// HasHealthExtension reports whether a list of extensions has Application Health.
func HasHealthExtension(extensions gjson.Result) bool {
	return slices.ContainsFunc(extensions.Array(), reportsHealth)
}

// MayHoldSecrets reports whether a list of extensions has any but Application Health.
// Azure does not show which of them have protected settings.
func MayHoldSecrets(extensions gjson.Result) bool {
	return slices.ContainsFunc(extensions.Array(), func(e gjson.Result) bool { return !reportsHealth(e) })
}

func reportsHealth(extension gjson.Result) bool {
	return strings.HasPrefix(strings.ToLower(extension.Get("properties.type").Str), "applicationhealth")
}

// HasAgent reports whether an OS profile provisions the guest agent.
func HasAgent(osProfile gjson.Result) bool {
	return osProfile.Get("linuxConfiguration.provisionVMAgent").Type != gjson.False &&
		osProfile.Get("windowsConfiguration.provisionVMAgent").Type != gjson.False
}
