package preflight

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/base/recent"
)

// shelfLife is how long one listing of a region's sizes serves other plans.
const shelfLife = time.Minute

// A SKUCache lets plans that one identity makes close together share each region's
// list of sizes, which is megabytes long. Its zero value is ready to use.
type SKUCache struct{ offers recent.Reads[market, offer] }

type market struct{ subscription, location string }

func (c *Checks) market() market { return market{c.subscription(), c.location} }

// A loan is a shelf as one plan sees it.
type loan struct {
	shelf *SKUCache
	now   time.Time
}

type loanKey struct{}

// Lend returns a context in which the checks of a plan that begins now use the shelf.
func (s *SKUCache) Lend(ctx context.Context, now time.Time) context.Context {
	return context.WithValue(ctx, loanKey{}, loan{s, now})
}

// borrow returns the market's offer from the context's shelf, or else lists it.
func borrow(ctx context.Context, m market, list func() (offer, error)) (offer, error) {
	l, lent := ctx.Value(loanKey{}).(loan)
	if !lent {
		return list()
	}
	// The plans of one command begin together, and would each find the shelf empty.
	return azure.Share(ctx, m, func() (offer, error) { return l.shelf.offers.Get(m, l.now, shelfLife, list) })
}
