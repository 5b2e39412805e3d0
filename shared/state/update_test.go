package state_test

import (
	"errors"
	"testing"

	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/memory"
)

func TestUpdateStartsAgainAfterLosingARace(t *testing.T) {
	ref := state.At[int](state.DB{Store: memory.New()}, "p", "counter")
	raced := false
	followed := 0
	err := state.Update(t.Context(), ref, func(row *state.Row[int]) (*state.Change, error) {
		if !raced {
			raced = true
			rival := *row
			rival.Value = 10
			if err := rival.Save().Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		row.Value++
		return row.Save().Then(func() error { followed++; return nil }), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	row, err := ref(t.Context())
	if err != nil || row.Value != 11 || followed != 1 {
		t.Errorf("got %+v and %v after %d follow-ups, want 11 after one", row, err, followed)
	}
}

func TestNestedRetriesDoNotMultiply(t *testing.T) {
	attempts := 0
	conflict := func() error { attempts++; return store.ErrConflict }
	err := state.Retry(func() error {
		return state.Retry(func() error { return state.Retry(conflict) })
	})
	if attempts != 10 || !errors.Is(err, store.ErrConflict) || err.Error() != store.ErrConflict.Error() {
		t.Errorf("got %v after %d attempts, want the conflict after 10", err, attempts)
	}
}
