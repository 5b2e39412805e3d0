package azure

import (
	"context"
	"time"

	"github.com/azroll/azroll/shared/base/recent"
)

// sharedReads holds the answers of one command. Keys of different types never
// collide, and each type of key has one type of answer.
type sharedReads = recent.Cache[any, any]

type sharedReadsKey struct{}

// Sharing returns a context for one command that looks at many targets and changes
// none. What they have in common is read once, since Resource Manager's limit on
// reads is what makes such a command slow.
func Sharing(ctx context.Context) context.Context {
	return context.WithValue(ctx, sharedReadsKey{}, new(sharedReads))
}

// Share calls read, unless a call with the same key has succeeded in the same
// [Sharing] context.
func Share[K comparable, V any](ctx context.Context, key K, read func() (V, error)) (V, error) {
	cache, sharing := ctx.Value(sharedReadsKey{}).(*sharedReads)
	if !sharing {
		return read()
	}
	// The cache's time stands still, so an answer lasts as long as the context.
	value, err := cache.Get(key, time.Time{}, time.Hour, func() (any, error) { return read() })
	answer, _ := value.(V)
	return answer, err
}

type documentKey struct{ path, apiVersion string }

// GetShared is [Client.Get] through [Share].
func (c *Client) GetShared(ctx context.Context, path, apiVersion string) (Reply, error) {
	return Share(ctx, documentKey{path, apiVersion}, func() (Reply, error) { return c.Get(ctx, path, apiVersion) })
}
