package scheduler

import (
	"encoding/json"
	"fmt"

	"github.com/azroll/azroll/shared/base/codec"
)

// ReadDriverState decodes what a run remembers of its target, which only the target's
// kind understands.
func ReadDriverState[T any](data json.RawMessage) (*T, error) {
	state := new(T)
	if err := codec.Decode(data, state); err != nil {
		return nil, fmt.Errorf("the run's record of its target is damaged: %w", err)
	}
	return state, nil
}

// WriteDriverState undoes [ReadDriverState].
func WriteDriverState[T any](state *T) json.RawMessage { return codec.Encode(state) }
