package table

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// Commit implements [store.Store]. ErrConflict always means that nothing was
// saved. If an answer is lost and a read cannot settle what happened, the error
// says that the commit may have been saved.
func (s *Store) Commit(ctx context.Context, partition string, writes ...store.Write) error {
	packed, err := limits.PackCommit(partition, writes)
	if err != nil || len(writes) == 0 {
		return err
	}
	var tried []store.Write
	for {
		pinned, err := s.pin(ctx, partition, writes)
		if err != nil {
			return err
		}
		// A conflict is the caller's unless a version that pin chose has moved.
		if slices.EqualFunc(pinned, tried, func(a, b store.Write) bool { return a.If == b.If }) {
			return fmt.Errorf("partition %s: %w", partition, store.ErrConflict)
		}
		tx, err := newTransaction(partition, pinned, packed)
		if err != nil {
			return err
		}
		if err := s.apply(ctx, tx); !errors.Is(err, store.ErrConflict) {
			return err
		}
		tried = pinned
	}
}

// pin replaces [store.Any] with the row's version, which tells the transaction
// what parts the old value leaves behind.
func (s *Store) pin(ctx context.Context, partition string, writes []store.Write) ([]store.Write, error) {
	pinned := slices.Clone(writes)
	for i, w := range pinned {
		if w.If != store.Any {
			continue
		}
		current, err := s.read(ctx, partition, w.Row)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		pinned[i].If = current.version()
	}
	return pinned, nil
}

func (s *Store) apply(ctx context.Context, tx transaction) error {
	batches := slices.Collect(slices.Chunk(tx.actions, limits.MaxOperations))
	repeated, err := s.submit(ctx, batches[0])
	if faultOf(err).noTable() {
		if err := s.createTable(ctx); err != nil {
			return err
		}
		repeated, err = s.submit(ctx, batches[0])
	}
	switch f := faultOf(err); {
	case err == nil:
	case f.conflict() && !repeated:
		return store.ErrConflict
	case f.refused() && !repeated:
		return fmt.Errorf("save partition %s in Table Storage: %w", tx.partition, f)
	case !s.landed(ctx, tx):
		return fmt.Errorf("partition %s may or may not have been saved in Table Storage: %w", tx.partition, describe(err))
	}
	// Only the removal of old parts can spill out of a full transaction. No
	// record leads to them any more, so the commit stands even if this fails.
	for _, batch := range batches[1:] {
		_, _ = s.submit(ctx, batch)
	}
	return nil
}

// submit sends a transaction, and repeats it only when the service says that it
// is too busy. The SDK would also repeat one whose answer was lost, which then
// conflicts with itself.
func (s *Store) submit(ctx context.Context, actions []aztables.TransactionAction) (repeated bool, err error) {
	ctx = policy.WithRetryOptions(ctx, policy.RetryOptions{
		MaxRetries:    3,
		TryTimeout:    time.Minute,
		RetryDelay:    200 * time.Millisecond,
		MaxRetryDelay: 5 * time.Second,
		ShouldRetry: func(response *http.Response, err error) bool {
			busy := err == nil && (response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusTooManyRequests)
			repeated = repeated || busy
			return busy
		},
	})
	_, err = s.client.SubmitTransaction(ctx, actions, nil)
	return repeated, err
}

// landed reports whether a row proves that the transaction took effect.
func (s *Store) landed(ctx context.Context, tx transaction) bool {
	if tx.witness.RowKey == "" {
		return false
	}
	current, err := s.read(ctx, tx.partition, tx.witness.RowKey)
	return err == nil && current.Stamp == tx.witness.Stamp
}

func (s *Store) createTable(ctx context.Context) error {
	_, err := s.client.CreateTable(ctx, nil)
	if err != nil && faultOf(err).code != aztables.TableAlreadyExists {
		return fmt.Errorf("create the table in Table Storage: %w", describe(err))
	}
	return nil
}
