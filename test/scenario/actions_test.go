package scenario

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// actions are what an operator does.
var actions = map[string]command{
	"fleet":    (*story).fleet,
	"use":      (*story).use,
	"adopt":    (*story).adopt,
	"plan":     (*story).showPlan,
	"submit":   (*story).submit,
	"apply":    (*story).apply,
	"send":     (*story).send,
	"pause":    steer(scheduler.Pause),
	"resume":   steer(scheduler.Resume),
	"cancel":   steer(scheduler.Cancel),
	"rollback": steer(scheduler.Rollback),
	"retry":    steer(scheduler.Retry),
	"review":   (*story).review,
	"approve":  steer(scheduler.Approve),
}

const operator = "operator"

func (s *story) use(args []string) error {
	if len(args) != 1 {
		return errUsage
	}
	targets := s.targets()
	i := slices.IndexFunc(targets, func(id string) bool { return strings.HasSuffix(id, "/"+args[0]) })
	if i < 0 {
		return fmt.Errorf("the fleet has no target %s", args[0])
	}
	s.target = targets[i]
	return nil
}

func (s *story) request(file string) (request.Request, error) {
	read := func(name string) ([]byte, error) { return s.text(name), nil }
	return request.Parser{Tables: kinds.Tables, ReadFile: read}.Parse(s.file(file))
}

// text returns a file without the line break that the archive gives it.
func (s *story) text(name string) []byte {
	return []byte(strings.TrimSpace(s.ts.ReadFile(name)))
}

func (s *story) showPlan(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	r, err := s.request(args[0])
	if err != nil {
		return err
	}
	if s.plan, err = s.Service.Plan(s.ctx, r); err != nil {
		return err
	}
	if err := json.NewEncoder(s.chapter).Encode(s.plan); err != nil {
		return err
	}
	return expect(s.plan.Targets[0], args[1:])
}

func (s *story) submit(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	var flags flag.FlagSet
	by, expect := flags.String("as", operator, ""), flags.Bool("expect", false, "")
	if err := parseFlags(&flags, args[1:]); err != nil {
		return err
	}
	r, err := s.request(args[0])
	if err != nil {
		return err
	}
	submission := service.Submission{Request: r, By: *by}
	if *expect {
		submission.Expect = s.plan.Digest
	}
	s.name = r.Name
	_, err = s.Service.Submit(s.ctx, submission)
	return err
}

func (s *story) apply(args []string) error {
	if err := s.submit(args); err != nil {
		return err
	}
	return s.settle(nil)
}

func (s *story) send(args []string) error {
	if len(args) != 1 {
		return errUsage
	}
	s.sent++
	m := queue.Message{ID: fmt.Sprintf("sent-%d", s.sent), Body: s.file(args[0])}
	if s.name = request.Name(m.Body); s.name == "" {
		s.name = engine.MessageName(m.ID)
	}
	if err := s.Send(s.ctx, m); err != nil {
		return err
	}
	return s.RunFor(s.ctx, 0)
}

func steer(verb scheduler.Verb) command {
	return func(s *story, args []string) error {
		name, args := s.named(args)
		order := service.Steering{Verb: verb}
		var flags flag.FlagSet
		flags.StringVar(&order.By, "as", operator, "")
		if verb == scheduler.Approve {
			flags.StringVar(&order.Digest, "digest", s.reviewed, "")
		}
		flags.Func("skip", "", appendTo(&order.Skip))
		flags.Func("strategy", "", appendTo(&order.Strategy))
		flags.Func("file", "", func(file string) error {
			r, err := s.request(file)
			order.Request = &r
			return err
		})
		if err := parseFlags(&flags, args); err != nil {
			return err
		}
		_, err := s.Service.Steer(s.ctx, name, order)
		return err
	}
}

// review notes the digest that waits for an approval, as an approver would.
func (s *story) review(args []string) error {
	name, rest := s.named(args)
	if len(rest) > 0 {
		return errUsage
	}
	view, err := s.Observer.Status(s.ctx, name)
	if err != nil {
		return err
	}
	if view.Gate == nil {
		return fmt.Errorf("%s waits for no approval; it is %s: %s", name, view.State, view.Message)
	}
	s.reviewed = view.Gate.Digest
	return nil
}

func parseFlags(flags *flag.FlagSet, args []string) error {
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return err
	}
	return errUsage
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

// named takes a rollout's name off the arguments, or else returns the last one used.
func (s *story) named(args []string) (name string, rest []string) {
	if len(args) > 0 && request.CheckName(args[0]) == nil {
		return args[0], args[1:]
	}
	return s.name, args
}
