package scenario

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rs/zerolog"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/service"
)

// A story is the state of one script.
type story struct {
	ts    *testscript.TestScript
	ctx   context.Context
	azure cloud.Variant
	*chapter
}

// A chapter is the part of a story that plays in one world.
type chapter struct {
	*rehearsal.World
	// target and name are the target and the rollout that commands are about.
	target, name string
	plan         plan.Plan
	refusal      *plan.Reason
	sent         int
	// reviewed is the digest that the approve command gives.
	reviewed string
	// marked and markedCalls are the time and the number of calls at the last mark.
	marked      time.Time
	markedCalls int
	// ownCalls are the places in the call log of the script's own reads.
	ownCalls map[int]bool
	trouble  rehearsal.Hook
	// checked is the last report of drift, and left the kinds that the chapter ends with.
	checked []service.Drift
	left    []string

	mu sync.Mutex
	// exposed is all that the engine has logged, queued or shown in a plan.
	exposed    bytes.Buffer
	partitions map[string]bool
}

type storyKey struct{}

// A command does one line of a script.
type command func(s *story, args []string) error

var (
	errUsage    = errors.New("wrong arguments; see the package's documentation")
	errNoTarget = errors.New("the fleet has several targets; choose one with the use command")
)

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for _, group := range []map[string]command{actions, waits, troubles, drifts, assertions} {
		for name, do := range group {
			all[name] = func(ts *testscript.TestScript, refused bool, args []string) {
				s := ts.Value(storyKey{}).(*story)
				s.ts = ts
				if s.chapter == nil && name != "fleet" {
					ts.Fatalf("a story starts with the fleet command")
				}
				switch err := do(s, args); {
				case !refused:
					ts.Check(err)
				case !errors.As(err, &s.refusal):
					ts.Fatalf("want a refusal, got the error %v", err)
				}
			}
		}
	}
	return all
}

func (s *story) fleet(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	options := rehearsal.Options{Seed: 1, Role: &controllerRole}
	var flags flag.FlagSet
	flags.BoolVar(&options.Deployed, "controller", false, "")
	flags.BoolVar(&options.Events, "events", false, "")
	flags.TextVar(&options.Start, "start", rehearsal.Epoch, "")
	if err := parseFlags(&flags, args[1:]); err != nil {
		return err
	}
	if s.chapter != nil {
		if err := s.end(); err != nil {
			return err
		}
	}
	fleet, err := cloud.ParseFleet(s.file(args[0]))
	if err != nil {
		return err
	}
	s.azure.Apply(&fleet.Scenario)
	options.Fleet = fleet
	w, err := rehearsal.New(options)
	if err != nil {
		return err
	}
	s.chapter = &chapter{World: w, marked: w.Clock.Now(), ownCalls: map[int]bool{}, partitions: map[string]bool{}}
	s.ctx = zerolog.New(s.chapter).WithContext(s.ctx)
	w.Hook = s.watch
	if targets := s.targets(); len(targets) == 1 {
		s.target = targets[0]
	}
	return nil
}

// targets lists the scale sets and clusters that checks can be about.
func (s *story) targets() []string {
	return slices.Concat(s.Cloud.Targets(), s.Cloud.Clusters())
}

// file returns a file of the archive, with the script's variables filled in.
func (s *story) file(name string) []byte {
	return []byte(os.Expand(s.ts.ReadFile(name), s.ts.Getenv))
}

// watch notes where the engine puts things, and makes the script's trouble.
func (c *chapter) watch(call rehearsal.Call, do func() error) error {
	c.mu.Lock()
	switch call.Kind {
	case rehearsal.StoreCommit:
		c.partitions[call.Name] = true
	case rehearsal.QueueSend:
		c.exposed.Write(bytes.Join(call.Data, nil))
	}
	c.mu.Unlock()
	if c.trouble != nil {
		return c.trouble(call, do)
	}
	return do()
}

// Write takes the engine's log.
func (c *chapter) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exposed.Write(p)
}

// end checks what every chapter must end with.
func (s *story) end() error {
	return errors.Join(alwaysTrue(s.World), onlyDrift(context.WithoutCancel(s.ctx), s.World, s.left))
}

func (s *story) close(t testing.TB) {
	if s.chapter == nil {
		return
	}
	if err := s.end(); err != nil {
		t.Error(err)
	}
	if t.Failed() || testing.Verbose() {
		t.Log(histories(context.WithoutCancel(s.ctx), s.World))
	}
}

// histories tells what each rollout did, for the reader of a failure.
func histories(ctx context.Context, w *rehearsal.World) string {
	var text strings.Builder
	rollouts, err := w.Observer.List(ctx)
	if err != nil {
		return err.Error()
	}
	for _, r := range rollouts {
		fmt.Fprintf(&text, "\n%s is %s (%s): %s", r.Name, r.State, r.Code, r.Message)
		events, err := w.Observer.History(ctx, r.Name)
		if err != nil {
			return err.Error()
		}
		for _, e := range events {
			fmt.Fprintf(&text, "\n  %8s  %-8s %s", e.Time.Sub(rehearsal.Epoch).Round(time.Second), e.Target.Name, e.Message)
		}
	}
	return text.String()
}
