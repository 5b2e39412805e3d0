package bench

import (
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/base/clock"
)

// A simulation is an Azure whose time passes only when it is told to.
type simulation struct {
	*cloud.Cloud
	clock *clock.Virtual
}

func simulate(t *testing.T, fleet cloud.Fleet, seed uint64) simulation {
	s := simulation{clock: clock.NewVirtual(rehearsal.Epoch)}
	var err error
	s.Cloud, err = cloud.New(fleet, seed, s.clock.Now)
	must(t, err)
	return s
}

// runWhile goes from event to event while busy holds and anything is left to happen.
func (s simulation) runWhile(busy func() bool) {
	for busy() {
		next, pending := s.NextEvent()
		if !pending {
			return
		}
		s.clock.AdvanceTo(next)
	}
}

func (s simulation) elapsed() time.Duration { return s.clock.Now().Sub(rehearsal.Epoch) }
