// Package servicebus sends azroll's messages to an Azure Service Bus queue.
package servicebus

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf16"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/queue"
)

const (
	// MaxID is the length of the longest message ID, in UTF-16 characters.
	MaxID = 128
	// MaxBody is the size of the largest body: the Standard tier's 256 KB for a
	// message, less room for its ID and headers.
	MaxBody = 255 << 10

	// sendTimeout bounds one Send with all of its retries, however the client
	// was configured, since a step must end in seconds.
	sendTimeout = 30 * time.Second
)

// Sender implements [queue.Sender]. It is safe for use by many goroutines.
type Sender struct {
	sender *azservicebus.Sender
	queue  string
	clock  clock.Clock
}

// New returns a sender for the named queue. It connects on the first Send, and
// closing the client closes it.
func New(client *azservicebus.Client, queue string, clk clock.Clock) (*Sender, error) {
	if queue == "" {
		return nil, errors.New("the Service Bus queue has no name")
	}
	sender, err := client.NewSender(queue, nil)
	if err != nil {
		return nil, fmt.Errorf("use Service Bus queue %q: %w", queue, err)
	}
	return &Sender{sender: sender, queue: queue, clock: clk}, nil
}

// Send implements [queue.Sender]. The client retries a passing fault under the
// same message ID, so a queue that detects duplicates delivers it once.
func (s *Sender) Send(ctx context.Context, m queue.Message) error {
	if err := check(m); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := s.sender.SendMessage(ctx, &azservicebus.Message{
		MessageID:            &m.ID,
		ContentType:          new("application/json"),
		Body:                 m.Body,
		ScheduledEnqueueTime: s.schedule(m.At),
	}, nil)
	if err != nil {
		return fmt.Errorf("send to Service Bus queue %q: %w", s.queue, err)
	}
	return nil
}

// Probe attaches to the queue and sends nothing. Service Bus checks the queue's
// name and the right to send when a link is attached, which making a batch does.
func (s *Sender) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if _, err := s.sender.NewMessageBatch(ctx, nil); err != nil {
		return fmt.Errorf("attach to Service Bus queue %q: %w", s.queue, err)
	}
	return nil
}

// schedule converts a time on azroll's clock to the real time that Service Bus
// keeps. It returns nil for one that has already come.
func (s *Sender) schedule(at time.Time) *time.Time {
	now := s.clock.Now()
	if !at.After(now) {
		return nil
	}
	// AMQP drops what is below a millisecond, and a wake-up must not come early.
	due := time.Now().Add(s.clock.Real(at.Sub(now)))
	return new(due.Truncate(time.Millisecond).Add(time.Millisecond).UTC())
}

func check(m queue.Message) error {
	switch length := len(utf16.Encode([]rune(m.ID))); {
	case length == 0:
		return errors.New("the message has no ID")
	case length > MaxID:
		return fmt.Errorf("message ID %.40q... is %d characters long; Service Bus allows %d", m.ID, length, MaxID)
	case len(m.Body) > MaxBody:
		return fmt.Errorf("message %q is %d bytes; at most %d fit in Service Bus's 256 KB", m.ID, len(m.Body), MaxBody)
	}
	return nil
}
