// Package inventory lists the targets of a subscription from Azure Resource
// Graph, a page at a time. The graph trails Azure, so what it shows is a reason
// to read a target and never a finding.
package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// An Inventory reads Resource Graph. It is safe for concurrent use.
type Inventory struct{ azure *azure.Client }

// New returns an inventory without making any call.
func New(c *azure.Client) *Inventory { return &Inventory{azure: c} }

// A Target is a scale set, a VM or an AKS pool that a request could name.
type Target struct {
	ID       resource.ID
	Location string
	// Tags are the target's own, over its cluster's, over its resource group's.
	Tags plan.Tags
	// Fingerprint changes with anything in the graph that could be drift. It is
	// empty in a plain listing, and where a part of it could not be read.
	Fingerprint string
}

// OptedIn reports whether the azroll tag binds the target.
func (t Target) OptedIn() bool { return t.Tags.Get(optInTag) != "" }

// A Cursor is a place in a listing. The zero Cursor is its start.
type Cursor struct {
	Token string `json:"token,omitempty"`
	// After is the lower-case ID of the last resource on the pages before.
	After string `json:"after,omitempty"`
	// Size is the rows in a page, if a full one has been too large for Azure.
	Size int `json:"size,omitempty"`
	// Latest holds the floating images that have been looked up, by region and line.
	Latest map[string]string `json:"latest,omitempty"`
}

// A Page is one bounded piece of a listing. One that Azure throttled, or that
// only prepared for the next, has no targets and covers none.
type Page struct {
	Targets []Target
	// Next is where to go on, or nil after the last page.
	Next *Cursor
	// Wait is how long Azure's quota needs before the next page, of any listing.
	Wait time.Duration

	after string
}

// Covers reports whether a target's place in the listing is on this page, so
// that one which is not among its Targets is missing from the inventory.
func (p Page) Covers(id resource.ID) bool {
	key := strings.ToLower(id.RootPath())
	return key > p.after && (p.Next == nil || key <= p.Next.After)
}

// List returns a page of every target, opted in or not, without fingerprints.
func (inv *Inventory) List(ctx context.Context, subscription string, from Cursor) (Page, error) {
	g := &graph{azure: inv.azure, subscription: subscription}
	entries, next, err := g.entries(ctx, listQuery, from)
	return g.page(entries, from, next, err)
}

// Watched returns a page of the targets that have opted in, with fingerprints.
func (inv *Inventory) Watched(ctx context.Context, subscription string, from Cursor) (Page, error) {
	g := &graph{azure: inv.azure, subscription: subscription}
	latest := map[string]string{}
	maps.Copy(latest, from.Latest)
	from.Latest = latest

	entries, next, err := g.entries(ctx, watchQuery, from)
	if err == nil {
		entries, err = g.fingerprint(ctx, entries, latest)
	}
	return g.page(entries, from, next, err)
}

// page ends a reading. An error that only asks for another go is no failure.
func (g *graph) page(entries []entry, from Cursor, next *Cursor, err error) (Page, error) {
	page := Page{Next: &from, Wait: g.wait, after: from.After}
	switch size := cmp.Or(from.Size, maxRows); {
	case err == nil:
		page.Next = next
		for _, e := range entries {
			page.Targets = append(page.Targets, e.Target)
		}
	case azure.Throttle(err) != nil:
		page.Wait = azure.Throttle(err).RetryAfter
	case tooLarge(err) && size > 1:
		from.Size = size / 2
	case !errors.Is(err, errMoreImages):
		return Page{}, fmt.Errorf("list the targets of subscription %s: %w", g.subscription, err)
	}
	return page, nil
}
