package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
)

// sendTimeout bounds one write in real time.
const sendTimeout = 25 * time.Second

// act sends saved intents one at a time, and saves what came of them.
func (e *Engine) act(ctx context.Context, r *state.Run, sends []*scheduler.Operation, secrets field.Secrets) error {
	if len(sends) == 0 {
		return nil
	}
	// Once a write has left, its receipt is worth saving even after Ctrl-C.
	ctx = context.WithoutCancel(ctx)
	k := e.kinds.ByType[r.Target.Type]
	scrub := scrubber{azure: k.Azure(), run: r, secrets: secrets}
	receipts := make([]scheduler.Receipt, len(sends))
	var throttled *azure.Error
	for i, op := range sends {
		receipts[i] = scheduler.Receipt{Status: scheduler.Deferred}
		if throttled != nil || e.clock.Now().After(op.SendBy()) {
			continue
		}
		sendCtx, cancel := context.WithTimeout(ctx, sendTimeout)
		receipt, err := k.Send(sendCtx, &r.Run, op, secrets)
		cancel()
		if err != nil {
			receipt = azure.Declined(err)
			throttled = azure.Throttle(err)
			receipt.Error = scrub.failure(ctx, err)
			r.Logger(ctx).Warn().Str("error", receipt.Error).Msgf("%s was not accepted", op.Action)
		} else {
			receipt.Error = scrub.message(ctx, receipt.Error)
		}
		receipts[i] = receipt
	}
	// The receipts are saved first: they prove the writes, while a throttle that is
	// not shared only costs another run one call.
	if err := e.saveReceipts(ctx, r, sends, receipts, throttled); err != nil || throttled == nil {
		return err
	}
	return e.db.ShareThrottle(ctx, r.Target, throttled, e.clock.Now())
}

// saveReceipts records Azure's answers in the stored run. Unless another step has
// run meanwhile, r takes the state and the time of the next step that result.
func (e *Engine) saveReceipts(ctx context.Context, r *state.Run, sends []*scheduler.Operation, receipts []scheduler.Receipt, throttled *azure.Error) error {
	load := func(ctx context.Context) (*state.Row[state.Run], error) {
		stored, err := e.db.Run(ctx, r.Name, r.Target)
		if err != nil {
			return nil, fmt.Errorf("record the receipts: %w", err)
		}
		return stored, nil
	}
	return state.Update(ctx, load, func(stored *state.Row[state.Run]) (*state.Change, error) {
		now := e.clock.Now()
		for i, op := range sends {
			stored.Value.Record(op.ID, receipts[i], now)
		}
		if throttled != nil && !stored.Value.Due.IsZero() {
			stored.Value.Throttled(now.Add(throttled.RetryAfter), now)
		}
		if stored.Value.Wake == r.Wake {
			r.Due = stored.Value.Due
			r.State = stored.Value.State
			r.Reason = stored.Value.Reason
		}
		return e.runChange(ctx, stored, false)
	})
}
