// Package table is the function app's store, on Azure Table Storage.
//
// A value is compressed and cut into binary properties. What one entity cannot
// hold goes into up to three more, written in the same transaction under keys
// that are never used again, so a reader cannot mix two writes. A record can
// take 2.75 MiB after compression.
package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
	"github.com/azroll/azroll/shared/state/store/internal/pack"
)

// Store implements [store.Store].
type Store struct {
	client *aztables.Client
}

// New returns a store in the table of a client that has [ClientOptions]. It makes no
// call: the first commit creates a missing table, and until then the store reads as empty.
func New(client *aztables.Client) *Store { return &Store{client: client} }

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, partition, row string) (store.Record, error) {
	if err := limits.CheckGet(partition, row); err != nil {
		return store.Record{}, err
	}
	first, err := s.read(ctx, partition, row)
	if err != nil {
		return store.Record{}, err
	}
	return s.assemble(ctx, partition, first)
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, partition, prefix string) ([]store.Record, error) {
	if err := limits.CheckList(partition, prefix); err != nil {
		return nil, err
	}
	entities, err := s.query(ctx, partition, prefix)
	if err != nil {
		return nil, fmt.Errorf("list partition %s in Table Storage: %w", partition, err)
	}
	var records []store.Record
	for _, first := range entities {
		record, err := s.assemble(ctx, partition, first)
		if errors.Is(err, store.ErrNotFound) {
			continue // It was deleted since the query.
		}
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *Store) query(ctx context.Context, partition, prefix string) ([]entity, error) {
	// A key cannot hold a quote, so it is safe in a filter.
	filter := fmt.Sprintf("PartitionKey eq '%s' and RowKey ge '%s' and RowKey lt '%s'", partition, prefix, prefix+limits.AfterKeys)
	pager := s.client.NewListEntitiesPager(&aztables.ListEntitiesOptions{
		Filter: &filter,
		Format: new(aztables.MetadataFormatMinimal), // for the ETags
	})
	var entities []entity
	for pager.More() { // An empty page need not be the last.
		page, err := nextPage(ctx, pager)
		if faultOf(err).noTable() {
			return nil, nil
		}
		if err != nil {
			return nil, describe(err)
		}
		for _, doc := range page {
			e, err := parseEntity(doc)
			if err != nil {
				return nil, err
			}
			entities = append(entities, e)
		}
	}
	return entities, nil
}

// read returns one entity, or [store.ErrNotFound].
func (s *Store) read(ctx context.Context, partition, row string) (entity, error) {
	response, err := s.client.GetEntity(ctx, partition, row, nil)
	if f := faultOf(err); f.noTable() || f.noEntity() {
		return entity{}, fmt.Errorf("row %s: %w", row, store.ErrNotFound)
	}
	if err != nil {
		return entity{}, fmt.Errorf("read row %s from Table Storage: %w", row, describe(err))
	}
	e, err := parseEntity(gjson.ParseBytes(response.Value))
	e.ETag = response.ETag
	return e, err
}

// assemble returns the record that starts with first, or the one that replaced
// it before all of its parts could be read.
func (s *Store) assemble(ctx context.Context, partition string, first entity) (store.Record, error) {
	for {
		record, err := s.join(ctx, partition, first)
		if !errors.Is(err, store.ErrNotFound) {
			return record, err
		}
		latest, err := s.read(ctx, partition, first.RowKey)
		if err != nil {
			return store.Record{}, err
		}
		if latest.Stamp == first.Stamp {
			return store.Record{}, fmt.Errorf("row %s in Table Storage is damaged: a part is missing", first.RowKey)
		}
		first = latest
	}
}

func (s *Store) join(ctx context.Context, partition string, first entity) (store.Record, error) {
	packed := first.data
	for _, row := range first.furtherRows() {
		part, err := s.read(ctx, partition, row)
		if err != nil {
			return store.Record{}, err
		}
		packed = append(packed, part.data...)
	}
	value, err := pack.Decode(packed)
	if err != nil {
		return store.Record{}, fmt.Errorf("row %s in Table Storage is damaged: %w", first.RowKey, err)
	}
	return store.Record{Row: first.RowKey, Value: value, Version: first.version()}, nil
}
