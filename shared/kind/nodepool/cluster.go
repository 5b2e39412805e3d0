package nodepool

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A Cluster is a managed cluster's document.
type Cluster []byte

func (c Cluster) get(path string) gjson.Result { return gjson.GetBytes(c, path) }

// Location is the cluster's region.
func (c Cluster) Location() string { return c.get("location").Str }

// Tags is the cluster's tags.
func (c Cluster) Tags() gjson.Result { return c.get("tags") }

// podsUseNodeSubnet reports whether each pod takes an address beside its node's.
func (c Cluster) podsUseNodeSubnet() bool {
	network := c.get("properties.networkProfile")
	return strings.EqualFold(network.Get("networkPlugin").Str, "azure") && !strings.EqualFold(network.Get("networkPluginMode").Str, "overlay")
}
