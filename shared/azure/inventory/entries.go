package inventory

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/kind/nodepool"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

const optInTag = "azroll"

// An entry is a target with the graph's row for it, which for a pool is its cluster's.
type entry struct {
	Target
	row map[string]gjson.Result
	// key is the row's ID, in lower case as the graph makes it.
	key string
	// pool is a pool's profile, and temporary names its cluster's temporary pools.
	pool      gjson.Result
	temporary []string
}

// entries reads one page of a query for targets.
func (g *graph) entries(ctx context.Context, query string, from Cursor) ([]entry, *Cursor, error) {
	rows, token, err := g.query(ctx, query, from.Token, cmp.Or(from.Size, maxRows))
	if err != nil {
		return nil, nil, err
	}
	var entries []entry
	for _, row := range rows {
		columns := row.Map()
		e := entry{row: columns, key: columns["lowerId"].Str, Target: Target{Location: columns["location"].Str}}
		from.After = max(from.After, e.key)
		if columns["pools"].IsArray() {
			entries = append(entries, e.asPools()...)
		} else {
			entries = append(entries, e.asMachines()...)
		}
	}
	if from.Token = token; token == "" {
		return entries, nil, nil
	}
	return entries, &from, nil
}

// asMachines returns a scale set or VM, unless it is part of another target.
func (e entry) asMachines() []entry {
	own := e.row["tags"]
	id, err := resource.Parse(e.row["id"].Str) // This fails for a cluster that has no pools yet.
	if err != nil || machine.AKSPool(own) != "" || e.row["memberOf"].Str != "" && plan.InheritTags(own).Get(optInTag) == "" {
		return nil
	}
	e.ID, e.Tags = id, plan.InheritTags(own, e.row["groupTags"])
	return []entry{e}
}

// asPools returns a cluster's pools, other than temporary ones.
func (e entry) asPools() []entry {
	var lasting []gjson.Result
	for _, pool := range e.row["pools"].Array() {
		if nodepool.Temporary(pool.Get("tags")) {
			e.temporary = append(e.temporary, pool.Get("name").Str)
		} else {
			lasting = append(lasting, pool)
		}
	}
	var entries []entry
	for _, pool := range lasting {
		if id, err := resource.Parse(e.row["id"].Str + "/agentPools/" + pool.Get("name").Str); err == nil {
			e.ID, e.pool, e.Tags = id, pool, plan.InheritTags(pool.Get("tags"), e.row["tags"], e.row["groupTags"])
			entries = append(entries, e)
		}
	}
	return entries
}
