package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/kind/nodepool/drain"
)

func (o nodeObject) convert() drain.Node {
	labels := o.Metadata.Labels
	n := drain.Node{
		Name: o.Metadata.Name, Pool: cmp.Or(labels[drain.PoolLabel], labels["agentpool"]), Zone: drain.ZoneOf(labels[drain.ZoneLabel]),
		Ready: ready(o.Status.Conditions), Cordoned: o.Spec.Unschedulable, Labels: labels, Taints: o.Spec.Taints,
	}
	if n.Cordoned { // kubectl uncordon leaves the annotation behind.
		n.CordonedBy = o.Metadata.Annotations.CordonedBy
	}
	return n
}

func ready(conditions []condition) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// A claimant is a pod whose claims have yet to be followed to their volumes.
type claimant struct {
	drain.Pod
	claims []string
}

func (o podObject) convert() claimant {
	m := o.Metadata
	phase := o.Status.Phase
	p := claimant{Pod: drain.Pod{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, Node: o.Spec.NodeName, Labels: m.Labels, Workload: m.workload(),
		Ready: ready(o.Status.Conditions), Pending: phase == "Pending", Finished: phase == "Succeeded" || phase == "Failed",
		Terminating: m.DeletionTimestamp != "", Trouble: o.trouble(), Mirror: m.Annotations.Mirror != "",
		Selector: equal(o.Spec.NodeSelector), Affinity: o.Spec.Affinity.Node.Required.terms(), Tolerations: o.Spec.Tolerations,
	}}
	for _, v := range o.Spec.Volumes {
		p.EmptyDir = p.EmptyDir || v.EmptyDir != nil
		if v.Claim.Name != "" {
			p.claims = append(p.claims, v.Claim.Name)
		}
	}
	return p
}

func (m metadata) workload() drain.Workload {
	for _, owner := range m.OwnerReferences {
		if !owner.Controller {
			continue
		}
		w := drain.Workload{Kind: owner.Kind, Namespace: m.Namespace, Name: owner.Name}
		// A Deployment names each ReplicaSet after itself, plus the hash in its pods' label.
		if name, ok := strings.CutSuffix(w.Name, "-"+m.Labels["pod-template-hash"]); ok && w.Kind == "ReplicaSet" {
			w.Kind = "Deployment"
			w.Name = name
		}
		return w
	}
	return drain.Workload{}
}

func (o podObject) trouble() string {
	for _, c := range o.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" {
			cause, _, _ := strings.Cut(c.Message, " preemption:")
			return cmp.Or(strings.TrimSuffix(cause, "."), c.Reason)
		}
	}
	for _, c := range o.Status.Containers {
		if c.State.Waiting.Reason != "" {
			return c.State.Waiting.Reason
		}
	}
	return ""
}

// equal returns the selector of exactly these labels, which is never nil.
func equal(labels map[string]string) drain.Selector {
	s := drain.Selector{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		s = append(s, drain.Requirement{Key: key, Operator: "In", Values: []string{labels[key]}})
	}
	return s
}

func (s nodeSelector) terms() []drain.Selector {
	var terms []drain.Selector
	for _, term := range s.Terms {
		if all := slices.Concat(term.Expressions, term.Fields); len(all) > 0 { // An empty term matches nothing.
			terms = append(terms, all)
		}
	}
	return terms
}

func (o budgetObject) convert() drain.Budget {
	b := drain.Budget{
		Namespace: o.Metadata.Namespace, Name: o.Metadata.Name,
		Expected: o.Status.Expected, Healthy: o.Status.Healthy, Allowed: o.Status.Allowed,
	}
	if s := o.Spec.Selector; s != nil {
		b.Selector = append(equal(s.Labels), s.Expressions...)
	}
	if amount := o.Spec.MinAvailable; amount != nil {
		b.MinAvailable = amount.String()
	}
	if amount := o.Spec.MaxUnavailable; amount != nil {
		b.MaxUnavailable = amount.String()
	}
	return b
}

// bind limits a pod to where one of its volumes is: some zones or, for a local
// volume, some nodes.
func (o volumeObject) bind(p *drain.Pod, claim string) {
	terms := o.Spec.Affinity.Required.terms()
	disk := drain.Disk{Claim: claim}
	zonal := len(terms) > 0
	for _, term := range terms {
		inZones := false
		for _, r := range term {
			if drain.IsZoneLabel(r.Key) && r.Operator == "In" {
				inZones = true
				for _, value := range r.Values {
					disk.Zones = append(disk.Zones, drain.ZoneOf(value))
				}
			} else if len(terms) == 1 {
				p.Selector = append(slices.Clip(p.Selector), r)
			}
		}
		zonal = zonal && inZones
	}
	if zonal {
		slices.Sort(disk.Zones)
		disk.Zones = slices.Compact(disk.Zones)
		p.Disks = append(p.Disks, disk)
	}
}
