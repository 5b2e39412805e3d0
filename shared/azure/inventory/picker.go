package inventory

import (
	"context"
	"fmt"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// A Picker finds the targets of one request's selectors, and lists each
// subscription once. Its zero value is ready for use.
type Picker struct{ listed map[string][]Target }

// Pick returns what a selector matches. If Azure's quota runs out first, it
// returns an error and how long to wait before asking again.
func (p *Picker) Pick(ctx context.Context, c *azure.Client, s request.Selector) (ids []resource.ID, wait time.Duration, err error) {
	if p.listed == nil {
		p.listed = map[string][]Target{}
	}
	for _, subscription := range s.Subscriptions {
		if _, done := p.listed[subscription]; !done {
			all, wait, err := New(c).all(ctx, subscription)
			if err != nil {
				return nil, wait, err
			}
			p.listed[subscription] = all
		}
		for _, t := range p.listed[subscription] {
			if s.Matches(t.ID, t.Location, t.Tags.Get) {
				ids = append(ids, t.ID)
			}
		}
	}
	return ids, 0, nil
}

// all returns every page of [Inventory.List].
func (inv *Inventory) all(ctx context.Context, subscription string) (all []Target, wait time.Duration, err error) {
	for cursor := new(Cursor); cursor != nil; {
		page, err := inv.List(ctx, subscription, *cursor)
		if err == nil && page.Next != nil && page.Wait > 0 {
			err = fmt.Errorf("it asks for a wait of %s; try again", page.Wait)
		}
		if err != nil {
			return nil, page.Wait, fmt.Errorf("ask Resource Graph for the targets in %s: %w", subscription, err)
		}
		all, cursor = append(all, page.Targets...), page.Next
	}
	return all, 0, nil
}
