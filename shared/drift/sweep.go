package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/state"
)

const (
	sweepRow = "sweep:"
	// sweepStagger keeps subscriptions from meeting in Resource Graph's one quota.
	sweepStagger = 2 * time.Second
	// lostAfter is how overdue a sweep's message must be to count as lost.
	lostAfter = 10 * time.Minute
	// A page that fails is tried pageTries times, pageRetry apart. Then the sweep
	// ends, and the next one begins without a token that may be the cause.
	pageTries = 5
	pageRetry = time.Minute
)

// A Piece asks for the Nth part of one subscription's sweep.
type Piece struct {
	Subscription string    `json:"subscription"`
	Started      time.Time `json:"started"`
	N            int       `json:"n"`
}

// A sweep is where one subscription's sweep stands. Each piece saves it and
// only then sends its messages, whose IDs follow from it, so a piece that comes
// again repeats them and the queue drops the repeats.
type sweep struct {
	Next Piece `json:"next"`
	// Due is when the next piece comes, or zero if the sweep has ended.
	Due time.Time `json:"due,omitzero"`
	// Cursor is nil after the last page.
	Cursor   *inventory.Cursor `json:"cursor,omitempty"`
	Failures int               `json:"failures,omitempty"`
	// Outbox holds the last piece's checks. The next piece is sent after them,
	// and so proves that they have left.
	Outbox []booking `json:"outbox,omitempty"`
	Agenda agenda    `json:"agenda"`
}

// Sweep starts a sweep of each configured subscription, through the queue. One
// that is still under way goes on instead.
func (m *Monitor) Sweep(ctx context.Context) error {
	now := m.Clock.Now()
	var errs []error
	for i, subscription := range m.Subscriptions {
		first := Piece{Subscription: strings.ToLower(subscription), Started: now}
		errs = append(errs, m.sendPiece(ctx, first, now.Add(time.Duration(i)*sweepStagger)))
	}
	return errors.Join(errs...)
}

func (m *Monitor) sendPiece(ctx context.Context, p Piece, at time.Time) error {
	if err := SweepMessage.Send(ctx, m.Queue, p, at, 0); err != nil {
		return fmt.Errorf("schedule the sweep of subscription %s: %w", p.Subscription, err)
	}
	return nil
}

// SweepPiece handles one message of a sweep.
func (m *Monitor) SweepPiece(ctx context.Context, p Piece) error {
	if m.Inventory == nil || !slices.ContainsFunc(m.Subscriptions, func(s string) bool { return strings.ToLower(s) == p.Subscription }) {
		zerolog.Ctx(ctx).Warn().Str("subscription", p.Subscription).Msg("dropped a sweep of a subscription that is not configured")
		return nil
	}
	stored, err := state.Load[sweep](ctx, m.DB, state.EnginePartition, sweepRow+p.Subscription)
	if err != nil {
		return err
	}
	s := &stored.Value
	now := m.Clock.Now()
	same := p.Started.Equal(s.Next.Started)
	ended := s.Due.IsZero()
	switch {
	case same && p.N == s.Next.N-1: // A repeat of the last piece, whose messages may not have left.
		return m.sendSweep(ctx, s)
	case same && p.N == s.Next.N && !ended:
		err = m.advanceSweep(ctx, s)
	case !same && p.N == 0 && ended:
		*s = sweep{Next: p, Cursor: &inventory.Cursor{}, Agenda: s.Agenda}
		err = m.advanceSweep(ctx, s)
	case !same && p.N == 0 && now.Sub(s.Due) > lostAfter: // The sweep under way has lost its message, so this one takes it over.
		s.Next = Piece{Subscription: p.Subscription, Started: p.Started, N: 1}
		s.Due = now
	default:
		return nil
	}
	if err != nil {
		return err
	}
	if err := m.DB.Save(ctx, state.EnginePartition, stored.Put()); err != nil {
		return state.IgnoreConflict(err) // Another delivery of this piece has done it.
	}
	return m.sendSweep(ctx, s)
}

// advanceSweep reads a page, and books the checks that it calls for.
func (m *Monitor) advanceSweep(ctx context.Context, s *sweep) error {
	s.Next.N++
	s.Outbox = nil
	s.Due = time.Time{}
	if s.Cursor == nil {
		return nil
	}
	log := zerolog.Ctx(ctx).With().Str("event", "sweep").Str("subscription", s.Next.Subscription).Logger()
	page, err := m.Inventory.Watched(ctx, s.Next.Subscription, *s.Cursor)
	now := m.Clock.Now()
	if err != nil {
		s.Failures++
		if s.Failures < pageTries {
			s.Due = now.Add(pageRetry)
		}
		log.Error().Err(err).Bool("given_up", s.Due.IsZero()).Msg("a page of the sweep could not be read")
		return nil
	}
	watches, err := state.LoadSome[watch](ctx, m.DB, state.WatchPartition(s.Next.Subscription), state.WatchRows, s.Agenda.needs(page))
	if err != nil {
		return err
	}
	s.Cursor = page.Next
	s.Failures = 0
	s.Outbox = s.Agenda.review(page, watches, now)
	if s.Cursor != nil || len(s.Outbox) > 0 {
		// Sweeps that wait for one quota must not all come back together.
		s.Due = now.Add(page.Wait + scatter(fmt.Sprint(s.Next.Subscription, s.Next.N), page.Wait))
	}
	log.Info().Int("targets", len(page.Targets)).Int("checks", len(s.Outbox)).Bool("last", page.Next == nil).Msg("swept a page")
	return nil
}

// sendSweep sends what a piece has saved.
func (m *Monitor) sendSweep(ctx context.Context, s *sweep) error {
	var sends errgroup.Group
	sends.SetLimit(azure.Parallel)
	for _, b := range s.Outbox {
		sends.Go(func() error { return m.scheduleCheck(ctx, b.Target, b.Seen, b.At) })
	}
	if err := sends.Wait(); err != nil || s.Due.IsZero() {
		return err
	}
	return m.sendPiece(ctx, s.Next, s.Due)
}
