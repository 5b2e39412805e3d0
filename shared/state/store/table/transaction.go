package table

import (
	"crypto/rand"
	"errors"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// A transaction is a commit in Table Storage's terms.
type transaction struct {
	partition string
	// actions has the writes first, then the removal of the old values' parts.
	actions []aztables.TransactionAction
	// witness is the first record that it stores, if it does more than delete.
	witness entity
	err     error
}

// newTransaction translates writes, none of which may be for [store.Any].
func newTransaction(partition string, writes []store.Write, packed [][]byte) (transaction, error) {
	tx := transaction{partition: partition}
	for i, w := range writes {
		if w.Delete {
			tx.add(aztables.TransactionTypeDelete, entity{RowKey: w.Row}, new(parseVersion(w.If).ETag))
		} else {
			tx.put(w, packed[i])
		}
	}
	for _, w := range writes {
		for _, row := range parseVersion(w.If).furtherRows() {
			tx.add(aztables.TransactionTypeDelete, entity{RowKey: row}, nil)
		}
	}
	return tx, tx.err
}

func (tx *transaction) put(w store.Write, packed []byte) {
	parts := slices.Collect(slices.Chunk(packed, limits.PartSize))
	first := entity{head: head{Stamp: rand.Text(), Parts: len(parts)}, RowKey: w.Row, data: parts[0]}
	if w.If == store.Absent {
		tx.add(aztables.TransactionTypeAdd, first, nil)
	} else {
		tx.add(aztables.TransactionTypeUpdateReplace, first, new(parseVersion(w.If).ETag))
	}
	for i, row := range first.furtherRows() {
		tx.add(aztables.TransactionTypeAdd, entity{head: first.head, RowKey: row, data: parts[i+1]}, nil)
	}
	if tx.witness.RowKey == "" {
		tx.witness = first
	}
}

func (tx *transaction) add(kind aztables.TransactionType, e entity, ifMatch *azcore.ETag) {
	body, err := e.marshal(tx.partition)
	tx.err = errors.Join(tx.err, err)
	tx.actions = append(tx.actions, aztables.TransactionAction{ActionType: kind, Entity: body, IfMatch: ifMatch})
}
