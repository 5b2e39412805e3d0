package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
)

// The limits and defaults of a queue in Service Bus's Standard tier.
const (
	maxDeliveryCount = 10
	duplicateWindow  = 10 * time.Minute
	maxIDLength      = 128
	maxMessageSize   = 256 << 10
)

var errTooLarge = errors.New("the message is larger than the 256 KB that Service Bus takes")

// A Queue is a Service Bus queue with duplicate detection, on azroll's clock.
type Queue struct {
	name  string
	clock clock.Clock

	mu        sync.Mutex
	waiting   []Message // in order of delivery
	dead      []Message
	seen      map[string]bool
	sightings []sighting // of the IDs in seen, oldest first
	sent      int
	completed int
	changed   chan struct{} // closed and replaced when waiting gains a message
}

// A Message is one that the queue has accepted.
type Message struct {
	queue.Message
	SequenceNumber int
	DeliveryCount  int
}

type sighting struct {
	id string
	at time.Time
}

// NewQueue returns an empty queue. Its clock must move by itself.
func NewQueue(name string, clk clock.Clock) *Queue {
	return &Queue{name: name, clock: clk, seen: map[string]bool{}, changed: make(chan struct{})}
}

// Send implements [queue.Sender]. A message with an ID that was sent in the last
// ten minutes is accepted and dropped.
func (q *Queue) Send(ctx context.Context, m queue.Message) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case utf8.RuneCountInString(m.ID) > maxIDLength:
		return fmt.Errorf("the message's ID is longer than %d characters", maxIDLength)
	case len(m.ID)+len(m.Body) > maxMessageSize:
		return errTooLarge
	case m.ID == "":
		m.ID = uuid.NewString()
	}
	m.Body = bytes.Clone(m.Body)

	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.clock.Now()
	if q.duplicate(m.ID, now) {
		return nil
	}
	if m.At.Before(now) {
		m.At = now
	}
	q.sent++
	q.insert(Message{Message: m, SequenceNumber: q.sent})
	return nil
}

func (q *Queue) duplicate(id string, now time.Time) bool {
	for len(q.sightings) > 0 && now.Sub(q.sightings[0].at) > duplicateWindow {
		delete(q.seen, q.sightings[0].id)
		q.sightings = q.sightings[1:]
	}
	if q.seen[id] {
		return true
	}
	q.seen[id] = true
	q.sightings = append(q.sightings, sighting{id, now})
	return false
}

func (q *Queue) insert(m Message) {
	place := sort.Search(len(q.waiting), func(i int) bool { return q.waiting[i].At.After(m.At) })
	q.waiting = slices.Insert(q.waiting, place, m)
	close(q.changed)
	q.changed = make(chan struct{})
}

// receive waits for a message that is due, which the caller must complete or
// abandon. It returns false when ctx ends.
func (q *Queue) receive(ctx context.Context) (Message, bool) {
	for ctx.Err() == nil {
		var due <-chan time.Time
		q.mu.Lock()
		changed := q.changed
		if len(q.waiting) > 0 {
			m := q.waiting[0]
			wait := m.At.Sub(q.clock.Now())
			if wait <= 0 {
				q.waiting = slices.Delete(q.waiting, 0, 1)
				q.mu.Unlock()
				m.DeliveryCount++
				return m, true
			}
			due = time.After(q.clock.Real(wait))
		}
		q.mu.Unlock()
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Message{}, false
}

func (q *Queue) complete() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.completed++
}

// abandon offers m again at once, or dead-letters it after its last delivery.
func (q *Queue) abandon(m Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if m.DeliveryCount >= maxDeliveryCount {
		q.dead = append(q.dead, m)
		return
	}
	q.insert(m)
}

// Pending returns how many messages are scheduled, waiting or being handled.
func (q *Queue) Pending() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.sent - q.completed - len(q.dead)
}

// DeadLetters returns the messages that failed every delivery.
func (q *Queue) DeadLetters() []Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.dead)
}
