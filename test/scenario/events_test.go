package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/azroll/azroll/shared/service"
)

func (s *story) publish(args []string) (err error) {
	if len(args) == 0 || len(args) > 2 {
		return errUsage
	}
	event := s.file(args[0])
	if len(args) == 1 {
		s.Publish(event)
		return s.RunFor(s.ctx, 0)
	}
	copies, err := strconv.Atoi(args[1])
	for i := 0; i < copies && err == nil; i++ {
		s.Publish(event)
		err = s.RunFor(s.ctx, time.Minute/time.Duration(copies))
	}
	return err
}

func (s *story) adopt(args []string) error {
	if len(args) > 0 {
		return errUsage
	}
	rollouts, err := s.Observer.List(s.ctx)
	if err != nil {
		return err
	}
	if len(rollouts) == 0 {
		return fmt.Errorf("%w: there is no rollout", errUnmet)
	}
	s.name = slices.MaxFunc(rollouts, func(a, b service.Summary) int { return a.Submitted.Compare(b.Submitted) }).Name
	return nil
}

func logged(want bool) command {
	return func(s *story, args []string) error {
		if len(args) != 1 {
			return errUsage
		}
		found, err := regexp.Match(args[0], s.exposed.Bytes())
		if err == nil && found != want {
			return fmt.Errorf("%w: the log is\n%s", errUnmet, &s.exposed)
		}
		return err
	}
}
