package nodepool

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

// The tags that are a pool's undo note. A pool that azroll built has tagRollout and
// tagReplaces. One whose autoscaling it has stopped has tagRollout and tagAutoscale.
const (
	tagRollout   = "azroll-rollout"
	tagReplaces  = "azroll-replaces"
	tagAutoscale = "azroll-autoscale"
)

// Temporary reports whether a pool with these tags was made by a rotation that
// has not finished with it.
func Temporary(tags gjson.Result) bool { return tags.Get(tagReplaces).Str != "" }

// note returns the pool's undo note, or nil.
func (p Pool) note() *plan.Note {
	if author := p.get("tags." + tagRollout); author.Exists() || p.replaces() != "" {
		return plan.NoteOf(author.Str)
	}
	return nil
}

// noted returns the pool with a rollout's note of the autoscaler settings that it has now.
func (p Pool) noted(rollout string) Pool {
	p = p.with("tags."+tagRollout, field.Quote(rollout))
	if p.autoscaled() {
		p = p.with("tags."+tagAutoscale, field.Quote(fmt.Sprintf("%d-%d", p.get("minCount").Int(), p.get("maxCount").Int())))
	}
	return p
}

// marked is [Pool.noted] for a pool that azroll makes.
func (p Pool) marked(rollout, replaces string) Pool {
	return p.noted(rollout).with("tags."+tagReplaces, field.Quote(replaces))
}

// unmarked takes the note off, and restores any autoscaler settings that it records.
func (p Pool) unmarked() Pool {
	least, most, _ := strings.Cut(p.get("tags."+tagAutoscale).Str, "-")
	if isNumber(least) && isNumber(most) {
		p = p.with("enableAutoScaling", []byte("true")).with("minCount", []byte(least)).with("maxCount", []byte(most))
	}
	return p.without("tags."+tagRollout, "tags."+tagReplaces, "tags."+tagAutoscale)
}

func isNumber(text string) bool { return gjson.Parse(text).Type == gjson.Number && gjson.Valid(text) }

// authors names the rollouts whose notes and cordons the run may remove.
func (ds *DriverState) authors() []string {
	if ds.Former == nil {
		return []string{ds.Owner}
	}
	return []string{ds.Owner, ds.Former.Rollout}
}

// takeOver plans to clean up after an earlier run that left its undo note behind.
func (d *Draft) takeOver(leftover string) {
	ds := d.state
	t := &d.Target
	pool := d.pools[d.state.Name]
	ds.Former = cmp.Or(d.pools[leftover].note(), pool.note())
	if ds.Former == nil {
		return
	}
	original := pool.replaces()
	standsIn := original != "" && original != ds.Name && d.pools[original] != nil
	if standsIn && d.in.Request.Action == request.Restore {
		t.Refuse(plan.InvalidRequest, "%s stands in for pool %s, which still exists; restore that one, which sees to both", ds.Name, original)
	}
	if leftover != "" && !ds.Renames {
		t.Restore("the pools, by deleting " + leftover)
	}
	if !pool.autoscaled() && pool.unmarked().autoscaled() && ds.After.autoscaled() {
		t.Restore("autoscaling")
	}
	if t.Restores == nil && ds.After != nil {
		t.Restore("the tags, by removing the undo note")
	}
}

// checkTagRoom refuses a plan whose note would not fit among a pool's tags.
func (d *Draft) checkTagRoom() {
	ds := d.state
	if ds.Moves == nil || ds.After == nil {
		return
	}
	names := []string{tagRollout, tagReplaces}
	if ds.After.autoscaled() || ds.Before.autoscaled() {
		names = append(names, tagAutoscale)
	}
	d.Target.CheckTagRoom(ds.After.Tags(), names...)
}

// made reports whether azroll built the pool that has a name now.
func (ds *DriverState) made(name string) bool {
	return name != ds.Name || ds.Replaced || ds.Before == nil
}

// renoted returns a pool with the note that it should have while pods move.
func (ds *DriverState) renoted(direction scheduler.Direction, name string, pool Pool) Pool {
	if ds.made(name) {
		return pool.scaledAs(ds.wanted(direction)).marked(ds.Owner, ds.Name).fixedAt(pool.count())
	}
	return pool.scaledAs(ds.Before).noted(ds.Owner).fixedAt(pool.count())
}

// renote returns the call that puts back a note which someone has erased, or nil.
func (o *observation) renote() *scheduler.Unit {
	if current := o.run.Current(); current == nil || !current.Machines {
		return nil
	}
	for _, name := range o.names() {
		pool := o.Pools[name]
		needsNote := o.made(name) || o.Before.autoscaled()
		erased := pool.note() == nil && !pool.autoscaled()
		writable := o.usable(name) && pool.succeeded()
		if needsNote && erased && writable {
			return &scheduler.Unit{ID: name, Todo: []scheduler.Action{{Verb: VerbNote, Phrase: "put the undo note on", Note: true}}}
		}
	}
	return nil
}
