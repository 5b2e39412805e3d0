package rehearsal

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/state/store"
)

// A Hook wraps each call that the engine makes to the outside. It runs do to
// let the call happen, and returns the error that the engine is to see.
type Hook func(c Call, do func() error) error

// A Call is one call from the engine to the outside.
type Call struct {
	Kind CallKind
	// Name is the store's partition, the method and path, or the message's ID.
	Name string
	// Data is what the call carries to the store or the queue.
	Data [][]byte
	// Writes is true if the call may change something.
	Writes bool
	// Timed is true for an Azure call with a deadline in real time, which
	// virtual time does not run down.
	Timed bool
}

// A CallKind says where a call goes.
type CallKind string

// The kinds of call.
const (
	StoreRead   CallKind = "store read"
	StoreCommit CallKind = "store commit"
	AzureCall   CallKind = "Azure call"
	QueueSend   CallKind = "queue send"
)

// ErrCrash kills the engine when a [Hook] returns it: no further call gets
// through. The world starts a new engine and, as Service Bus would, delivers
// the interrupted message again once its lock has run out.
var ErrCrash = errors.New("the engine crashed")

// A Moment is one side of a call.
type Moment string

// A crash before a call prevents it. One after it loses only the answer.
const (
	Before Moment = "before"
	After  Moment = "after"
)

// CrashAt returns a hook that kills the engine once, at the nth call that
// matches, counting from 1.
func CrashAt(when Moment, n int, match func(Call) bool) Hook {
	var seen atomic.Int64
	return func(c Call, do func() error) error {
		if !match(c) || seen.Add(1) != int64(n) {
			return do()
		}
		if when == After {
			_ = do() // Nobody is left to hear how it went.
		}
		return ErrCrash
	}
}

// Crashed reports whether the engine is dead. The next Run method, or
// [World.Restart], starts a new one.
func (w *World) Crashed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.crashed
}

// call passes a call through the hook, and adds to n if it happens.
func (w *World) call(c Call, n *int, do func() error) error {
	if w.Crashed() {
		return ErrCrash
	}
	counted := func() error {
		w.count(n)
		return do()
	}
	if w.Hook == nil {
		return counted()
	}
	err := w.Hook(c, counted)
	if errors.Is(err, ErrCrash) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.crashed = true
		w.counts.Crashes++
	}
	return err
}

// fetch is [World.call] for a call with a result, which an error discards.
func fetch[T any](w *World, c Call, n *int, do func() (T, error)) (T, error) {
	var result, none T
	err := w.call(c, n, func() (err error) {
		result, err = do()
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

type hookedStore struct{ w *World }

func (s hookedStore) Get(ctx context.Context, partition, row string) (store.Record, error) {
	return fetch(s.w, Call{Kind: StoreRead, Name: partition}, &s.w.counts.StoreReads, func() (store.Record, error) {
		return s.w.Store.Get(ctx, partition, row)
	})
}

func (s hookedStore) List(ctx context.Context, partition, prefix string) ([]store.Record, error) {
	return fetch(s.w, Call{Kind: StoreRead, Name: partition}, &s.w.counts.StoreReads, func() ([]store.Record, error) {
		return s.w.Store.List(ctx, partition, prefix)
	})
}

func (s hookedStore) Commit(ctx context.Context, partition string, writes ...store.Write) error {
	c := Call{Kind: StoreCommit, Name: partition, Writes: true}
	for _, write := range writes {
		c.Data = append(c.Data, write.Value)
	}
	return s.w.call(c, &s.w.counts.StoreCommits, func() error {
		return s.w.Store.Commit(ctx, partition, writes...)
	})
}

type hookedQueue struct{ w *World }

func (q hookedQueue) Send(ctx context.Context, m queue.Message) error {
	return q.w.call(Call{Kind: QueueSend, Name: m.ID, Data: [][]byte{m.Body}, Writes: true}, &q.w.counts.Messages, func() error {
		return q.w.Send(ctx, m)
	})
}

type hookedTransport struct{ w *World }

func (t hookedTransport) Do(r *http.Request) (*http.Response, error) {
	_, timed := r.Context().Deadline()
	c := Call{Kind: AzureCall, Name: r.Method + " " + r.URL.Path, Writes: r.Method != http.MethodGet, Timed: timed}
	return fetch(t.w, c, &t.w.counts.AzureCalls, func() (*http.Response, error) {
		if t.w.Stale != nil && !c.Writes {
			return t.w.read(c, r) //nolint:bodyclose // As below.
		}
		return t.w.Cloud.Do(r) //nolint:bodyclose // The SDK closes it, and a discarded one is only memory.
	})
}
