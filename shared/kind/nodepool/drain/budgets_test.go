package drain_test

import (
	"slices"
	"testing"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
)

func TestBudgetsAreFoundByAnySelector(t *testing.T) {
	need := func(key, operator string, values ...string) drain.Requirement {
		return drain.Requirement{Key: key, Operator: operator, Values: values}
	}
	pod := drain.Pod{Namespace: "shop", Name: "web-1", Node: "n1", Labels: map[string]string{"app": "web", "tier": "front", "blank": ""}}
	for name, c := range map[string]struct {
		namespace string
		selector  drain.Selector
		guards    bool
	}{
		"one value":         {"shop", drain.Selector{need("app", "In", "web")}, true},
		"a later value":     {"shop", drain.Selector{need("app", "In", "db", "web", "web")}, true},
		"an empty value":    {"shop", drain.Selector{need("blank", "In", "")}, true},
		"a missing label":   {"shop", drain.Selector{need("absent", "In", "")}, false},
		"no value":          {"shop", drain.Selector{need("tier", "Exists"), need("app", "NotIn", "db")}, true},
		"half met":          {"shop", drain.Selector{need("app", "In", "web"), need("tier", "In", "back")}, false},
		"every pod":         {"shop", drain.Selector{}, true},
		"no pod":            {"shop", nil, false},
		"another namespace": {"bank", drain.Selector{need("app", "In", "web")}, false},
	} {
		cluster := drain.Cluster{
			Nodes: []drain.Node{{Name: "n1", Pool: "apps"}}, Pods: []drain.Pod{pod},
			Budgets: []drain.Budget{
				{Namespace: "shop", Name: "a", Selector: drain.Selector{need("tier", "In", "front")}},
				{Namespace: c.namespace, Name: "b", Selector: c.selector},
			},
		}
		want := []string{"shop/a"}
		if c.guards {
			want = append(want, "shop/b")
		}
		if got := cluster.BudgetsOn("apps"); !slices.Equal(got, want) {
			t.Errorf("%s: the budgets are %v, want %v", name, got, want)
		}
	}
}
