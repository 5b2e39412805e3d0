package scenario

import (
	"errors"
	"fmt"
	"time"
)

// waits let virtual time pass.
var waits = map[string]command{
	"run":    (*story).run,
	"settle": (*story).settle,
	"until":  (*story).until,
	"mark":   (*story).mark,
}

// untilLimit ends a wait for something that will not happen.
const untilLimit = 6 * time.Hour

func duration(args []string) (time.Duration, error) {
	if len(args) != 1 {
		return 0, errUsage
	}
	return time.ParseDuration(args[0])
}

func (s *story) run(args []string) error {
	d, err := duration(args)
	if err != nil {
		return err
	}
	return s.RunFor(s.ctx, d)
}

func (s *story) settle(args []string) error {
	name, rest := s.named(args)
	if len(rest) > 0 {
		return errUsage
	}
	_, err := s.RunToRest(s.ctx, name)
	return err
}

func (s *story) until(args []string) error {
	if len(args) == 0 || assertions[args[0]] == nil {
		return errUsage
	}
	deadline := s.Clock.Now().Add(untilLimit)
	return s.RunUntil(s.ctx, func() (bool, error) {
		switch err := assertions[args[0]](s, args[1:]); {
		case !errors.Is(err, errUnmet):
			return true, err
		case s.Clock.Now().After(deadline):
			return false, fmt.Errorf("after %s: %w", untilLimit, err)
		}
		return false, nil
	})
}

func (s *story) mark(args []string) error {
	if len(args) > 0 {
		return errUsage
	}
	s.marked, s.markedCalls = s.Clock.Now(), len(s.Cloud.Calls())
	return nil
}
