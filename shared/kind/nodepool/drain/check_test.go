package drain_test

import (
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/plan"
)

// A setting is a pool of one node in zone 3, with one pod, about to be rotated.
type setting struct {
	drain.Cluster
	web    *drain.Pod
	job    drain.Job
	dest   drain.Destination
	target plan.Target
}

func (s *setting) guard(minAvailable, maxUnavailable string, expected int) {
	b := budget(0)
	b.MinAvailable, b.MaxUnavailable, b.Expected = minAvailable, maxUnavailable, expected
	s.Budgets = append(s.Budgets, b)
}

func (s *setting) otherPool(taints ...drain.Taint) {
	s.Nodes = append(s.Nodes, drain.Node{Name: "o", Pool: "other", Zone: "3", Ready: true, Labels: map[string]string{"tier": "web"}, Taints: taints})
}

func TestCheck(t *testing.T) {
	const spot = "priority=spot:NoSchedule"
	for name, c := range map[string]struct {
		arrange func(*setting)
		refusal string
	}{
		"a plain pod":                 {func(*setting) {}, ""},
		"80% of one":                  {func(s *setting) { s.guard("80%", "", 1) }, "PodDisruptionBudget shop/web never allows an eviction, with minAvailable 80% for 1 pod"},
		"80% of five, spent for now":  {func(s *setting) { s.guard("80%", "", 5) }, ""},
		"one of pods not yet counted": {func(s *setting) { s.guard("1", "", 0) }, "never allows"},
		"none unavailable":            {func(s *setting) { s.guard("", "0%", 5) }, "maxUnavailable 0%"},
		"1% unavailable rounds up":    {func(s *setting) { s.guard("", "1%", 5) }, ""},
		"another namespace's budget":  {func(s *setting) { s.guard("", "0", 5); s.Budgets[0].Namespace = "else" }, ""},
		"a budget with no selector":   {func(s *setting) { s.guard("", "0", 5); s.Budgets[0].Selector = nil }, ""},
		"a budget that selects all":   {func(s *setting) { s.guard("", "0", 5); s.Budgets[0].Selector = drain.Selector{} }, "never allows"},
		"a budget over a DaemonSet":   {func(s *setting) { s.guard("", "0", 5); kind("DaemonSet")(s.web) }, ""},
		"two budgets":                 {func(s *setting) { s.guard("", "1", 5); s.guard("1", "", 5) }, "pod shop/web-1 is under the PodDisruptionBudgets"},
		"pinned to the name":          {func(s *setting) { s.web.Selector = in("agentpool", "old") }, "Deployment shop/web could not run in pool new: it is pinned to nodes with agentpool=old"},
		"pinned to both names": {func(s *setting) {
			s.web.Affinity = []drain.Selector{in(drain.PoolLabel, "old"), in(drain.PoolLabel, "new")}
		}, ""},
		"pinned to the node":           {func(s *setting) { s.web.Affinity = []drain.Selector{in(drain.NodeName, "a")} }, "metadata.name=a"},
		"pinned to a dropped label":    {func(s *setting) { s.web.Selector = in("tier", "web") }, "tier=web"},
		"pinned to a kept label":       {func(s *setting) { s.web.Selector, s.dest.Labels = in("tier", "web"), s.Nodes[0].Labels }, ""},
		"pinned to another pool's too": {func(s *setting) { s.web.Selector = in("tier", "web"); s.otherPool() }, ""},
		"pinned to the system":         {func(s *setting) { s.web.Selector = in("kubernetes.io/os", "linux") }, ""},
		"pinned to a kept zone":        {func(s *setting) { s.web.Selector = in(drain.ZoneLabel, "eastus-3") }, ""},
		"pinned to a dropped zone":     {func(s *setting) { s.web.Selector, s.dest.Zones = in(drain.ZoneLabel, "eastus-3"), []string{"1"} }, "zone=eastus-3"},
		"a disk in a kept zone":        {func(s *setting) { disk("3")(s.web) }, ""},
		"a disk in a dropped zone":     {func(s *setting) { disk("3")(s.web); s.dest.Zones = nil }, "has the disk data in zone 3"},
		"a disk outside the zones":     {func(s *setting) { disk("")(s.web) }, "outside its zones"},
		"a new taint":                  {func(s *setting) { s.dest.Taints = []string{spot} }, "does not tolerate the taint " + spot},
		"a tolerated taint": {func(s *setting) {
			s.dest.Taints, s.web.Tolerations = []string{spot}, []drain.Toleration{{Key: "priority", Value: "spot"}}
		}, ""},
		"a preference":                 {func(s *setting) { s.dest.Taints = []string{"a=b:PreferNoSchedule"} }, ""},
		"a taint, and another pool":    {func(s *setting) { s.dest.Taints = []string{spot}; s.otherPool() }, ""},
		"deleted, with another pool":   {func(s *setting) { s.job.To = ""; s.otherPool() }, ""},
		"deleted, with a tainted pool": {func(s *setting) { s.job.To = ""; s.otherPool(drain.Taint{Key: "gpu", Effect: "NoExecute"}) }, "fits no node of another pool"},
		"a bare pod":                   {func(s *setting) { bare(s.web) }, "pod shop/web-1 has no controller"},
		"a bare pod, with force":       {func(s *setting) { bare(s.web); s.target.Strategy.Force = true }, ""},
		"a finished bare pod":          {func(s *setting) { bare(s.web); finished(s.web) }, ""},
		"emptyDir":                     {func(s *setting) { emptyDir(s.web) }, "delete_emptydir_data"},
		"emptyDir, with consent":       {func(s *setting) { emptyDir(s.web); s.target.Strategy.DeleteEmptyDirData = true }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := &setting{job: job, dest: drain.Destination{Zones: []string{"1", "3"}}}
			s.Nodes = []drain.Node{{Name: "a", Pool: "old", Zone: "3", Ready: true, Labels: map[string]string{
				"agentpool": "old", "tier": "web", "kubernetes.io/os": "linux", drain.ZoneLabel: "eastus-3",
			}}}
			s.Pods = []drain.Pod{pod("web-1", "a")}
			s.web = &s.Pods[0]
			c.arrange(s)
			drain.Check(&s.target, s.Cluster, s.job, s.dest)
			got := s.target.Refusal
			if (got == nil) != (c.refusal == "") || got != nil && (got.Code != plan.CannotDrain || !strings.Contains(got.Message, c.refusal)) {
				t.Errorf("refusal = %v, want %q", got, c.refusal)
			}
		})
	}
}
