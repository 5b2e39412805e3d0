package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/azroll/azroll/shared/notify"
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

// A notice is an event that one webhook has yet to take. It is kept in the
// partition of the state that it tells of.
type notice struct {
	Event notify.Event `json:"event"`
	// Webhook is a place in the owner's list, so that no URL is stored, and a
	// corrected one gets what the wrong one missed.
	Webhook int       `json:"webhook"`
	Tries   int       `json:"tries,omitempty"`
	Due     time.Time `json:"due"`
}

func (n notice) row() string { return fmt.Sprintf("%s%s:%d", noticeRow, n.Event.ID, n.Webhook) }

// A dispatch asks for a stored notice to be posted if it is due. It holds no
// text, since anyone who can send to the queue can forge one.
type dispatch struct {
	Partition string `json:"partition"`
	Row       string `json:"row"`
}

var noticePlace = regexp.MustCompile(`^(rollouts|watch:[0-9A-Za-z-]{1,64})/notice:[0-9a-f]{16}:[0-9]$`)

// commitAndTell saves a change of state and its news together, so that neither
// exists without the other. No webhook is called on the way.
func (e *Engine) commitAndTell(ctx context.Context, partition string, news []notify.Event, writes ...store.Write) error {
	var notices []notice
	for _, event := range news {
		for webhook := range e.webhooks {
			n := notice{Event: event, Webhook: webhook, Due: event.Time}
			notices, writes = append(notices, n), append(writes, write(n.row(), n, store.Any))
		}
	}
	if err := e.commit(ctx, partition, writes...); err != nil {
		return err
	}
	for _, n := range notices {
		if err := e.dispatch(ctx, partition, n); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("notifications are left for the timer to send")
			break
		}
	}
	return nil
}

func (e *Engine) dispatch(ctx context.Context, partition string, n notice) error {
	if err := e.schedule(ctx, internal{Notify: &dispatch{Partition: partition, Row: n.row()}, Due: n.Due}, e.clock.Now().UnixMilli()); err != nil {
		return fmt.Errorf("schedule a notification: %w", err)
	}
	return nil
}

// post makes one attempt at a notice. A webhook's failure is no error: it
// schedules the next attempt.
func (e *Engine) post(ctx context.Context, d dispatch) error {
	if !noticePlace.MatchString(d.Partition + "/" + d.Row) {
		return nil
	}
	stored, err := load[notice](ctx, e.store, d.Partition, d.Row)
	if err != nil || !stored.exists() || stored.value.Due.After(e.clock.Now().Add(clockSlack)) {
		return err
	}
	n, now := &stored.value, e.clock.Now()
	log := zerolog.Ctx(ctx).With().Str("event", "notification").Str("id", n.Event.ID).Str("kind", string(n.Event.Kind)).
		Str("rollout", n.Event.Data.Rollout).Int("webhook", n.Webhook+1).Logger()
	deadline := n.Event.Time.Add(giveUpAfter)
	if n.Webhook >= len(e.webhooks) || !now.Before(deadline) {
		log.Error().Int("tries", n.Tries).Msg("gave up on a notification")
		return ignoreConflict(e.commit(ctx, d.Partition, stored.remove()...))
	}
	// Booking the next attempt first keeps a repeated message from posting too.
	n.Due, n.Tries = now.Add(min(firstRetry<<min(n.Tries, 10), slowestRetry)), n.Tries+1
	if err := e.commit(ctx, d.Partition, stored.put()); err != nil {
		return ignoreConflict(err)
	}
	wait, failure := e.webhooks[n.Webhook].Post(ctx, n.Event)
	if failure != nil {
		log.Warn().Err(failure).Int("tries", n.Tries).Msg("a webhook did not take a notification")
	}
	return e.settleNotice(ctx, d, failure == nil, min(wait, deadline.Sub(now)))
}

// settleNotice forgets a notice that was taken, and otherwise schedules its next
// attempt, no sooner than after wait.
func (e *Engine) settleNotice(ctx context.Context, d dispatch, taken bool, wait time.Duration) error {
	return untilSaved(func() error {
		stored, err := load[notice](ctx, e.store, d.Partition, d.Row)
		switch {
		case err != nil || !stored.exists():
			return err
		case taken:
			return e.commit(ctx, d.Partition, stored.remove()...)
		}
		if asked := e.clock.Now().Add(wait); asked.After(stored.value.Due) {
			stored.value.Due = asked
			if err := e.commit(ctx, d.Partition, stored.put()); err != nil {
				return err
			}
		}
		return e.dispatch(ctx, d.Partition, stored.value)
	})
}

// reviveNotices dispatches again each notice whose message was lost.
func (e *Engine) reviveNotices(ctx context.Context) error {
	if len(e.webhooks) == 0 {
		return nil
	}
	subscriptions, err := loadAll[string](ctx, e.store, enginePart, subscriptionRow)
	errs, partitions := []error{err}, []string{rollouts}
	for _, s := range subscriptions {
		partitions = append(partitions, watchPart(s.value))
	}
	for _, partition := range partitions {
		notices, err := loadAll[notice](ctx, e.store, partition, noticeRow)
		errs = append(errs, err)
		for _, n := range notices {
			if e.clock.Now().Sub(n.value.Due) > overdueAfter {
				errs = append(errs, e.dispatch(ctx, partition, n.value))
			}
		}
	}
	return errors.Join(errs...)
}
