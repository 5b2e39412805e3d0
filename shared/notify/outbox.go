package notify

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
)

const (
	noticeRow = "notice:"
	// The wait after a failure doubles from firstRetry to slowestRetry, until giveUpAfter.
	firstRetry   = 30 * time.Second
	slowestRetry = time.Hour
	giveUpAfter  = 24 * time.Hour
	// clockSlack is how far the queue's clock may be ahead of this one.
	clockSlack = 5 * time.Second
)

// Message is the control message that has a notice posted.
const Message control.Type[Dispatch] = "notify"

// An Outbox stores events with the state that they tell of, and posts them until
// each webhook has taken them.
type Outbox struct {
	DB       state.DB
	Queue    queue.Sender
	Clock    clock.Clock
	Webhooks []Webhook
}

// A notice is an event that one webhook has yet to take. It is kept in the
// partition of the state that it tells of.
type notice struct {
	Event Event `json:"event"`
	// Webhook is a place in the owner's list, so that no URL is stored, and a
	// corrected one gets what the wrong one missed.
	Webhook int       `json:"webhook"`
	Tries   int       `json:"tries,omitempty"`
	Due     time.Time `json:"due"`
}

func (n notice) row() string { return fmt.Sprintf("%s%s:%d", noticeRow, n.Event.ID, n.Webhook) }

// A Dispatch asks for a stored notice to be posted if it is due. It holds no
// text, since anyone who can send to the queue can forge one.
type Dispatch struct {
	Partition string `json:"partition"`
	Row       string `json:"row"`
}

var noticePlace = regexp.MustCompile(`^(rollouts|watch:[0-9A-Za-z-]{1,64})/notice:[0-9a-f]{16}:[0-9]$`)

// Attach adds events to a change of state, so that neither is stored without the
// other. Once it is committed they are queued; no webhook is called on the way.
func (o *Outbox) Attach(ctx context.Context, change *state.Change, events []Event) *state.Change {
	var notices []notice
	for _, event := range events {
		for webhook := range o.Webhooks {
			n := notice{Event: event, Webhook: webhook, Due: event.Time}
			notices = append(notices, n)
			change.Add(state.Write(n.row(), n, store.Any))
		}
	}
	return change.Then(func() error {
		for _, n := range notices {
			if err := o.dispatch(ctx, change.Partition(), n); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("notifications are left for the timer to send")
				break
			}
		}
		return nil
	})
}

func (o *Outbox) dispatch(ctx context.Context, partition string, n notice) error {
	if err := Message.Send(ctx, o.Queue, Dispatch{Partition: partition, Row: n.row()}, n.Due, o.Clock.Now().UnixMilli()); err != nil {
		return fmt.Errorf("schedule a notification: %w", err)
	}
	return nil
}

// Post makes one attempt at a notice. A webhook's failure is no error: it
// schedules the next attempt.
func (o *Outbox) Post(ctx context.Context, d Dispatch) error {
	if !noticePlace.MatchString(d.Partition + "/" + d.Row) {
		return nil
	}
	stored, err := state.Load[notice](ctx, o.DB, d.Partition, d.Row)
	if err != nil || !stored.Exists() || stored.Value.Due.After(o.Clock.Now().Add(clockSlack)) {
		return err
	}
	n := &stored.Value
	now := o.Clock.Now()
	log := zerolog.Ctx(ctx).With().Str("event", "notification").Str("id", n.Event.ID).Str("kind", string(n.Event.Kind)).
		Str("rollout", n.Event.Data.Rollout).Int("webhook", n.Webhook+1).Logger()
	deadline := n.Event.Time.Add(giveUpAfter)
	if n.Webhook >= len(o.Webhooks) || !now.Before(deadline) {
		log.Error().Int("tries", n.Tries).Msg("gave up on a notification")
		return state.IgnoreConflict(o.DB.Save(ctx, d.Partition, stored.Remove()...))
	}
	// Booking the next attempt first keeps a repeated message from posting too.
	n.Due = now.Add(min(firstRetry<<min(n.Tries, 10), slowestRetry))
	n.Tries++
	if err := o.DB.Save(ctx, d.Partition, stored.Put()); err != nil {
		return state.IgnoreConflict(err)
	}
	wait, failure := o.Webhooks[n.Webhook].Post(ctx, n.Event)
	if failure != nil {
		log.Warn().Err(failure).Int("tries", n.Tries).Msg("a webhook did not take a notification")
	}
	return o.settleNotice(ctx, d, failure == nil, min(wait, deadline.Sub(now)))
}

// settleNotice forgets a notice that was taken, and otherwise schedules its next
// attempt, no sooner than after wait.
func (o *Outbox) settleNotice(ctx context.Context, d Dispatch, taken bool, wait time.Duration) error {
	return state.Update(ctx, state.At[notice](o.DB, d.Partition, d.Row), func(stored *state.Row[notice]) (*state.Change, error) {
		if taken || !stored.Exists() {
			return stored.Delete(), nil
		}
		dispatch := func() error { return o.dispatch(ctx, d.Partition, stored.Value) }
		asked := o.Clock.Now().Add(wait)
		if !asked.After(stored.Value.Due) {
			return nil, dispatch()
		}
		stored.Value.Due = asked
		return stored.Save().Then(dispatch), nil
	})
}

// Revive dispatches again each notice whose message was lost.
func (o *Outbox) Revive(ctx context.Context) error {
	if len(o.Webhooks) == 0 {
		return nil
	}
	subscriptions, err := state.LoadAll[string](ctx, o.DB, state.EnginePartition, state.SubscriptionRow)
	errs := []error{err}
	partitions := []string{state.RolloutsPartition}
	for _, s := range subscriptions {
		partitions = append(partitions, state.WatchPartition(s.Value))
	}
	for _, partition := range partitions {
		notices, err := state.LoadAll[notice](ctx, o.DB, partition, noticeRow)
		errs = append(errs, err)
		for _, n := range notices {
			if o.Clock.Now().Sub(n.Value.Due) > control.OverdueAfter {
				errs = append(errs, o.dispatch(ctx, partition, n.Value))
			}
		}
	}
	return errors.Join(errs...)
}
