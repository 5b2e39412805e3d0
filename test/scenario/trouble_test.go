package scenario

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
)

// troubles are what Azure, the platform and other people do.
var troubles = map[string]command{
	"inject":     (*story).inject,
	"remove":     (*story).remove,
	"publish":    (*story).publish,
	"restart":    func(s *story, _ []string) error { return s.Restart() },
	"lose-state": func(s *story, _ []string) error { return s.LoseState() },
	"crash":      (*story).crash,
	"lose":       (*story).lose,
	"redeliver":  (*story).redeliver,
}

func (s *story) inject(args []string) error {
	event := cloud.Event{Target: s.target}
	decoder := yaml.NewDecoder(strings.NewReader("{" + strings.Join(args, " ") + "}"))
	decoder.KnownFields(true)
	if err := decoder.Decode(&event); err != nil {
		return err
	}
	return s.Cloud.Inject(event)
}

func (s *story) remove(args []string) error {
	if len(args) != 1 {
		return errUsage
	}
	s.ownCalls[len(s.Cloud.Calls())] = true
	_, err := callAzure(s.ctx, s.World, http.MethodDelete, args[0]+"?api-version=2025-04-01", "")
	return err
}

func (s *story) crash(args []string) error {
	if len(args) != 2 || args[0] != string(rehearsal.Before) && args[0] != string(rehearsal.After) {
		return errUsage
	}
	pattern, err := regexp.Compile("(?i)" + args[1])
	if err != nil {
		return err
	}
	s.trouble = rehearsal.CrashAt(rehearsal.Moment(args[0]), 1, func(c rehearsal.Call) bool {
		return pattern.MatchString(string(c.Kind) + " " + c.Name)
	})
	return nil
}

func (s *story) lose(args []string) error {
	left, err := strconv.Atoi(strings.Join(args, " "))
	if err != nil {
		return err
	}
	s.trouble = func(c rehearsal.Call, do func() error) error {
		if c.Kind != rehearsal.QueueSend || left == 0 {
			return do()
		}
		left--
		return nil
	}
	return nil
}

func (s *story) redeliver(args []string) error {
	after, err := duration(args)
	if err != nil {
		return err
	}
	s.Redeliver = twice(after)
	return nil
}

// twice makes the queue deliver every message a second time.
func twice(after time.Duration) func(queue.Message) (time.Duration, bool) {
	seen := map[string]bool{}
	return func(m queue.Message) (time.Duration, bool) {
		first := !seen[m.ID]
		seen[m.ID] = true
		return after, first
	}
}
