package admission

import (
	"context"
	"crypto/rand"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/state"
)

// Seal replaces a request's inline secrets with their keyed fingerprints.
func (a *Admitter) Seal(ctx context.Context, r request.Request) (request.Request, field.Secrets, error) {
	if len(r.InlineSecrets(a.kinds.Tables)) == 0 {
		return r, nil, nil
	}
	key, err := a.fingerprintKey(ctx)
	if err != nil {
		return request.Request{}, nil, err
	}
	r, secrets := r.Seal(a.kinds.Tables, key)
	return r, secrets, nil
}

// fingerprintKey returns the store's own random key, making it on first use.
func (a *Admitter) fingerprintKey(ctx context.Context) ([]byte, error) {
	a.keyMu.Lock()
	defer a.keyMu.Unlock()
	if a.key != nil {
		return a.key, nil
	}
	var key string
	ref := state.At[string](a.db, state.EnginePartition, state.KeyRow)
	err := state.Update(ctx, ref, func(stored *state.Row[string]) (*state.Change, error) {
		if stored.Exists() {
			key = stored.Value
			return nil, nil
		}
		key = rand.Text()
		stored.Value = key
		return stored.Save(), nil
	})
	if err != nil {
		return nil, err
	}
	a.key = []byte(key)
	return a.key, nil
}
