package drain

import "slices"

// A budgetIndex finds a pod's budgets without trying each of the cluster's.
type budgetIndex struct {
	budgets []Budget
	// filed maps a label to the indexes of the budgets that may select a pod with
	// it. A budget whose selector requires no label value is under the empty label.
	filed map[label][]int
	keys  []string
}

type label struct{ namespace, key, value string }

func (c Cluster) budgetIndex() budgetIndex {
	index := budgetIndex{budgets: c.Budgets, filed: map[label][]int{}}
	for i, b := range c.Budgets {
		need := Requirement{Values: []string{""}}
		if at := slices.IndexFunc(b.Selector, func(r Requirement) bool { return r.Operator == "In" }); at >= 0 {
			need = b.Selector[at]
		}
		for _, value := range need.Values {
			under := label{b.Namespace, need.Key, value}
			index.filed[under] = append(index.filed[under], i)
		}
		if !slices.Contains(index.keys, need.Key) {
			index.keys = append(index.keys, need.Key)
		}
	}
	return index
}

// of returns the budgets that an eviction of the pod must satisfy, in the cluster's order.
func (index budgetIndex) of(p *Pod) []*Budget {
	if p.Pending { // Kubernetes lets such a pod go without asking.
		return nil
	}
	var likely []int
	for _, key := range index.keys {
		likely = append(likely, index.filed[label{p.Namespace, key, p.Labels[key]}]...)
	}
	slices.Sort(likely)
	var budgets []*Budget
	for _, i := range slices.Compact(likely) {
		if b := &index.budgets[i]; b.selects(p) {
			budgets = append(budgets, b)
		}
	}
	return budgets
}
