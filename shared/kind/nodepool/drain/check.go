package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/azroll/azroll/shared/plan"
)

// Check adds to a plan whether a pool can be drained, and refuses the plan if a
// pod could never leave, would have nowhere to go, or would be lost.
func Check(t *plan.Target, c Cluster, j Job, dest Destination) {
	places := c.placement(j, dest)
	budgets := c.budgetIndex()
	check(t, c, j.Pool, func(p *Pod, from Node) []string { return c.obstacles(t, p, from, places, budgets.of(p)) })
}

// CheckConsent is [Check] for a pool of which AKS drains some nodes of its choice.
// It refuses only what would be lost.
func CheckConsent(t *plan.Target, c Cluster, pool string) {
	if len(c.Nodes) > 0 {
		check(t, c, pool, func(p *Pod, _ Node) []string { return []string{unconsented(p, t.Strategy)} })
	}
}

func check(t *plan.Target, c Cluster, pool string, obstacles func(p *Pod, from Node) []string) {
	const check = "drain"
	const most = 10
	on := c.podsByNode()
	var problems, bare, scratch []string
	// Replicas have the same problems, so only one pod of each workload is reported.
	told := map[Workload]bool{}
	for _, n := range c.Pool(pool) {
		for _, p := range on[n.Name] {
			switch {
			case p.leaving():
				continue
			case p.bare():
				bare = append(bare, p.String())
			case p.EmptyDir:
				scratch = append(scratch, p.String())
			}
			if told[p.Workload] {
				continue
			}
			for _, problem := range obstacles(p, n) {
				if problem != "" && !slices.Contains(problems, problem) {
					problems = append(problems, problem)
					told[p.Workload] = !p.bare()
				}
			}
		}
	}
	if bare != nil {
		t.Lose("%s, which no controller recreates", plan.Name("pod", bare))
	}
	if scratch != nil {
		t.Lose("the emptyDir data of %s", plan.Name("pod", scratch))
	}
	if len(problems) == 0 {
		t.Check(check, plan.Passed, "")
		return
	}
	if more := len(problems) - most; more > 0 {
		problems = append(problems[:most], fmt.Sprintf("and %d more", more))
	}
	detail := fmt.Sprintf("pool %s cannot be drained: %s", pool, strings.Join(problems, "; "))
	t.Refuse(plan.CannotDrain, "%s", detail)
	t.Check(check, plan.Failed, detail)
}

// obstacles says what stands in a pod's way. Some of the entries are empty.
func (c Cluster) obstacles(t *plan.Target, p *Pod, from Node, places placement, budgets []*Budget) []string {
	found := []string{multipleBudgets(p, budgets), unconsented(p, t.Strategy)}
	for _, b := range budgets {
		found = append(found, c.neverAllows(b))
	}
	if !p.bare() {
		found = append(found, places.refuse(p, from))
	}
	return found
}

// neverAllows says why a budget would allow no disruption even with every pod healthy.
func (c Cluster) neverAllows(b *Budget) string {
	expected := b.Expected
	if expected == 0 { // Its controller has not counted yet.
		for i := range c.Pods {
			if p := &c.Pods[i]; !p.leaving() && b.selects(p) {
				expected++
			}
		}
	}
	var rule string
	switch {
	case b.MaxUnavailable != "" && Scaled(b.MaxUnavailable, expected) == 0:
		rule = "maxUnavailable " + b.MaxUnavailable
	case b.MinAvailable != "" && Scaled(b.MinAvailable, expected) >= expected:
		rule = "minAvailable " + b.MinAvailable
	case cmp.Or(b.MinAvailable, b.MaxUnavailable) == "":
		rule = "neither minAvailable nor maxUnavailable"
	default:
		return ""
	}
	return fmt.Sprintf("the PodDisruptionBudget %s never allows an eviction, with %s for %s", b, rule, plan.Count(expected, "pod"))
}

// Scaled resolves a count or a percentage as Kubernetes and AKS do, rounding up.
func Scaled(amount string, total int) int {
	digits, percent := strings.CutSuffix(amount, "%")
	n, _ := strconv.Atoi(digits) // Neither accepts anything else.
	if percent {
		return (n*total + 99) / 100
	}
	return n
}
