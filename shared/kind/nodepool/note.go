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

// The tags that are a pool's undo note. A pool that azroll made has the first two,
// one whose autoscaling it has stopped the first and the last.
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

// unmarked takes the note off, and switches autoscaling on again if that says so.
func (p Pool) unmarked() Pool {
	least, most, _ := strings.Cut(p.get("tags."+tagAutoscale).Str, "-")
	if gjson.Parse(least).Type == gjson.Number && gjson.Valid(least) && gjson.Parse(most).Type == gjson.Number && gjson.Valid(most) {
		p = p.with("enableAutoScaling", []byte("true")).with("minCount", []byte(least)).with("maxCount", []byte(most))
	}
	return p.without("tags."+tagRollout, "tags."+tagReplaces, "tags."+tagAutoscale)
}

// authors names the rollouts whose notes and cordons the run may remove.
func (m *DriverState) authors() []string {
	if m.Former == nil {
		return []string{m.Owner}
	}
	return []string{m.Owner, m.Former.Rollout}
}

// takeOver makes what an earlier run has left the run's own to put right.
func (d *Draft) takeOver(leftover string) {
	m, t, pool := d.memo, &d.Target, d.pools[d.memo.Name]
	if m.Former = cmp.Or(d.pools[leftover].note(), pool.note()); m.Former == nil {
		return
	}
	if original := pool.replaces(); original != "" && original != m.Name && d.pools[original] != nil && d.in.Request.Action == request.Restore {
		t.Refuse(plan.InvalidRequest, "%s stands in for pool %s, which still exists; restore that one, which sees to both", m.Name, original)
	}
	if leftover != "" && !m.Renames {
		t.Restore("the pools, by deleting " + leftover)
	}
	if !pool.autoscaled() && pool.unmarked().autoscaled() && m.After.autoscaled() {
		t.Restore("autoscaling")
	}
	if t.Restores == nil && m.After != nil {
		t.Restore("the tags, by removing the undo note")
	}
}

// checkTagRoom refuses a plan whose note would not fit among a pool's tags.
func (d *Draft) checkTagRoom() {
	m := d.memo
	if m.Moves == nil || m.After == nil {
		return
	}
	names := []string{tagRollout, tagReplaces}
	if m.After.autoscaled() || m.Before.autoscaled() {
		names = append(names, tagAutoscale)
	}
	d.Target.CheckTagRoom(m.After.Tags(), names...)
}

// made reports whether azroll built the pool that has a name now.
func (m *DriverState) made(name string) bool { return name != m.Name || m.Replaced || m.Before == nil }

// renoted returns a pool with the note that it should have while pods move.
func (m *DriverState) renoted(course scheduler.Direction, name string, pool Pool) Pool {
	if m.made(name) {
		return pool.scaledAs(m.wanted(course)).marked(m.Owner, m.Name).fixedAt(pool.count())
	}
	return pool.scaledAs(m.Before).noted(m.Owner).fixedAt(pool.count())
}

// renote returns the call that puts back a note which someone has erased, or nil.
func (s *survey) renote() *scheduler.Unit {
	if current := s.run.Current(); current == nil || !current.Machines {
		return nil
	}
	for _, name := range s.names() {
		pool := s.Pools[name]
		owesNote := s.made(name) || s.Before.autoscaled()
		if owesNote && pool.sound() && pool.note() == nil && !pool.autoscaled() && s.Guards[name] != "" && !s.doomed(name) {
			return &scheduler.Unit{ID: name, Todo: []scheduler.Action{{Verb: VerbNote, Phrase: "put the undo note on", Note: true}}}
		}
	}
	return nil
}
