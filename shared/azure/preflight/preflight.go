// Package preflight asks Azure, before anything is written, whether a plan can
// work. A question that Azure will not answer is shown as unchecked.
package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
)

// Checks adds its results to the plan of one target.
type Checks struct {
	azure    *azure.Client
	target   *plan.Target
	location string

	// offer and sizesErr are the region's sizes, once read.
	offer
	sizesErr error
}

// New returns the checks for a target in a region.
func New(c *azure.Client, t *plan.Target, location string) *Checks {
	return &Checks{azure: c, target: t, location: region(location)}
}

// check records a result once, however many of the checks come upon it.
func (c *Checks) check(name string, outcome plan.Outcome, detail string) {
	if !slices.Contains(c.target.Checks, plan.Check{Name: name, Outcome: outcome, Detail: detail}) {
		c.target.Check(name, outcome, detail)
	}
}

func (c *Checks) subscription() string { return c.target.ID.Subscription }

// room is what a plan needs of something limited, and how much of that is free.
type room struct{ needed, free int }

func (r room) short() bool { return r.needed > r.free }

func (r room) in(one, many string) string {
	if r.needed == 1 {
		many = one
	}
	return fmt.Sprintf("%d %s needed and %d free", r.needed, many, max(r.free, 0))
}

// A tally follows what the steps of a plan take and release, by name in any letter case.
type tally []*demand

type demand struct {
	name string
	// peak is the most that is held at once.
	held, peak int
}

func (t *tally) add(name string, count int) {
	i := slices.IndexFunc(*t, func(d *demand) bool { return strings.EqualFold(d.name, name) })
	if i < 0 {
		i, *t = len(*t), append(*t, &demand{name: name})
	}
	d := (*t)[i]
	d.held += count
	d.peak = max(d.peak, d.held)
}

// needs returns the demands that at some point exceed what is held today.
func (t *tally) needs() []*demand {
	return slices.DeleteFunc(slices.Clone(*t), func(d *demand) bool { return d.peak == 0 })
}

// region spells "East US" as "eastus", since Azure uses both.
func region(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "")) }
