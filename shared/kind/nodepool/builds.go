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
	m := d.memo
	var builds []Build
	if m.Moves == nil && m.After != nil {
		if added := m.After.count() - m.Before.count(); added > 0 {
			builds = append(builds, d.build(m.After, added))
		}
	}
	standing := map[string]Pool{m.Name: d.pools[m.Name], m.Spare: d.pools[m.Spare]}
	for _, mv := range m.Moves {
		if mv.To != "" && standing[mv.To] == nil {
			builds, standing[mv.To] = append(builds, d.build(m.After, m.After.count())), m.After
		}
		if from := standing[mv.From]; from != nil {
			builds, standing[mv.From] = append(builds, d.build(from, -from.count())), nil
		}
	}
	if !slices.ContainsFunc(builds, func(b Build) bool { return b.Count >= 0 }) {
		return nil
	}
	return builds
}

func (d *Draft) build(pool Pool, count int) Build {
	b := Build{Size: pool.size(), Zones: pool.zones(), Count: count, Spot: pool.spot()}
	pods, perNode := int(cmp.Or(pool.get("maxPods").Int(), 30)), 1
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
