package machine

import (
	"strings"

	"github.com/tidwall/gjson"
)

// AKSPool returns the AKS pool that a scale set or VM with these tags backs, if any.
func AKSPool(tags gjson.Result) string {
	pool := ""
	orchestrated := false
	for name, value := range tags.Map() {
		switch strings.ToLower(name) {
		case "aks-managed-poolname":
			return value.Str
		case "poolname":
			pool = value.Str
		case "orchestrator":
			orchestrated = strings.HasPrefix(value.Str, "Kubernetes")
		}
	}
	if !orchestrated {
		return ""
	}
	return pool
}
