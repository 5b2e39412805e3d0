package engine

import (
	"context"
	"maps"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/state"
)

// secrets returns a run's inline secrets, to send them or to scrub them from
// what Azure says. The step adds those that it reads from Key Vault.
func (e *Engine) secrets(ctx context.Context, r *state.Run) (field.Secrets, error) {
	secrets := field.Secrets{}
	if !r.HasSecrets {
		return secrets, nil
	}
	stored, err := state.Load[field.Secrets](ctx, e.db, state.RolloutsPart, state.SecretsRow+r.Name)
	if err != nil {
		return nil, err
	}
	maps.Copy(secrets, stored.Value)
	return secrets, nil
}
