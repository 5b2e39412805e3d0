package admission

import (
	"context"
	"crypto/rand"

	"github.com/azroll/azroll/shared/state"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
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
	err := state.Retry(func() error {
		key, err := state.Load[string](ctx, a.db, state.EnginePart, state.KeyRow)
		if err != nil {
			return err
		}
		if !key.Exists() {
			key.Value = rand.Text()
			if err := a.db.Save(ctx, state.EnginePart, key.Put()); err != nil {
				return err
			}
		}
		a.key = []byte(key.Value)
		return nil
	})
	return a.key, err
}
