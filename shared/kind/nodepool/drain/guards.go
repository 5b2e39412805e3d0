package drain

import "slices"

// guards finds a pod's budgets without trying each of the cluster's.
type guards struct {
	budgets []Budget
	// filed holds the index of each budget under the labels of which its pods
	// must have one, or under no label if its selector names none.
	filed map[label][]int
	keys  []string
}

type label struct{ namespace, key, value string }

func (c Cluster) guards() guards {
	g := guards{budgets: c.Budgets, filed: map[label][]int{}}
	for i, b := range c.Budgets {
		need := Requirement{Values: []string{""}}
		if at := slices.IndexFunc(b.Selector, func(r Requirement) bool { return r.Operator == "In" }); at >= 0 {
			need = b.Selector[at]
		}
		for _, value := range need.Values {
			under := label{b.Namespace, need.Key, value}
			g.filed[under] = append(g.filed[under], i)
		}
		if !slices.Contains(g.keys, need.Key) {
			g.keys = append(g.keys, need.Key)
		}
	}
	return g
}

// of returns the budgets that an eviction of the pod must satisfy, in the cluster's order.
func (g guards) of(p *Pod) []*Budget {
	if p.Pending { // Kubernetes lets such a pod go without asking.
		return nil
	}
	var likely []int
	for _, key := range g.keys {
		likely = append(likely, g.filed[label{p.Namespace, key, p.Labels[key]}]...)
	}
	slices.Sort(likely)
	var budgets []*Budget
	for _, i := range slices.Compact(likely) {
		if b := &g.budgets[i]; b.selects(p) {
			budgets = append(budgets, b)
		}
	}
	return budgets
}
