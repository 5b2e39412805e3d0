package nodepool

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

// Kubernetes' rules for labels, which taints share.
const (
	labelWordExpr  = `[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?`
	labelKeyExpr   = `([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?` + labelWordExpr
	labelWordRules = "at most 63 letters, digits, dots, underscores and hyphens, with a letter or digit at each end"
)

var (
	labelKeyPattern   = field.Like(labelKeyExpr, "a Kubernetes label's name: "+labelWordRules+", after an optional domain such as example.com/")
	labelValuePattern = field.Like("("+labelWordExpr+")?", "a Kubernetes label's value: "+labelWordRules)
	taintPattern      = field.Like(labelKeyExpr+"(=("+labelWordExpr+")?)?:(NoSchedule|PreferNoSchedule|NoExecute)",
		"key=value:Effect, where the key and value are as in a label and the effect is NoSchedule, PreferNoSchedule or NoExecute")
)

// reservedByAKS picks the labels and taints that AKS puts on a pool, such as a Spot pool's.
var reservedByAKS = &field.Reserved{
	Match: func(text string) bool { return strings.HasPrefix(text, "kubernetes.azure.com/") },
	Why:   "the prefix kubernetes.azure.com belongs to AKS, which sets those itself; leave this one out",
}

// hasTaint converts a Bool that stands for one taint among the pool's.
func hasTaint(taint string) *field.Conversion {
	isIt := func(v gjson.Result) bool { return v.Str == taint }
	return &field.Conversion{
		FromAzure: func(held gjson.Result) json.RawMessage { return field.Truth(slices.ContainsFunc(held.Array(), isIt)) },
		ToAzure: func(value, held gjson.Result) json.RawMessage {
			taints := slices.DeleteFunc(held.Array(), isIt)
			if value.Bool() {
				taints = append(taints, gjson.Result{Str: taint})
			}
			return field.Each(taints, func(v gjson.Result) json.RawMessage { return field.Quote(v.Str) })
		},
	}
}
