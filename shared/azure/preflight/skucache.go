package preflight

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/base/recent"
)

// skuTTL is how long one listing of a region's sizes serves other plans.
const skuTTL = time.Minute

// A SKUCache lets plans that one identity makes close together share each region's
// list of sizes, which is megabytes long. Its zero value is ready to use.
type SKUCache struct{ offers recent.Cache[market, offer] }

// A market is a region as one subscription sees it.
type market struct{ subscription, location string }

func (c *Checks) market() market { return market{c.subscription(), c.location} }

// A skuCacheUse is the cache that a plan uses, and when the plan began.
type skuCacheUse struct {
	cache *SKUCache
	now   time.Time
}

type skuCacheKey struct{}

// Lend returns a context in which the checks of a plan that begins now use the cache.
func (s *SKUCache) Lend(ctx context.Context, now time.Time) context.Context {
	return context.WithValue(ctx, skuCacheKey{}, skuCacheUse{s, now})
}

// cachedOffer returns the market's offer from the context's cache, or else lists it.
func cachedOffer(ctx context.Context, m market, list func() (offer, error)) (offer, error) {
	use, ok := ctx.Value(skuCacheKey{}).(skuCacheUse)
	if !ok {
		return list()
	}
	return use.cache.offers.Get(m, use.now, skuTTL, list)
}
