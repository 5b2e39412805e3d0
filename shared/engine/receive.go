package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// Receive handles one message: a change request or a wake-up. An invalid one is
// recorded as refused. An error means that the message should come again.
func (e *Engine) Receive(ctx context.Context, m queue.Message) error {
	if own, err := e.router.Deliver(ctx, m.Body); own {
		return err
	}
	r, err := request.Parser{Tables: e.kinds.Tables}.Parse(m.Body)
	if err != nil {
		return e.refuseMessage(ctx, m, plan.Because(plan.InvalidRequest, "%v", err))
	}
	if inline := r.InlineSecrets(e.kinds.Tables); len(inline) > 0 {
		return e.refuseMessage(ctx, m, plan.Because(plan.InvalidRequest,
			"%s is a secret, which the queue does not take inline, since a dead-lettered message keeps its body; give it as {key_vault_secret_id: URL}", strings.Join(inline, ", ")))
	}
	err = e.Start(ctx, service.Submission{Request: r, By: waves.QueueSender}, "")
	if failed, ok := errors.AsType[admission.PickError](err); ok {
		return e.resend(ctx, m, failed)
	}
	if reason, refused := errors.AsType[*plan.Reason](err); refused {
		return e.refuseMessage(ctx, m, reason)
	}
	return err
}

// resend puts off a request whose targets cannot be listed yet, which spends
// none of its deliveries. Each try adds a mark to the message's ID.
func (e *Engine) resend(ctx context.Context, m queue.Message, failed admission.PickError) error {
	const mark, tries, longestID = "~", 20, 128
	id := strings.TrimRight(m.ID, mark)
	if len(m.ID)-len(id) >= tries {
		return e.refuseMessage(ctx, queue.Message{ID: id, Body: m.Body}, plan.Because(plan.AzureUnavailable, "%v", failed))
	}
	if len(id)+tries > longestID {
		m.ID = plan.Digest(id) // MessageName shortens so long an ID in the same way.
	}
	return e.queue.Send(ctx, queue.Message{ID: m.ID + mark, Body: m.Body, At: e.clock.Now().Add(max(failed.Wait, time.Minute))})
}

// MessageName is the name under which a refused message is recorded when it
// has no name of its own, or that name is taken.
func MessageName(messageID string) string {
	if name := "message-" + messageID; request.CheckName(name) == nil {
		return name
	}
	return "message-" + plan.Digest(messageID)
}

// refuseMessage records why a message was refused, where its sender can read it.
func (e *Engine) refuseMessage(ctx context.Context, m queue.Message, reason *plan.Reason) error {
	return state.Retry(func() error {
		for _, name := range []string{request.Name(m.Body), MessageName(m.ID)} {
			if name == "" {
				continue
			}
			rec, err := e.db.RolloutRef(name)(ctx)
			if err != nil {
				return err
			}
			event := scheduler.Event{Kind: scheduler.EventState, Message: "refused: " + reason.Message, By: waves.QueueSender}
			if rec.Exists() && rec.Value.Summary.State != scheduler.Refused {
				// The name is taken, so its rollout only gets a pointer to the other name.
				event.Kind = scheduler.EventNote
				event.Message = fmt.Sprintf("another message with this name was refused; see %s", MessageName(m.ID))
				if err := e.rolloutChange(ctx, rec, []scheduler.Event{event}).Commit(ctx); err != nil {
					return err
				}
				continue
			}
			now := e.clock.Now()
			rec.Value = rec.Value.Successor()
			rec.Value.Summary = service.Summary{Name: name, State: scheduler.Refused, Reason: *reason, By: waves.QueueSender, Submitted: now, Ended: now}
			return e.rolloutChange(ctx, rec, []scheduler.Event{event}).Commit(ctx)
		}
		return nil
	})
}
