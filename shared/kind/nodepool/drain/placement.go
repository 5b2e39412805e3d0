package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Destination describes the nodes that will take a pool's pods.
type Destination struct {
	// Zones are as Azure names them, and empty for a pool outside the zones.
	Zones []string
	// Labels are the pool's own. Of those that Kubernetes and AKS add, the pool's
	// name and zone are derived, and the rest stay as they are unless given here.
	Labels map[string]string
	// Taints are as AKS writes them: key=value:Effect.
	Taints []string
}

// PoolLabel holds the name of a node's pool.
const PoolLabel = "kubernetes.azure.com/agentpool"

// A candidate is a node, present or to come, as the Kubernetes scheduler would see it.
type candidate struct {
	zone   string
	taints []Taint
	label  func(key string) (string, bool)
}

// A placement holds the places for a pool's pods: the new pool, if any, and other pools.
type placement struct {
	job    Job
	dest   Destination
	others []candidate
}

func (c Cluster) placement(j Job, dest Destination) placement {
	pl := placement{job: j, dest: dest}
	for _, n := range c.others(j.Pool) {
		pl.others = append(pl.others, candidate{zone: n.Zone, taints: n.Taints, label: n.label})
	}
	return pl
}

func (n Node) label(key string) (string, bool) {
	if key == NodeName {
		return n.Name, true
	}
	value, has := n.Labels[key]
	return value, has
}

// refuse says why a pod would have nowhere to go, or nothing if it has.
func (pl placement) refuse(p *Pod, from Node) string {
	if slices.ContainsFunc(pl.others, func(o candidate) bool { return o.misfit(p) == "" }) {
		return ""
	}
	if pl.job.To == "" {
		why := "there is none"
		if len(pl.others) > 0 {
			why = "it " + pl.others[0].misfit(p)
		}
		return fmt.Sprintf("pod %s of %s fits no node of another pool: %s", p.Name, p.Workload, why)
	}
	zones := pl.dest.Zones
	if len(zones) == 0 {
		zones = []string{""}
	}
	var why string
	for _, zone := range zones {
		misfit := pl.successor(from, zone).misfit(p)
		if misfit == "" {
			return ""
		}
		if why == "" || zone == from.Zone {
			why = misfit
		}
	}
	return fmt.Sprintf("pod %s of %s could not run in pool %s: it %s", p.Name, p.Workload, pl.job.To, why)
}

// successor returns the node that would replace an old one, in a zone.
func (pl placement) successor(old Node, zone string) candidate {
	next := candidate{zone: zone}
	for _, taint := range pl.dest.Taints {
		next.taints = append(next.taints, parseTaint(taint))
	}
	next.label = func(key string) (string, bool) {
		value, given := pl.dest.Labels[key]
		switch {
		case key == PoolLabel || key == "agentpool":
			return pl.job.To, true
		case key == NodeName || key == "kubernetes.io/hostname":
			return "", true
		case IsZoneLabel(key) && zone != "":
			region := cmp.Or(old.Labels["topology.kubernetes.io/region"], strings.TrimSuffix(old.Labels[ZoneLabel], "-"+old.Zone))
			return region + "-" + zone, true
		case IsZoneLabel(key) && old.Zone != "":
			return "0", true
		case given || !platformLabel(key):
			return value, given
		}
		return old.label(key)
	}
	return next
}

// platformLabel reports whether a label is put on nodes by Kubernetes, AKS or a
// device's own agent, rather than by the pool's settings.
func platformLabel(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	platformDomain := slices.ContainsFunc([]string{"kubernetes.io", "k8s.io", "azure.com", "nvidia.com"}, func(suffix string) bool {
		return domain == suffix || strings.HasSuffix(domain, "."+suffix)
	})
	return platformDomain || slices.Contains([]string{"storageprofile", "storagetier", "accelerator"}, key)
}

// misfit says why a pod cannot run here, or nothing if it can.
func (c candidate) misfit(p *Pod) string {
	for _, disk := range p.Disks {
		if !slices.Contains(disk.Zones, c.zone) {
			return fmt.Sprintf("has the disk %s in %s", disk.Claim, disk.place())
		}
	}
	if why := c.unmet(p.Selector); why != "" {
		return why
	}
	if len(p.Affinity) > 0 && !slices.ContainsFunc(p.Affinity, func(term Selector) bool { return c.unmet(term) == "" }) {
		return c.unmet(p.Affinity[0])
	}
	for _, taint := range c.taints {
		if !p.tolerates(taint) {
			return "does not tolerate the taint " + taint.String()
		}
	}
	return ""
}

func (c candidate) unmet(s Selector) string {
	for _, r := range s {
		if !r.accepts(c.label(r.Key)) {
			return "is pinned to nodes with " + r.String()
		}
	}
	return ""
}
