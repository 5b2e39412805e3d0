// Package nodepool plans changes to an AKS node pool and describes the work
// that remains. It is pure; its driver talks to Azure and Kubernetes.
package nodepool

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// A Pool is an agent pool's document. It is nil for a pool that does not exist.
type Pool json.RawMessage

// MarshalJSON keeps the document as it is.
func (p Pool) MarshalJSON() ([]byte, error) { return json.RawMessage(p).MarshalJSON() }

// UnmarshalJSON keeps the document as it is.
func (p *Pool) UnmarshalJSON(data []byte) error { return (*json.RawMessage)(p).UnmarshalJSON(data) }

// Pools are a cluster's pools, by name.
type Pools map[string]Pool

// ParsePools reads a listing.
func ParsePools(docs []gjson.Result) Pools {
	pools := Pools{}
	for _, doc := range docs {
		pools[strings.ToLower(doc.Get("name").Str)] = Pool(doc.Raw)
	}
	return pools
}

// Holder returns the pool of that name or, while it is missing, the one that
// stands in for it.
func (p Pools) Holder(name string) Pool {
	if p[name] != nil {
		return p[name]
	}
	return p[p.standIn(name)]
}

// standIn names the pool that azroll made to stand in for another, if any.
func (p Pools) standIn(name string) string {
	for _, other := range slices.Sorted(maps.Keys(p)) {
		if other != name && p[other].replaces() == name {
			return other
		}
	}
	return ""
}

// spotKey is the label and the taint that AKS gives Spot nodes.
const spotKey = "kubernetes.azure.com/scalesetpriority"

func (p Pool) get(property string) gjson.Result { return gjson.GetBytes(p, "properties."+property) }

// ETag is the version of the pool, for If-Match.
func (p Pool) ETag() string { return p.get("eTag").Str }

// Tags is the pool's own tags.
func (p Pool) Tags() gjson.Result { return p.get("tags") }

func (p Pool) state() string    { return strings.ToLower(p.get("provisioningState").Str) }
func (p Pool) succeeded() bool  { return p.state() == "succeeded" }
func (p Pool) failed() bool     { return p.state() == "failed" || p.state() == "canceled" }
func (p Pool) busy() bool       { return p != nil && !p.succeeded() && !p.failed() }
func (p Pool) count() int       { return int(p.get("count").Int()) }
func (p Pool) size() string     { return p.get("vmSize").Str }
func (p Pool) autoscaled() bool { return p.get("enableAutoScaling").Bool() }
func (p Pool) system() bool     { return strings.EqualFold(p.get("mode").Str, "System") }
func (p Pool) windows() bool    { return strings.EqualFold(p.get("osType").Str, "Windows") }
func (p Pool) spot() bool       { return strings.EqualFold(p.get("scaleSetPriority").Str, "Spot") }
func (p Pool) zones() []string  { return field.Texts(p.get("availabilityZones")) }
func (p Pool) replaces() string { return p.get("tags." + tagReplaces).Str }

// about describes the pool's nodes, for a failure to allocate them.
func (p Pool) about() string {
	if zones := p.zones(); len(zones) > 0 {
		return p.size() + " in " + plan.Name("zone", slices.Sorted(slices.Values(zones)))
	}
	return p.size()
}

// provisioningError is the error that a failed pool keeps.
func (p Pool) provisioningError() string {
	e := p.get("status.provisioningError")
	return strings.TrimSpace(e.Get("code").Str + " " + e.Get("message").Str)
}

func (p Pool) with(property string, value json.RawMessage) Pool {
	return field.Put(p, "properties."+property, value)
}

func (p Pool) without(properties ...string) Pool {
	for _, property := range properties {
		p, _ = sjson.DeleteBytes(p, "properties."+property) // The paths are constants.
	}
	return p
}

// body is the pool without its read-only properties, ready for a PUT. The node
// image version goes too, since AKS refuses to create a pool with an outdated one.
func (p Pool) body() Pool {
	if p == nil {
		return nil
	}
	return Pool(`{"properties":`+gjson.GetBytes(p, "properties").Raw+`}`).without(
		"provisioningState", "powerState", "status", "eTag", "currentOrchestratorVersion", "nodeImageVersion", "virtualMachineNodesStatus")
}

// digest covers the settings that a copy of the pool carries over. If it changes,
// someone else has edited the pool, and replacing it would lose their edit.
func (p Pool) digest() string {
	return plan.DigestJSON(string(p.body().without("tags", "count", "enableAutoScaling", "minCount", "maxCount")))
}

// fixedAt returns the pool with autoscaling off, at a count.
func (p Pool) fixedAt(count int) Pool {
	return p.unbounded().with("enableAutoScaling", []byte("false")).with("count", []byte(strconv.Itoa(count)))
}

// unbounded clears the autoscaler's limits, which AKS would keep if they were left out.
func (p Pool) unbounded() Pool {
	return p.with("minCount", []byte("null")).with("maxCount", []byte("null"))
}

// scaledAs returns the pool with another's autoscaler settings.
func (p Pool) scaledAs(other Pool) Pool {
	if !other.autoscaled() {
		return p
	}
	for _, property := range []string{"enableAutoScaling", "minCount", "maxCount"} {
		p = p.with(property, []byte(other.get(property).Raw))
	}
	return p
}

// regular returns the pool without what AKS adds to a Spot one.
func (p Pool) regular() Pool {
	for n, taint := range slices.Backward(field.Texts(p.get("nodeTaints"))) {
		if strings.HasPrefix(taint, spotKey) {
			p = p.without("nodeTaints." + strconv.Itoa(n))
		}
	}
	return p.without("scaleSetEvictionPolicy", "spotMaxPrice", "nodeLabels."+gjson.Escape(spotKey))
}
