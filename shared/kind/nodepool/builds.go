package nodepool

import (
	"cmp"
	"slices"
)

// A Build is nodes that a plan adds or, if Count is negative, gives back.
type Build struct {
	Size  string
	Zones []string
	Count int
	Spot  bool
	// Addresses is what each node takes of each subnet.
	Addresses []Addresses
}

// Addresses is a number of addresses in a subnet.
type Addresses struct {
	Subnet string
	Count  int
}

// Builds lists the nodes that come and go, in order, if any come.
func (d *Draft) Builds() []Build {
	ds := d.state
	var builds []Build
	if ds.Moves == nil && ds.After != nil {
		if added := ds.After.count() - ds.Before.count(); added > 0 {
			builds = append(builds, d.build(ds.After, added))
		}
	}
	standing := map[string]Pool{ds.Name: d.pools[ds.Name], ds.Spare: d.pools[ds.Spare]}
	for _, mv := range ds.Moves {
		if mv.To != "" && standing[mv.To] == nil {
			builds = append(builds, d.build(ds.After, ds.After.count()))
			standing[mv.To] = ds.After
		}
		if from := standing[mv.From]; from != nil {
			builds = append(builds, d.build(from, -from.count()))
			standing[mv.From] = nil
		}
	}
	if !slices.ContainsFunc(builds, func(b Build) bool { return b.Count >= 0 }) {
		return nil
	}
	return builds
}

func (d *Draft) build(pool Pool, count int) Build {
	b := Build{Size: pool.size(), Zones: pool.zones(), Count: count, Spot: pool.spot()}
	pods := int(cmp.Or(pool.get("maxPods").Int(), 30))
	perNode := 1
	if podSubnet := pool.get("podSubnetID").Str; podSubnet != "" {
		b.Addresses = append(b.Addresses, Addresses{podSubnet, pods})
	} else if d.cluster.podsUseNodeSubnet() {
		perNode += pods
	}
	if subnet := pool.get("vnetSubnetID").Str; subnet != "" { // Otherwise AKS keeps a /16 of its own.
		b.Addresses = append(b.Addresses, Addresses{subnet, perNode})
	}
	return b
}
