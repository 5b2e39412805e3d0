package inventory

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// facts are all that a fingerprint is a digest of.
type facts struct {
	Model     []string
	Failed    bool
	Binding   []string
	Related   []summary
	Temporary []string
	Latest    string
}

// A summary is what one relation shows of one target.
type summary struct {
	States []string
	Behind int64
}

type summaries map[*relation]map[string]summary

// fingerprint returns the entries that have opted in, with their fingerprints.
func (g *graph) fingerprint(ctx context.Context, entries []entry, latest map[string]string) ([]entry, error) {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.OptedIn() })
	if err := g.lookUpImages(ctx, entries, latest); err != nil {
		return nil, err
	}
	related, err := g.summarise(ctx, entries)
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		f := e.facts(related)
		if _, key := e.floatingImage(); key != "" {
			f.Latest = latest[key]
		}
		if f.Latest != unknownVersion {
			entries[i].Fingerprint = plan.Digest(f)
		}
	}
	return entries, nil
}

func (e entry) relations() []*relation {
	switch {
	case e.ID.Type == resource.NodePool:
		return nil
	case e.ID.Type == resource.VM:
		return []*relation{extensions}
	case strings.EqualFold(e.row["properties"].Get("orchestrationMode").Str, "Flexible"):
		return []*relation{members, autoscalers}
	}
	return []*relation{instances, autoscalers}
}

// summarise queries each relation that some entry has, for all of them at once.
func (g *graph) summarise(ctx context.Context, entries []entry) (summaries, error) {
	owners := map[*relation][]string{}
	for _, e := range entries {
		for _, r := range e.relations() {
			owners[r] = append(owners[r], e.key)
		}
	}
	found := summaries{}
	for _, r := range []*relation{instances, members, autoscalers, extensions} {
		if len(owners[r]) == 0 {
			continue
		}
		rows, err := g.all(ctx, r.query(slices.Min(owners[r]), slices.Max(owners[r])))
		if err != nil {
			return nil, err
		}
		found[r] = make(map[string]summary, len(rows))
		for _, row := range rows {
			s := summary{Behind: row.Get("behind").Int()}
			for _, state := range row.Get("states").Array() {
				s.States = append(s.States, state.Str)
			}
			slices.Sort(s.States)
			found[r][row.Get("id").Str] = s
		}
	}
	return found, nil
}

// volatile properties change while the model does not.
var volatile = []string{"provisioningState", "extended", "instanceView", "eTag", "powerState", "status", "virtualMachineNodesStatus"}

func (e entry) facts(related summaries) facts {
	f := facts{Binding: e.binding(), Temporary: slices.Sorted(slices.Values(e.temporary))}
	for _, r := range e.relations() {
		f.Related = append(f.Related, related[r][e.key])
	}
	model := e.pool
	if e.ID.Type != resource.NodePool {
		model = e.row["properties"]
		sku := e.row["sku"].Raw
		if _, autoscaled := related[autoscalers][e.key]; autoscaled {
			sku = without(sku, "capacity")
		}
		for _, part := range []string{sku, e.row["tags"].Raw, e.row["zones"].Raw, e.row["identity"].Raw, e.row["plan"].Raw} {
			f.Model = append(f.Model, plan.DigestJSON(part))
		}
	}
	steady := without(model.Raw, volatile...)
	if model.Get("enableAutoScaling").Bool() {
		steady = without(steady, "count")
	}
	f.Model = append(f.Model, plan.DigestJSON(steady))
	f.Failed = strings.EqualFold(model.Get("provisioningState").Str, "Failed")
	return f
}

// binding lists azroll's own tags as they bind the target, wherever each is set.
func (e entry) binding() []string {
	var tags []string
	for _, holder := range []gjson.Result{e.pool.Get("tags"), e.row["tags"], e.row["groupTags"]} {
		for name := range holder.Map() {
			if name = strings.ToLower(name); field.OwnersTag(name) {
				tags = append(tags, name+"="+e.Tags.Get(name))
			}
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func without(doc string, keys ...string) string {
	for _, key := range keys {
		doc, _ = sjson.Delete(doc, key) // The paths are constants.
	}
	return doc
}
