package drain

import (
	"slices"
	"strconv"
	"strings"
)

// A Selector matches the labels that meet all of its requirements.
type Selector []Requirement

// A Requirement is one condition on a label, as Kubernetes writes it.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

// NodeName is the key of a requirement on a node's name rather than on a label.
const NodeName = "metadata.name"

func (s Selector) matches(labels map[string]string) bool {
	for _, r := range s {
		if value, has := labels[r.Key]; !r.accepts(value, has) {
			return false
		}
	}
	return true
}

func (r Requirement) accepts(value string, has bool) bool {
	switch r.Operator {
	case "In":
		return has && slices.Contains(r.Values, value)
	case "NotIn":
		return !has || !slices.Contains(r.Values, value)
	case "Exists":
		return has
	case "DoesNotExist":
		return !has
	}
	n, errLabel := strconv.Atoi(value)
	bound, errBound := strconv.Atoi(strings.Join(r.Values, " "))
	if errLabel != nil || errBound != nil {
		return false
	}
	switch r.Operator {
	case "Gt":
		return n > bound
	case "Lt":
		return n < bound
	}
	return false
}

func (r Requirement) String() string {
	switch {
	case r.Operator == "In" && len(r.Values) == 1:
		return r.Key + "=" + r.Values[0]
	case len(r.Values) == 0:
		return r.Key + " " + r.Operator
	}
	return r.Key + " " + r.Operator + " (" + strings.Join(r.Values, ", ") + ")"
}

// A Taint keeps pods off a node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect,omitempty"`
}

// cordonTaint is how the Kubernetes scheduler sees a cordon.
var cordonTaint = Taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"}

// parseTaint reads a taint as AKS writes it: key=value:Effect.
func parseTaint(text string) Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return Taint{Key: key, Value: value, Effect: effect}
}

func (t Taint) String() string {
	return strings.TrimSuffix(t.Key+"="+t.Value, "=") + ":" + t.Effect
}

// A Toleration lets a pod onto a node in spite of a taint.
type Toleration struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Value    string `json:"value,omitempty"`
	Effect   string `json:"effect,omitempty"`
}

func (p *Pod) tolerates(taint Taint) bool {
	return taint.Effect == "PreferNoSchedule" || slices.ContainsFunc(p.Tolerations, func(t Toleration) bool {
		effectMatches := t.Effect == "" || t.Effect == taint.Effect
		keyMatches := t.Key == "" || t.Key == taint.Key
		valueMatches := t.Operator == "Exists" || t.Value == taint.Value
		return effectMatches && keyMatches && valueMatches
	})
}

// ZoneLabel holds a node's zone, such as "westeurope-2".
const ZoneLabel = "topology.kubernetes.io/zone"

// IsZoneLabel reports whether a label is one of those that hold a node's zone.
func IsZoneLabel(key string) bool {
	return key == ZoneLabel || key == "topology.disk.csi.azure.com/zone" || key == "failure-domain.beta.kubernetes.io/zone"
}

// ZoneOf returns Azure's name for the zone in such a label. It is empty for a
// node outside the zones, whose label holds its fault domain or nothing.
func ZoneOf(label string) string {
	if i := strings.LastIndexByte(label, '-'); i >= 0 {
		return label[i+1:]
	}
	return ""
}
